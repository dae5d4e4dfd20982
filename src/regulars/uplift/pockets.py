"""Pairs of conditions under which people buy unlike either condition alone suggests. Each becomes one more column.

They are sought in everyone's outcomes, whatever their arm. That finds a pocket long before a small control group could,
and says nothing of whether the mailing made it: the learners ask that of the arms afterwards.
"""

from typing import Self

import numpy as np

from regulars.core.record import Record
from regulars.uplift.binned import Binned
from regulars.uplift.columns import Column

MOST_POCKETS, MOST_PEOPLE = 4, 300_000
LEAST_WEIGHT = 10
"""Of each of a pair's four cells, in expected buyers. With less, its mean is too skewed to test."""
CELLS = Column(name="", kind="category", levels=["neither", "second", "first"])
"""A pocket as a column: bin 0 is unused, and the last is for those who meet both conditions."""


class Pockets(Record):
    """`answers[pocket, side, bin]` is 1 for the bins of the column `asked[pocket, side]` that meet a condition."""

    asked: np.ndarray
    answers: np.ndarray

    @classmethod
    def find(cls, columns: list[Column], people: Binned, residual: np.ndarray, variance: np.ndarray) -> Self | None:
        """The strongest pair of conditions on each pair of columns, if the best of so many could not be luck.

        `residual` is what an additive model leaves of each outcome, and `variance` is in proportion to the outcome's.
        """
        from scipy.linalg import block_diag  # scoring does without SciPy

        people, residual, variance = people.take(slice(MOST_PEOPLE)), residual[:MOST_PEOPLE], variance[:MOST_PEOPLE]
        if len(columns) < 2 or not residual.any():
            return None
        each = [(np.tri if column.ordered else np.eye)(column.size) for column in columns]
        conditions, owner = block_diag(*each), np.repeat(np.arange(len(each)), list(map(len, each)))
        unit = residual @ residual / variance.sum()
        sums, weights = (_cells(conditions, people, values / unit) for values in (residual, variance))
        tested = (weights.min(axis=0) >= LEAST_WEIGHT) & (owner[:, None] < owner)
        first, second = np.nonzero(tested)
        sums, weights = sums[:, tested], weights[:, tested]
        z_squared = (np.array([1, -1, -1, 1]) @ (sums / weights)) ** 2 / (1 / weights).sum(axis=0)
        found: dict[tuple[int, int], list[int]] = {}
        for at in np.argsort(-z_squared, kind="stable")[: np.sum(z_squared > 2 * np.log(10 * len(first) + 1))]:
            found.setdefault((owner[first[at]], owner[second[at]]), [first[at], second[at]])
            if len(found) == MOST_POCKETS:
                break
        if not found:
            return None
        asked, answers = np.array(list(found)), np.zeros((len(found), 2, max(map(len, each))), np.uint8)
        for pocket, pair in enumerate(found.values()):
            for side, row in enumerate(pair):
                answers[pocket, side, : len(each[owner[row]])] = conditions[row, people.span(owner[row])]
        return cls(asked=asked, answers=answers)

    def added_to(self, people: Binned) -> Binned:
        """The people with a column of `CELLS` for each pocket."""
        codes = [1 + people.cells(*pocket) for pocket in zip(self.asked, self.answers, strict=True)]
        return Binned.of([*people.codes, *codes], [*np.diff(people.starts), *[CELLS.size] * len(codes)], len(people))


def _cells(conditions: np.ndarray, people: Binned, values: np.ndarray) -> np.ndarray:
    """For each pair of conditions, the sums over those who meet both, the first, the second and neither."""
    both = conditions @ people.pair_totals(values) @ conditions.T
    first = both.diagonal()[:, None]
    return np.array([both, first - both, first.T - both, values.sum() - first - first.T + both])
