"""Setting aside the rows that another export replaces, before the rest are cleaned."""

from collections.abc import Collection
from datetime import datetime

import polars as pl

from regulars.history.merge import Merged, merge
from regulars.history.merge_plan import MergePlan
from regulars.ingest.clean.identify import identify
from regulars.ingest.clean.routing import meeting_codes


def split_replaced(
    rows: pl.DataFrame, plan: MergePlan, guests: Collection[int]
) -> tuple[pl.DataFrame, pl.DataFrame | None, Merged]:
    """The rows that stand; those that do not, identified, if there are any; and what the new files met."""
    places = _in_question(rows, plan)
    if places.is_empty():
        return rows, None, Merged()
    some = rows[places].with_columns(written_store="store") if "store" in rows else rows[places]
    some = identify(some, datetime.max, guests)
    merged = merge(some, plan)
    dropped, outcomes = merged.dropped, merged._replace(dropped=merged.dropped.clear())
    if dropped.is_empty():
        return rows, None, outcomes
    stands = pl.repeat(True, len(rows), eager=True).scatter(places.gather(dropped), False)
    own_group = pl.col("group") ^ (pl.col("file").cast(pl.UInt64) + 1)
    return (
        rows.filter(stands),
        some[dropped.sort()].with_columns(own_group).drop("written_store", strict=False),
        outcomes,
    )


def _in_question(rows: pl.DataFrame, plan: MergePlan) -> pl.Series:
    """The places of all the rows of orders that a new file shares with another, or may remove."""
    present = plan.files[rows["file"].unique()]
    may_share, may_remove = len(present) > 1 and present["new"].any(), plan.removes and not present["new"].all()
    if not (may_share or may_remove):
        return pl.Series(dtype=pl.UInt32)
    facts = plan.files.select("new", "redone_by")[rows["file"]].with_columns(rows["file"], code=meeting_codes(rows))
    doubted = facts["code"].clear()
    if may_share:
        files = facts.select("code", "file", "new").unique()
        doubted = files.filter(pl.col("code").is_duplicated() & pl.col("new"))["code"]
    if may_remove:
        days = pl.lit(rows["time"]).dt.date().is_in(plan.corrected["day"].unique().implode())
        doubted = doubted.append(facts.filter(~pl.col("new") & (days | pl.col("redone_by").is_not_null()))["code"])
    wanted = facts["code"].is_in(doubted.implode())
    return (wanted & rows["reason"].is_null() if "reason" in rows else wanted).arg_true()
