"""The service's records as tables, for working out results."""

import json
from datetime import datetime, tzinfo
from itertools import chain
from typing import Any, NamedTuple

import polars as pl
import sqlalchemy as sa

from regulars.store.ledger import live_tables as tables
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.live import happened_by

_TYPES = {sa.Double: pl.Float64, sa.BigInteger: pl.Int64, sa.Boolean: pl.Boolean}
_LINES = pl.List(pl.Struct({"item": pl.String, "quantity": pl.Float64, "amount": pl.Float64}))
_EVENT, _REPLY, _ENROLMENT, _TEST = tables.events.c, tables.impressions.c, tables.enrolments.c, tables.live_tests.c
_WITH_REPLY = tables.events.outerjoin(tables.impressions, _EVENT.reply == _REPLY.id)


class BegunTest(NamedTuple):
    """A row of `live_tests`."""

    plan: dict[str, Any]
    last_reply: float
    result: dict[str, Any] | None
    """What `save_result` was given, unless the test has had a reply since."""


def begun_tests(ledger: Ledger) -> list[BegunTest]:
    """The live tests that have had a reply, latest first."""
    query = sa.select(*_TEST["plan", "last_reply", "result"]).where(_TEST.last_reply.is_not(None))
    with ledger.reading() as connection:
        rows = connection.execute(query.order_by(_TEST.last_reply.desc())).all()
    return [BegunTest(json.loads(plan), last, json.loads(saved or "{}").get(repr(last))) for plan, last, saved in rows]


def save_result(ledger: Ledger, test: str, last_reply: float, result: dict[str, Any]) -> None:
    """Keep a test's final result, which must name nobody."""
    with ledger.writing("live") as connection:
        saved = json.dumps({repr(last_reply): result})
        connection.execute(tables.live_tests.update().where(_TEST.name == test).values(result=saved))


def enrolled(ledger: Ledger, test: str) -> pl.DataFrame:
    """A row per id that has had a reply in the test: `person`, `same_as`, `arm`, `channel` and `at`."""
    columns = _ENROLMENT["person", "same_as", "arm", "channel", "at"]
    return _table(ledger, sa.select(*columns).where(_ENROLMENT.test == test))


def enrolled_elsewhere(ledger: Ledger, test: str, start: float, end: float) -> pl.DataFrame:
    """The ids that entered another test in a period: `person`, `at`, and that test's `last_reply`."""
    others = sa.select(_TEST.name).where(_TEST.name != test, _TEST.last_reply >= start)
    last_reply = sa.select(_TEST.last_reply).where(_TEST.name == _ENROLMENT.test).scalar_subquery()
    query = sa.select(*_ENROLMENT["person", "at"], last_reply.label("last_reply"))
    return _table(ledger, query.where(_ENROLMENT.test.in_(others), _ENROLMENT.at.between(start, end)))


def shopping(ledger: Ledger, start: float, end: float, zone: tzinfo | None) -> pl.DataFrame:
    """The `added`, `bought` and `refunded` events received in a period. `at` is when each happened.

    With each come its reply's `reply_key`, `reply_visitor`, `reply_test` and `reply_at`, and what that `offered`.
    """
    own = _EVENT["id", "type", "at", "happened", "key", "visitor", "item", "lines", "total", "order_id"]
    of_reply = (_REPLY[name].label(f"reply_{name}") for name in ("key", "visitor", "test", "at"))
    untimed = sa.case((_EVENT.happened.is_(None), _EVENT.time)).label("time")
    query = sa.select(*own, untimed, *of_reply, _REPLY["items"].label("offered")).select_from(_WITH_REPLY)
    query = query.where(_EVENT.type.in_(["added", "bought", "refunded"]), _EVENT.at.between(start, end))
    lists = pl.col("lines").str.json_decode(_LINES), pl.col("offered").str.json_decode(pl.List(pl.String))
    events = _table(ledger, query, *lists)
    older = events.with_row_index().drop_nulls("time")
    times = [happened_by(datetime.fromisoformat(time), zone, at) for time, at in older["time", "at"].iter_rows()]
    happened = events["happened"].scatter(older["index"], pl.Series(times, dtype=pl.Float64))
    return events.drop("time", "happened").with_columns(at=happened)


def feedback(ledger: Ledger, kind: str, most: int) -> pl.DataFrame:
    """The latest `rated` or `answered` events, oldest first, with the `model` of their reply."""
    query = sa.select(*_EVENT["id", "key", "visitor", "reply", "item", "good", "question", "answer"], _REPLY.model)
    query = query.select_from(_WITH_REPLY).where(_EVENT.type == kind)
    return _table(ledger, query.order_by(_EVENT.at.desc(), _EVENT.id.desc()).limit(most)).reverse()


def _table(ledger: Ledger, query: sa.Select, *decoded: pl.Expr) -> pl.DataFrame:
    """The rows of a query. Columns are `decoded` a batch at a time, which takes far less memory."""
    schema = {name: _TYPES.get(type(column.type), pl.String) for name, column in query.selected_columns.items()}
    with ledger.reading() as connection:
        batches = connection.execution_options(yield_per=10_000).execute(query).partitions()
        parts = (pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col") for rows in batches)
        return pl.concat([part.with_columns(decoded) for part in chain([pl.DataFrame(schema=schema)], parts)])
