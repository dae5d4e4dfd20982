"""The rows to describe: pairs of customer and target at a cut-off, each linked to what was bought."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from regulars.engine import shard_of
from regulars.repeat.actions import NEVER, SHOP_ID, Actions
from regulars.repeat.ids import entity_ids, ids_of, positions

MOST_LINKS = 8


@dataclass(frozen=True)
class PairQuery:
    """Which pairs to describe, as they were at the end of the `cutoff` day."""

    cutoff: int
    given: pl.DataFrame | None = None
    """Pairs by `key`, `customer` and `target`, with any other columns. Without them, the pairs that were new."""
    share: float = 1
    """The share of customers to keep, by key."""


@dataclass(frozen=True)
class LinkedPairs:
    """One shard's answer to an `PairQuery`, in key order.

    A pair's item, brand and so on are those of its links: its largest purchase lines, or else what it looked at.
    """

    table: pl.DataFrame
    """`key`, `customer`, `target`, `cutoff`, `first_day`, `seen` (any action yet) and `wait` (days to the next buy)."""
    starts: np.ndarray
    """Each pair's first link. It has at least one."""
    lines: np.ndarray
    """Each link's line, or -1 for a pair with no history."""
    ids: dict[str, np.ndarray]
    """For each role, each link's id."""

    def mean(self, values: np.ndarray) -> np.ndarray:
        """From values by link, in the last axis, to their mean by pair, passing over what is missing."""
        if values.shape[-1] == len(self.starts):
            return values
        known = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            sums = np.add.reduceat(np.where(known, values, 0), self.starts, axis=-1)
            return sums / np.add.reduceat(known, self.starts, axis=-1, dtype=np.float32)


def find_pairs(actions: Actions, query: PairQuery) -> LinkedPairs:
    """The pairs of this shard. Only `wait` looks past the cut-off."""
    if query.given is not None:
        return _linked(actions, query, given_here(actions, query.given))
    if query not in actions.new_pairs:
        actions.new_pairs[query] = _linked(actions, query, _new(actions, query))
    return actions.new_pairs[query]


def _linked(actions: Actions, query: PairQuery, table: pl.DataFrame) -> LinkedPairs:
    scope = actions.scope
    if query.share < 1:
        table = table.filter(pl.col("key") <= pl.lit(int(query.share * 2**64), pl.UInt64))
    table = table.sort("key", "target", maintain_order=True)
    own = {"customer": table["key"].to_numpy(), "shop": np.full(len(table), SHOP_ID)}
    if scope.target != "shop":
        own[scope.target] = ids_of(table["target"])
    codes = positions(entity_ids(scope.pair, own), actions.numbered(scope.pair)[1])
    rows, lines = _links(actions, codes, query.cutoff)
    starts = np.searchsorted(rows, np.arange(len(table)))
    ids = {role: _pick(values, lines, 0) for role, values in actions.ids.items()}
    ids |= {role: values[rows] for role, values in own.items()}
    first, following = (_pick(days, codes, NEVER) for days in (actions.first_day, actions.next_day(query.cutoff)))
    table = table.with_columns(
        cutoff=pl.lit(query.cutoff, pl.Int32),
        first_day=pl.Series(np.where(first <= query.cutoff, first, NEVER)).replace(NEVER, None),
        seen=pl.Series(lines[starts] >= 0),
        wait=pl.Series(np.where(following == NEVER, NEVER, following - query.cutoff)),
    )
    return LinkedPairs(table, starts, lines, ids)


def _pick(values: np.ndarray, at: np.ndarray, otherwise: int) -> np.ndarray:
    picked = np.full(len(at), otherwise, values.dtype)
    picked[at >= 0] = values[at[at >= 0]]
    return picked


def _new(actions: Actions, query: PairQuery) -> pl.DataFrame:
    new = (actions.first_day > query.cutoff - actions.scope.recent) & (actions.first_day <= query.cutoff)
    if actions.scope.one_order:
        new &= actions.second_order_day > query.cutoff
    lines = actions.first_line[new]
    return actions.lines.select("key", "customer")[lines].with_columns(
        target=actions.names(actions.scope.target, lines)
    )


def given_here(actions: Actions, given: pl.DataFrame) -> pl.DataFrame:
    """Pairs go to shards by key, so that a customer with no lines is in one too."""
    return given.filter(shard_of(pl.col("key"), actions.scope.shards) == actions.shard)


def _links(actions: Actions, codes: np.ndarray, cutoff: int) -> tuple[np.ndarray, np.ndarray]:
    """The row and line of each link, by row."""
    row_of = np.full(len(actions.first_day), -1, np.int32)
    row_of[codes[codes >= 0]] = np.flatnonzero(codes >= 0)
    lines = np.flatnonzero((row_of >= 0)[actions.pair])
    unbought = actions.first_day[actions.pair[lines]] > cutoff
    lines = lines[(actions.day[lines] <= cutoff) & (actions.bought[lines] | unbought)]
    rows, size = row_of[actions.pair[lines]], actions.lines["amount"].to_numpy()[lines]
    bare = np.flatnonzero(np.bincount(rows, minlength=len(codes)) == 0)
    rows, lines = np.append(rows, bare), np.append(lines, np.full(len(bare), -1))
    order = np.lexsort((-np.append(size, np.zeros(len(bare))), rows))
    rows, lines = rows[order], lines[order]
    kept = np.arange(len(rows)) - np.searchsorted(rows, rows) < MOST_LINKS
    return rows[kept], lines[kept]
