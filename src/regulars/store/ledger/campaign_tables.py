"""The ledger's tables for campaigns. A `key` is a customer's 64-bit key, read as a signed number."""

import sqlalchemy as sa

from regulars.store.ledger.schema import changed_column, metadata

campaigns = sa.Table(
    "campaigns",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.String, nullable=False, unique=True),  # in lower case
    sa.Column("record", sa.Text, nullable=False),  # the plan and its latest result, as JSON; it names nobody
    changed_column(),
)
assignments = sa.Table(
    "assignments",
    metadata,
    sa.Column("campaign", sa.Integer, primary_key=True),
    sa.Column("key", sa.BigInteger, primary_key=True),
    sa.Column("customer", sa.String, nullable=False),
    sa.Column("mailed", sa.Boolean, nullable=False),
    sqlite_with_rowid=False,
)
snapshots = sa.Table(  # wide tables with a row per key, in pieces small enough to rewrite when someone is erased
    "snapshots",
    metadata,
    sa.Column("campaign", sa.Integer, primary_key=True),
    sa.Column("kind", sa.String, primary_key=True),  # `features` on the day of the plan, or `outcomes`
    sa.Column("first_key", sa.BigInteger, primary_key=True),
    sa.Column("last_key", sa.BigInteger, nullable=False),
    sa.Column("parquet", sa.LargeBinary, nullable=False),
)
WEEKLY = 0
"""The `campaign` of a week's list, and of a file of scores."""
lists = sa.Table(  # the files that were written
    "lists",
    metadata,
    sa.Column("path", sa.String, primary_key=True),  # relative to the shop folder, if inside it
    sa.Column("campaign", sa.Integer, nullable=False),
    sa.Column("format", sa.String, nullable=False),
    sa.Column("country_code", sa.String),
)
uploaded_details = sa.Table(  # each `email` and `phone` by which weeks' and scores' files named a `customer`
    "uploaded_details",
    metadata,
    sa.Column("id", sa.String, primary_key=True),  # random
    sa.Column("parquet", sa.LargeBinary, nullable=False),
)
refusals = sa.Table(  # the keys of ids and addresses that `campaign plan` has seen refuse
    "refusals",
    metadata,
    sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("from_file", sa.Boolean),  # rather than from a build
)
