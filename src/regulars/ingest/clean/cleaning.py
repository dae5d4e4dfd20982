"""The second round: whole orders are cleaned, every row is accounted for, and lines are sent on by customer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from uuid import uuid4

import numpy as np
import polars as pl

from regulars.engine import shard_of
from regulars.engine.spill import Parcel, Spill, gather, spill
from regulars.history.ids import among, has_repeats
from regulars.history.shard import LINES, OPTIONAL
from regulars.ingest.clean.credits import open_refunds
from regulars.ingest.clean.identify import identify, side_by_side
from regulars.ingest.clean.order_money import (
    AMOUNT,
    RETURNED,
    against_totals,
    discounted,
    exact_sum,
    millionths,
    priced,
    refunds,
)
from regulars.ingest.clean.people import person_columns
from regulars.ingest.values.line_money import optional
from regulars.ingest.values.meaning import NOT_GOODS

_DAY = 86_400 * 10**6
_STATUSES = ("status", "payment_status", "cancelled")
_PURCHASE = pl.col("purchase")
_NO_MONEY = (AMOUNT == 0) & ~pl.col("unpriced") & pl.col("customer").is_null()


@dataclass(frozen=True)
class Cleaning:
    """What every task of this round is told."""

    cut: datetime
    ranks: list[int]
    """For each file, its place when they are sorted by when they end."""
    rates: dict[str | None, float]
    guests: list[int]
    erased: list[int]
    optional: list[str]
    """The optional columns that lines keep."""
    shards: int
    folder: Path
    keep_lines: bool
    stock_notes: bool
    """Whether the files may hold a warehouse's corrections among the sales."""
    credited: Sequence[int] = ()
    """The families whose refund has a credit note under another number."""


@dataclass(frozen=True)
class Cleaned:
    """What became of one partition. Money is in millionths."""

    rows: Counter[str]
    money: Counter[str]
    """Both by the receipt's steps."""
    counts: Counter[str]
    totals: Counter[str]
    fault: tuple[int, int, str] | None
    """The file, line and description of the first unreadable cell that matters."""
    days: pl.DataFrame
    labels: pl.DataFrame
    left_out: pl.DataFrame
    open_refunds: pl.DataFrame | None
    buyers: Spill
    lines: Spill
    people: Spill
    excluded: Path | None


def clean_partition(job: Cleaning, parcels: list[Parcel]) -> Cleaned:
    """Clean the rows that were sent to one task."""
    return clean_rows(job, side_by_side(gather(parcels)))


def clean_rows(job: Cleaning, rows: pl.DataFrame) -> Cleaned:
    """Clean all the rows of some orders."""
    rows = identify(rows, job.cut, job.guests, len(job.ranks) > 1)
    for name in (*_STATUSES, "currency", "channel"):
        if name in rows and 0 < rows[name].null_count() < len(rows):
            rows = rows.with_columns(pl.col(name).fill_null(pl.col(name).first(ignore_nulls=True).over("group")))
    rows = _with_reasons(priced(_with_gaps(rows, job), job.rates), job)
    counts = _repeated_totals(rows)
    people = _people(rows, job)

    excluded, rows = _split(rows, pl.col("reason").is_not_null())
    rows = discounted(rows)
    totals, refunded = against_totals(rows), refunds(rows)
    if refunded is not None and job.credited:
        refunded = refunded.filter(~pl.col("family").is_in(among(job.credited)))
    if "kind" in rows:
        others, rows = _split(rows, pl.col("kind").is_in(NOT_GOODS).fill_null(False))
        excluded = pl.concat([excluded, others.with_columns(reason="kind")], how="diagonal")
    tally, money = _account(rows, excluded, refunded)
    lines = _lines(rows, refunded, job)

    bought = lines.select("key", "order", known=pl.col("customer").is_not_null()).filter(lines["purchase"])
    orders = bought.filter(pl.col("order").ne_missing(pl.col("order").shift()))
    orders = orders.unique("order") if has_repeats(orders["order"]) else orders
    counts.update(lines=len(lines), orders=len(orders), guest_orders=len(orders) - int(orders["known"].sum()))
    counts.update(unpriced=int(rows["unpriced"].sum()))
    to_shard = shard_of(pl.col("key"), job.shards)
    faults = excluded.filter(reason="unreadable").sort("file", "line")
    kept = [name for name in (*LINES, *job.optional) if name in lines]
    return Cleaned(
        rows=tally,
        money=money,
        counts=counts,
        totals=totals,
        fault=faults.select("file", "line", "fault").row(0) if len(faults) else None,
        days=_by_day(lines),
        labels=_labels(lines),
        left_out=_left_out(excluded),
        open_refunds=open_refunds(rows, refunded),
        buyers=spill(orders.filter("known").select("key"), to_shard, job.folder),
        lines=spill(lines.select(kept), to_shard, job.folder) if job.keep_lines else {},
        people=spill(people, to_shard, job.folder) if people is not None else {},
        excluded=_write_excluded(excluded, job.folder),
    )


def _split(rows: pl.DataFrame, condition: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
    meets = rows.select(condition).to_series()
    return (rows.filter(meets), rows.filter(~meets)) if meets.any() else (rows.clear(), rows)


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
    if job.erased:
        reasons["erased"] = pl.col("key").is_in(among(job.erased))
    if job.cut < datetime.max:
        reasons["later"] = pl.col("time") >= job.cut
    if len(job.ranks) > 1:
        rank = pl.lit(pl.Series(job.ranks)).gather(pl.col("file"))
        rows = rows.with_columns(rank=rank)
        reasons["overlap"] = pl.col("rank") < pl.col("rank").max().over("twin")
    stopped = [pl.col(name) == "cancelled" for name in _STATUSES if name in rows] + [pl.col("void")] * ("void" in rows)
    if stopped:
        reasons["cancelled"] = pl.any_horizontal(stopped)
    if "parent" in rows:
        listed_twice = (~pl.col("parent")).any().over("group", "item") & pl.col("item").is_not_null()
        reasons["child"] = pl.col("parent") & ((AMOUNT == 0) | listed_twice)
    if "action" in rows:
        reasons["ignored"] = pl.col("action") == "ignore"
    if "fault" in rows:
        reasons["unreadable"] = pl.col("fault").is_not_null()
    if job.stock_notes and rows.select(_NO_MONEY.any()).item():
        idle = _NO_MONEY & (optional(rows, "discount").fill_null(0.0) == 0)
        idle &= pl.col("action").eq_missing("purchase") if "action" in rows else True
        reasons["stock"] = idle.all().over("group")
    given = pl.col("reason") if "reason" in rows else pl.lit(None, pl.String)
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


def _people(rows: pl.DataFrame, job: Cleaning) -> pl.DataFrame | None:
    """What rows say about their customers. A cancelled order can still withdraw consent."""
    if not job.keep_lines or not (columns := person_columns(rows.columns)):
        return None
    heard = ~pl.col("reason").is_in(["erased", "later", "overlap"]).fill_null(False) & pl.col("customer").is_not_null()
    return rows.filter(heard).select("key", "time", *columns).unique()


def _account(rows: pl.DataFrame, excluded: pl.DataFrame, refunded: pl.DataFrame | None) -> tuple[Counter, Counter]:
    """The rows and the money of each step from gross to net."""
    tally: Counter[str] = Counter()
    money: Counter[str] = Counter()

    def add(step: str, some: pl.DataFrame, value: pl.Expr) -> None:
        tally[step] += len(some)
        money[step] += int(some.select(exact_sum(value)).item())

    def listed(some: pl.DataFrame) -> pl.Expr:
        return AMOUNT + pl.col("discount").fill_null(0.0) if "discount" in some else AMOUNT

    for (reason,), some in excluded.partition_by("reason", as_dict=True).items():
        if reason in ("total", "note"):
            tally[reason] += len(some)
        else:
            add("gross", some, listed(some))
            add(reason, some, -listed(some))
    rows = rows.select(name for name in ("amount", "quantity", "discount", "kind") if name in rows)
    if "kind" in rows:
        vouchers, rows = _split(rows, pl.col("kind").eq_missing("discount"))
        add("discounts", vouchers, AMOUNT)
    returns, sales = _split(rows, RETURNED)
    add("gross", sales, listed(sales))
    add("returns", returns, AMOUNT)
    if "discount" in sales:
        add("discounts", sales.filter(pl.col("discount") != 0), -pl.col("discount"))
    if refunded is not None:
        add("refunds", refunded, AMOUNT)
    return tally, money


def _lines(rows: pl.DataFrame, refunded: pl.DataFrame | None, job: Cleaning) -> pl.DataFrame:
    """The rows that stay, and the refunds, with the columns of a shard and the products' labels."""
    buying = ~RETURNED
    if "action" in rows:
        buying &= (pl.col("action") == "purchase").fill_null(True)
    if "kind" in rows:
        buying &= pl.col("kind").ne_missing("discount")
    lines = rows.with_columns(purchase=buying, undated=False)
    if refunded is not None and len(refunded):
        lines = pl.concat([lines, refunded.with_columns(purchase=False, undated=True)])
    if "kind" in lines:
        lines = lines.with_columns(item=pl.when(pl.col("kind").is_null()).then("item"))
    lines = lines.with_columns(pl.lit(None, OPTIONAL[name]).alias(name) for name in job.optional if name not in lines)
    if "action" in job.optional:
        lines = lines.with_columns(pl.col("action").fill_null("purchase"))
    return lines


def _by_day(lines: pl.DataFrame) -> pl.DataFrame:
    days = lines["time"].to_physical().to_numpy() // _DAY
    first = days.min() if len(days) else 0
    days -= first
    net = np.bincount(days, lines.select(millionths(AMOUNT)).to_series().to_numpy()).astype(float)
    seen = np.flatnonzero(np.bincount(days))
    return pl.DataFrame({"day": pl.Series(seen + first).cast(pl.Date), "net": net[seen]})


def _labels(lines: pl.DataFrame) -> pl.DataFrame:
    """Each product's names and categories, with the lines that used them."""
    seen = _PURCHASE | (pl.col("action") != "purchase") if "action" in lines else _PURCHASE
    names = [name for name in ("item", "name", "category") if name in lines]
    counted = lines.select(
        *names, seen=seen.cast(pl.Int64), bought=_PURCHASE.cast(pl.Int64), units=millionths(pl.col("quantity"))
    )
    labels = counted.lazy().group_by(names).sum().collect(engine="streaming")  # three times as fast on text
    return labels.drop_nulls("item")


def _left_out(excluded: pl.DataFrame) -> pl.DataFrame:
    """The codes and names taken for shipping, tips, gift cards and fees."""
    label = pl.coalesce(name for name in ("name", "item") if name in excluded)
    return (
        excluded.filter(pl.col("reason").is_in(NOT_GOODS))
        .group_by("reason", "item", label=label)
        .agg(rows=pl.len().cast(pl.Int64))
    )


def _write_excluded(excluded: pl.DataFrame, folder: Path) -> Path | None:
    rows = excluded.filter(pl.col("reason") != "erased")
    if rows.is_empty():
        return None
    texts = {name: pl.col(name) if name in rows else pl.lit(None, pl.String) for name in ("name", "fault")}
    amount = (AMOUNT + optional(rows, "discount").fill_null(0.0)).round(4)
    rows = rows.select(
        "file",
        "line",
        "reason",
        "customer",
        "item",
        "quantity",
        order="number",
        time="own_time",
        amount=amount,
        **texts,
    )
    rows.write_parquet(path := folder / f"{uuid4().hex}.parquet", compression="lz4")
    return path
