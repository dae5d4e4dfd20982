"""Small LightGBM trees as plain arrays: scored without LightGBM, many times faster, with each feature's part.

LightGBM's split number `n` divides one leaf into itself and leaf `n + 1`. Replaying the splits in that order needs no
branch per row, so the processor handles several rows at once. The cost grows with leaves, not depth: this suits trees
of up to about 32 leaves.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from regulars.core.jit import kernel
from regulars.core.record import Record

BLOCK = 512  # rows that stay in the processor's cache while every tree visits them


class Trees(Record):
    """A boosted model with one output, numeric splits and constant leaves. Each array has a row per split."""

    n_features: int
    bias: float
    """The raw score before any split."""
    splits: np.ndarray
    """The split's number in its tree, the leaf it divides, its feature, and whether NaN goes right."""
    steps: np.ndarray
    """Its threshold, and the change in score on going left and on going right."""

    @classmethod
    def from_booster(cls, booster: Any) -> Self:
        """Copy a `lightgbm.Booster`."""
        model = booster.dump_model()
        if model["num_tree_per_iteration"] != 1 or model["average_output"]:
            raise ValueError("Only boosted models with one output can be copied")
        roots = [tree["tree_structure"] for tree in model["tree_info"]]
        table = np.array([split for root in roots for split in sorted(_splits(root, 0))]).reshape(-1, 7)
        steps = table[:, 4:].astype(np.float32)
        rounded_up = steps[:, 0] > table[:, 4]  # the largest float32 at or below a threshold divides rows as it does
        steps[rounded_up, 0] = np.nextafter(steps[rounded_up, 0], np.float32(-np.inf))
        bias = sum(map(_value, roots))
        return cls(n_features=booster.num_feature(), bias=bias, splits=table[:, :4].astype(np.int32), steps=steps)

    def predict(self, columns: np.ndarray) -> np.ndarray:
        """Raw scores, less any `init_score`. `columns` is features × rows, and is read as float32."""
        return self.bias + self.explain(columns, [0] * self.n_features)[0].astype(np.float64)

    def explain(self, columns: np.ndarray, groups: Sequence[int]) -> np.ndarray:
        """Groups × rows: what the splits on each group's features added. With `bias`, they sum to the raw score.

        `groups` gives each feature's group, numbered from 0.
        """
        if columns.ndim != 2 or not len(columns) == len(groups) == self.n_features or min(groups) < 0:
            raise ValueError(f"Expected {self.n_features} features × rows and a group for each, not {columns.shape}")
        parts = np.zeros((max(groups) + 1, columns.shape[1]), np.float32)
        _replay(np.require(columns, np.float32, ["C", "W"]), self.splits, self.steps, np.array(groups, np.int32), parts)
        return parts


def _value(node: dict[str, Any]) -> float:
    if "leaf_coeff" in node:
        raise ValueError("Linear trees cannot be copied")
    return node["leaf_value"] if "leaf_value" in node else node["internal_value"]


def _splits(node: dict[str, Any], leaf: int) -> Iterator[tuple[float, ...]]:
    if "split_index" not in node:
        return
    if node["decision_type"] != "<=" or node["missing_type"] == "Zero":
        raise ValueError("Categorical splits and zero_as_missing cannot be copied")
    number, left, right = node["split_index"], node["left_child"], node["right_child"]
    threshold = node["threshold"] if node["threshold"] < 1e300 else np.inf  # LightGBM's stand-in for infinity
    nan_right = not node["default_left"] if node["missing_type"] == "NaN" else threshold < 0  # else NaN counts as 0
    changes = _value(left) - _value(node), _value(right) - _value(node)
    yield number, leaf, node["split_feature"], nan_right, threshold, *changes
    yield from _splits(left, leaf)
    yield from _splits(right, number + 1)


@kernel
def _replay(columns: np.ndarray, splits: np.ndarray, steps: np.ndarray, groups: np.ndarray, parts: np.ndarray) -> None:
    leaves = np.empty(BLOCK, np.int32)
    for start in range(0, columns.shape[1], BLOCK):
        for n in range(len(splits)):
            number, leaf, feature, nan_right = splits[n, 0], splits[n, 1], splits[n, 2], splits[n, 3] == 1
            threshold, left, right, new_leaf = steps[n, 0], steps[n, 1], steps[n, 2], np.int32(number + 1)
            values, part = columns[feature][start : start + BLOCK], parts[groups[feature]][start : start + BLOCK]
            if number == 0:
                for row in range(BLOCK):
                    leaves[row] = 0
            for row in range(len(values)):
                value, now = values[row], leaves[row]
                goes_right = (value > threshold) | (nan_right & (value != value))
                step = right if goes_right else left
                part[row] += step if now == leaf else np.float32(0)
                leaves[row] = new_leaf if (now == leaf) & goes_right else now
