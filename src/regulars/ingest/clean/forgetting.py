"""Taking customers out of a history: their orders, refunds that give only those orders' numbers, and their details."""

from collections.abc import Collection
from datetime import datetime
from functools import partial
from typing import NamedTuple

import polars as pl

from regulars.engine import Engine
from regulars.engine.spill import spill
from regulars.history.adding import Addition
from regulars.history.ids import among, keys_of
from regulars.history.merge_plan import plan_merge
from regulars.history.parts import without_lines
from regulars.history.records import History
from regulars.history.side_tables import without_keys
from regulars.ingest.clean.identify import identify
from regulars.ingest.clean.order_money import RETURNED
from regulars.ingest.clean.routing import Place, batches_of, load_batch
from regulars.ingest.intake import SHARD_LINES, days_of
from regulars.ingest.receipt.tallies import orders_by_day
from regulars.ingest.values.meaning import STATUSES


class Forgotten(NamedTuple):
    """A history without some customers, and the keys of those whom it `held`."""

    history: History
    held: set[int]


def without_customers(history: History, keys: Collection[int], engine: Engine) -> Forgotten:
    """Remove the customers. Their refusals stay, being only hashes, so that their addresses are still not mailed."""
    batches = batches_of(history.exports, SHARD_LINES)
    found = list(engine.map(partial(_numbers, keys), batches, "Finding their orders"))
    history, held = without_keys(history, keys)
    if any(map(len, found)):
        numbers = pl.concat(found).drop_nulls().unique()
        rows = pl.concat(
            engine.map(partial(_rows, keys, numbers), batches, "Finding their orders"), how="diagonal_relaxed"
        )
        salts = plan_merge(Addition(history)).files["salt"]
        theirs = identify(rows.with_columns(salts.gather(rows["file"])), datetime.max, ())
        theirs = theirs.filter(pl.col("key").is_in(among(keys)))
        shorter = without_lines(
            history.parts(), [spill(theirs.select("part", "line"), pl.col("part"), engine.scratch)], engine
        )
        history = history.having(days=_less(history, theirs))
        history, held = history.with_parts(lambda part: shorter.get(part.path, part)), held | set(theirs["key"])
    return Forgotten(history, held)


def _less(history: History, rows: pl.DataFrame) -> pl.DataFrame:
    """The history's orders by day, less those in some of its rows."""
    stopped = [pl.col(name).eq_missing("cancelled") for name in STATUSES if name in rows]
    sales = rows.filter(~RETURNED.fill_null(False) & ~pl.any_horizontal(False, *stopped).any().over("order"))
    theirs = orders_by_day(sales.drop_nulls("time")).with_columns(-pl.col("orders"))
    return days_of(history, [theirs], history.days)


def _named(rows: pl.DataFrame, keys: Collection[int]) -> pl.Series:
    ids = rows["customer"].drop_nulls().unique()
    return rows["customer"].is_in(ids.filter(keys_of(ids).is_in(among(keys))).implode()).fill_null(False)


def _numbers(keys: Collection[int], batch: list[Place]) -> pl.Series:
    rows = load_batch(batch, ["number", "customer"])
    return rows["number"].filter(_named(rows, keys))


def _rows(keys: Collection[int], numbers: pl.Series, batch: list[Place]) -> pl.DataFrame:
    """The other rows of an order may leave its customer blank."""
    rows = load_batch(batch)
    return rows.filter(_named(rows, keys) | rows["number"].is_in(numbers.implode()).fill_null(False))
