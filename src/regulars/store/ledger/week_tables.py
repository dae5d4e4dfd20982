"""The ledger's tables for the weekly messages. A `day` is the one for which a week was planned, as YYYY-MM-DD."""

import sqlalchemy as sa

from regulars.store.ledger.schema import changed_column, metadata

weeks = sa.Table(  # none of it names anybody
    "weeks",
    metadata,
    sa.Column("day", sa.String, primary_key=True),
    sa.Column("record", sa.Text, nullable=False),  # the plan, as JSON
    sa.Column("evidence", sa.LargeBinary),  # the sums that are learnt from, once its orders are known
    sa.Column("standing", sa.Text),  # the results of all weeks, as JSON, in the latest row only
    changed_column(),
)
week_choices = sa.Table(  # each person's arm and its probability, in pieces as in `snapshots`
    "week_choices",
    metadata,
    sa.Column("day", sa.String, primary_key=True),
    sa.Column("first_key", sa.BigInteger, primary_key=True),
    sa.Column("last_key", sa.BigInteger, nullable=False),
    sa.Column("parquet", sa.LargeBinary, nullable=False),
)
