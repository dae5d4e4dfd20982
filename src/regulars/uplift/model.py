"""The part of a result that scores new people."""

import numpy as np
import polars as pl

from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.core.text import find_column, matching
from regulars.uplift.columns import Column, encode
from regulars.uplift.stack import PRIOR, Stack
from regulars.uplift.thesis import Lo

BATCH = 200_000


class UpliftModel(Record):
    """For each arm, a model of what it adds over the control."""

    columns: list[Column]
    arms: dict[str, Stack | Lo]

    @property
    def features(self) -> list[str]:
        """The columns that a table to score must have."""
        return [column.name for column in self.columns]

    @property
    def weights(self) -> dict[str, dict[str, float]]:
        """For each arm whose model is a stack that uses its learners, the weight of each."""
        stacks = {arm: model.weights[:-1] for arm, model in self.arms.items() if isinstance(model, Stack)}
        return {arm: dict(zip(PRIOR, weights, strict=True)) for arm, weights in stacks.items() if weights.any()}

    def score(self, table: pl.DataFrame) -> pl.DataFrame:
        """Each row's `uplift`. With several arms that is the best one's, beside `best_arm` and `uplift_<arm>`."""
        table = self._matched(table)
        people = encode(self.columns, table)
        batches = [people.take(slice(first, first + BATCH)) for first in range(0, len(table) or 1, BATCH)]
        uplifts = {
            arm: model.predict(table) if isinstance(model, Lo) else np.concatenate([*map(model.predict, batches)])
            for arm, model in self.arms.items()
        }
        every = np.array(list(uplifts.values()))
        scores = pl.DataFrame({"uplift": every.max(axis=0)})
        if len(uplifts) == 1:
            return scores
        best = pl.Series("best_arm", list(uplifts)).gather(every.argmax(axis=0))
        return scores.with_columns(best, *(pl.Series(f"uplift_{arm}", values) for arm, values in uplifts.items()))

    def unseen(self, table: pl.DataFrame) -> dict[str, float]:
        """The categories in which most rows have a value that the model does not know, with that share."""
        table = self._matched(table)
        categories = [column for column in self.columns if not column.ordered and len(table)]
        shares = {c.name: float((c.encode(table[c.name]) == c.size - 1).mean()) for c in categories}
        return {name: share for name, share in shares.items() if share > 0.5}

    def blank(self, table: pl.DataFrame) -> list[str]:
        """The features that no row has a value for."""
        return [values.name for values in self._matched(table) if len(values) and not values.count()]

    def _matched(self, table: pl.DataFrame) -> pl.DataFrame:
        """The features, found by name whatever its case and spacing."""
        if absent := [name for name in self.features if not matching(table.columns, name)]:
            raise InputError(
                f"The table lacks {', '.join(map(repr, absent))}, which the model was fitted with. Add what is "
                "missing under the same name, or fit again and leave it out with --ignore."
            )
        return pl.DataFrame({name: table[find_column(table.columns, name, "Feature")] for name in self.features})
