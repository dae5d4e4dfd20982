"""What a build says of reorders."""

from datetime import date

import polars as pl

from regulars.analysis import Figure, Findings
from regulars.core.record import Record


class ReorderBacktest(Record):
    """How the chances did over the latest window, from a model that knew only what came before it."""

    day: date
    """The last day that was known."""
    pairs: int
    """How many pairs each rule was allowed to pick."""
    bought: dict[str, Figure]
    """The share of its picks that were bought, for `model`, `faded count` and `usual gap`."""
    by_chance: pl.DataFrame
    """For each band of chances `from` some level, its `pairs`, their mean `chance` and the share `bought`."""
    naive: bool
    """Whether the faded count clearly won, and so gives the chances."""


class ReorderFindings(Findings):
    """Who is due to buy what again. In a large shop the counts are scaled up from a `share` of the customers."""

    within: int
    least_chance: float
    share: float
    customers: int
    """Those with a product that is due."""
    pairs: int
    expected: float
    """How many of those pairs should be bought."""
    products: pl.DataFrame
    """The products that are due for the most `customers`: `item`, `name`, and the orders `expected` from them."""
    backtest: ReorderBacktest
