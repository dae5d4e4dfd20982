"""A campaign as the ledger keeps it. Nothing here names a customer, so all of it may go in a report."""

from datetime import date, timedelta
from pathlib import Path
from typing import Literal

from regulars.core.record import Record

Exclusion = Literal[
    "refused",
    "consent not known",
    "no address",
    "same address as another",
    "contact cap",
    "still being measured",
    "held out",
    "not expected to pay",
    "not expected to respond",
    "outside the top",
    "over the budget",
]


class LeftOut(Record):
    """People who matched an audience and were not drawn."""

    reason: Exclusion
    people: int
    name: str | None = None
    """The list that took them, or the size of the top that they missed."""

    @property
    def label(self) -> str:
        """The reason in a few words."""
        return {
            "contact cap": f"taken by {self.name} (contact cap)",
            "still being measured": f"taken by {self.name} (still being measured)",
            "held out": f"held out of {self.name}",
            "outside the top": f"outside the top {self.name}",
        }.get(self.reason, self.reason)


class Extra(Record):
    """What the mailing added over all who were mailed, with its 95% interval where there is one."""

    value: float
    low: float | None
    high: float | None


class Detectable(Record):
    """The smallest effect that a campaign would find four times in five."""

    orders_anyway: float
    """Roughly what those mailed would order in the window with no mailing."""
    extra_orders: float

    @property
    def lift(self) -> float:
        return self.extra_orders / self.orders_anyway

    @property
    def weak(self) -> bool:
        """Whether that is more than a mailing can hope for."""
        return self.lift > 0.5


class Result(Record):
    """What the orders showed, from the campaign's start to `last_day`."""

    last_day: date
    over: bool
    """Whether the export reached the end of the window."""
    verdict: Literal["worked", "hurt", "cannot tell"]
    reason: str
    mailed: int
    held_out: int
    mailed_buyers: int
    held_out_buyers: int
    extra_orders: Extra
    extra_spend: Extra | None
    extra_profit: Extra | None
    """After the cost of mailing. None when the margin is not known."""
    margin: float | None
    p: float | None
    """The smaller of the p-values for orders and money, adjusted for there being two."""
    mailed_curve: list[float]
    """Orders per person so far, on each day."""
    held_out_curve: list[float]
    notes: list[str]

    @property
    def mailed_rate(self) -> float:
        return self.mailed_buyers / self.mailed

    @property
    def held_out_rate(self) -> float:
        return self.held_out_buyers / self.held_out


class Campaign(Record):
    """A plan, and its latest result."""

    name: str
    kind: str
    """The name of the first of the like campaigns that are learnt from together."""
    audience: list[str]
    """The flags that chose it, without a filter that could name somebody."""
    drawn_with: dict[str, int]
    """A hash of each of its `DrawSettings`, to notice a change."""
    as_of: date
    """The day of the build from which it was drawn."""
    start: date
    days: int
    holdout: float
    cost: float | None
    margin: float | None
    matched: int
    left_out: dict[str, int]
    """Each reason for which some who matched are in neither arm."""
    mailed: int
    held_out: int
    detectable: Detectable
    result: Result | None = None
    closed: bool = False
    """Given up without a final result."""

    @property
    def end(self) -> date:
        """The last day of the window."""
        return self.start + timedelta(days=self.days - 1)

    @property
    def finished(self) -> bool:
        """Whether it was measured to the end of its window."""
        return self.result is not None and self.result.over

    @property
    def is_open(self) -> bool:
        """Whether its holdout is still kept out of other lists."""
        return not (self.finished or self.closed)

    @property
    def counts_as_sent(self) -> bool:
        """Whether its people count as contacted. One that was closed with no sign of having been sent does not."""
        return not self.closed or self.result is not None

    @property
    def status(self) -> str:
        """The verdict, or why there is none."""
        if self.result and self.result.over:
            return self.result.verdict
        return "closed" if self.closed else "running" if self.result else "planned"


class Plan(Campaign):
    """A campaign, and the list that was written for it."""

    shop: Path
    list_file: Path | None
    """None after a dry run."""
    listed: int
    notes: list[str]


class Measurement(Campaign):
    """A campaign with its `result`."""

    shop: Path
    lesson: str | None
    """What it teaches about whom to mail next."""
