"""Where exports meet: which version of each order stands, and which stored orders a new export removes.

A version is an order's rows in one file. Versions are twins if they have the same store and number at the same time;
a row without a number is a version of its own, whose twins say the same. Of twins, the one of higher rank stands.
No hash made here is kept.
"""

from functools import reduce
from typing import NamedTuple

import polars as pl

from regulars.history.merge_plan import MergePlan

OUTCOMES = pl.Schema({"file": pl.UInt32, "outcome": pl.String, "orders": pl.Int64, "example": pl.String})
"""What a new file did to stored orders: `known`, `changed` or `removed`; or `outdated`, where it contradicts an
export that ends later. The example is an order's number, or else its day."""

_ORDER_MONEY = ("order_subtotal", "order_discount", "order_total", "order_refund")
_NUMBERED = pl.col("number").is_not_null()
_ORDER_DAY = pl.col("time").dt.date()


class Merged(NamedTuple):
    """The places of the rows that do not stand, and `OUTCOMES`."""

    dropped: pl.Series
    outcomes: pl.DataFrame


def merge(rows: pl.DataFrame, plan: MergePlan) -> Merged:
    """Settle rows that have their `order`, `key` and `time`. All of an order's versions must be among them."""
    rows = _compared(rows, plan)
    contested, dropped, met, outcomes = _with_twins(rows.drop_nulls("time")), [], [], []
    several = pl.col("file").min().over("twin") != pl.col("file").max().over("twin")
    while len(contested := contested.filter(several & pl.col("new").any().over("twin"))):
        top = contested.select(pl.col("rank") == pl.col("rank").max().over("twin")).to_series()
        winners, others = contested.filter(top), contested.filter(~top)
        judged = _judge(winners, others, plan)
        related = judged.filter("related")
        dropped.append(related.filter("beaten")["row"])
        met += [related["row"], winners.join(related, on="twin", how="semi")["row"]]
        outcomes.append(_outcomes(related))
        contested = others.filter(~pl.col("row").is_in(dropped[-1].implode()))
    absent = _absent(rows.filter(~pl.col("row").is_in(pl.concat([rows["row"].clear(), *met]).implode())), rows, plan)
    for outcome, some in (("removed", absent), ("outdated", absent.filter("later"))):
        outcomes.append(some.select("order", "example", file="by", outcome=pl.lit(outcome)))
    counts = pl.concat(outcomes).group_by("file", "outcome").agg(orders=pl.n_unique("order"), example=pl.min("example"))
    return Merged(pl.concat([*dropped, absent["row"]]), counts.cast(OUTCOMES))


def _compared(rows: pl.DataFrame, plan: MergePlan) -> pl.DataFrame:
    """What versions are compared by. Names, addresses and the like may differ between versions that agree."""

    def column(name: str, blank: object, dtype: type[pl.DataType] = pl.String) -> pl.Expr:
        return pl.col(name).fill_null(blank) if name in rows else pl.lit(blank, dtype)

    def cents(name: str) -> pl.Expr:
        return (column(name, 0.0, pl.Float64) * 100).round().cast(pl.Int64)

    statuses = [column(name, "") for name in ("status", "payment_status", "cancelled")]
    marks = [pl.any_horizontal(status == word for status in statuses) for word in ("cancelled", "refunded")]
    marks += [column(name, False, pl.Boolean) for name in ("void", "returned")]
    words = (column(name, "") for name in ("item", "merchant", "brand", "action"))
    facts = plan.files.select("new", "rank", "source", "salt")[rows["file"]]
    return rows.select(
        *("file", "line", "number", "order", "time", "item", *facts),
        pl.int_range(pl.len(), dtype=pl.UInt32).alias("row"),
        own_time=pl.coalesce("own_time", "time"),
        store=pl.col("store") if "store" in rows else pl.lit(None, pl.String),
        person=pl.when(pl.col("customer").is_not_null()).then("key"),
        cents=cents("amount"),
        back=(pl.col("amount") < 0).fill_null(False) | (pl.col("quantity") < 0),
        said=_hash(cents("amount"), cents("quantity"), cents("rating"), *words) // (1 << 22),
        marks=pl.sum_horizontal(mark.cast(pl.Int32) * (1 << n) for n, mark in enumerate(marks)),
        figures=pl.sum_horizontal(cents(name).abs() for name in _ORDER_MONEY),
        example=pl.coalesce("number", _ORDER_DAY.cast(pl.String)),
    )


def _hash(*columns: pl.Expr) -> pl.Expr:
    return reduce(lambda mixed, column: mixed.hash().xor(column.hash(1)), columns)


def _copy_number(*within: str | pl.Expr) -> pl.Expr:
    return pl.int_range(pl.len(), dtype=pl.UInt32).over(*within)


def _has_clock() -> pl.Expr:
    return pl.col("time") != pl.col("time").dt.truncate("1d")


def _with_twins(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `twin`. Stored rows were settled when they came, so copies among them are all real."""
    start, stop = (pl.col(name).dt.truncate("1m") for name in ("time", "own_time"))  # spreadsheets drop the seconds
    place = pl.col("place")
    numbered = rows.filter(_NUMBERED).with_columns(place=_hash(*map(pl.col, ("number", "store", "salt"))))
    opens = (place != place.shift()) | (start > stop.cum_max().over(place).shift())
    numbered = numbered.sort(place, start).with_columns(twin=opens.fill_null(True).cum_sum().cast(pl.UInt64))
    vague = pl.when(pl.col("person").is_null() & ~_has_clock()).then("source")  # any till sells a tea on any day
    content = _hash(*map(pl.col, ("said", "person", "own_time", "store", "salt")), vague)
    copy = _copy_number(place, pl.when("new").then("file"))
    loose = rows.filter(~_NUMBERED).with_columns(place=content).with_columns(twin=_hash(place, copy))
    return pl.concat([numbered, loose])


def _versions(rows: pl.DataFrame, plan: MergePlan) -> pl.DataFrame:
    line = pl.col("line")
    versions = rows.group_by("twin", "file").agg(
        pl.col("said", "cents").sum(),
        pl.col("person", "figures", "marks").max(),
        pl.first("new", "source"),
        rows=pl.len(),
        products=pl.col("item").is_not_null().any(),
        returns=pl.col("back").all(),
        clock=_has_clock().any(),
        low=line.min(),
        high=line.max(),
    )
    files = plan.files.select("first_line", "last_line", "start", "end")[versions["file"]]
    head, tail = pl.col("low") <= pl.col("first_line"), pl.col("high") >= pl.col("last_line")
    return versions.hstack(files).with_columns(head=head, tail=tail)


def _judge(winners: pl.DataFrame, others: pl.DataFrame, plan: MergePlan) -> pl.DataFrame:
    """The rows of the other versions, with whether each is `related` to the winner, `beaten` by it, and `agrees`."""

    def mine(name: str) -> pl.Expr:
        return pl.col(name)

    def theirs(name: str) -> pl.Expr:
        return pl.col(f"{name} won")

    def same(*names: str) -> pl.Expr:
        return pl.all_horizontal(mine(name).eq_missing(theirs(name)) for name in names)

    pairs = _versions(others, plan).join(_versions(winners, plan), on="twin", suffix=" won")
    pairs = pairs.filter(mine("new") | theirs("new")).with_columns(identical=same("said", "rows"))
    unlike = _shared(winners, others.join(pairs.filter(~mine("identical")), on=["twin", "file"], how="semi"))
    tallies = unlike.group_by("twin", "file").agg(
        shared=pl.sum("in_winner"), any_product=pl.any("product_in_winner"), all_products=pl.all("product_in_winner")
    )
    pairs = pairs.join(tallies, on=["twin", "file"], how="left").with_columns(
        pl.col("shared").fill_null(mine("rows")), pl.col("any_product", "all_products").fill_null(True)
    )

    alike = mine("identical") | (same("source") & (mine("clock") | mine("any_product") | same("cents")))
    one_person = (mine("person") == theirs("person")).fill_null(False)
    two_people = mine("person") != theirs("person")
    related = pl.when(two_people).then(mine("identical") & same("source")).otherwise(one_person | alike)
    refund_of_the_other = ~same("returns") & (mine("shared") == 0)

    holds_winner, within_winner = mine("shared") == theirs("rows"), mine("shared") == mine("rows")
    winner_cut = (theirs("head") & ~mine("head")) | (theirs("tail") & ~mine("tail")) | theirs("returns")
    other_cut = (mine("head") & ~theirs("head")) | (mine("tail") & ~theirs("tail")) | mine("returns")
    facing = (theirs("head") & mine("tail")) | (theirs("tail") & mine("head"))
    halves = (winner_cut & holds_winner) | (facing & ~(same("head", "tail")) & ~mine("all_products"))
    if plan.adds:
        halves |= theirs("new") & (holds_winner | ~mine("any_product"))
    agrees = pl.when("identical").then(same("person", "figures", "marks")).otherwise(halves | other_cut & within_winner)

    verdicts = pairs.select(
        *("twin", "file", "file won", "new won", "start won", "end won"),
        related=related & ~refund_of_the_other,
        halves=halves & ~mine("identical"),
        agrees=agrees,
    )
    judged = others.join(verdicts, on=["twin", "file"]).join(unlike.select("row", "in_winner"), on="row", how="left")
    reached = pl.col("own_time").dt.truncate("1m").is_between(theirs("start"), theirs("end"))
    beyond = ~reached & reached.any().over("twin", "file")  # the order ran past an end of the winner's file
    return judged.with_columns(beaten=pl.col("in_winner").fill_null(True) | ~(mine("halves") | beyond))


def _shared(winners: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """The other rows, with whether the winner has that very line, and whether it has the product."""
    winners = winners.join(others, on="twin", how="semi")
    winners, others = (rows.with_columns(copy=_copy_number("twin", "file", "said")) for rows in (winners, others))
    lines = winners.select("twin", "said", "copy", in_winner=True)
    products = winners.select("twin", "item", product_in_winner=True).unique()
    others = others.join(lines, on=["twin", "said", "copy"], how="left")
    others = others.join(products, on=["twin", "item"], how="left", nulls_equal=True)
    return others.with_columns(pl.col("in_winner", "product_in_winner").fill_null(False))


def _outcomes(related: pl.DataFrame) -> pl.DataFrame:
    won = pl.col("new won")
    disagreement = pl.when(won).then(pl.lit("changed")).otherwise(pl.lit("outdated"))
    return related.filter(won != pl.col("new")).select(
        "order",
        "example",
        file=pl.when(won).then("file won").otherwise("file"),
        outcome=pl.when("agrees").then(pl.lit("known")).otherwise(disagreement),
    )


def _absent(unmet: pl.DataFrame, rows: pl.DataFrame, plan: MergePlan) -> pl.DataFrame:
    """The stored rows that a new file should hold and does not, with the file that removes them `by` that.

    They are `later` if their own export ends after it. A stray row of such an export is never removed: it is news of
    an old order. A row whose day was mistyped or unreadable goes when all of its export is exported again.
    """
    stored = unmet.filter(~pl.col("new"))
    stored = stored.hstack(plan.files.select("end", "first_day", "last_day", "redone_by")[stored["file"]])
    stored = stored.with_columns(day=_ORDER_DAY, stray=~_ORDER_DAY.is_between("first_day", "last_day").fill_null(False))
    redated = rows.filter("new", _NUMBERED).select("number", "store", "said", "person", redated=True).unique()
    stored = stored.join(redated, on=["number", "store", "said", "person"], how="left", nulls_equal=True)
    stored = stored.join(plan.corrected, on=["source", "store", "day"], how="left", nulls_equal=True)

    def of_file(name: str, file: str) -> pl.Expr:
        return pl.lit(plan.files[name]).gather(pl.col(file))

    beyond = (pl.col("day") > pl.col("last_day")) & (pl.col("last_day") == of_file("last_day", "redone_by"))
    misdated = pl.col("stray") & (pl.col("day").is_null() | pl.col("redated") | (beyond & ~pl.col("back")))
    stored = stored.with_columns(by=pl.coalesce("by", pl.when(misdated).then("redone_by"))).drop_nulls("by")
    stored = stored.with_columns(later=pl.col("end") > of_file("end", "by"))
    return stored.filter(~(pl.col("later") & pl.col("stray")))
