"""The service: replies, events, stock, live tests and erasures."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    clock = op.create_table("clock", sa.Column("tick", sa.BigInteger, nullable=False))
    op.create_table(
        "impressions",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("key", sa.BigInteger),
        sa.Column("visitor", sa.String),
        sa.Column("channel", sa.String),
        sa.Column("store", sa.String),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("items", sa.Text, nullable=False),
        sa.Column("test", sa.String),
        sa.Column("arm", sa.String),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("type", sa.String, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("time", sa.String, nullable=False),
        sa.Column("key", sa.BigInteger),
        sa.Column("visitor", sa.String),
        sa.Column("reply", sa.String),
        sa.Column("item", sa.String),
        sa.Column("good", sa.Boolean),
        sa.Column("question", sa.String),
        sa.Column("answer", sa.String),
        sa.Column("lines", sa.Text),
        sa.Column("total", sa.Double),
        sa.Column("tick", sa.BigInteger, nullable=False, index=True),
        sa.Index("ix_events_type_at", "type", "at"),
    )
    op.create_table(
        "stock",
        sa.Column("store", sa.String, primary_key=True),
        sa.Column("item", sa.String, primary_key=True),
        sa.Column("available", sa.Boolean, nullable=False),
        sa.Column("tick", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "live_tests",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("plan", sa.Text, nullable=False),
        sa.Column("last_reply", sa.Double),
    )
    op.create_table(
        "enrolments",
        sa.Column("test", sa.String, primary_key=True),
        sa.Column("person", sa.String, primary_key=True),
        sa.Column("arm", sa.String, nullable=False),
        sa.Column("channel", sa.String),
        sa.Column("at", sa.Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "erasures",
        sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("tick", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(clock, [{"tick": 0}])
