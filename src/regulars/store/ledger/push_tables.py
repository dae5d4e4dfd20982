"""The ledger's table for what a mail tool has said."""

import sqlalchemy as sa

from regulars.store.ledger.schema import metadata

tool_answers = sa.Table(  # the `key` of each customer's address and its `consent`, in pieces as in `snapshots`
    "tool_answers",
    metadata,
    sa.Column("day", sa.String, primary_key=True),  # on which it was read, as YYYY-MM-DD
    sa.Column("first_key", sa.BigInteger, primary_key=True),
    sa.Column("last_key", sa.BigInteger, nullable=False),
    sa.Column("parquet", sa.LargeBinary, nullable=False),
)
