"""Who has refused to be mailed. A refusal stands until a newer yes, whatever becomes of the file that held it."""

import polars as pl

from regulars.history.ids import keys_of
from regulars.history.records import REFUSALS

REPLACED, STORED, FRESH = -1, 0, 1
"""The `age` of an order's row: one that this import replaces, one from before, or one that it brings."""


def standing_refusals(
    former: pl.DataFrame, heard: pl.DataFrame | None, listed: pl.DataFrame | None, *, lifting: bool
) -> pl.DataFrame:
    """`REFUSALS`, from the `former` ones, what is `heard` in orders, and what customer tables have `listed`.

    A table's no is lifted only by a newer table. An order's is lifted by that too, by a later order, or by the same
    order exported again with a yes. Without `lifting`, as when the history is replaced, only a later order counts.
    """
    orders, tables = _latest_in_orders(heard), _answers_in_tables(listed)
    time, yes = pl.col("time"), pl.col("consent")
    lifted = pl.col("key").is_in(tables.filter(yes & pl.col("fresh") & lifting)["key"].implode())
    since = (pl.col("said") > time) | ((pl.col("said") == time) & pl.col("turned") & lifting)
    former = former.filter(~lifted).join(orders.select("key", "consent", "turned", said=time), on="key", how="left")
    former = former.filter(pl.col("listed") | ~(yes & since).fill_null(False))
    refusing = orders.filter(~yes).join(tables.filter(yes).select("key", "answered", "fresh"), on="key", how="left")
    overruled = (pl.col("answered") >= time) & (pl.col("fresh") | ~pl.col("turned"))
    found = refusing.filter(~overruled.fill_null(False)).with_columns(listed=False)
    return combined(former, found, tables.filter(~yes).with_columns(time=None, listed=True))


def less_renewed(former: pl.DataFrame, listed: pl.DataFrame | None) -> pl.DataFrame:
    """The refusals less those whose address has just said yes in a table, perhaps under a new id."""
    if listed is None or not {"fresh", "consent", "email"} <= set(listed.columns):
        return former
    addresses = keys_of(listed.filter("fresh", "consent")["email"].drop_nulls())
    return former.filter(~pl.col("address").is_in(addresses.implode()).fill_null(False))


def combined(*refusals: pl.DataFrame) -> pl.DataFrame:
    """Tables of `REFUSALS` as one, in which each refusal is as firm as it is in any."""
    rows = pl.concat(some.select(REFUSALS.names()).cast(REFUSALS) for some in refusals)
    firmest = rows.with_columns(pl.col("time", "listed").max().over("key")).unique()
    return firmest.filter(pl.col("address").is_not_null() | (pl.len().over("key") == 1)).sort("key", "address")


def refusals_in(people: pl.DataFrame) -> pl.DataFrame:
    """`REFUSALS` of a table with `customer` and perhaps `consent` and `email`, as firm as a customer table's."""
    answers = _answers_in_tables(people.with_columns(keys_of(people["customer"]), answered=None))
    return combined(answers.filter(~pl.col("consent")).with_columns(time=None, listed=True))


def _with_address(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the key of each refuser's address, so that the refusal holds if their id changes."""
    emails = (
        rows["email"].set(rows["consent"], None) if "email" in rows else pl.Series(dtype=pl.String).clear(len(rows))
    )
    return rows.with_columns(address=keys_of(emails))


def _latest_in_orders(heard: pl.DataFrame | None) -> pl.DataFrame:
    """Each `key`'s latest answer, of which no is the later of two, and whether a new export has `turned` it."""
    if heard is None or "consent" not in heard:
        heard = pl.DataFrame(schema={"key": pl.UInt64, "time": REFUSALS["time"], "consent": pl.Boolean, "age": pl.Int8})
    answers = heard.drop_nulls(["consent", "time"])
    replaced = answers.filter(age=REPLACED).select("key", "time", consent=~pl.col("consent"), opposed=True).unique()
    ranked = answers.filter(pl.col("age") != REPLACED).sort("time", "consent", "age", descending=[False, True, True])
    latest = ranked.unique("key", keep="last").join(replaced, on=["key", "time", "consent"], how="left")
    return _with_address(latest).with_columns(turned=pl.col("opposed").is_not_null() & (pl.col("age") == FRESH))


def _answers_in_tables(listed: pl.DataFrame | None) -> pl.DataFrame:
    if listed is None or "consent" not in listed:
        listed = pl.DataFrame(schema={"key": pl.UInt64, "consent": pl.Boolean, "answered": REFUSALS["time"]})
    fresh = pl.col("fresh").fill_null(False) if "fresh" in listed else pl.lit(False)
    return _with_address(listed.drop_nulls("consent")).with_columns(fresh=fresh)
