"""Best sellers, in the whole shop and in each segment: the scores of `popular` and `segment-top`."""

from functools import cached_property

import numpy as np

from regulars.core.record import Record
from regulars.offers.baskets import Baskets


class BestSellers(Record):
    """The share of orders that held each product."""

    overall: np.ndarray
    by_segment: np.ndarray
    """Segments × products."""
    segment_names: list[str]

    @classmethod
    def fit(cls, baskets: Baskets, segments: np.ndarray, names: list[str]) -> "BestSellers":
        """Count the orders, given each customer's place in the list of segment names."""
        weights, groups = baskets.weights, baskets.segments(segments)
        totals = np.bincount(groups + 1, weights, len(names) + 1)[1:, None]
        by_segment = baskets.per_group(groups, len(names), weights).toarray() / np.maximum(totals, 1e-9)
        overall = weights @ baskets.matrix / max(weights.sum(), 1e-9)
        return cls(overall=overall.astype(np.float32), by_segment=by_segment.astype(np.float32), segment_names=names)

    @cached_property
    def ranking(self) -> np.ndarray:
        """Every product, best seller first."""
        return np.argsort(-self.overall, kind="stable").astype(np.int32)

    @property
    def n_sold(self) -> int:
        """The number of products that sold at all."""
        return int(np.count_nonzero(self.overall))

    @cached_property
    def _least_of_the_best(self) -> float:
        return float(self.overall[self.ranking[min(max(10, self.n_sold // 20), self.n_sold) - 1]])

    def sales_reason(self, item: int) -> str:
        """The reason for an offer that rests on sales alone. The top ten, or top twentieth, are best sellers."""
        return "a best seller" if self.overall[item] >= self._least_of_the_best else "also in the range"
