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
        by_segment = baskets.segment_shares(baskets.weights, segments, len(names))
        return cls(overall=baskets.shares(baskets.weights), by_segment=by_segment, segment_names=names)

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
