"""From shards to the feature table: sum the shared entities' tallies, then describe each shard's pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from regulars.repeat.actions import Actions, Log
from regulars.repeat.catalogue import features_of
from regulars.repeat.ids import distinct, entity_ids, positions
from regulars.repeat.pairs import Ask, Pairs, find_pairs, given_here
from regulars.repeat.similarity import Tastes, fit_tastes, similarities
from regulars.repeat.tallies import WIDTH
from regulars.repeat.view import View, ratio

TASTE_LINES = 1_500_000
Wanted = dict[int, dict[str, np.ndarray]]
"""For each cut-off and shared entity, the ids whose tallies some pair needs."""


@dataclass(frozen=True)
class Snapshot:
    """What was known across all customers at one cut-off."""

    ids: dict[str, np.ndarray]
    tallies: dict[str, np.ndarray]
    """For each shared entity, a row per id."""
    tastes: Tastes | None


@dataclass(frozen=True)
class Rows:
    """Pairs, as in `Pairs.table`, and their features, in the order of `features_of`."""

    table: pl.DataFrame
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.table)

    def where(self, kept: np.ndarray) -> "Rows":
        """The rows that a mask keeps."""
        return Rows(self.table.filter(pl.Series(kept)), self.values[kept])


def needs(asks: Sequence[Ask], actions: Actions) -> tuple[list[int], Wanted]:
    """How many pairs answer each ask in this shard, and what they want to know of other shards."""
    found = [find_pairs(actions, ask) for ask in asks]
    wanted = [
        {ask.cutoff: {entity: distinct(entity_ids(entity, pairs.ids)) for entity in actions.scope.shared}}
        for ask, pairs in zip(asks, found, strict=True)
    ]
    return [len(pairs.table) for pairs in found], unite(wanted)


def unite(parts: Sequence[Wanted]) -> Wanted:
    """All that any part wants."""
    gathered: dict[int, list[dict[str, np.ndarray]]] = {}
    for part in parts:
        for cutoff, ids in part.items():
            gathered.setdefault(cutoff, []).append(ids)
    return {
        cutoff: {entity: distinct(np.concatenate([ids[entity] for ids in each])) for entity in each[0]}
        for cutoff, each in gathered.items()
    }


def take_snapshots(log: Log, wanted: Wanted) -> dict[int, Snapshot]:
    """One pass over the shards serves every cut-off."""
    totals = {
        (cutoff, entity): np.zeros((len(ids), WIDTH), np.int64)
        for cutoff, entities in wanted.items()
        for entity, ids in entities.items()
    }
    for shard in log.map(partial(_tally_shared, wanted), "Counting actions"):
        for place, (at, tallies) in shard.items():
            totals[place][at] += tallies
    compared = log.scope.target != "shop" and log.scope.wants("affinity", "likeness")
    sample = log.sample(TASTE_LINES / log.orders.n_lines).held if compared else None
    return {
        cutoff: Snapshot(
            ids,
            {entity: totals.pop((cutoff, entity)).astype(np.float32) for entity in ids},
            fit_tastes(sample, cutoff) if sample else None,
        )
        for cutoff, ids in wanted.items()
    }


def _tally_shared(wanted: Wanted, actions: Actions) -> dict[tuple[int, str], tuple[np.ndarray, np.ndarray]]:
    return {
        (cutoff, entity): actions.tally(entity, ids, cutoff)
        for cutoff, entities in wanted.items()
        for entity, ids in entities.items()
    }


def describe(snapshot: Snapshot, ask: Ask, actions: Actions) -> Rows:
    """The features of this shard's pairs."""
    if ask.given is not None:
        actions = actions.of(given_here(actions, ask.given)["key"])
    scope, pairs = actions.scope, find_pairs(actions, ask)
    features = features_of(scope)
    if not len(pairs.table):
        return Rows(pairs.table, np.empty((0, len(features)), np.float32))
    tallies = {}
    for entity in {*scope.entities, *scope.shared}:
        ids = entity_ids(entity, pairs.ids)
        if entity in snapshot.ids:
            known, table = snapshot.ids[entity], snapshot.tallies[entity]
        else:
            at, table = actions.tally(entity, wanted := distinct(ids), ask.cutoff)
            known = wanted[at]
        row = positions(ids, known)
        tallies[entity] = np.zeros((WIDTH, len(ids)), np.float32)
        tallies[entity].T[row >= 0] = table[row[row >= 0]]
    facts = _facts(actions, pairs) | {"history": np.array(ask.cutoff - scope.first_day + 1)}
    if snapshot.tastes:
        facts |= similarities(actions, snapshot.tastes, pairs.ids, ask.cutoff)
    values = np.empty((len(features), len(pairs.lines)), np.float32)
    for n, feature in enumerate(features):
        values[n] = feature.measure.formula(View(tallies, facts, scope.target, feature.entity, feature.window))
    return Rows(pairs.table, np.ascontiguousarray(pairs.mean(values).T))


def _facts(actions: Actions, pairs: Pairs) -> dict[str, np.ndarray]:
    age, gender = actions.age_and_gender(pairs.ids["customer"])
    price, records = np.full(len(pairs.lines), np.nan), actions.records[pairs.lines[pairs.lines >= 0]]
    price[pairs.lines >= 0] = ratio(10 * records["cents"], records["milliunits"])
    return {"age": np.where(age > 0, age, np.nan), "gender": np.where(gender >= 0, gender, np.nan), "price": price}


def gather(log: Log, snapshots: dict[int, Snapshot], asks: Sequence[Ask]) -> list[Rows]:
    """Every shard's rows for each ask, in key order."""
    shards = list(log.map(partial(_describe_all, snapshots, asks), "Describing buyers"))
    return [stack([shard[n] for shard in shards]) for n in range(len(asks))]


def describe_log(log: Log, ask: Ask) -> Rows:
    """All three passes for one ask."""
    wanted = unite([wanted for _, wanted in log.map(partial(needs, [ask]), "Finding new buyers")])
    return gather(log, take_snapshots(log, wanted), [ask])[0]


def _describe_all(snapshots: dict[int, Snapshot], asks: Sequence[Ask], actions: Actions) -> list[Rows]:
    return [describe(snapshots[ask.cutoff], ask, actions) for ask in asks]


def stack(parts: Sequence[Rows]) -> Rows:
    """Rows laid end to end."""
    return Rows(pl.concat([part.table for part in parts]), np.concatenate([part.values for part in parts]))
