"""What a task of cleaning adds up, for the receipt, the products and the history."""

from collections import Counter
from pathlib import Path
from uuid import uuid4

import numpy as np
import polars as pl

from regulars.core.runs import run_starts
from regulars.history.ids import has_repeats
from regulars.ingest.clean.order_money import AMOUNT, RETURNED, exact_sum
from regulars.ingest.values.line_money import optional
from regulars.ingest.values.meaning import NOT_GOODS

SAMPLES = 3
_DAY = 86_400 * 10**6
_PURCHASE = pl.col("purchase")


def split(rows: pl.DataFrame, condition: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows that meet a condition, and the others."""
    meets = rows.select(condition).to_series()
    return (rows.filter(meets), rows.filter(~meets)) if meets.any() else (rows.clear(), rows)


def account(rows: pl.DataFrame, excluded: pl.DataFrame, refunded: pl.DataFrame | None) -> tuple[Counter, Counter]:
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
        vouchers, rows = split(rows, pl.col("kind").eq_missing("discount"))
        add("discounts", vouchers, AMOUNT)
    returns, sales = split(rows, RETURNED)
    add("gross", sales, listed(sales))
    add("returns", returns, AMOUNT)
    if "discount" in sales:
        add("discounts", sales.filter(pl.col("discount") != 0), -pl.col("discount"))
    if refunded is not None:
        add("refunds", refunded, AMOUNT)
    return tally, money


def net_by_day(lines: pl.DataFrame) -> pl.DataFrame:
    """The `net`, in millionths, of each `day` that has lines, and how many `lines`."""
    times = lines["time"].to_physical().to_numpy()
    starts = np.flatnonzero(run_starts(days := times // _DAY))  # neighbours mostly share their day
    net = np.add.reduceat(np.rint(lines["amount"].to_numpy() * 1e6), starts) if len(starts) else np.zeros(0)
    runs = pl.DataFrame({"day": days[starts], "net": net, "lines": np.diff(starts, append=len(days))})
    return runs.group_by(pl.col("day").cast(pl.Date)).sum().sort("day")


def sample_orders(lines: pl.DataFrame, orders: pl.Series) -> pl.DataFrame:
    """The purchases of those few of the orders whose hashes are lowest, so that any cut of the rows picks the same."""
    last = np.partition(orders.to_numpy(), min(SAMPLES, len(orders)) - 1)[:SAMPLES].max() if len(orders) else 0
    some = lines[np.flatnonzero(lines["order"].to_numpy() <= last)].filter(_PURCHASE)
    label = pl.coalesce(name for name in ("name", "item") if name in some)
    return some.select("order", "number", "time", "customer", "quantity", "amount", product=label)


def orders_by_day(rows: pl.DataFrame, sold: pl.Expr) -> pl.DataFrame:
    """How many `orders` each `file`, `store` and `day` has, among the rows that are `sold`."""
    store = pl.col("store") if "store" in rows else pl.lit(None, pl.String)
    firsts = rows.select("file", "order", "time", store=store).filter(rows.select(sold).to_series())
    firsts = firsts.filter(pl.col("order").ne_missing(pl.col("order").shift()))
    firsts = firsts.unique("order") if has_repeats(firsts["order"]) else firsts
    return firsts.group_by("file", "store", day=pl.col("time").dt.date()).agg(orders=pl.len().cast(pl.Int64))


def product_labels(lines: pl.DataFrame) -> pl.DataFrame:
    """Each product's names and categories, with the lines that used them and the `last` day of those."""
    seen = _PURCHASE | (pl.col("action") != "purchase") if "action" in lines else _PURCHASE
    names = [name for name in ("item", "name", "category") if name in lines]
    sums = {"seen": seen.sum().cast(pl.Int64), "bought": _PURCHASE.sum().cast(pl.Int64)}
    sums["units"] = exact_sum(pl.col("quantity"))
    if len(names) > 1:
        sums["last"] = pl.when(seen).then(pl.col("time").dt.date()).max()
    labels = lines.lazy().group_by(names).agg(**sums).collect(engine="streaming")  # three times as fast on text
    return labels.drop_nulls("item")


def left_out(excluded: pl.DataFrame) -> pl.DataFrame:
    """The codes and names taken for shipping, tips, gift cards and fees, with their money before discounts."""
    label = pl.coalesce(name for name in ("name", "item") if name in excluded)
    return (
        excluded.filter(pl.col("reason").is_in(NOT_GOODS))
        .group_by("reason", "item", label=label)
        .agg(rows=pl.len().cast(pl.Int64), amount=exact_sum(AMOUNT + optional(excluded, "discount").fill_null(0.0)))
    )


def write_excluded(excluded: pl.DataFrame, folder: Path) -> Path | None:
    """Write the rows that were left out, but for erased customers', if there are any."""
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
