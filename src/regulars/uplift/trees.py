"""Early-stopped boosting of depth-3 trees on bins. Each level of a tree asks everyone the same question.

Such trees are grown from count tables and scored by three look-ups, with no library to load. LightGBM in their place
is about as fast (`benchmarks/libraries.py`), but ranked the public campaigns slightly worse.
"""

import numpy as np

from regulars.core.record import Record
from regulars.uplift.binned import Binned
from regulars.uplift.columns import Column

DEPTH = 3
RATE = 0.15
MOST_TREES = 120
PATIENCE = 10
MOST_PEOPLE = 150_000
DAMPING = 500
"""A leaf is shrunk as if it also held this many people with no effect."""


class ObliviousTrees(Record):
    """`answers[tree, level, bin]` is 1 for the bins of `asked[tree, level]` that go right."""

    asked: np.ndarray
    answers: np.ndarray
    values: np.ndarray

    def predict(self, people: Binned) -> np.ndarray:
        """The sum of each person's leaves."""
        total = np.zeros(len(people))
        for asked, answers, values in zip(self.asked, self.answers, self.values, strict=True):
            total += values.take(_leaves(people, asked, answers))
        return total


def _leaves(people: Binned, asked: np.ndarray, answers: np.ndarray) -> np.ndarray:
    leaves = np.zeros(len(people), np.uint8)
    for column, answer in zip(asked, answers, strict=True):
        leaves = 2 * leaves + answer.take(people.codes[column])
    return leaves


def boost(columns: list[Column], people: Binned, target: np.ndarray, weights: np.ndarray) -> ObliviousTrees:
    """Fit weighted squares on four people in five, and keep as many trees as help on the fifth."""
    everyone = np.arange(min(len(people), MOST_PEOPLE))
    learn, check = everyone[everyone % 5 > 0], everyone[::5]
    learners, checkers = people.take(learn), people.take(check)
    pairs = np.column_stack([(weights * target)[learn], weights[learn]])
    unexplained, check_weights = target[check], weights[check]
    splits = _Splits(columns, people, DAMPING * weights.mean())
    trees: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    errors = [check_weights @ unexplained**2]
    while len(trees) < min(MOST_TREES, int(np.argmin(errors)) + PATIENCE):
        asked, answers = np.zeros(DEPTH, int), np.zeros((DEPTH, splits.widest), np.uint8)
        leaves = np.zeros(len(learn), np.uint8)
        for level in range(DEPTH):
            asked[level], answers[level], values = splits.best(learners.leaf_totals(leaves, 2**level, pairs))
            leaves = 2 * leaves + answers[level].take(learners.codes[asked[level]])
        values = RATE * values
        pairs[:, 0] -= pairs[:, 1] * values.take(leaves)
        unexplained -= values.take(_leaves(checkers, asked, answers))
        trees.append((asked, answers, values))
        errors.append(check_weights @ unexplained**2)
    asked, answers, values = (np.array(part)[: np.argmin(errors)] for part in zip(*trees, strict=True))
    return ObliviousTrees(asked=asked, answers=answers, values=values)


class _Splits:
    """The questions on offer: a number up to some bin (with the blanks), or one category against the rest."""

    def __init__(self, columns: list[Column], people: Binned, damping: float) -> None:
        sizes = np.diff(people.starts)
        self.people, self.damping, self.widest = people, damping, sizes.max()
        self.column = np.repeat(np.arange(len(columns)), sizes)
        ordered = np.array([column.ordered for column in columns])[self.column]
        self.first = np.where(ordered, people.starts[self.column], np.arange(people.bins))

    def best(self, totals: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
        """The best question's column, its answer for each bin, and the values of the leaves that it makes."""
        running = np.concatenate([np.zeros_like(totals[:1]), totals.cumsum(axis=0)])
        right = running[1:] - running[self.first]
        sides = np.stack([running[self.people.starts[1]] - right, right], axis=2)
        values = sides[..., 0] / (sides[..., 1] + self.damping)
        last = int((values * sides[..., 0]).sum(axis=(1, 2)).argmax())
        start = self.people.starts[self.column[last]]
        answer = np.zeros(self.widest, np.uint8)
        answer[self.first[last] - start : last - start + 1] = 1
        return self.column[last], answer, values[last].ravel()
