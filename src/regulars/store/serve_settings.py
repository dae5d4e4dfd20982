"""The `[serve]` table of `regulars.toml`: the service, its live test and its kiosk."""

from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, StringConstraints, model_validator

from regulars.core.settings import Settings, ZoneName
from regulars.ingest.settings import ReadSettings
from regulars.offers.request import ModelName
from regulars.store.settings import read_settings

NO_OFFER = "none"
Label = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
"""Text that goes into the ledger. PostgreSQL cannot hold a NUL."""


class Arm(Settings):
    """One way of answering."""

    model: ModelName | Literal["none"]
    share: float = Field(default=1, gt=0, allow_inf_nan=False)
    """Its part of the traffic, against the other arms' shares."""


class LiveTestPlan(Settings):
    """A split of traffic between models, or between a model and no offer."""

    name: Label
    arms: dict[Label, Arm] = Field(min_length=2, max_length=10)
    control: Label
    channels: list[Label] = []
    """Only requests from these take part. By default all do."""
    sticky_by: Literal["customer", "visitor"] = "customer"
    """Which id decides the arm when a request has both."""
    planned: int = Field(default=10_000, ge=1)
    """The number of people at which the intervals are tightest."""

    @model_validator(mode="after")
    def _control_is_an_arm(self) -> Self:
        if self.control not in self.arms:
            raise ValueError(f"the control {self.control!r} is not among the arms {', '.join(self.arms)}")
        return self

    @property
    def shares(self) -> dict[str, float]:
        """Each arm's share."""
        return {name: arm.share for name, arm in self.arms.items()}


class KioskQuestion(Settings):
    """One question, answered by touch. There is no free text, so nothing personal is collected."""

    text: Label
    answers: list[Label] = Field(default=["Yes", "No"], min_length=2, max_length=7)


class KioskWords(Settings):
    """Everything that the kiosk says, apart from product names and reasons."""

    welcome: str = "Find something you will like"
    card: str = "Scan or type your card"
    go: str = "Continue"
    guest: str = "Go on as a guest"
    unknown_card: str = "We do not know that card. Try again, or go on as a guest."
    wait: str = "Too many cards were tried. Wait a minute, or go on as a guest."
    products: str = "What are you getting?"
    search: str = "Search or scan a product"
    no_products: str = "No product matches."
    offers: str = "You may also like"
    no_offers: str = "No suggestions just now."
    add: str = "Add"
    remove: str = "Remove"
    good: str = "Good tip"
    bad: str = "Not for me"
    done: str = "Done"
    skip: str = "Skip"
    thanks: str = "Thank you!"
    trouble: str = "That did not go through. Please try again."
    offline: str = "The connection is down. Trying again…"
    unavailable: str = "That product is not available."


class KioskSettings(Settings):
    """The touch page."""

    title: str | None = None
    """By default, the report's title."""
    language: str = Field(default="en", pattern=r"^[a-z]{2,3}(-[A-Z]{2})?$")
    """For the form of prices, and for screen readers."""
    currency: str | None = Field(default=None, pattern=r"^[A-Z]{3}$")
    offers: int = Field(default=3, ge=1, le=12)
    idle_seconds: float = Field(default=60, ge=1, le=3600)
    """It forgets the person after this long without a touch."""
    cards_per_minute: int = Field(default=10, ge=1)
    """New cards that one key may try, on each worker."""
    questions: list[KioskQuestion] = Field(default=[], max_length=5)
    words: KioskWords = Field(default_factory=KioskWords)


class ServeSettings(Settings):
    """A running service takes up changes within a second or two."""

    hosts: list[Annotated[str, StringConstraints(to_lower=True, pattern=r"^[^/:]+$")]] = []
    """The names by which the service is reached, with no port, if not `localhost`. They need keys."""
    timezone: ZoneName | None = None
    """The one that the order export uses, such as Europe/Stockholm. By default `[input]`'s, or this machine's."""
    test: LiveTestPlan | None = None
    kiosk: KioskSettings = Field(default_factory=KioskSettings)

    @property
    def zone(self) -> ZoneInfo | None:
        """`timezone` as `datetime` takes it."""
        return ZoneInfo(self.timezone) if self.timezone else None


def serve_settings(shop: Path) -> ServeSettings:
    """The shop's `[serve]` table."""
    settings = read_settings(shop, "serve", ServeSettings)
    return (
        settings
        if settings.timezone
        else settings.changed(timezone=read_settings(shop, "input", ReadSettings).timezone)
    )
