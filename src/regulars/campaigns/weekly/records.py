"""The weeks as the ledger keeps them. Nothing here names a customer, so all of it may go in a report."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Literal

from regulars.campaigns.records import LeftOut, Push
from regulars.campaigns.results import Extra
from regulars.core.record import Record

WEEK = 7


class Message(Record):
    """What the shop may send."""

    name: str
    cost: float
    discount: float

    @property
    def label(self) -> str:
        """What it is learnt under. With another discount it is another message."""
        return f"{self.name} ({100 * self.discount:g}% off)" if self.discount else self.name

    @property
    def shown(self) -> str:
        """The `label`, or the name alone if that gives the discount itself."""
        percent = re.escape(f"{100 * self.discount:g}")
        return self.name if re.search(rf"(?<!\d)(?<!\d[.,]){percent}\s?%", self.name) else self.label


class Allotment(Message):
    """Who gets a message in one week. The holdout is in none of these figures."""

    audience: int
    """The people who could have had it."""
    people: int
    expected_profit: float | None
    """What the model expects it to add, after costs. None until it has been tried."""
    reasons: dict[str, int]
    """How many get it for each reason, the commonest first."""


class SoFar(Record):
    """All the weeks up to a day, against the standing holdout."""

    last_day: date
    weeks: int
    verdict: Literal["worked", "hurt", "cannot tell"]
    extra_profit: Extra
    """The total after all costs. Its interval holds however often it is looked at."""
    profit_anyway: float
    """What those outside the holdout would have brought with no weekly message."""
    cost: float
    """Of sending."""
    people: int
    held_out: int
    detectable: float | None
    """The smallest gain that would show by now, as a share of `profit_anyway`."""
    too_small: bool
    """Whether there is no verdict, and only a gain larger than messages usually bring could have given one."""


class Worth(Record):
    """What one message added in the weeks of its sending, against those held out who would have had it."""

    message: str
    sent: int
    cost: float
    extra_profit: Extra | None
    """After its cost and discount. None while too few who would have had it were held out."""


class Standing(Record):
    """What the orders have shown."""

    curve: list[SoFar] = []
    """After each week whose orders are known."""
    worth: list[Worth] = []
    waiting: list[date] = []
    """The day of sending of each week whose orders are not all known. Nothing is learnt or counted from it yet."""

    @property
    def so_far(self) -> SoFar | None:
        return self.curve[-1] if self.curve else None


class Week(Record):
    """One week's draw."""

    start: date
    """The day for which it was planned."""
    sent: date | None
    """The day on which it went out. None if it never did."""
    number: int = 1
    """Its place in the order of planning."""
    as_of: date
    """The last day of the orders by which it was chosen."""
    holdout: float
    budget: float | None
    messages: list[Allotment]
    left_out: list[LeftOut]
    drawn: int
    """Those who could have had a message, the holdout included."""
    held_out: int
    push: Push | None = None
    """If `regulars run` has begun to push it. It is `sent` only when that is done."""

    @property
    def being_pushed(self) -> bool:
        """Whether some of its people may have been listed, and the rest not."""
        return self.push is not None and self.push.state == "adding"

    @property
    def name(self) -> str:
        """Of its list."""
        return f"week-{self.start}"

    @property
    def people(self) -> int:
        """Those who get a message."""
        return sum(message.people for message in self.messages)

    @property
    def cost(self) -> float:
        """Of sending."""
        return round(sum(message.people * message.cost for message in self.messages), 4)

    @property
    def next_start(self) -> date:
        """The first day that belongs to a later week."""
        return max(self.start + timedelta(WEEK), (self.sent or self.start) + timedelta(1))


def sent_weeks(weeks: list[Week]) -> Iterator[tuple[Week, date, date, date]]:
    """Each week that went out, its first and last day, and the eve of the next. A next one cuts its 7 days short."""
    sent = [(week, week.sent) for week in weeks if week.sent]
    for number, (week, first) in enumerate(sent, 1):
        eve = (sent[number][1] if number < len(sent) else first + timedelta(WEEK)) - timedelta(1)
        yield week, first, min(first + timedelta(WEEK - 1), eve), eve


class Programme(Record):
    """A shop's weeks, oldest first, and how they stand."""

    weeks: list[Week] = []
    standing: Standing = Standing()


class WeekPlan(Week):
    """A week, its lists, and how all the weeks stand."""

    shop: Path
    currency: str | None = None
    action: Literal["planned", "previewed", "repeated", "marked"]
    list_file: Path | None
    """A CSV with a row for each person who gets a message. None after a dry run, or marking."""
    uploads: list[Path]
    """The same list for a mailing tool, if one was named. Meta has a file for each message."""
    listed: int
    so_far: SoFar | None
    standing: Standing
    notes: list[str]
