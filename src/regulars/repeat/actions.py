"""A shard's lines as arrays, with a 64-bit id for each entity that a line belongs to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import polars as pl

from regulars.core.numbering import number
from regulars.core.record import once
from regulars.engine import LocalEngine, hash_text, mix
from regulars.history import Orders, Shard
from regulars.history.split import dated
from regulars.repeat import tallies
from regulars.repeat.ids import entity_ids, first_together, ids_of, positions
from regulars.repeat.scope import Scope
from regulars.repeat.tallies import KINDS, NEW_CATEGORY, NEW_ITEM, NEW_TARGET, PURCHASE, REFUND

if TYPE_CHECKING:
    from regulars.repeat.pairs import LinkedPairs, PairQuery

R = TypeVar("R")
SHOP = "shop"
"""The target of every pair when the question is about the whole shop."""
SHOP_ID = np.uint64(hash_text(SHOP))
NEVER = 1 << 30
HELD_LINES = 3_000_000
RECORD = np.dtype(
    [
        *((name, np.int64) for name in ("cents", "discount", "milliunits")),
        *((name, np.int32) for name in ("customer", "order", "day")),
        ("wait", np.int32),  # days from the pair's first purchase to its next; `tally` stops at the cut-off
        ("age", np.int16),
        *((name, np.int8) for name in ("gender", "kind", "novel")),
    ],
    align=True,
)


class Actions:
    """What identified customers did, in order of customer and time."""

    def __init__(self, shard: Shard, scope: Scope) -> None:
        self.lines = shard.lines.filter(pl.col("customer").is_not_null(), dated(shard.lines))
        self.scope, self.shard = scope, shard.number
        self.day = self.lines["time"].dt.date().to_physical().to_numpy()
        self.bought = self.lines["purchase"].to_numpy()
        self._numbered: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._debuts: dict[str, np.ndarray] = {}
        self.new_pairs: dict[PairQuery, LinkedPairs] = {}
        """Those found so far. One pass asks what they need, and a later one describes them."""

    def of(self, keys: pl.Series) -> "Actions":
        """Those of some customers."""
        lines = self.lines.filter(pl.col("key").is_in(keys.implode()))
        return Actions(Shard(lines, len(self.scope.categories), self.shard), self.scope)

    def names(self, role: str, lines: np.ndarray) -> pl.Series:
        """The customer, merchant, brand, category or shop of some lines, as text."""
        if role == "shop":
            return pl.repeat(SHOP, len(lines), dtype=pl.String, eager=True)
        if role == "category":
            return self.scope.categories.gather(self.lines["item"].gather(lines))
        return self.lines[role].gather(lines)

    @once
    def ids(self) -> dict[str, np.ndarray]:
        """For each role that the log has, each line's id."""
        item = (self.lines["item"].fill_null(-1) + 1).to_numpy()
        ids = {
            "customer": self.lines["key"].to_numpy().copy(),
            "shop": np.full(len(item), SHOP_ID),
            "day": mix(self.day.astype(np.uint64)),
            "item": np.where(item > 0, mix(item.astype(np.uint64)), np.uint64(0)),
        }
        if "category" in self.scope.has:
            ids["category"] = self.scope.category_ids.take(item)
        for role in {"merchant", "brand"} & self.scope.has:
            ids[role] = ids_of(self.lines[role])
        return ids

    def numbered(self, entity: str) -> tuple[np.ndarray, np.ndarray]:
        """Each line's number for an entity, and the id that each number stands for."""
        if entity not in self._numbered:
            codes, firsts = number(ids := entity_ids(entity, self.ids))
            self._numbered[entity] = codes, ids[firsts]
        return self._numbered[entity]

    @property
    def pair(self) -> np.ndarray:
        """Each line's pair of customer and target, as a number."""
        return self.numbered(self.scope.pair)[0]

    @once
    def purchases(self) -> np.ndarray:
        """The lines on which a known target was bought from."""
        return np.flatnonzero(self.bought & (self.ids[self.scope.target] != 0))

    def least(self, values: np.ndarray, lines: np.ndarray) -> np.ndarray:
        """For each pair, the least of the values on these lines, or `NEVER`."""
        least = np.full(len(self.numbered(self.scope.pair)[1]), NEVER, values.dtype)
        np.minimum.at(least, self.pair[lines], values[lines])
        return least

    @once
    def first_line(self) -> np.ndarray:
        """For each pair, the line of its first purchase."""
        return self.least(np.arange(len(self.day)), self.purchases)

    @once
    def first_day(self) -> np.ndarray:
        """For each pair, the day of its first purchase."""
        return self.least(self.day, self.purchases)

    @once
    def opening(self) -> np.ndarray:
        """The purchase lines of each pair's first day."""
        return self.purchases[self.day[self.purchases] == self.first_day[self.pair[self.purchases]]]

    def next_day(self, after: np.ndarray | int) -> np.ndarray:
        """For each pair, its first day of purchase after a day, which may differ by line of `purchases`."""
        return self.least(self.day, self.purchases[self.day[self.purchases] > after])

    @once
    def wait(self) -> np.ndarray:
        """For each pair, the days from its first purchase to one on a later day."""
        second = self.next_day(self.first_day[self.pair[self.purchases]])
        return np.where(second == NEVER, NEVER, second - self.first_day)

    @once
    def second_order_day(self) -> np.ndarray:
        """For each pair, the day of its second order, which may be that of its first."""
        order, lines = self.records["order"], self.purchases
        return self.least(self.day, lines[order[lines] != order[self.first_line[self.pair[lines]]]])

    @once
    def records(self) -> np.ndarray:
        """The lines as `RECORD`s."""

        def whole(role: str, scale: int) -> pl.Expr:
            value = pl.col(role).fill_nan(0).fill_null(0).abs() if role in self.lines else pl.lit(0.0)
            return (value * scale).round().clip(0, 1e15).cast(pl.Int64)

        action = pl.col("action") if "action" in self.lines else pl.lit(None, pl.String)
        kind = pl.when("purchase").then(PURCHASE)
        for code, name in enumerate(KINDS[:PURCHASE]):
            kind = kind.when(action == name).then(code)  # type: ignore[assignment]
        columns = self.lines.select(
            cents=whole("amount", 100),
            discount=whole("discount", 100),
            milliunits=whole("quantity", 1000),
            customer=pl.col("key").rle_id() + 1,
            order=pl.col("order").rle_id() + 1,
            kind=kind.otherwise(REFUND),
        )
        records = np.zeros(len(self.lines), RECORD)
        for column in columns:
            records[column.name] = column.to_numpy()
        codes, keys = self.numbered("customer")
        records["age"], records["gender"] = (values[codes] for values in self.age_and_gender(keys))
        records["day"], records["wait"] = self.day, self.wait[self.pair]
        bought = np.flatnonzero(self.bought)
        for role, flag in ("item", NEW_ITEM), ("category", NEW_CATEGORY), (self.scope.target, NEW_TARGET):
            if role in self.ids:
                records["novel"][bought[first_together(self.ids["customer"][bought], self.ids[role][bought])]] |= flag
        return records

    def age_and_gender(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of some customers, coded as in `Scope.people`."""
        if self.scope.people.is_empty():
            return np.zeros(len(keys), np.int16), np.full(len(keys), -1, np.int8)
        asked = pl.DataFrame({"key": keys})
        known = asked.join(self.scope.people, on="key", how="left", maintain_order="left")
        return known["age"].fill_null(0).to_numpy(), known["gender"].fill_null(-1).to_numpy()

    def first_of_each(self, entity: str) -> np.ndarray:
        """Of the `opening` lines, one for each pair and id of an entity."""
        sides = (self.numbered(name) for name in (self.scope.pair, entity))
        return self.opening[first_together(*(mix(ids[codes[self.opening]]) for codes, ids in sides))]

    def tally(self, entity: str, wanted: np.ndarray, cutoff: int) -> tuple[np.ndarray, np.ndarray]:
        """Which of the wanted ids this shard has, and a row of tallies up to the cut-off for each."""
        codes, ids = self.numbered(entity)
        if entity not in self._debuts:
            self._debuts[entity] = np.zeros(len(codes), bool)
            self._debuts[entity][self.first_of_each(entity)] = True
        at = positions(ids, wanted)
        found = (at >= 0) & (ids != 0)
        slots = np.where(found, np.cumsum(found) - 1, -1)
        out = np.zeros((found.sum(), tallies.WIDTH), np.int64)
        lately = (cutoff - self.scope.first_day) // 2 + 1
        tallies.tally(out, slots, codes, self._debuts[entity], self.records, cutoff, self.scope.horizon, lately)
        return at[found], out


@dataclass(frozen=True)
class Log:
    """Every shard's actions, or else those that are `held` in memory."""

    orders: Orders
    scope: Scope
    held: Actions | None = None

    @classmethod
    def of(cls, orders: Orders, scope: Scope) -> "Log":
        """All the orders. On this machine a small log is prepared once, not for each pass."""
        whole = cls(orders, scope)
        return whole.sample(1) if isinstance(orders.engine, LocalEngine) and orders.n_lines <= HELD_LINES else whole

    def sample(self, share: float) -> "Log":
        """A share of the customers, in memory."""
        if self.held and share >= 1:
            return self
        return Log(self.orders, self.scope, Actions(self.orders.sample(share), replace(self.scope, shards=1)))

    def map(self, function: Callable[[Actions], R], label: str) -> Iterator[R]:
        """As `Orders.map`."""
        if self.held:
            return iter([function(self.held)])
        return self.orders.map(partial(_apply, function, self.scope), label)


def _apply(function: Callable[[Actions], R], scope: Scope, shard: Shard) -> R:
    return function(Actions(shard, scope))
