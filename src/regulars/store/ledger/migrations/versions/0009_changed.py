"""When a campaign, a week or a product's stock last changed, by which a restore keeps the later of two."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for table in ("campaigns", "weeks", "stock"):
        op.add_column(table, sa.Column("changed", sa.Double, nullable=False, server_default="0"))
