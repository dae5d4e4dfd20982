"""Checks of sense on clean orders: stray dates, absurd amounts, and accounts that stand for many people.

Each is asked about once. The answer is saved for the rows in question, so it holds when they are exported again.
"""

from collections.abc import Iterator
from datetime import date, datetime
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from regulars.core.text import counted, listed
from regulars.history.ids import among, customer_keys
from regulars.ingest.clean.assemble import add_up
from regulars.ingest.clean.identify import identify
from regulars.ingest.clean.outliers import DAY, LARGEST, bucket_of, described
from regulars.ingest.clean.routing import Place, load_batch
from regulars.ingest.intake import Intake
from regulars.ingest.settings import Question, SetAside

LATE_DAYS, EARLY_DAYS = 14, 28
"""The shortest silence after which, or before which, a few orders are doubted."""
_FEWEST_DAYS, _NEARBY_DAYS, _MOST_ORDERS_A_DAY = 10, 60, 50
_BUSY_SHARE, _BUSY_TIMES, _FEW_ACCOUNTS = 0.1, 5, 5
_SIZE = pl.col("amount").abs()


def check_sense(intake: Intake) -> None:
    """Raise the first question about rows or accounts that look wrong and have not been confirmed."""
    if days := stray_days(intake):
        _ask_days(intake, days)
    _check_amounts(intake)
    if buckets := busy_buckets(intake):
        _ask_accounts(intake, buckets)


def needs_rows(intake: Intake) -> bool:
    """Whether there is a question for which the rows must be read again."""
    return bool(stray_days(intake) or busy_buckets(intake))


def stray_days(intake: Intake) -> list[date]:
    """The days that lie weeks from the rest and hold only a few orders. An as-of day settles those at the end."""
    counts = add_up((part.days for part in intake.cleaned), "day").sort("day")
    days = [day for day in counts["day"] if f"day {day}" not in intake.settings.confirmed]
    early = _beyond_a_silence(intake, days[::-1], EARLY_DAYS)
    return sorted([*early, *([] if intake.as_of else _beyond_a_silence(intake, days, LATE_DAYS))])


def _beyond_a_silence(intake: Intake, days: list[date], shortest: int) -> list[date]:
    """The last of these days, if they come after a silence far longer than any nearby, and no export covers them."""
    gaps = np.abs(np.diff([day.toordinal() for day in days]))
    spans = [(export.spans, span) for export in intake.exports for span in export.spans]
    for n in np.flatnonzero(gaps >= shortest).tolist():
        rest, gap = days[n + 1 :], gaps[n]
        settled = n + 1 >= (_FEWEST_DAYS if gap < 3650 else 2) and len(rest) <= n
        if not settled or gap <= 3 * gaps[max(0, n - _NEARBY_DAYS) : n].max(initial=0):
            continue
        low, high = min(rest), max(rest)
        covering = [own for own, span in spans if span.first <= high and span.last >= low]
        whole_export = any(low <= own[0].first and own[-1].last <= high for own in covering)
        if not covering or (gap > 365 and len(rest) <= 3 and not whole_export):
            return rest
    return []


def _rows_on(days: list[date], batch: list[Place]) -> pl.DataFrame:
    rows = load_batch(batch).filter(DAY.is_in(pl.Series(days).implode()))
    return rows.filter(pl.col("reason").is_null()) if "reason" in rows else rows


def _ask_days(intake: Intake, days: list[date]) -> None:
    rows = pl.concat(intake.engine.map(partial(_rows_on, days), intake.batches, "Checking"), how="diagonal_relaxed")
    if intake.job.merge:
        rows = rows.with_columns(intake.job.merge.files["salt"].gather(rows["file"]))
    rows = described(
        identify(rows, datetime.max, intake.job.guests).filter(~pl.col("key").is_in(among(intake.job.erased.keys)))
    )
    marks = []
    for day, orders in rows.group_by("day").agg(pl.col("order").unique().sort()).sort("day").iter_rows():
        marks += [SetAside(day=day, order=order) for order in (orders if len(orders) <= _MOST_ORDERS_A_DAY else [None])]
    counts = add_up((part.days for part in intake.cleaned), "day")
    stray = pl.col("day").is_in(pl.Series(days).implode())
    rest, worth = counts.filter(~stray)["day"].sort(), float(counts.filter(stray)["net"].sum()) / 1e6
    when = ", ".join(map(str, days[:5])) + f" and {len(days) - 5} more days" * (len(days) > 5)
    cut = f" To read only up to a day, add --as-of {rest[-1]}." * (days[-1] > rest[-1])
    raise _question(
        intake,
        f"The orders run from {rest[0]} to {rest[-1]}, but for {counted(rows.n_unique(['day', 'order']), 'order')}"
        + f" worth {worth:,.2f}" * bool(worth)
        + f" on {when}",
        f"If those days are mistyped, correct them or add --stray-dates skip. If not, add --stray-dates keep.{cut}",
        "stray_dates",
        rows,
        marks,
        [f"day {day}" for day in days],
    )


def _check_amounts(intake: Intake) -> None:
    """A giant order is a few times the next. A barcode typed as an amount is hundreds of times it, and much of all."""
    largest = pl.concat(part.outliers.largest for part in intake.cleaned).top_k(LARGEST, by=_SIZE)
    mark = pl.format("amount {} {}", "day", "order")
    confirmed = mark.is_in(pl.Series(intake.settings.confirmed, dtype=pl.String).implode())
    cancels_out = (pl.col("amount").sum().over(_SIZE) == 0) & (_SIZE > 0)
    apart = largest.filter(confirmed | cancels_out)
    largest = largest.filter(~confirmed & ~cancels_out & (_SIZE > 0)).sort(_SIZE, descending=True)
    sizes, lines = largest.select(_SIZE).to_series().to_numpy(), intake.counts["lines"]
    net = sum(float(part.days["net"].sum()) for part in intake.cleaned) / 1e6 - float(apart["amount"].sum())
    for count in range(min(len(sizes) - 1, max(1, lines // 20)), 0, -1):
        times, rest = sizes[count - 1] / sizes[count], abs(net - float(largest["amount"][:count].sum()))
        if times < 10_000 and (lines < 30 or times < (100 if sizes[:count].sum() >= 0.1 * rest else 1000)):
            continue
        rows, floor = largest.head(count), float(f"{(sizes[count - 1] * sizes[count]) ** 0.5:.1g}")
        raise _question(
            intake,
            f"No line is above {sizes[count]:,.2f}, but for {count:,} of up to {sizes[0]:,.2f}",
            "If that is a mistake, correct it or add --huge-amounts skip. If not, add --huge-amounts keep.",
            "huge_amounts",
            rows,
            [SetAside(day=day, order=name, over=floor) for day, name in rows.select("day", "order").iter_rows()],
            rows.select(mark).to_series().to_list(),
        )


def _question(
    intake: Intake, seen: str, remedy: str, setting: str, rows: pl.DataFrame, aside: list[SetAside], right: list[str]
) -> Question:
    rows, saved = rows.sort("file", "line").head(1_000), intake.settings
    export, names = intake.exports[rows["file"][0]], pl.Series([export.name for export in intake.exports])
    return Question(
        f"{seen} ({export.place(rows['line'][0])}).",
        remedy,
        {"leave them out": {setting: "skip"}, "they are right": {setting: "keep"}},
        rows=rows.with_columns(file=names.gather(rows["file"])),
        kept={
            "skip": {"set_aside": [mark.model_dump() for mark in dict.fromkeys([*saved.set_aside, *aside])]},
            "keep": {"confirmed": list(dict.fromkeys([*saved.confirmed, *right]))},
        },
    )


def busy_buckets(intake: Intake) -> list[int]:
    """The buckets of the few accounts that have a large share of all orders or lines, and many times any other's."""
    orders, lines = (sum(getattr(part.outliers, name) for part in intake.cleaned) for name in ("orders", "lines"))
    assert isinstance(orders, np.ndarray) and isinstance(lines, np.ndarray)
    right = [int(mark.split()[1]) for mark in intake.settings.confirmed if mark.startswith("account ")]
    if intake.n_customers <= _FEW_ACCOUNTS:
        few = orders.sum() >= max(200, intake.counts["orders"] / 2) and not orders[right].any()
        return np.flatnonzero(orders).tolist() if few else []
    busy = {*_far_ahead(orders, intake.counts["orders"]), *_far_ahead(lines, intake.counts["lines"])}
    return sorted(n for n in busy - set(right) if orders[n] >= 20 and intake.n_customers >= 20 and lines[n] >= 50)


def _far_ahead(counts: np.ndarray, total: int) -> Iterator[int]:
    ranked = np.argsort(-counts)[: _FEW_ACCOUNTS + 1]
    for n in range(1, len(ranked)):
        if counts[ranked[n - 1]] >= _BUSY_TIMES * counts[ranked[n]] and counts[ranked[:n]].sum() >= _BUSY_SHARE * total:
            yield from ranked[:n].tolist()


def _ids_in(buckets: list[int], batch: list[Place]) -> pl.DataFrame:
    ids = load_batch(batch, ["customer"])["customer"].drop_nulls().value_counts(name="rows")
    ids = ids.with_columns(bucket=bucket_of(customer_keys(ids["customer"])))
    return ids.filter(pl.col("bucket").is_in(buckets))


def _ask_accounts(intake: Intake, buckets: list[int]) -> None:
    ids = add_up(intake.engine.map(partial(_ids_in, buckets), intake.batches, "Checking"), "bucket", "customer")
    ids = ids.sort("rows", "customer", descending=[True, False]).unique("bucket", keep="first", maintain_order=True)
    lines = sum(part.outliers.lines[buckets].sum() for part in intake.cleaned)
    saved, names = intake.settings, ids["customer"].to_list()
    kept: dict[str, dict[str, Any]] = {
        "guests": {"guests": list(dict.fromkeys([*saved.guests, *names]))},
        "keep": {"confirmed": [*saved.confirmed, *(f"account {n}" for n in buckets)]},
    }
    raise Question(
        f"{lines / intake.counts['lines']:.0%} of all lines belong to the customer {listed(names)}, which may stand "
        "for many people, as a till's walk-in account does.",
        "Add --busy-accounts guests if it does, or --busy-accounts keep if not. If the column is not the customer's "
        "id, name the right one with --map customer=COLUMN.",
        {"many people: count them as guests": {"busy_accounts": "guests"}, "one customer": {"busy_accounts": "keep"}},
        rows=ids.select("customer", "rows"),
        kept=kept,
    )
