"""Ways of grouping customers by what was known of them at their first order."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from regulars.core.errors import InputError
from regulars.core.text import listed, matching, plain
from regulars.history import Orders
from regulars.history.ids import keys_of
from regulars.history.people import country_column
from regulars.sales.lifetimes import Lifetimes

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
            names = {"first-product": orders.items["name"], "first-category": orders.items["category"]}
            return cls(found[0], (names | {"discount": pl.Series(["Full price", "With a discount"])}).get(found[0]))
        country = country_column(attributes) if plain(by) == "country" else None
        if not (found := matching(attributes, country or by)):
            others = f"Choose from {listed([*own, *attributes])}." if own or attributes else "Leave --by out."
            raise InputError(f"--by is {by!r}, which this shop's orders and customers lack. {others}", setting="by")
        assert orders.people is not None
        labels = attribute_labels(orders.people, found[0])
        return cls(found[0], people=labels.select(keys_of(labels["customer"]), "group").sort("key"))

    @property
    def columns(self) -> list[str]:
        """The labels of `Lifetimes` that it reads."""
        return [] if self.by is None else ["key" if self.people is not None else _ROLES[self.by]]

    def codes(self, customers: Lifetimes) -> pl.Series:
        """One for each of the customers."""
        if self.by is None:
            return pl.repeat(EVERYONE, len(customers.joined), eager=True)
        labels = customers.labels[self.columns[0]]
        if self.people is not None:
            keys, theirs = self.people["key"].to_numpy(), labels.to_numpy()
            rows = np.searchsorted(keys, theirs).clip(max=len(keys) - 1)
            return self.people["group"].gather(rows).set(pl.Series(keys[rows] != theirs), None)
        return labels.cast(pl.Int32) if self.by == "discount" else labels

    def name(self, codes: pl.Series) -> pl.Series:
        """The names of some codes. Products that share a name are one group."""
        names = codes if self.names is None else self.names.gather(codes.replace(-1, None))
        return names.fill_null(UNKNOWN).alias("group")
