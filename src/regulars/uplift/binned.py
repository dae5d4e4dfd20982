"""People as bin numbers, and the count tables on which every model here is fitted."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Binned:
    """`codes[column, person]` is a bin of that column. Laid end to end, a column's bins begin at `starts[column]`."""

    codes: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, codes: list[np.ndarray], sizes: list[int], people: int) -> Self:
        """From each column's bin numbers and its number of bins."""
        return cls(np.array(codes, np.uint8).reshape(len(codes), people), np.cumsum([0, *sizes], dtype=np.int64))

    def __len__(self) -> int:
        return self.codes.shape[1]

    @property
    def bins(self) -> int:
        """The number of bins in all columns."""
        return int(self.starts[-1])

    def span(self, column: int) -> slice:
        """Where a column's bins lie among all bins."""
        return slice(self.starts[column], self.starts[column + 1])

    def take(self, people: np.ndarray | slice) -> "Binned":
        """Some of the people, by position."""
        codes = self.codes[:, people] if isinstance(people, slice) else self.codes.take(people, axis=1)
        return Binned(np.ascontiguousarray(codes), self.starts)

    def only(self, columns: list[int]) -> "Binned":
        """Some of the columns, by position."""
        if len(columns) == len(self.codes):
            return self
        return Binned(self.codes[columns], np.cumsum([0, *np.diff(self.starts)[columns]], dtype=np.int64))

    def cells(self, columns: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Each person's answers to a few questions, as binary digits. An answer is 0 or 1 for each bin of a column."""
        cells = np.zeros(len(self), np.uint8)
        for column, answer in zip(columns, answers, strict=True):
            cells = 2 * cells + answer.take(self.codes[column])
        return cells

    def look_up(self, values: np.ndarray) -> np.ndarray:
        """`add_up` for scoring, which is one pass and so not worth the time that Numba takes to load."""
        sums = np.zeros(len(self))
        for column, codes in enumerate(self.codes):
            sums += values[self.span(column)].take(codes)
        return sums

    def add_up(self, values: np.ndarray) -> np.ndarray:
        """For each person, the sum of their bins' values."""
        from regulars.uplift import kernels

        kernels.add_up(self.codes, self.starts, values, sums := np.zeros(len(self)))
        return sums

    def totals(self, weights: np.ndarray) -> np.ndarray:
        """For each bin, the sum of its people's weights."""
        from regulars.uplift import kernels

        kernels.totals(self.codes, self.starts, np.ascontiguousarray(weights, float), sums := np.zeros(self.bins))
        return sums

    def pair_totals(self, weights: np.ndarray) -> np.ndarray:
        """For each pair of bins, the weight of the people in both: X'WX of the one-hot design."""
        from regulars.uplift import kernels

        totals = self.totals(weights)
        spans = [self.span(column) for column in range(len(self.codes))]
        commonest = np.array([span.start + np.abs(totals[span]).argmax() for span in spans], np.int64)
        kernels.pair_totals(self.codes, self.starts, commonest, weights, table := np.zeros((self.bins, self.bins)))
        table += table.T
        np.fill_diagonal(table, totals)
        for side in (table, table.T):  # the commonest bins hold what the others leave of the totals
            side[commonest] = 0
            side[commonest] = totals - np.add.reduceat(side, self.starts[:-1])
        return table
