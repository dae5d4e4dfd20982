"""From shards to the feature table: sum the shared entities' tallies, then describe each shard's pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from regulars.repeat.actions import Actions, Log
from regulars.repeat.feature_specs import features_of
from regulars.repeat.ids import distinct, entity_ids, positions
from regulars.repeat.pairs import LinkedPairs, PairQuery, find_pairs, given_here
from regulars.repeat.similarity import TargetEmbedding, fit_target_embedding, similarities
from regulars.repeat.tallies import WIDTH
from regulars.repeat.view import TallyView, ratio

EMBEDDED_LINES = 1_500_000
RequiredIds = dict[int, dict[str, np.ndarray]]
"""For each cut-off and shared entity, the ids whose tallies some pair needs."""


@dataclass(frozen=True)
class SharedTallies:
    """What was known across all customers at one cut-off."""

    ids: dict[str, np.ndarray]
    tallies: dict[str, np.ndarray]
    """For each shared entity, a row per id."""
    embedding: TargetEmbedding | None


@dataclass(frozen=True)
class FeatureTable:
    """Pairs, as in `LinkedPairs.table`, and their features, in the order of `features_of`."""

    table: pl.DataFrame
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.table)

    def where(self, kept: np.ndarray) -> "FeatureTable":
        """The rows that a mask keeps."""
        return FeatureTable(self.table.filter(pl.Series(kept)), self.values[kept])


def required_ids(queries: Sequence[PairQuery], actions: Actions) -> tuple[list[int], RequiredIds]:
    """How many pairs answer each query in this shard, and what they want to know of other shards."""
    found = [find_pairs(actions, query) for query in queries]
    wanted = [
        {query.cutoff: {entity: distinct(entity_ids(entity, pairs.ids)) for entity in actions.scope.shared}}
        for query, pairs in zip(queries, found, strict=True)
    ]
    return [len(pairs.table) for pairs in found], unite(wanted)


def unite(parts: Sequence[RequiredIds]) -> RequiredIds:
    """All that any part wants."""
    gathered: dict[int, list[dict[str, np.ndarray]]] = {}
    for part in parts:
        for cutoff, ids in part.items():
            gathered.setdefault(cutoff, []).append(ids)
    return {
        cutoff: {entity: distinct(np.concatenate([ids[entity] for ids in each])) for entity in each[0]}
        for cutoff, each in gathered.items()
    }


def tally_shared(log: Log, wanted: RequiredIds) -> dict[int, SharedTallies]:
    """One pass over the shards serves every cut-off."""
    totals = {
        (cutoff, entity): np.zeros((len(ids), WIDTH), np.int64)
        for cutoff, entities in wanted.items()
        for entity, ids in entities.items()
    }
    for shard in log.map(partial(_tally_shard, wanted), "Counting actions"):
        for place, (at, tallies) in shard.items():
            totals[place][at] += tallies
    compared = log.scope.target != "shop" and log.scope.wants("affinity", "likeness")
    sample = log.sample(log.orders.sample_share(EMBEDDED_LINES)).held if compared else None
    return {
        cutoff: SharedTallies(
            ids,
            {entity: totals.pop((cutoff, entity)).astype(np.float32) for entity in ids},
            fit_target_embedding(sample, cutoff) if sample else None,
        )
        for cutoff, ids in wanted.items()
    }


def _tally_shard(wanted: RequiredIds, actions: Actions) -> dict[tuple[int, str], tuple[np.ndarray, np.ndarray]]:
    return {
        (cutoff, entity): actions.tally(entity, ids, cutoff)
        for cutoff, entities in wanted.items()
        for entity, ids in entities.items()
    }


def describe(snapshot: SharedTallies, query: PairQuery, actions: Actions) -> FeatureTable:
    """The features of this shard's pairs."""
    if query.given is not None:
        actions = actions.of(given_here(actions, query.given)["key"])
    scope, pairs = actions.scope, find_pairs(actions, query)
    features = features_of(scope)
    if not len(pairs.table):
        return FeatureTable(pairs.table, np.empty((0, len(features)), np.float32))
    tallies = {}
    for entity in {*scope.entities, *scope.shared}:
        ids = entity_ids(entity, pairs.ids)
        if entity in snapshot.ids:
            known, table = snapshot.ids[entity], snapshot.tallies[entity]
        else:
            at, table = actions.tally(entity, wanted := distinct(ids), query.cutoff)
            known = wanted[at]
        row = positions(ids, known)
        tallies[entity] = np.zeros((WIDTH, len(ids)), np.float32)
        tallies[entity].T[row >= 0] = table[row[row >= 0]]
    facts = _facts(actions, pairs) | {"history": np.array(query.cutoff - scope.first_day + 1)}
    if snapshot.embedding:
        facts |= similarities(actions, snapshot.embedding, pairs.ids, query.cutoff)
    values = np.empty((len(features), len(pairs.lines)), np.float32)
    for n, feature in enumerate(features):
        values[n] = feature.measure.formula(TallyView(tallies, facts, scope.target, feature.entity, feature.window))
    return FeatureTable(pairs.table, np.ascontiguousarray(pairs.mean(values).T))


def _facts(actions: Actions, pairs: LinkedPairs) -> dict[str, np.ndarray]:
    age, gender = actions.age_and_gender(pairs.ids["customer"])
    price, records = np.full(len(pairs.lines), np.nan), actions.records[pairs.lines[pairs.lines >= 0]]
    price[pairs.lines >= 0] = ratio(10 * records["cents"], records["milliunits"])
    return {"age": np.where(age > 0, age, np.nan), "gender": np.where(gender >= 0, gender, np.nan), "price": price}


def gather(log: Log, snapshots: dict[int, SharedTallies], queries: Sequence[PairQuery]) -> FeatureTable:
    """Every shard's rows, by query and then in key order."""
    describers = [partial(describe, snapshots[query.cutoff], query) for query in queries]
    shards = log.map(partial(_describe_all, describers), "Describing buyers")
    parts = [part for of_query in zip(*shards, strict=True) for part in of_query]
    return FeatureTable(pl.concat([part.table for part in parts]), np.concatenate([part.values for part in parts]))


def describe_log(log: Log, query: PairQuery) -> FeatureTable:
    """All three passes for one query."""
    wanted = unite([wanted for _, wanted in log.map(partial(required_ids, [query]), "Finding new buyers")])
    return gather(log, tally_shared(log, wanted), [query])


def _describe_all(describers: Sequence[Callable[[Actions], FeatureTable]], actions: Actions) -> list[FeatureTable]:
    return [describer(actions) for describer in describers]
