"""The weekly messages: each week's plan and evidence, and each person's arm with its probability."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "weeks",
        sa.Column("day", sa.String, primary_key=True),
        sa.Column("record", sa.Text, nullable=False),
        sa.Column("evidence", sa.LargeBinary),
        sa.Column("standing", sa.Text),
    )
    op.create_table(
        "week_choices",
        sa.Column("day", sa.String, primary_key=True),
        sa.Column("first_key", sa.BigInteger, primary_key=True),
        sa.Column("last_key", sa.BigInteger, nullable=False),
        sa.Column("parquet", sa.LargeBinary, nullable=False),
    )
