"""Recognising erased people in rows: by id, under a new id at the same address, and in refunds of their orders."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple

import polars as pl

from regulars.engine import Engine
from regulars.history.ids import among, keys_of
from regulars.history.marks import Marks, order_keys, phone_keys, phone_keys_of_ids, spared_key
from regulars.history.records import History
from regulars.history.side_tables import without_keys
from regulars.ingest.clean.order_money import AMOUNT, RETURNED
from regulars.ingest.clean.routing import Place, batches_of, load_batch

BATCH_ROWS = 600_000
DETAILS = pl.Schema({"customer": pl.String, "email": pl.String, "phone": pl.String})
KEYS = pl.Schema({"key": pl.UInt64, "address": pl.UInt64, "line": pl.UInt64})
"""The keys of an id, an email address and a phone number. An id may itself be either of the others."""
_SOUGHT = pl.Schema([*DETAILS.items(), *KEYS.items(), ("stored", pl.Boolean)])


class Exclusion(NamedTuple):
    """What some rows hold of erased people, as it is written there."""

    keys: tuple[int, ...] = ()
    emails: tuple[str, ...] = ()
    phones: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    """Of their orders."""

    def covers(self, rows: pl.DataFrame) -> pl.Expr:
        """Whether a row is theirs, once its order has been identified."""

        def has(column: str, values: Collection[str]) -> pl.Expr:
            return pl.col(column).is_in(values).any().over("group") if values and column in rows else pl.lit(False)

        by_phone = has("phone", self.phones)
        if self.phones and "email" in rows:
            by_phone &= pl.col("email").is_null().all().over("group")
        unclaimed = has("email", self.emails) | by_phone
        if self.numbers:  # a till may use a number again, so a sale under it is someone else's
            back = RETURNED.fill_null(False)
            sold = (~back & (AMOUNT > 0)).any().over("number")
            unclaimed |= has("number", self.numbers) & back.any().over("group") & ~sold
        return pl.col("key").is_in(among(self.keys)) | (pl.col("customer").is_null() & unclaimed)

    def blanked(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows without those addresses and phone numbers, which another customer may have given."""
        details = {"email": self.emails, "phone": self.phones}
        return rows.with_columns(
            pl.when(~pl.col(name).is_in(values)).then(name)
            for name, values in details.items()
            if values and name in rows
        )

    def taken_from(self, history: History) -> History:
        """The history without their details and refusals. Its rows of orders are left as they are."""
        if not any(self):
            return history
        history = without_keys(history, [*self.keys, *keys_of(pl.Series(self.emails, dtype=pl.String))])
        tables = {"people": history.people, "contacts": history.contacts}
        return history.having(**{name: self.blanked(table) for name, table in tables.items() if table is not None})

    def to_mark(self) -> list[int]:
        """The keys by which later imports know them."""
        return [*self.keys, *order_keys(pl.Series(self.numbers, dtype=pl.String))]


def with_keys(table: pl.DataFrame, *, distinct: bool = True) -> pl.DataFrame:
    """The `distinct` rows of `DETAILS` in a table that has any of them, or else each row's, with their `KEYS`."""
    own = [name for name in (*DETAILS, "key") if name in table]
    rows = table.select(own).unique() if own and distinct else table.select(own)
    rows = pl.concat([pl.DataFrame(schema={**DETAILS, "key": pl.UInt64}), rows], how="diagonal_relaxed")
    ids, key = rows["customer"], keys_of(rows["customer"])
    return rows.with_columns(
        key=rows["key"].fill_null(key),
        address=keys_of(rows["email"]).fill_null(key.set(~ids.str.contains("@").fill_null(False), None)),
        line=phone_keys(rows["phone"]).fill_null(phone_keys_of_ids(ids)),
    )


def details_in(
    history: History, wanted: Callable[[pl.DataFrame], pl.DataFrame], engine: Engine, new: Collection[int] = ()
) -> pl.DataFrame:
    """What `wanted` keeps of all the history's details `with_keys`. Those of exports not `new` are `stored`."""

    def found() -> Iterator[pl.DataFrame]:
        yield pl.DataFrame(schema=_SOUGHT)
        batches = batches_of(history.exports, BATCH_ROWS)
        yield from engine.map(partial(_details, wanted, list(new)), batches, "Looking for erased customers")
        tables = (table for table in (history.people, history.contacts) if table is not None)
        yield from (wanted(with_keys(table)).with_columns(stored=False) for table in tables)

    return pl.concat(found(), how="diagonal").unique()


def marked_details(marks: Marks, details: pl.DataFrame) -> pl.DataFrame:
    """The rows of which any of the `KEYS` is marked."""
    return details.filter(pl.any_horizontal(pl.col(name).is_in(among(marks.among(details[name]))) for name in KEYS))


def details_of(keys: Collection[int], details: pl.DataFrame) -> pl.DataFrame:
    """The rows that have any of those keys among their `KEYS`."""
    return details.filter(pl.any_horizontal(pl.col(KEYS.names()).is_in(among(keys))))


def find_erased(history: History, marks: Marks, engine: Engine, new: Collection[int] = ()) -> Exclusion:
    """Who in a history is erased.

    Another id is theirs if it has no address but theirs. One with no address is theirs if it has no phone but theirs
    and no orders outside the `new` exports: households share phones, and numbers are given out again.
    """
    if not marks:
        return Exclusion()
    seen = details_in(history, partial(marked_details, marks), engine, new)
    keys = marks.among(seen["key"]) | marks.among(history.refusals["key"]) | marks.among(history.refusals["address"])
    address, line = (pl.col(name).is_in(among(marks.among(seen[name]))) for name in ("address", "line"))
    if suspects := {key for key in set(seen["key"].drop_nulls()) - keys if spared_key(key) not in marks}:
        by_phone = line.any() & line.all() & ~pl.col("stored").any()
        same = pl.when(pl.col("address").count() > 0).then(address.all()).otherwise(by_phone)
        known = details_in(history, partial(details_of, suspects), engine, new).filter(
            pl.col("key").is_in(among(suspects))
        )
        keys |= set(known.group_by("key").agg(same=same).filter("same")["key"])
    batches = batches_of(history.exports, BATCH_ROWS)
    found = Exclusion(
        tuple(sorted(keys)),
        *(
            tuple(seen.filter(marked)[name].drop_nulls().unique())
            for marked, name in ((address, "email"), (line, "phone"))
        ),
    )
    numbers = engine.map(partial(_numbers, found, marks), batches, "Looking for erased customers")
    return found._replace(numbers=tuple(sorted(set().union(*numbers))))


def named(found: Exclusion, rows: pl.DataFrame) -> pl.Series:
    """Whether each row itself gives an erased customer's id or, having no id, their address or phone."""
    ids = rows["customer"].drop_nulls().unique()
    theirs = rows["customer"].is_in(ids.filter(keys_of(ids).is_in(among(found.keys))).implode()).fill_null(False)
    for name, values in (("email", found.emails), ("phone", found.phones)):
        if values and name in rows:
            theirs |= rows["customer"].is_null() & rows[name].is_in(values).fill_null(False)
    return theirs


def _details(wanted: Callable[[pl.DataFrame], pl.DataFrame], new: list[int], batch: list[Place]) -> pl.DataFrame:
    rows = load_batch(batch, DETAILS.names())
    parts = rows.with_columns(stored=~pl.col("file").is_in(new)).partition_by("stored", as_dict=True)
    found = (wanted(with_keys(part)).with_columns(stored=stored) for (stored,), part in parts.items())
    return pl.concat([pl.DataFrame(schema=_SOUGHT), *found], how="diagonal")


def _numbers(found: Exclusion, marks: Marks, batch: list[Place]) -> set[str]:
    rows = load_batch(batch, ["number", *DETAILS])
    loose = rows["number"].filter(rows["customer"].is_null()).drop_nulls().unique()
    keys = order_keys(loose)
    return {
        *rows["number"].filter(named(found, rows)).drop_nulls(),
        *loose.filter(keys.is_in(among(marks.among(keys)))),
    }
