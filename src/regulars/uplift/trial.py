"""The people of a campaign, ready for fitting."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from regulars.uplift.binned import Binned
from regulars.uplift.columns import Column

FOLDS = 5


@dataclass(frozen=True)
class Trial:
    """People in a shuffled order, with their features, arm (0 is the control) and outcome."""

    columns: list[Column]
    people: Binned
    arm: np.ndarray
    outcome: np.ndarray
    binary: bool
    rows: np.ndarray
    """Each person's row in `table`."""
    table: pl.DataFrame

    def __len__(self) -> int:
        return len(self.arm)

    def take(self, which: np.ndarray) -> "Trial":
        """The people for whom `which` is true."""
        at = np.flatnonzero(which)
        people = self.people.take(at)
        return Trial(self.columns, people, self.arm[at], self.outcome[at], self.binary, self.rows[at], self.table)

    @property
    def mailed(self) -> np.ndarray:
        """Whether each person was sent anything."""
        return self.arm > 0

    def features(self) -> pl.DataFrame:
        """These people's features, as the user gave them."""
        return self.table[self.rows]

    def position(self) -> np.ndarray:
        """Each person's place in their arm, from 0 to 1. Cutting it gives random parts with equal shares of arms."""
        place = np.empty(len(self))
        for arm in (self.mailed, ~self.mailed):
            place[arm] = (np.arange(arm.sum()) + 0.5) / arm.sum()
        return place

    def folds(self) -> np.ndarray:
        """Each person's fold."""
        return (self.position() * FOLDS).astype(np.int8)
