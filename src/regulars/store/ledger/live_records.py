"""The service's records as tables, for working out results."""

import json
from typing import Any

import polars as pl
import sqlalchemy as sa

from regulars.store.ledger import live_tables as tables
from regulars.store.ledger.database import Ledger

_TYPES = {sa.Double: pl.Float64, sa.BigInteger: pl.Int64, sa.Boolean: pl.Boolean}
_LINES = pl.List(pl.Struct({"item": pl.String, "quantity": pl.Float64, "amount": pl.Float64}))
_EVENT, _REPLY = tables.events.c, tables.impressions.c
_WITH_REPLY = tables.events.outerjoin(tables.impressions, _EVENT.reply == _REPLY.id)


def begun_tests(ledger: Ledger) -> list[tuple[dict[str, Any], float]]:
    """Each live test's plan and the time of its latest reply, latest first."""
    test = tables.live_tests.c
    query = sa.select(test.plan, test.last_reply).where(test.last_reply.is_not(None)).order_by(test.last_reply.desc())
    with ledger.reading() as connection:
        return [(json.loads(plan), last) for plan, last in connection.execute(query)]


def enrolled(ledger: Ledger, test: str) -> pl.DataFrame:
    """A row per person assigned: `person`, `arm`, `channel` and `at`."""
    columns = tables.enrolments.c
    return _table(ledger, sa.select(*columns["person", "arm", "channel", "at"]).where(columns.test == test))


def shopping(ledger: Ledger, start: float, end: float) -> pl.DataFrame:
    """The `added` and `bought` events of a period, with what their reply `offered`.

    An event that names nobody takes the customer and visitor of its reply.
    """
    nameless = _EVENT["key"].is_(None) & _EVENT.visitor.is_(None)
    who = (sa.case((nameless, _REPLY[name]), else_=_EVENT[name]).label(name) for name in ("key", "visitor"))
    query = sa.select(*_EVENT["id", "type", "at", "item", "lines", "total"], *who, _REPLY["items"].label("offered"))
    query = query.select_from(_WITH_REPLY).where(_EVENT.type.in_(["added", "bought"]), _EVENT.at.between(start, end))
    return _table(ledger, query).with_columns(
        pl.col("lines").str.json_decode(_LINES), pl.col("offered").str.json_decode(pl.List(pl.String))
    )


def feedback(ledger: Ledger, kind: str, most: int) -> pl.DataFrame:
    """The latest `rated` or `answered` events, oldest first, with the `model` of their reply."""
    query = sa.select(*_EVENT["id", "key", "visitor", "reply", "item", "good", "question", "answer"], _REPLY.model)
    query = query.select_from(_WITH_REPLY).where(_EVENT.type == kind)
    return _table(ledger, query.order_by(_EVENT.at.desc(), _EVENT.id.desc()).limit(most)).reverse()


def _table(ledger: Ledger, query: sa.Select) -> pl.DataFrame:
    schema = {name: _TYPES.get(type(column.type), pl.String) for name, column in query.selected_columns.items()}
    with ledger.reading() as connection:
        batches = connection.execution_options(yield_per=10_000).execute(query).partitions()
        parts = [pl.DataFrame([tuple(row) for row in rows], schema, orient="row") for rows in batches]
    return pl.concat([pl.DataFrame(schema=schema), *parts])
