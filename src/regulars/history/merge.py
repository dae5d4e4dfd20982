"""Where exports meet: which version of each order stands, and which stored orders a new export removes."""

from typing import NamedTuple

import polars as pl

from regulars.history.lookalikes import LOOKALIKES, count_lookalikes
from regulars.history.merge_plan import MergePlan
from regulars.history.twins import MINUTE, NUMBERED, ORDER_DAY, comparable, with_twins
from regulars.history.versions import judge

OUTCOMES = pl.Schema({"file": pl.UInt32, "outcome": pl.String, "orders": pl.Int64, "example": pl.String})
"""What a new file did to stored orders: `known`, `changed` or `removed`; or `outdated`, where it contradicts an
export that ends later. Some changed ones are also `reduced`. The example is an order's number, or else its day."""
_MOMENT = ["source", "store", "person", "time", "item"]


class Merged(NamedTuple):
    """The places of the rows that do not stand, and what the new files met."""

    dropped: pl.Series = pl.Series(dtype=pl.UInt32)
    outcomes: pl.DataFrame = pl.DataFrame(schema=OUTCOMES)
    lookalikes: pl.DataFrame = pl.DataFrame(schema=LOOKALIKES)


def merge(rows: pl.DataFrame, plan: MergePlan) -> Merged:
    """Settle rows that have their `order`, `key` and `time`. All of an order's versions must be among them."""
    rows = comparable(rows, plan)
    contested, dropped, met, outcomes = with_twins(rows), [], [rows["row"].clear()], []
    several = pl.col("file").min().over("twin") != pl.col("file").max().over("twin")
    while len(contested := contested.filter(several & pl.col("new").any().over("twin"))):
        top = contested.select(pl.col("rank") == pl.col("rank").max().over("twin")).to_series()
        winners, others = contested.filter(top), contested.filter(~top)
        judged = judge(winners, others, plan)
        dropped.append(judged.filter("beaten")["row"])
        met += [judged["row"], winners.join(judged, on="twin", how="semi")["row"]]
        outcomes.append(_outcomes(judged))
        contested = others.filter(~pl.col("row").is_in(dropped[-1].implode()))
    unmet = rows.filter(~pl.col("row").is_in(pl.concat(met).implode()))
    absent, edited = _absent(unmet, plan), _edited(unmet, plan)
    dropped.append(edited["row"])
    for outcome, some in (("removed", absent), ("outdated", absent.filter("later")), ("changed", edited)):
        outcomes.append(some.select("order", "example", file="by", outcome=pl.lit(outcome)))
    counts = pl.concat(outcomes).group_by("file", "outcome").agg(orders=pl.n_unique("order"), example=pl.min("example"))
    return Merged(pl.concat([*dropped, absent["row"]]), counts.cast(OUTCOMES), count_lookalikes(rows, plan))


def _outcomes(judged: pl.DataFrame) -> pl.DataFrame:
    won = pl.col("new won")
    disagreement = pl.when(won).then(pl.lit("changed")).otherwise(pl.lit("outdated"))
    outcomes = judged.filter(won != pl.col("new")).select(
        "reduced",
        "order",
        "example",
        file=pl.when(won).then("file won").otherwise("file"),
        outcome=pl.when("agrees").then(pl.lit("known")).otherwise(disagreement),
    )
    reduced = outcomes.filter("reduced", outcome="changed").with_columns(outcome=pl.lit("reduced"))
    return pl.concat([outcomes, reduced]).drop("reduced")


def _edited(unmet: pl.DataFrame, plan: MergePlan) -> pl.DataFrame:
    """The stored rows without a number that a database now has with other figures, and `by` which file."""
    loose = unmet.filter(~NUMBERED & pl.lit(plan.files["live"]).gather(pl.col("file")))
    now = loose.filter("new").group_by(_MOMENT).agg(by=pl.max("file"))
    return loose.filter(~pl.col("new")).join(now, on=_MOMENT, nulls_equal=True)


def _absent(unmet: pl.DataFrame, plan: MergePlan) -> pl.DataFrame:
    """The stored rows that a new file should hold and does not, with the file that they are removed `by`.

    They are `later` if their own export ends after that one. A row that is `stray` in its own export is news of an old
    order, which an export of its day need not repeat, unless it is a sale whose day was mistyped.
    """

    def of_file(name: str, file: str) -> pl.Expr:
        return pl.lit(plan.files[name]).gather(pl.col(file))

    day, stray, redone = pl.col("day"), pl.col("stray"), pl.col("redone_by")
    struck_off = of_file("live", "file") & (pl.col("marks") % 2 == 1)  # an API lists cancelled orders that exports omit
    stored = unmet.filter(~pl.col("new") & plan.removes & ~struck_off)
    stored = stored.hstack(plan.files.select("end", "first_day", "last_day", "redone_by")[stored["file"]])
    stored = stored.with_columns(day=ORDER_DAY, stray=~ORDER_DAY.is_between("first_day", "last_day").fill_null(False))
    stored = _with_corrections(stored, unmet.filter("new"))
    stored = stored.join(plan.corrected, on=["source", "store", "day"], how="left")

    reached = MINUTE.is_between(of_file("start", "by"), of_file("end", "by"))
    lacking = pl.when(reached & ~(stray & pl.col("back") & redone.ne_missing(pl.col("by")))).then("by")
    ahead = (day > pl.col("last_day")) & ~pl.col("back")
    dropped = day.is_null() | (ahead & (pl.col("last_day") == of_file("last_day", "redone_by")))
    redated = stray & NUMBERED & (ahead | redone.is_not_null() | pl.col("person").is_not_null())
    by = pl.coalesce(lacking, pl.when(redated).then("redated_by"), pl.when(dropped | pl.col("refigured")).then(redone))
    stored = stored.with_columns(by=by).drop_nulls("by").with_columns(later=pl.col("end") > of_file("end", "by"))
    return stored.filter(~(pl.col("later") & stray) | ahead & pl.col("redated_by").is_not_null()).with_columns(
        later=pl.col("later") & ~stray
    )


def _with_corrections(stored: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Add the new file that has each line on another day, and whether one has it, numberless, with other figures."""
    line = ["source", "store", "number", "person", "said"]
    redated = new.filter(NUMBERED).group_by(line).agg(redated_by=pl.max("file"))
    refigured = new.filter(~NUMBERED).select(_MOMENT, refigured=True).unique()
    stored = stored.join(redated, on=line, how="left", nulls_equal=True)
    stored = stored.join(refigured, on=_MOMENT, how="left", nulls_equal=True)
    return stored.with_columns(pl.col("refigured").fill_null(False) & ~NUMBERED & pl.col("person").is_not_null())
