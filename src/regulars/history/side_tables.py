"""The catalogue and the table of customers, as they add up over imports. A newer value wins, and a blank keeps."""

from collections.abc import Collection
from hashlib import sha256

import polars as pl

from regulars.history.ids import among, keys_of
from regulars.history.records import History
from regulars.history.refusals import combined

BOOKKEEPING = ("key", "customer", "since", "answered", "fresh")
"""The columns of the people that describe nobody."""


def with_catalogue(history: History, given: pl.DataFrame) -> History:
    """The history with a catalogue added: a row per `item`, with whether it is in the `current` one.

    What the orders have called a product (`name sold`, `category sold`) is noted afresh once it is listed again.
    """
    if (digest := _digest(given.sort("item"))) == history.catalogue_digest:
        return history
    catalogue = given.with_columns(current=True)
    if (known := history.catalogue) is not None:
        for column in (column for column in ("name", "category") if column in given and f"{column} sold" in known):
            relisted = pl.col("item").is_in(given.drop_nulls(column)["item"].implode())
            known = known.with_columns(pl.when(~relisted).then(pl.col(f"{column} sold")))
        catalogue = _updated(known.with_columns(current=False), catalogue, "item")
    return history.having(catalogue=catalogue, catalogue_digest=digest)


def with_people(history: History, given: pl.DataFrame, occasion: str = "") -> History:
    """The history with a table of customers added. Of one that was added before, only a no is still news.

    The same rows are another table on another `occasion`.

    Its people have a row per `key`, with the end of the orders `since` it came, and when it last `answered` about
    consent. Until the history is saved, `fresh` marks the rows just given, and says whether they hold a new answer.
    """
    known, digest = history.people, _digest(given.sort("key"), occasion)
    answers = pl.col("consent").is_not_null() if "consent" in given else pl.lit(False)
    if known is not None and digest in history.people_digests:
        agreeing = known.filter("consent")["key"] if "consent" in given else known["key"].clear()
        given = given.filter(answers & pl.col("key").is_in(agreeing.implode()))
        if given.is_empty() or (given := given.filter(~pl.col("consent")).select("key", "consent")).is_empty():
            return history
    end = pl.lit(max(export.end for export in history.exports))
    news = answers & (digest not in history.former_digests)
    given = given.with_columns(since=end, answered=pl.when(answers).then(end), fresh=news)
    people = given if known is None else _updated(known, given, "key")
    return history.having(people=people, people_digests=[*history.people_digests, digest])


def without_keys(history: History, keys: Collection[int]) -> History:
    """The history with no details or refusals of those people. A refusal still covers an address that is not listed."""
    tables, theirs = {}, among(keys)
    for name in ("people", "contacts"):
        if (table := getattr(history, name)) is not None:
            known_by = [table["key"], *([keys_of(table["customer"])] if "customer" in table else [])]
            tables[name] = table.filter(~pl.any_horizontal(column.is_in(theirs) for column in known_by))
    key, address = (pl.when(~pl.col(name).is_in(theirs)).then(name) for name in ("key", "address"))
    refusals = history.refusals.with_columns(address, key=pl.coalesce(key, address)).drop_nulls("key")
    return history.having(**tables, refusals=combined(refusals))


def _digest(table: pl.DataFrame, salt: str = "") -> str:
    return sha256((salt + table.write_csv()).encode()).hexdigest()[:32]


def _updated(known: pl.DataFrame, given: pl.DataFrame, key: str) -> pl.DataFrame:
    both = pl.concat([known, given], how="diagonal_relaxed")
    return both.group_by(key).agg(pl.all().last(ignore_nulls=True)).sort(key)
