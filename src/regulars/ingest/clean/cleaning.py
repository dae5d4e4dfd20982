"""The second round: whole orders are cleaned, every row is accounted for, and lines are sent on by customer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from regulars.core.runs import run_starts
from regulars.engine import shard_of, stable_hash
from regulars.engine.spill import Parcel, Spill, gather, spill
from regulars.history.ids import among, has_repeats
from regulars.history.merge import Merged
from regulars.history.merge_plan import MergePlan
from regulars.history.refusals import FRESH, REPLACED, STORED
from regulars.history.shard import LINES, OPTIONAL
from regulars.ingest.clean.credits import open_refunds
from regulars.ingest.clean.exclusion import Exclusion
from regulars.ingest.clean.identify import identify, side_by_side
from regulars.ingest.clean.merging import split_replaced
from regulars.ingest.clean.order_money import AMOUNT, RETURNED, against_totals, discounted, less_extras, priced, refunds
from regulars.ingest.clean.outliers import Outliers, is_set_aside, outliers_in
from regulars.ingest.clean.people import latest_word, person_columns
from regulars.ingest.clean.routing import Place, Survey, load_batch, set_apart
from regulars.ingest.receipt import tallies
from regulars.ingest.receipt.tallies import split
from regulars.ingest.settings import SetAside
from regulars.ingest.values.line_money import optional
from regulars.ingest.values.meaning import NOT_GOODS, STATUSES, with_kinds

_NO_MONEY = (AMOUNT == 0) & ~pl.col("unpriced") & pl.col("customer").is_null()
_REASON = pl.col("reason")
_OF_AN_ORDER = "key", "customer", "order", "time", "number", "file"


@dataclass(frozen=True, kw_only=True)
class Cleaning:
    """What every task of this round is told."""

    cut: datetime
    merge: MergePlan | None = None
    """Rows of one export that are not kept can do without."""
    stock_notes: list[bool]
    """For each file, whether it may hold a warehouse's corrections among the sales."""
    rates: dict[str | None, float] = field(default_factory=dict)
    kinds: dict[str, str]
    """Ids or names whose kind of line is already known."""
    guests: list[int]
    erased: Exclusion = field(default_factory=Exclusion)
    set_aside: Sequence[SetAside] = ()
    optional: Sequence[str] = ()
    """The optional columns that lines keep."""
    countries: Sequence[str] = ()
    """The columns about people that also give an order's own country."""
    rescued: Sequence[str] = ()
    """The columns about people that are kept from stored rows when those are replaced."""
    shards: int
    folder: Path
    keep_lines: bool = False
    lasting: bool = False
    credited: Sequence[int] = ()
    """The families whose refund has a credit note under another number."""


class Fault(NamedTuple):
    """A file's first unreadable cell of one `kind` that matters, and how many of its rows have such a one."""

    file: int
    line: int
    what: str
    rows: int
    kind: str


@dataclass(frozen=True)
class Cleaned:
    """What became of one task's rows. Money is in millionths."""

    rows: Counter[str]
    money: Counter[str]
    """Both by the receipt's steps."""
    counts: Counter[str]
    totals: Counter[str]
    faults: list[Fault]
    days: pl.DataFrame
    labels: pl.DataFrame
    left_out: pl.DataFrame
    samples: pl.DataFrame
    outliers: Outliers
    open_refunds: pl.DataFrame | None
    buyers: Spill
    others: Spill
    """The keys of known customers in rows that are no purchase."""
    lines: Spill
    people: Spill
    excluded: Path | None
    merged: Merged
    standing: dict[int, int]
    """The rows of each file that stay in the history."""
    dropped: Spill
    """The lines that leave it, by their part."""
    rescued: pl.DataFrame | None
    activity: pl.DataFrame
    """From `orders_by_day`, those after the as-of day included."""


def clean_batch(job: Cleaning, found: Survey, partitions: int, batch: list[Place]) -> tuple[Cleaned, Spill]:
    """Clean the orders that lie wholly in a batch, and send the other rows on."""
    rows, sent = set_apart(load_batch(batch), found, partitions, job.folder)
    return clean_rows(job, side_by_side(rows.rechunk())), sent


def clean_gathered(job: Cleaning, parcels: list[Parcel]) -> Cleaned:
    """Clean the rows that were sent on to one task."""
    return clean_rows(job, side_by_side(gather(parcels)))


def clean_rows(job: Cleaning, rows: pl.DataFrame) -> Cleaned:
    """Clean all the rows of some orders."""
    rows, replaced, merged = _identified(job, rows)
    rows = with_kinds(rows, job.kinds)
    if countries := [name for name in job.countries if name in rows]:
        rows = rows.with_columns(country=pl.coalesce(countries))
    for name in (*STATUSES, "currency", "channel", "country"):
        if name in rows and 0 < rows[name].null_count() < len(rows):
            rows = rows.with_columns(pl.col(name).fill_null(pl.col(name).first(ignore_nulls=True).over("group")))
    rows = _with_reasons(priced(_with_gaps(rows, job), job.rates), job)
    activity = tallies.orders_by_day(
        rows if job.lasting else rows.clear(), _REASON.is_null() & _buying(rows, *NOT_GOODS)
    )
    if job.cut < datetime.max:
        hidden = (pl.col("time") >= job.cut) & ~_REASON.is_in(["erased", "total", "note"]).fill_null(False)
        rows = rows.with_columns(
            repeated=_REASON == "overlap", reason=pl.when(hidden).then(pl.lit("later")).otherwise(_REASON)
        )
    counts = _repeated_totals(rows)
    people, rescued = _people(job.erased.blanked(rows), replaced, job)
    excluded, rows = split(rows, _REASON.is_not_null())
    erased, kept = split(excluded.select("file", "part", "line", "reason"), _REASON == "erased")
    dropped = pl.concat(some.select("part", "line") for some in (erased, replaced) if some is not None)
    standing = pl.concat([rows["file"], kept.filter(~_REASON.is_in(["total", "note"]))["file"]])
    rows = less_extras(discounted(rows))
    totals, refunded = against_totals(rows), refunds(rows)
    if refunded is not None and job.credited:
        refunded = refunded.filter(~pl.col("family").is_in(among(job.credited)))
    if "kind" in rows:
        others, rows = split(rows, pl.col("kind").is_in(NOT_GOODS).fill_null(False))
        excluded = pl.concat([excluded, others.with_columns(reason="kind")], how="diagonal")
    tally, money = tallies.account(rows, excluded, refunded)
    lines = _lines(rows, refunded, job)
    orders = _orders(lines)
    counts.update(lines=len(lines), orders=len(orders), guest_orders=len(orders) - int(orders["known"].sum()))
    counts.update(unpriced=int(rows["unpriced"].sum()))
    to_shard = shard_of(pl.col("key"), job.shards)
    return Cleaned(
        rows=tally,
        money=money,
        counts=counts,
        totals=totals,
        faults=_faults(excluded),
        days=tallies.net_by_day(lines),
        labels=tallies.product_labels(lines),
        left_out=tallies.left_out(excluded),
        samples=tallies.sample_orders(lines, orders["order"]),
        outliers=outliers_in(rows, orders),
        open_refunds=open_refunds(rows, refunded),
        buyers=spill(orders.filter("known").select("key"), to_shard, job.folder),
        others=spill(_others(lines, excluded), to_shard, job.folder),
        lines=spill(lines.select(*LINES, *job.optional, "number", "file"), to_shard, job.folder, _OF_AN_ORDER)
        if job.keep_lines
        else {},
        people=spill(people, to_shard, job.folder) if people is not None else {},
        excluded=tallies.write_excluded(excluded, job.folder),
        merged=merged,
        standing=dict(standing.value_counts().iter_rows()) if job.lasting else {},
        dropped=spill(dropped, pl.col("part"), job.folder) if job.lasting else {},
        rescued=rescued,
        activity=activity,
    )


def _orders(lines: pl.DataFrame) -> pl.DataFrame:
    """Each purchase's `order`, `key` and number of `lines`, and whether its customer is `known`."""
    bought = lines.select("key", "order", known=pl.col("customer").is_not_null()).filter(lines["purchase"])
    starts = np.flatnonzero(run_starts(bought["order"].to_numpy()))
    orders = bought[starts].with_columns(lines=np.diff(starts, append=len(bought)))
    if has_repeats(orders["order"]):
        return orders.group_by("order").agg(pl.first("key", "known"), pl.sum("lines"))
    return orders


def _others(lines: pl.DataFrame, excluded: pl.DataFrame) -> pl.DataFrame:
    unsold = lines.select("key", "customer")[(~lines["purchase"]).arg_true()]
    left = excluded.filter(~_REASON.is_in(["erased", "later", "overlap", "total", "note"])).select("key", "customer")
    return pl.concat([unsold, left]).drop_nulls().select("key").unique()


def _identified(job: Cleaning, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame | None, Merged]:
    """The rows to account for, with their orders; those that leave a lasting history; and the merge's outcomes."""
    if job.merge is None:
        return identify(rows, job.cut, job.guests), None, Merged()
    files = job.merge.files
    if files["salt"].max():
        rows = rows.with_columns(files["salt"].gather(rows["file"]))
    rows, replaced, merged = split_replaced(rows, job.merge, job.guests)
    rows = identify(rows, job.cut, job.guests)
    if files["source"].gather(rows["file"].unique()).n_unique() > 1:  # two guests may have one number at one time
        source = pl.Series(stable_hash(files["source"])).gather(rows["file"]).alias("source")
        clash = pl.col("number").is_not_null() & pl.col("customer").is_null()
        clash &= pl.col("source").min().over("order") != pl.col("source").max().over("order")
        apart = pl.col("order", "group", "key") ^ pl.when(clash).then("source").otherwise(0)
        rows = rows.with_columns(source).with_columns(apart).drop("source")
    if replaced is None or job.lasting:
        return rows, replaced, merged
    return pl.concat([rows, replaced.with_columns(reason=pl.lit("overlap"))], how="diagonal"), None, merged


def _faults(excluded: pl.DataFrame) -> list[Fault]:
    if (unreadable := excluded.filter(reason="unreadable")).is_empty():
        return []
    kind = pl.col("fault").str.replace(r"(?s)^'.*\d.*' in ", "a figure in ").str.replace(r"(?s)^'.*' in ", "a word in ")
    firsts = (
        unreadable.sort("line").group_by("file", kind=kind).agg(pl.first("line"), what=pl.first("fault"), rows=pl.len())
    )
    return [Fault(**row) for row in firsts.iter_rows(named=True)]


def _buying(rows: pl.DataFrame, *but: str) -> pl.Expr:
    """Whether a row is a purchase, and not a discount or another of those kinds."""
    buying = ~RETURNED
    if "action" in rows:
        buying &= (pl.col("action") == "purchase").fill_null(True)
    return buying & ~pl.col("kind").is_in(["discount", *but]).fill_null(False) if "kind" in rows else buying


def _with_gaps(rows: pl.DataFrame, job: Cleaning) -> pl.DataFrame:
    """Add the faults that show only once blanks have been filled."""
    faults = [pl.col("fault")] if "fault" in rows else []
    if rows["time"].has_nulls():
        faults.append(pl.when(pl.col("time").is_null()).then(pl.lit("no day, and nor has the rest of its order")))
    if job.rates and None not in job.rates:
        unknown = pl.col("currency").is_null() if "currency" in rows else pl.lit(True)
        faults.append(pl.when(unknown & AMOUNT.ne_missing(0)).then(pl.lit("no currency, where others have several")))
    return rows.with_columns(fault=pl.coalesce(*faults)) if faults else rows


def _with_reasons(rows: pl.DataFrame, job: Cleaning) -> pl.DataFrame:
    """Say why a row is left out. The first reason that holds is the one given."""
    reasons = {}
    stopped = [pl.col(name) == "cancelled" for name in STATUSES if name in rows] + [pl.col("void")] * ("void" in rows)
    if stopped:
        reasons["cancelled"] = pl.any_horizontal(stopped)
    if "parent" in rows:
        listed_twice = (~pl.col("parent")).any().over("group", "item") & pl.col("item").is_not_null()
        reasons["child"] = pl.col("parent") & ((AMOUNT == 0) | listed_twice)
    reasons |= {name: pl.col(name) for name in ("empty", "summary") if name in rows}
    if job.set_aside:
        reasons["aside"] = is_set_aside(job.set_aside)
    if "action" in rows:
        reasons["ignored"] = pl.col("action") == "ignore"
    if "fault" in rows:
        reasons["unreadable"] = pl.col("fault").is_not_null()
    if any(job.stock_notes) and rows.select(_NO_MONEY.any()).item():
        idle = _NO_MONEY & (optional(rows, "discount").fill_null(0.0) == 0)
        idle &= pl.col("action").eq_missing("purchase") if "action" in rows else True
        idle &= pl.lit(pl.Series(job.stock_notes)).gather(pl.col("file"))
        reasons["stock"] = idle.all().over("group")
    given = _REASON if "reason" in rows else pl.lit(None, pl.String)
    if any(job.erased):
        given = pl.when(job.erased.covers(rows)).then(pl.lit("erased")).otherwise(given)
    return rows.with_columns(
        reason=pl.coalesce(given, *(pl.when(holds).then(pl.lit(why)) for why, holds in reasons.items()))
    )


def _repeated_totals(rows: pl.DataFrame) -> Counter[str]:
    """How many orders of several products have the same, or different, money on their lines under a vague header."""
    if "vague" not in rows:
        return Counter()
    orders = rows.filter(pl.col("reason").is_null()).group_by("group").agg(
        doubt=pl.col("vague").any() & (pl.col("item").n_unique() > 1), same=AMOUNT.min() == AMOUNT.max(),
        file=pl.col("file").min(),
    ).filter("doubt")  # fmt: skip
    return Counter(f"{'same' if same else 'varied'} {file}" for same, file in orders.select("same", "file").iter_rows())


def _people(
    rows: pl.DataFrame, replaced: pl.DataFrame | None, job: Cleaning
) -> tuple[pl.DataFrame | None, pl.DataFrame | None]:
    """What rows say about their customers, and what is rescued from stored rows that are replaced.

    A cancelled order can still withdraw consent, and so can one that is `hidden` by the as-of day.
    """
    if not (job.keep_lines and job.merge) or not (columns := person_columns(rows.columns)):
        return None, None
    new, known = pl.lit(job.merge.files["new"]).gather(pl.col("file")), pl.col("customer").is_not_null()
    repeated = pl.col("repeated") if "repeated" in rows else _REASON == "overlap"
    heard = rows.lazy().filter(known & _REASON.ne_missing("erased") & ~repeated.fill_null(False))
    age = pl.when(new).then(FRESH).otherwise(STORED).cast(pl.Int8)
    said = [heard.select("key", "time", *columns, age=age, hidden=_REASON.eq_missing("later")).collect()]
    rescued = None
    if replaced is not None:
        gone = replaced.filter(known & ~new & ~pl.col("key").is_in(among(job.erased.keys)))
        said.append(gone.select("key", "time", *{"consent"} & set(columns), age=pl.lit(REPLACED, pl.Int8), hidden=True))
        if len(gone) and (lacking := [name for name in job.rescued if name in gone]):
            rescued = latest_word(gone.select("key", "time", *lacking))
            said.append(rescued.with_columns(age=pl.lit(STORED, pl.Int8), hidden=False))
    return pl.concat(said, how="diagonal").unique(), rescued


def _lines(rows: pl.DataFrame, refunded: pl.DataFrame | None, job: Cleaning) -> pl.DataFrame:
    """The rows that stay, and the refunds, with the columns of a shard and the products' labels."""
    lines = rows.with_columns(purchase=_buying(rows), undated=False)
    if refunded is not None and len(refunded):
        lines = pl.concat([lines, refunded.with_columns(purchase=False, undated=True)])
    if "kind" in lines:
        lines = lines.with_columns(item=pl.when(pl.col("kind").is_null()).then("item"))
    lines = lines.with_columns(pl.lit(None, OPTIONAL[name]).alias(name) for name in job.optional if name not in lines)
    if "action" in job.optional:
        lines = lines.with_columns(pl.col("action").fill_null("purchase"))
    return lines
