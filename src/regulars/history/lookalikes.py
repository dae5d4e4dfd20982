"""Noticing that a new export repeats stored orders under another store's name, or as another source."""

from typing import NamedTuple

import polars as pl

from regulars.history.merge_plan import MergePlan
from regulars.history.records import GENERIC_LAYOUT, Export, History
from regulars.history.twins import HAS_CLOCK, MINUTE

LOOKALIKES = pl.Schema(
    {"file": pl.UInt32, "store": pl.String, "old_source": pl.String, "old_store": pl.String, "orders": pl.Int64}
)
"""How many stored orders have a line that a new file has too, with the same number, minute and customer."""


class Repetition(NamedTuple):
    """Most of a stored source's or store's orders, on the days of a new export, are in that export too."""

    export: Export
    stores: frozenset[str]
    """Those under which the export has them. A blank stands for none."""
    old_source: str
    old_store: str
    orders: int

    def is_renaming(self, history: History) -> bool:
        """Whether this must be one store under two names, rather than two tills that someone has made alike."""
        together = ({store or "" for store in export.stores} for export in history.exports if export != self.export)
        neighbours = any(self.old_store in stores and stores & set(self.export.stores) for stores in together)
        return "" in (self.old_store, *self.stores) or self.export.layout != GENERIC_LAYOUT or neighbours


def count_lookalikes(rows: pl.DataFrame, plan: MergePlan) -> pl.DataFrame:
    """`LOOKALIKES` among `comparable` rows. A guest's order with no time of day could be anyone's."""
    if not plan.has_strangers:
        return pl.DataFrame(schema=LOOKALIKES)
    rows, same = rows.filter(pl.col("person").is_not_null() | HAS_CLOCK), ["number", "minute", "person", "said"]
    rows = rows.select(
        "file", "order", "new", "source", "salt", *same[::2], "said", minute=MINUTE, store="written_store"
    )
    pairs = rows.filter("new").join(rows.filter(~pl.col("new")), on=same, nulls_equal=True, suffix=" old")
    pairs = pairs.filter((pl.col("store") != pl.col("store old")) | (pl.col("salt") != pl.col("salt old")))
    counts = pairs.group_by("file", "store", old_source="source old", old_store="store old")
    return counts.agg(orders=pl.n_unique("order old")).cast(LOOKALIKES)


def repetitions(lookalikes: pl.DataFrame, history: History) -> list[Repetition]:
    """Those that are too many to be chance. `history.days` must be as it was before the new exports."""
    found, days = [], history.days.with_columns(pl.col("store").fill_null(""))
    totals = lookalikes.group_by("file", "old_source", "old_store").agg(pl.col("store").unique(), pl.sum("orders"))
    for file, source, store, stores, orders in totals.sort("file", "old_source", "old_store").iter_rows():
        export = history.exports[file]
        still_there = source == export.source and (store or None) in export.stores
        held = days.filter(pl.col("day").is_between(export.start.date(), export.end.date()), source=source, store=store)
        if not still_there and 2 * orders >= held["orders"].sum() > 0:
            found.append(Repetition(export, frozenset(stores), source, store, orders))
    return found
