"""What a campaign's orders showed. Nothing here names a customer."""

from datetime import date, timedelta
from typing import Any, Literal

from pydantic import computed_field

from regulars.campaigns import wording
from regulars.core.record import Record
from regulars.experiments.pooling import Round
from regulars.history.coverage import MissingDays

Verdict = Literal["worked", "hurt", "cannot tell"]
Measure = Literal["profit", "spend", "orders"]
Why = Literal[
    "profit rose",
    "profit fell",
    "spend rose",
    "spend fell",
    "orders rose",
    "orders fell",
    "cost more than it brought",
    "profit unclear",
    "needs margin",
    "chance",
    "no orders",
    "not over",
    "gap",
    "fewer orders",
    "overlap",
]


class Extra(Record):
    """What the mailing added over all who were mailed, with its 95% interval where there is one."""

    value: float
    low: float | None
    high: float | None


class Judgement(Record):
    """Those who were drawn for mailing, against their holdout."""

    verdict: Verdict
    why: Why
    mailed: int
    held_out: int
    extra_orders: Extra
    extra_spend: Extra | None
    extra_profit: Extra | None
    """After discounts and the cost of mailing. None when neither costs nor a margin are known."""
    p: float | None
    """Of profit. Without that, the smaller of those for orders and spend, adjusted for there being two."""


class Result(Judgement):
    """What the orders showed, from the campaign's start to `last_day`."""

    last_day: date
    days: int
    """The length of the whole window."""
    over: bool
    """Whether the orders cover all of it."""
    gap: MissingDays | None = None
    """The missing days at which they stop."""
    source: Literal["history", "export"] | None
    """Where the orders came from. None if that was not recorded."""
    totals: tuple[int, float] | None = None
    """The number and sum of all the lines in the window, to notice when they change."""
    beside: list[str] | None = None
    """The other lists that bear on it, to notice when they change. None if that was not recorded."""
    mailed_buyers: int
    held_out_buyers: int
    margin: float | None
    arms: dict[str, Judgement] = {}
    """Where people were sent different mailings, each against those held out who would have had it."""
    rounds: dict[Measure, Round] = {}
    """What it adds to its programme."""
    mailed_curve: list[float]
    """Orders per person so far, on each day."""
    held_out_curve: list[float]
    caveats: dict[str, dict[str, Any]] = {}
    """The name of each, with the figures that its wording needs."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reason(self) -> str:
        """`why`, as a sentence."""
        seen = len(self.mailed_curve)
        end = self.last_day + timedelta(days=self.days - seen)
        return wording.REASONS[self.why].format(seen=seen, days=self.days, end=end, gap=self.gap)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def notes(self) -> list[str]:
        """The `caveats`, as sentences."""
        return [wording.CAVEATS[name].format(**figures) for name, figures in self.caveats.items()]

    @property
    def withheld(self) -> bool:
        """Whether its figures are known not to be the campaign's own doing."""
        return self.why == "overlap"

    @property
    def teaches(self) -> bool:
        """Whether a model may learn from it: it is final, and no other campaign has blurred it."""
        return self.over and bool(self.rounds) and "corrected" not in self.caveats

    @property
    def orders(self) -> float:
        """Those of both arms."""
        return self.mailed_curve[-1] * self.mailed + self.held_out_curve[-1] * self.held_out

    @property
    def mailed_rate(self) -> float:
        return self.mailed_buyers / self.mailed

    @property
    def held_out_rate(self) -> float:
        return self.held_out_buyers / self.held_out
