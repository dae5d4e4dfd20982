"""What every build says of the shop's sales. It names nobody."""

from datetime import date

import numpy as np

from regulars.core.record import Record
from regulars.history.records import Period
from regulars.history.settings import Closure
from regulars.sales.changes import SalesChanges
from regulars.sales.days import DailyTotals, KnownDays
from regulars.sales.hours import BusyHours
from regulars.sales.issued import CheckedForecast
from regulars.sales.outlook import SalesOutlook
from regulars.sales.payback import Worth
from regulars.sales.places import Places
from regulars.sales.products import ProductSales


class MonthSales(Period):
    """A month's net sales, and whether the history has all of its days."""

    sales: float
    whole: bool


class Forecasts(Record):
    """What is expected, and how earlier forecasts have fared. Without money, orders are counted."""

    as_of: date
    money: bool
    past: list[MonthSales]
    outlook: SalesOutlook | None
    """None if the history is too short."""
    issued: list[CheckedForecast]
    """Every forecast that was kept up to the as-of day, oldest first."""


class SalesBasis(Record):
    """What a later question needs besides the orders."""

    known: KnownDays
    daily: np.ndarray
    share: float = 1
    """That of the shop which the build sampled."""
    margin: float | None = None
    """From the costs."""
    closed: list[Closure] = []
    """The closures that had been noted when it was built."""

    @property
    def totals(self) -> DailyTotals:
        """The rows of `daily`, by name."""
        return DailyTotals(*self.daily)


class SalesFindings(Record):
    """Whatever the orders cannot support is None or empty."""

    changes: SalesChanges | None
    worth: list[Worth]
    """By each grouping that says something, or else for everyone."""
    places: Places
    forecasts: Forecasts
    products: ProductSales | None
    hours: BusyHours
