"""What one shard adds to the comparison of two periods."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self, get_args

import numpy as np
import polars as pl

from regulars.sales.days import KnownDays
from regulars.sales.order_table import NEVER, OrderTable, add_up, opens
from regulars.sales.periods import Pairing, Side

CustomerKind = Literal["new", "returning", "won back", "guests", "refunds"]
GROUPS: tuple[CustomerKind, ...] = get_args(CustomerKind)
"""The last is for customers who only had money back in a period."""
NEW, RETURNING, WON_BACK, GUESTS, REFUNDS = range(5)
MOST_MOVERS = 5


class ChangeTally(NamedTuple):
    """Each array's first axis is the period: before, then now. Only `totals` has days that cannot be compared."""

    totals: np.ndarray
    groups: np.ndarray
    """For each of `GROUPS`: its customers, those of them with one order, its orders and its sales."""
    squares: np.ndarray
    """The variance that chance gives to the sales."""
    items: np.ndarray
    """Sales by product, after those of lines that name none."""
    places: dict[str, pl.DataFrame]
    """By `name` of store or channel, its sales `before` and `now`."""
    accounts: pl.DataFrame
    """The `key`, `before` and `now` of the customers who moved most, and a `line` of theirs in the shard."""

    @classmethod
    def of(cls, pairing: Pairing, known: KnownDays, n_items: int, table: OrderTable) -> Self:
        """Those of one shard."""
        chosen = [side.rows(table) for side in pairing]
        kept = [rows[comparable] for rows, comparable in chosen]
        kinds = [_kinds(table, rows, side, known) for (rows, _), side in zip(chosen, pairing, strict=True)]
        groups = [_groups(table, rows[ok], kind[ok]) for (rows, ok), kind in zip(chosen, kinds, strict=True)]
        places = [name for name in ("store", "channel") if name in table.lines]
        return cls(
            totals=np.array([table.net[rows].sum() for rows, _ in chosen]),
            groups=np.stack(groups),
            squares=np.array([(table.net[rows] ** 2).sum() for rows in kept]),
            items=np.stack([_items(table, rows, n_items) for rows in kept]),
            places={name: _sums(table, kept, table.column(name, np.concatenate(kept))) for name in places},
            accounts=_accounts(table, [rows[~table.guest[rows]] for rows in kept]),
        )

    @classmethod
    def total(cls, shards: Sequence[Self]) -> Self:
        """The whole shop's."""
        return cls(
            totals=np.sum([shard.totals for shard in shards], 0),
            groups=np.sum([shard.groups for shard in shards], 0),
            squares=np.sum([shard.squares for shard in shards], 0),
            items=np.sum([shard.items for shard in shards], 0),
            places={name: add_up([shard.places[name] for shard in shards], "name") for name in shards[0].places},
            accounts=pl.concat(shard.accounts.with_columns(shard=n) for n, shard in enumerate(shards)),
        )


def columns_for(pairings: Sequence[Pairing], roles: frozenset[str]) -> list[str]:
    """The further columns that a tally reads."""
    wanted = [name for name in ("item", "store", "channel") if name in roles]
    return wanted + ["source"] * any(side.lacking for pairing in pairings for side in pairing)


def _kinds(table: OrderTable, rows: np.ndarray, side: Side, known: KnownDays) -> np.ndarray:
    """The group of each row in a period: its customer's, by how long they had been away when they first ordered in it.

    Days that the history lacks do not count as time away.
    """
    guest, run = table.guest[rows], np.cumsum(opens(table.key[rows])) - 1
    orders = np.flatnonzero(table.bought[rows] & ~guest)
    orders = orders[opens(run[orders])]
    previous = table.previous[np.searchsorted(table.purchases, rows[orders])]
    day, lost = table.day[rows[orders]], np.cumsum(known.missing(holidays=False))
    unseen = lost.take(day - known.origin, mode="clip") - lost.take(previous - known.origin, mode="clip")
    kinds = np.full(len(rows), REFUNDS)
    kinds[run[orders]] = np.select(
        [previous == -NEVER, day - previous - unseen > known.lapse_days], [NEW, WON_BACK], RETURNING
    )
    return np.where(guest, GUESTS, kinds[run])


def _groups(table: OrderTable, rows: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    bought = table.bought[rows]
    ordering, first = kinds[bought], opens(table.key[rows[bought]])
    counted = ordering[first], ordering[first & np.roll(first, -1)], ordering
    counts = [np.bincount(some, minlength=len(GROUPS)) for some in counted]
    return np.column_stack([*counts, np.bincount(kinds, table.net[rows], len(GROUPS))]).astype(float)


def _items(table: OrderTable, rows: np.ndarray, n_items: int) -> np.ndarray:
    if "item" not in table.lines or not table.money:
        return np.zeros(n_items + 1)
    lines = table.lines.select("item", "amount")[table.lines_of(rows)]
    return np.bincount(lines["item"].fill_null(-1).to_numpy() + 1, lines["amount"].to_numpy(), n_items + 1)


def _sums(table: OrderTable, kept: list[np.ndarray], names: pl.Series) -> pl.DataFrame:
    net = table.net[np.concatenate(kept)]
    later = np.arange(len(net)) >= len(kept[0])
    return pl.DataFrame({"name": names, "before": net * ~later, "now": net * later}).group_by("name").sum()


def _accounts(table: OrderTable, kept: list[np.ndarray]) -> pl.DataFrame:
    sums = _sums(table, kept, pl.Series(table.key[np.concatenate(kept)])).rename({"name": "key"})
    by = [(pl.col("now") - pl.col("before")).round(4), pl.col("key")]
    ends = pl.concat([sums.top_k(MOST_MOVERS, by=by), sums.bottom_k(MOST_MOVERS, by=by)]).unique("key")
    return ends.with_columns(line=table.start[np.searchsorted(table.key, ends["key"].to_numpy())])
