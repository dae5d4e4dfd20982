"""What a log holds and what is asked of it: all that a worker needs beside its shard."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from regulars.core.days import day_number
from regulars.core.errors import InputError, UnsupportedError
from regulars.history import Orders
from regulars.history.ids import customer_keys
from regulars.repeat.ids import ids_of
from regulars.repeat.settings import Target

OWN = ("customer", "customer_merchant", "customer_brand", "customer_category")
"""Entities that lie within one customer, and so within one shard."""
SHARED = ("merchant", "brand", "category", "item", "merchant_brand", "merchant_category")
_UNSTATED = r"^(\W*|u|unk.*|undisclosed|unspecified|not .*|prefer not.*)$"


@dataclass(frozen=True)
class Scope:
    """Days are held as `day_number`s."""

    target: Target
    recent: int
    horizon: int
    first_day: int
    as_of: int
    has: frozenset[str]
    """The roles and attributes that the input gave."""
    categories: pl.Series
    """The category of each row of the catalogue."""
    category_ids: np.ndarray
    """Their ids, after a 0 for lines with no item."""
    people: pl.DataFrame
    """`key`, `age` (0 if unknown) and `gender` (0 or 1; -1 if unknown)."""
    gender: str
    """The value that `gender` 1 stands for."""
    shards: int
    one_order: bool = False
    """Whether a pair stops being new at its second order."""
    measures: frozenset[str] = frozenset()
    """If any are named, only these are computed."""

    def wants(self, *measures: str) -> bool:
        """Whether any of these measures is to be computed."""
        return not self.measures or not self.measures.isdisjoint(measures)

    @property
    def entities(self) -> list[str]:
        """Those of the ten that the input has."""
        return [entity for entity in OWN + SHARED if set(entity.split("_")) <= self.has]

    @property
    def shared(self) -> list[str]:
        """The entities whose tallies are summed over shards, with the whole shop and each day for comparison."""
        days = dict.fromkeys(["shop_day", f"{self.target}_day"] if self.wants("sale_day", "promotion") else [])
        return ["shop", *days, *(entity for entity in self.entities if entity in SHARED)]

    @property
    def settling(self) -> int:
        """The first days of the history, in which old customers look new: a tenth of it, if that can be spared."""
        history = self.as_of - self.first_day + 1
        return max(0, min(history // 10, history - self.recent - self.horizon))

    @property
    def pair(self) -> str:
        """The entity that a prediction is about."""
        return "customer" if self.target == "shop" else f"customer_{self.target}"


def scope_of(orders: Orders, target: Target, recent: int, horizon: int, *, one_order: bool = False) -> Scope:
    """Check that the orders can answer the question."""
    if not orders.n_customers:
        raise UnsupportedError(
            "No purchase names a customer, so nobody can be seen to come back. Export the customer's id or address, "
            "and name its column with --map customer=COLUMN if it is not recognised.",
            setting="map",
        )
    people, gender = _people(orders.people)
    found = {
        "category": orders.items["category"].count() > 0,
        "age": (people["age"] > 0).any(),
        "gender": (people["gender"] >= 0).any(),
    }
    has = orders.roles - found.keys() | {name for name in found if found[name]} | {"customer", "shop"}
    if target not in has:
        choices = ", ".join(name for name in ("shop", "merchant", "brand", "category") if name in has)
        raise InputError(
            f"--target is {target}, but no column was read as the {target}. Name it with --map {target}=COLUMN, or "
            f"choose a target from: {choices}.",
            setting="target",
        )
    days = day_number(orders.first_day), day_number(orders.as_of)
    categories = orders.items["category"]
    ids = np.append(np.uint64(0), ids_of(categories))
    return Scope(target, recent, horizon, *days, has, categories, ids, people, gender, len(orders.paths), one_order)


def _people(people: pl.LazyFrame | None) -> tuple[pl.DataFrame, str]:
    """Age is the first number in its cell, so bands such as `25-34` work. Genders are the two commonest stated."""
    columns = {name.strip().lower(): name for name in people.collect_schema()} if people is not None else {}

    def text(*names: str) -> pl.Expr:
        found = next((pl.col(columns[name]) for name in names if name in columns), pl.lit(None))
        return found.cast(pl.String).str.strip_chars().str.to_lowercase().str.strip_suffix(".0")

    if people is None or not columns.keys() & {"age", "age_range", "gender", "sex"}:
        return pl.DataFrame(schema={"key": pl.UInt64, "age": pl.Int16, "gender": pl.Int8}), ""
    age = text("age", "age_range").str.extract(r"^\D*(\d{1,3})(?:\D|$)").cast(pl.Int16).fill_null(0)
    known = people.select("customer", age=age, gender=text("gender", "sex")).collect()
    counts = known.filter(~pl.col("gender").str.contains(_UNSTATED)).group_by("gender").len()
    common = sorted(counts.sort("len", "gender", descending=[True, False])["gender"][:2])
    gender = pl.col("gender").replace_strict(common, np.arange(len(common)), default=-1, return_dtype=pl.Int8)
    table = known.select("age", gender, key=pl.Series(customer_keys(known["customer"])))
    return table.sort(pl.all()).unique("key", keep="last", maintain_order=True), common[-1] if common else ""
