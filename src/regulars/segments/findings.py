"""What a build says of its segments."""

from typing import Literal

import polars as pl

from regulars.analysis import Figure, Findings
from regulars.segments.settings import SegmentSettings


class SegmentFindings(Findings):
    """Who buys what, and how far to trust the grouping."""

    settings: SegmentSettings
    measure: Literal["revenue", "orders"]
    """What `business` counts."""
    segments: pl.DataFrame
    """Largest first: `segment`, `segment_name`, `favourites`, `customers`, `business`, `customer_share`,
    `business_share` and `business_each`."""
    products: pl.DataFrame
    """Each segment's first rows of `Profile.products`."""
    top: int
    """The row of the segment with the most business."""
    top_share: Figure
    """Its share of that. Caveats: `no structure`, `do not recur`, `follows`, `fewer than asked`, `unplaced`."""
    stability: float | None
    firmness: Literal["firm", "overlapping", "rough", "not real"]
    new: list[int] | None
    """The ids that the last build did not have; None at the first."""
    method: str
    fitted_on: int
    accuracy: tuple[float | None, float | None] | None
    """The classifier's, and that of always naming the largest group."""
    gain: Figure | None
    gains: dict[int, float]
    """By the number of segments."""
    hidden: float
    """The share of purchases that were hidden to measure gains."""
    least_gain: float
