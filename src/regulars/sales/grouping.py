"""Ways of grouping customers by what was known of them at their first order."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from regulars.core.errors import InputError
from regulars.core.runs import run_starts
from regulars.core.text import listed, matching, plain
from regulars.history import Orders
from regulars.history.ids import keys_of
from regulars.history.people import country_column
from regulars.sales.order_table import OrderTable

EVERYONE, UNKNOWN = "All", "(not known)"
MOST_NUMBERS = 12
"""An attribute with more different numbers is cut into quarters."""
_ROLES = {
    "first-product": "item",
    "first-category": "item",
    "channel": "channel",
    "store": "store",
    "discount": "discount",
}
_PRIVATE = ("customer", "email", "phone", "consent")


def attributes_of(orders: Orders) -> list[str]:
    """The columns of the table of people that describe them."""
    return [] if orders.people is None else [name for name in orders.people.collect_schema() if name not in _PRIVATE]


def groupings(orders: Orders) -> list[str]:
    """The ways that the orders themselves allow."""
    found = [name for name, role in _ROLES.items() if role in orders.roles]
    return [name for name in found if name != "first-category" or orders.items["category"].count()]


def attribute_labels(people: pl.LazyFrame, column: str) -> pl.DataFrame:
    """Each `customer` with their `group`, as text."""
    table = people.select("customer", group=column).collect()
    if (values := table["group"]).dtype.is_numeric() and values.n_unique() > MOST_NUMBERS:
        cuts = np.unique(np.nanquantile(values.drop_nulls().to_numpy(), [0.25, 0.5, 0.75], method="lower"))
        between = (f"over {low:g}, up to {high:g}" for low, high in pairwise(cuts))
        names = pl.Series([f"up to {cuts[0]:g}", *between, f"over {cuts[-1]:g}"])
        values = names.gather(np.searchsorted(cuts, values.fill_null(0).to_numpy())).set(values.is_null(), None)
    return table.with_columns(group=values.cast(pl.String))


@dataclass(frozen=True)
class Grouping:
    """Gives each customer of a shard a code, and each code a name."""

    by: str | None = None
    names: pl.Series | None = None
    """Of the codes, where those are numbers."""
    people: pl.DataFrame | None = None
    """For an attribute: each `key` and its `group`, sorted by key."""

    @classmethod
    def named(cls, by: str | None, orders: Orders, of_orders: Collection[str] = _ROLES) -> Self:
        """The attribute, or the one `of_orders`, that a user means; or an error that lists those there are."""
        if by is None:
            return cls()
        own, attributes = [name for name in groupings(orders) if name in of_orders], attributes_of(orders)
        if (by in own or by not in attributes) and (found := matching(own, by)):
            column = {"first-product": "name", "first-category": "category"}.get(found[0])
            return cls(found[0], orders.items[column] if column else None)
        country = country_column(attributes) if plain(by) == "country" else None
        if not (found := matching(attributes, country or by)):
            others = f"Choose from {listed([*own, *attributes])}." if own or attributes else "Leave --by out."
            raise InputError(f"--by is {by!r}, which this shop's orders and customers lack. {others}", setting="by")
        assert orders.people is not None
        labels = attribute_labels(orders.people, found[0])
        return cls(found[0], people=labels.select(keys_of(labels["customer"]), "group").sort("key"))

    @property
    def columns(self) -> list[str]:
        """The further columns of the lines that it reads."""
        return [] if self.by is None or self.people is not None else [_ROLES[self.by]]

    def codes(self, table: OrderTable) -> pl.Series:
        """One for each of the table's customers."""
        if self.by is None or not len(table.firsts):
            kind = pl.String if self.names is None else pl.Int32
            return pl.repeat(None if self.by else EVERYONE, len(table.firsts), dtype=kind, eager=True)
        if self.people is not None:
            keys, theirs = self.people["key"].to_numpy(), table.key[table.firsts]
            rows = np.searchsorted(keys, theirs).clip(max=len(keys) - 1)
            return self.people["group"].gather(rows).set(pl.Series(keys[rows] != theirs), None)
        if self.by == "discount":
            given = np.add.reduceat(table.lines["discount"].fill_null(0).to_numpy(), table.start)[table.firsts] > 0
            return pl.Series(["Full price", "With a discount"]).gather(given.astype(np.uint32))
        return table.column(self.by, table.firsts) if self.names is None else _main_product(table)

    def name(self, codes: pl.Series) -> pl.Series:
        """The names of some codes. Products that share a name are one group."""
        names = codes if self.names is None else self.names.gather(codes.replace(-1, None))
        return names.fill_null(UNKNOWN).alias("group")


def _main_product(table: OrderTable) -> pl.Series:
    """The product on the largest line of each first order; of equal lines the first by id, and -1 for none."""
    sizes = table.size[table.firsts]
    owner = np.repeat(np.arange(len(sizes)), sizes)
    lines = (table.start[table.firsts] - (np.cumsum(sizes) - sizes)).take(owner) + np.arange(len(owner))
    items, amount, largest = table.items.take(lines), table.amounts.take(lines), np.full(len(sizes), -np.inf)
    amount[items < 0] = -np.inf
    np.maximum.at(largest, owner, amount)
    tied = np.flatnonzero(amount == largest.take(owner))
    return pl.Series(items.take(tied[run_starts(owner.take(tied))]))
