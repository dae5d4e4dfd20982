"""The ledger's tables for the service. They hold no customer id: a `key` is its hash, read as a signed number.

`at` is in seconds since 1970. Every write that the workers must hear of advances `clock` and carries the new `tick`.
"""

import sqlalchemy as sa

from regulars.store.ledger.schema import changed_column, metadata

clock = sa.Table("clock", metadata, sa.Column("tick", sa.BigInteger, nullable=False))
impressions = sa.Table(  # a row per reply, until it is rolled up
    "impressions",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("key", sa.BigInteger),
    sa.Column("visitor", sa.String),
    sa.Column("channel", sa.String),
    sa.Column("store", sa.String),
    sa.Column("model", sa.String, nullable=False),  # the one that answered, or `none`
    sa.Column("items", sa.Text, nullable=False),  # a JSON list of product ids
    sa.Column("test", sa.String),
    sa.Column("arm", sa.String),
)
events = sa.Table(
    "events",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("type", sa.String, nullable=False),
    sa.Column("at", sa.Double, nullable=False),  # when it was received
    sa.Column("time", sa.String, nullable=False),  # when it happened, as ISO local time
    sa.Column("key", sa.BigInteger),
    sa.Column("visitor", sa.String),
    sa.Column("reply", sa.String, index=True),
    sa.Column("item", sa.String),
    sa.Column("good", sa.Boolean),
    sa.Column("question", sa.String),
    sa.Column("answer", sa.String),
    sa.Column("lines", sa.Text),  # a JSON list of {item, quantity, amount}
    sa.Column("total", sa.Double),  # null if it is not known
    sa.Column("happened", sa.Double),  # `time` in seconds, from `live.happened_by`; null before revision 0003
    sa.Column("order_id", sa.String),  # of a refund: the id of the order's event
    sa.Column("tick", sa.BigInteger, nullable=False, index=True),
    sa.Index("ix_events_type_at", "type", "at"),
)
stock = sa.Table(
    "stock",
    metadata,
    sa.Column("store", sa.String, primary_key=True),  # in lower case; empty for every store
    sa.Column("item", sa.String, primary_key=True),
    sa.Column("available", sa.Boolean, nullable=False),
    sa.Column("tick", sa.BigInteger, nullable=False, index=True),
    changed_column(),
)
live_tests = sa.Table(
    "live_tests",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("plan", sa.Text, nullable=False),  # its settings, as JSON
    sa.Column("last_reply", sa.Double),
    sa.Column("result", sa.Text),  # JSON that names nobody, once no event can change it
)
enrolments = sa.Table(  # each id's first reply in a test
    "enrolments",
    metadata,
    sa.Column("test", sa.String, primary_key=True),
    sa.Column("person", sa.String, primary_key=True),  # `c` and a key, or `v` and a visitor id
    sa.Column("arm", sa.String, nullable=False),
    sa.Column("channel", sa.String),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("same_as", sa.String),  # the `person` that it first came with, if that kind of id decides the arm
    sa.Column("tick", sa.BigInteger, nullable=False, server_default="0"),
    sa.Index("ix_enrolments_test_tick", "test", "tick"),
    sqlite_with_rowid=False,
)
visits = sa.Table(  # the visitors that rolled-up replies showed to be a customer, for erasing them
    "visits",
    metadata,
    sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("visitor", sa.String, primary_key=True),
    sqlite_with_rowid=False,
)
reply_counts = sa.Table(  # of the replies that were rolled up
    "reply_counts",
    metadata,
    sa.Column("day", sa.String, primary_key=True),  # in UTC
    sa.Column("model", sa.String, primary_key=True),
    sa.Column("replies", sa.BigInteger, nullable=False),
)
erasures = sa.Table(  # see `history.marks`
    "erasures",
    metadata,
    sa.Column("mark", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("tick", sa.BigInteger, nullable=False),
)
