"""Live tests know who signed in, when things happened and what was refunded; old replies are rolled up."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_CUSTOMER, _VISITOR = """'c' || CAST("key" AS text)""", "'v' || visitor"
_JOIN_IDS = """
INSERT INTO enrolments (test, person, arm, channel, at, same_as)
SELECT test, {second}, arm, channel, at, {first} FROM (
    SELECT *, row_number() OVER (PARTITION BY {second} ORDER BY at, id) AS turn
    FROM impressions WHERE test = :test AND "key" IS NOT NULL AND visitor IS NOT NULL
) AS both_ids WHERE turn = 1
ON CONFLICT (test, person) DO UPDATE SET same_as = excluded.same_as
"""


def upgrade() -> None:
    op.add_column("events", sa.Column("happened", sa.Double))
    op.add_column("events", sa.Column("order_id", sa.String))
    op.create_index("ix_events_reply", "events", ["reply"])
    op.add_column("live_tests", sa.Column("result", sa.Text))
    op.add_column("enrolments", sa.Column("same_as", sa.String))
    op.add_column("enrolments", sa.Column("tick", sa.BigInteger, nullable=False, server_default="0"))
    op.create_index("ix_enrolments_test_tick", "enrolments", ["test", "tick"])
    op.create_table(
        "visits",
        sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("visitor", sa.String, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "reply_counts",
        sa.Column("day", sa.String, primary_key=True),
        sa.Column("model", sa.String, primary_key=True),
        sa.Column("replies", sa.BigInteger, nullable=False),
    )
    connection = op.get_bind()
    for name, plan in connection.execute(sa.text("SELECT name, plan FROM live_tests")).all():
        first, second = (_CUSTOMER, _VISITOR) if json.loads(plan)["sticky_by"] == "customer" else (_VISITOR, _CUSTOMER)
        connection.execute(sa.text(_JOIN_IDS.format(first=first, second=second)), {"test": name})
