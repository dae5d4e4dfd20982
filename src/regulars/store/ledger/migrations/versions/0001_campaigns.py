"""Campaigns: their plans, who was mailed or held out, what was known of them, their lists, and refusals."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "campaigns",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.String, nullable=False, unique=True),
        sa.Column("record", sa.Text, nullable=False),
    )
    op.create_table(
        "assignments",
        sa.Column("campaign", sa.Integer, primary_key=True),
        sa.Column("key", sa.BigInteger, primary_key=True),
        sa.Column("customer", sa.String, nullable=False),
        sa.Column("mailed", sa.Boolean, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "snapshots",
        sa.Column("campaign", sa.Integer, primary_key=True),
        sa.Column("kind", sa.String, primary_key=True),
        sa.Column("first_key", sa.BigInteger, primary_key=True),
        sa.Column("last_key", sa.BigInteger, nullable=False),
        sa.Column("parquet", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "lists",
        sa.Column("path", sa.String, primary_key=True),
        sa.Column("campaign", sa.Integer, nullable=False),
        sa.Column("format", sa.String, nullable=False),
        sa.Column("country_code", sa.String),
    )
    op.create_table(
        "refusals",
        sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("from_file", sa.Boolean),
    )
