"""What a user says about the weekly messages."""

from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from regulars.core.audience import Audience
from regulars.requests.campaigns import ConsentOptions, ListSettings, MarkOptions, SharedSettings, file_name
from regulars.requests.fields import Day, ShopFolder

MOST_MESSAGES = 20


class MessageSettings(Audience):
    """A table `[week.messages.NAME]`: one thing that the shop may send, and to whom."""

    model_config = ConfigDict(allow_inf_nan=False)

    cost: float = Field(ge=0, le=1e9)
    """Of sending one."""
    discount: float = Field(default=0, ge=0, lt=1)
    """The share that it takes off the price, such as 0.2. The orders' amounts are already net of it."""

    @model_validator(mode="after")
    def _ranked(self) -> Self:
        if (self.top is None) != (self.by is None):
            raise ValueError('top and by go together, as in top = 500 and by = "spend"')
        return self


def _distinct(messages: dict[str, MessageSettings]) -> dict[str, MessageSettings]:
    """In the order of their names, so that the order of the tables changes no draw."""
    if len({name.casefold() for name in messages}) < len(messages):
        raise ValueError("two messages' names differ only in case")
    return dict(sorted(messages.items()))


class WeekSettings(SharedSettings):
    """The `[week]` table of `regulars.toml`."""

    model_config = ConfigDict(extra="forbid")

    holdout: float = Field(default=0.1, gt=0, le=0.5)
    """The share of customers who get no weekly message. They are the same people every week."""
    budget: float | None = Field(default=None, ge=0)
    """The most to spend on sending in one week."""
    messages: Annotated[
        dict[Annotated[str, AfterValidator(file_name)], MessageSettings],
        Field(max_length=MOST_MESSAGES),
        AfterValidator(_distinct),
    ] = {}


class WeekRequest(ListSettings, MarkOptions, ConsentOptions):
    """What `week` takes."""

    shop: ShopFolder
    start: Day = None
    """The day of sending, as YYYY-MM-DD: by default today. With `sent` or `not_sent`, a day of the week to mark."""
    new_products: bool = False
    """Also give each row two products that are new to the person. A large list then takes several times as long."""
    dry_run: bool = False
    """Show the plan and the results so far, and record nothing."""
