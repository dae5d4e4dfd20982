"""Taking erased people out of a history: their orders, refunds that give only those orders' numbers, and details."""

from datetime import datetime
from functools import partial

import polars as pl

from regulars.engine import Engine
from regulars.engine.spill import spill
from regulars.history.adding import Addition
from regulars.history.merge_plan import plan_merge
from regulars.history.parts import without_lines
from regulars.history.records import History
from regulars.ingest.clean.exclusion import Exclusion, named
from regulars.ingest.clean.identify import identify
from regulars.ingest.clean.order_money import RETURNED
from regulars.ingest.clean.routing import Place, batches_of, load_batch
from regulars.ingest.intake import SHARD_LINES, days_of
from regulars.ingest.receipt.tallies import orders_by_day
from regulars.ingest.values.meaning import STATUSES


def without_customers(history: History, erased: Exclusion, engine: Engine) -> History:
    """The history without those people."""
    batches, history = batches_of(history.exports, SHARD_LINES), erased.taken_from(history)
    found = [rows for rows in engine.map(partial(_rows, erased), batches, "Finding their orders") if len(rows)]
    if not found:
        return history
    rows, salts = pl.concat(found, how="diagonal_relaxed"), plan_merge(Addition(history)).files["salt"]
    rows = identify(rows.with_columns(salts.gather(rows["file"])), datetime.max, ())
    theirs = rows.filter(erased.covers(rows))
    lines = [spill(theirs.select("part", "line"), pl.col("part"), engine.scratch)]
    shorter = without_lines(history.parts(), lines, engine)
    return history.having(days=_less(history, theirs)).with_parts(lambda part: shorter.get(part.path, part))


def _less(history: History, rows: pl.DataFrame) -> pl.DataFrame:
    """The history's orders by day, less those in some of its rows."""
    stopped = [pl.col(name).eq_missing("cancelled") for name in STATUSES if name in rows]
    sold = ~RETURNED.fill_null(False) & ~pl.any_horizontal(False, *stopped).any().over("order")
    theirs = orders_by_day(rows, sold & pl.col("time").is_not_null()).with_columns(-pl.col("orders"))
    return days_of(history, [theirs], history.days)


def _rows(erased: Exclusion, batch: list[Place]) -> pl.DataFrame:
    """The other rows of an order may leave its customer blank."""
    rows = load_batch(batch)
    return rows.filter(named(erased, rows) | rows["number"].is_in(erased.numbers).fill_null(False))
