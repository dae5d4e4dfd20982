"""The catalogue and the table of customers, as they add up over imports. A newer value wins, and a blank keeps."""

from collections.abc import Collection
from datetime import datetime

import polars as pl

from regulars.history.ids import among, keys_of
from regulars.history.records import History

BOOKKEEPING = ("key", "customer", "since", "answered", "fresh")
"""The columns of the people that describe nobody."""


def with_catalogue(known: pl.DataFrame | None, given: pl.DataFrame, end: datetime) -> pl.DataFrame:
    """A row per `item`, with whether it is in the `current` catalogue and the `end` of the orders `since` it came."""
    given = given.with_columns(since=pl.lit(end), current=True)
    return given if known is None else _updated(known.with_columns(current=False), given, "item")


def with_people(known: pl.DataFrame | None, given: pl.DataFrame, end: datetime) -> pl.DataFrame:
    """A row per `key`, with the `end` of the orders `since` it came, and when it last `answered` about consent.

    Until the history is saved, `fresh` marks the rows that were just given, and says whether they hold an answer.
    """
    answers = pl.col("consent").is_not_null() if "consent" in given else pl.lit(False)
    given = given.with_columns(since=pl.lit(end), answered=pl.when(answers).then(pl.lit(end)), fresh=answers)
    return given if known is None else _updated(known, given, "key")


def without_keys(history: History, keys: Collection[int]) -> tuple[History, set[int]]:
    """The history with no details of those people, and the keys of those whom it had details of."""
    tables, held = {}, set()
    for name in ("people", "contacts"):
        if (table := getattr(history, name)) is not None:
            known_by = [table["key"], *([keys_of(table["customer"])] if "customer" in table else [])]
            theirs = [column.is_in(among(keys)) for column in known_by]
            held |= {key for column, found in zip(known_by, theirs, strict=True) for key in column.filter(found)}
            tables[name] = table.filter(~pl.any_horizontal(*theirs))
    return history.having(**tables), held


def _updated(known: pl.DataFrame, given: pl.DataFrame, key: str) -> pl.DataFrame:
    both = pl.concat([known, given], how="diagonal_relaxed")
    return both.group_by(key).agg(pl.all().last(ignore_nulls=True)).sort(key)
