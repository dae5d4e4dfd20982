"""Checkpoints, by which an older copy of the ledger is noticed, and the details that uploads gave."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.rename_table("backups", "checkpoints")
    op.add_column("checkpoints", sa.Column("accepted", sa.Double))
    op.create_table(
        "uploaded_details",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("parquet", sa.LargeBinary, nullable=False),
    )
