"""Files and tables to clean orders."""

import tempfile
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from regulars.core.blocks import Block, Facts
from regulars.core.display import Shown
from regulars.core.record import Record
from regulars.engine import Engine, LocalEngine, shard_of, stable_hash
from regulars.orders.dataset import ITEMS, Orders
from regulars.orders.settings import ReadSettings
from regulars.orders.shard import LINES, OPTIONAL, SORTED_BY, day_after

Source = Any
"""A path, a Polars, pandas or Arrow table, or a list of them."""


class Receipt(Shown, Record):
    """What was read."""

    orders: int
    customers: int
    items: int
    net: float
    first_day: date
    last_day: date

    def blocks(self) -> list[Block]:
        return [Facts(values={name: str(value) for name, value in self})]


def read_table(source: Source, settings: ReadSettings | None = None, *, text: tuple[str, ...] = ()) -> pl.DataFrame:
    """Any table, with numbers as numbers, except in the columns named in `text`."""
    if isinstance(source, list | tuple):
        return pl.concat([read_table(part, settings, text=text) for part in source])
    if not isinstance(source, str | Path):
        table = pl.DataFrame(source)
    elif Path(source).suffix == ".parquet":
        table = pl.read_parquet(source)
    else:
        table = pl.read_csv(source, try_parse_dates=True, infer_schema_length=10_000)
    return table.with_columns(pl.col(name).cast(pl.String) for name in text if name in table)


def read_orders(
    source: Source,
    settings: ReadSettings | None = None,
    *,
    items: Source | None = None,
    customers: Source | None = None,
    as_of: date | None = None,
    engine: Engine | None = None,
    shards: int | None = None,
) -> tuple[Orders, Receipt]:
    """Read lines whose columns are named as their roles."""
    engine = engine or LocalEngine()
    t = read_table(source, text=("customer", "order", "item"))
    roles = frozenset(t.columns)
    absent: dict[str, Any] = {
        "customer": pl.lit(None, pl.String),
        "item": pl.lit(None, pl.String),
        "quantity": 1.0,
        "amount": 0.0,
    }
    t = t.with_columns(pl.col("time").cast(pl.Datetime("us")), **{k: v for k, v in absent.items() if k not in t})
    t = t.filter(pl.col("time") < day_after(as_of)) if as_of else t
    number = pl.col("order") if "order" in t else pl.col("time").dt.date().cast(pl.String)
    t = t.with_columns(order=stable_hash(t.select(pl.col("customer").fill_null("") + "/" + number).to_series()))
    buying = pl.col("action") == "purchase" if "action" in t else True
    t = t.with_columns(
        key=pl.when(pl.col("customer").is_null()).then("order").otherwise(pl.Series(stable_hash(t["customer"]))),
        time=pl.col("time").min().over("order"),
        purchase=(pl.col("quantity") >= 0) & (pl.col("amount") >= 0) & buying,
    )
    catalogue = t.drop_nulls("item").group_by("item").agg(
        *(pl.col(name).drop_nulls().min() for name in ("name", "category") if name in t),
        orders=pl.col("order").filter("purchase").n_unique(),
        units=pl.col("quantity").sum(),
        revenue=pl.col("amount").sum().round(4),
        price=(pl.col("amount") / pl.col("quantity")).median().fill_nan(None) if "amount" in roles else None,
    )  # fmt: skip
    catalogue = pl.concat([pl.DataFrame(schema=ITEMS), catalogue], how="diagonal_relaxed").cast(ITEMS).sort("item")
    catalogue = catalogue.with_columns(name=pl.coalesce("name", "item"))
    t = t.with_columns(pl.col("item").cast(pl.Enum(catalogue["item"])).to_physical())
    t = t.select(pl.col(k).cast(v) for k, v in {**LINES, **OPTIONAL}.items() if k in t).sort(SORTED_BY)
    count, folder = shards or 1 + len(t) // 600_000, Path(tempfile.mkdtemp(dir=engine.scratch))
    paths = [folder / f"{n}.arrow" for n in range(count)]
    for n, path in enumerate(paths):
        t.filter(shard_of(pl.col("key"), count) == n).write_ipc(path)
    bought = t.filter("purchase")
    first, last = t.select(first=pl.col("time").min().dt.date(), last=pl.col("time").max().dt.date()).row(0)
    n_orders, n_customers = bought["order"].n_unique(), bought["customer"].drop_nulls().n_unique()
    people = None if customers is None else read_table(customers, text=("customer",)).lazy()
    orders = Orders(engine, paths, catalogue, roles, first, as_of or last, len(t), n_orders, n_customers, people)
    return orders, Receipt(
        orders=n_orders, customers=n_customers, items=len(catalogue), net=float(t["amount"].sum()),
        first_day=first, last_day=last,
    )  # fmt: skip
