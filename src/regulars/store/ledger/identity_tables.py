"""The ledger's tables about itself."""

import sqlalchemy as sa

from regulars.store.ledger.schema import metadata

identity = sa.Table(  # one row
    "identity",
    metadata,
    sa.Column("id", sa.String, primary_key=True),  # random, and noted in the shop folder
    sa.Column("shop", sa.String, nullable=False),  # the fingerprint of the shop's secret
)
backups = sa.Table(  # a ledger that has a backup's id holds all that the backup does
    "backups",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
)
