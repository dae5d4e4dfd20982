"""Early-stopped LightGBM trees of three splits on bins, held as look-up tables so that scoring needs no library."""

from typing import Any

import numpy as np

from regulars.core.record import Record
from regulars.stats.boosting import Sample, train_booster
from regulars.uplift.binned import Binned
from regulars.uplift.columns import MOST_LEVELS, Column

SPLITS, MOST_TREES, MOST_PEOPLE = 3, 120, 150_000
DAMPING = 500
"""A leaf is shrunk as if it also held this many people with no effect."""
BOOSTING = {
    "num_leaves": SPLITS + 1,
    "learning_rate": 0.15,
    "min_data_in_leaf": 200,
    "max_cat_to_onehot": 2 * MOST_LEVELS,  # one category against the rest, since sets of them would fit noise
}


class ObliviousTrees(Record):
    """Trees that put every split to everyone. The answers, read as binary digits, pick one of a tree's `values`.

    `answers[tree, split, bin]` is 1 for the bins of the column `asked[tree, split]` that go right.
    """

    asked: np.ndarray
    answers: np.ndarray
    values: np.ndarray

    def predict(self, people: Binned) -> np.ndarray:
        """The sum of each person's leaves."""
        total = np.zeros(len(people))
        for asked, answers, values in zip(self.asked, self.answers, self.values, strict=True):
            total += values.take(people.cells(asked, answers))
        return total


def boost(columns: list[Column], people: Binned, target: np.ndarray, weights: np.ndarray) -> ObliviousTrees:
    """Fit weighted squares on four people in five, and keep as many trees as help on the fifth."""
    everyone = np.arange(min(len(people), MOST_PEOPLE))
    train, check = (
        Sample(people.take(rows).codes.T, target[rows], weight=weights[rows])
        for rows in (everyone[everyone % 5 > 0], everyone[::5])
    )
    categories = [number for number, column in enumerate(columns) if not column.ordered]
    parameters = BOOSTING | {"lambda_l2": DAMPING * weights.mean()}
    return as_tables(train_booster(parameters, MOST_TREES, train, check, categories=categories), people)


def as_tables(booster: Any, people: Binned) -> ObliviousTrees:
    """Copy a `lightgbm.Booster` that was trained on these people's bins, with at most `SPLITS` splits a tree."""
    roots = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    bins, cells = np.arange(np.diff(people.starts).max()), np.arange(2**SPLITS)
    asked, answers = np.zeros((len(roots), SPLITS), int), np.zeros((len(roots), SPLITS, len(bins)), np.uint8)

    def values(tree: int, node: dict[str, Any]) -> np.ndarray:
        if "leaf_value" in node:
            return np.full(len(cells), node["leaf_value"], float)
        split, cut = node["split_index"], node["threshold"]
        asked[tree, split] = node["split_feature"]
        answers[tree, split] = bins > cut if node["decision_type"] == "<=" else bins != int(cut)
        goes_right = cells >> (SPLITS - 1 - split) & 1
        return np.where(goes_right, values(tree, node["right_child"]), values(tree, node["left_child"]))

    return ObliviousTrees(asked=asked, answers=answers, values=np.array([values(*root) for root in enumerate(roots)]))
