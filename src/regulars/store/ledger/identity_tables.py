"""The ledger's tables about itself."""

import sqlalchemy as sa

from regulars.store.ledger.schema import metadata

identity = sa.Table(  # one row
    "identity",
    metadata,
    sa.Column("id", sa.String, primary_key=True),  # random, and noted in the shop folder
    sa.Column("shop", sa.String, nullable=False),  # the fingerprint of the shop's secret
)
checkpoints = sa.Table(  # a ledger that has one holds all that was written before it
    "checkpoints",
    metadata,
    sa.Column("id", sa.String, primary_key=True),  # a backup's, or one that the shop folder notes
    sa.Column("accepted", sa.Double),  # when this ledger was restored or accepted, whatever it lacked
)
