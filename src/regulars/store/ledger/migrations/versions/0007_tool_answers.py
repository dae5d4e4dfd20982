"""Consent as the mail tool has it."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "tool_answers",
        sa.Column("day", sa.String, primary_key=True),
        sa.Column("first_key", sa.BigInteger, primary_key=True),
        sa.Column("last_key", sa.BigInteger, nullable=False),
        sa.Column("parquet", sa.LargeBinary, nullable=False),
    )
