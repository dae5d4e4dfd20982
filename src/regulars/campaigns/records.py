"""A campaign as the ledger keeps it. Nothing here names a customer, so all of it may go in a report."""

from datetime import date, timedelta
from pathlib import Path
from typing import Literal

from pydantic import computed_field

from regulars.campaigns.results import Measure, Result, Verdict
from regulars.core.audience import Audience
from regulars.core.record import Record
from regulars.experiments.pooling import Pooled
from regulars.history.coverage import MissingDays

Exclusion = Literal[
    "in no message's audience",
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


class Detectable(Record):
    """The smallest effect that a campaign would find four times in five."""

    orders_anyway: float
    """Roughly what those mailed would order in the window with no mailing."""
    orders_range: tuple[float, float] | None = None
    """Where that would fall about 19 times in 20, by how the shop's orders have moved so far."""
    extra_orders: float

    @property
    def lift(self) -> float:
        return self.extra_orders / self.orders_anyway

    @property
    def weak(self) -> bool:
        """Whether that is more than a mailing can hope for."""
        return self.lift > 0.5


class Push(Record):
    """How far `regulars run` has come with putting a week or a campaign in the mail tool's lists."""

    state: Literal["waiting", "adding", "done"] = "waiting"
    day: date | None = None
    """On which the adding began."""
    unsent: int = 0
    """Those who were drawn to get it and were never listed."""


class Campaign(Record):
    """A plan, and its latest result."""

    name: str
    kind: str
    """The name of the first of the like campaigns that are learnt from together."""
    programme: str
    """The name under which it is pooled with other rounds."""
    filter: Audience
    private_where: bool = False
    """Whether the filter had a condition that is not kept, as it could name somebody."""
    drawn_with: dict[str, int]
    """A hash of each of its `DrawSettings`, to notice a change."""
    as_of: date
    """The day of the build from which it was drawn."""
    start: date
    days: int
    holdout: float
    cost: float | None
    margin: float | None
    discount: float | None = None
    cap_days: int | None
    """The contact cap under which it was drawn. None if that was before there was one."""
    matched: int
    exclusions: list[LeftOut]
    """Those who matched and are in neither arm."""
    mailed: int
    held_out: int
    detectable: Detectable
    result: Result | None = None
    gap: MissingDays | None = None
    """Missing days with which its window opens, so that it has no result at all."""
    closed: bool = False
    """Given up without a final result."""
    sent: bool = False
    not_sent: bool = False
    """Whether the user has said that it went out on `start`, or that it never did."""
    push: Push | None = None
    """If it was left to `regulars run` to push."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def audience(self) -> list[str]:
        """The filter as flags, for reading."""
        return [*self.filter.flags(), *["--where", "…"] * self.private_where]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def left_out(self) -> dict[str, int]:
        """The `exclusions`, by their labels."""
        return {one.label: one.people for one in self.exclusions}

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
        """Whether it still awaits a final result."""
        return not (self.finished or self.closed)

    @property
    def awaits_push(self) -> bool:
        """Whether it is yet to be pushed, so that there is nothing to measure."""
        return self.push is not None and self.push.state != "done"

    @property
    def counts_as_sent(self) -> bool:
        """Whether its people count as contacted. One that was closed with no sign of having been sent does not."""
        return not self.not_sent and (not self.closed or self.sent or self.result is not None)

    @property
    def status(self) -> str:
        """The verdict, or why there is none."""
        if self.result and self.result.over:
            return self.result.verdict
        if self.closed:
            return "not sent" if self.not_sent else "closed"
        return "running" if self.result or self.sent else "planned"


class Programme(Record):
    """The totals of several finished rounds. Their intervals hold however often they are looked at."""

    name: str
    rounds: list[str]
    mailed: int
    verdict: Verdict
    judged_on: Measure
    extra_orders: Pooled
    extra_spend: Pooled | None
    extra_profit: Pooled | None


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
    recorded: bool = True
    """False if the ledger keeps a final result that rests on more."""
    pooled: Programme | None = None
    """Its programme, once that has several finished rounds."""
    next_name: str | None = None
    """A free name for another round."""
