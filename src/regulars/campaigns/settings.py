"""What a user says about a campaign."""

import re
from datetime import date
from typing import Literal

from pydantic import ConfigDict, Field, PositiveFloat

from regulars.core.audience import Audience
from regulars.core.errors import InputError
from regulars.core.settings import Settings

Format = Literal["csv", "klaviyo", "mailchimp", "braze", "meta"]
DAYS = 28
HOLDOUT = 0.2


class Terms(Settings):
    """What is needed to judge a campaign. It may be given when planning or when measuring."""

    model_config = ConfigDict(allow_inf_nan=False)

    start: date | None = None
    """The day it is sent."""
    cost: float | None = Field(default=None, ge=0)
    """Of mailing one person."""
    margin: float | None = Field(default=None, gt=0, le=1)
    """The share of spend that is profit."""


class DrawSettings(Audience):
    """Who is in a campaign and for how long. None of it can change after the draw."""

    model_config = ConfigDict(allow_inf_nan=False)

    like: str | None = None
    """A measured campaign of the same kind, whose uplift model ranks the audience."""
    uplift: str | None = None
    """A folder that `uplift fit` wrote, to rank by instead."""
    budget: PositiveFloat | None = None
    holdout: float | None = Field(default=None, gt=0, le=0.9)
    days: int | None = Field(default=None, ge=1, le=730)


class ListSettings(Settings):
    """How the list is written."""

    format: Format = "csv"
    country_code: str | None = Field(default=None, pattern=r"^\+?[1-9]\d{0,2}$")
    """For phone numbers that have none."""


def checked_name(name: str) -> str:
    """A campaign's name, which also names its files."""
    name = name.strip()
    if not re.fullmatch(r"\w[\w -]{0,63}", name) or re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", name.lower()):
        raise InputError(
            f"--name is {name!r:.80}, which cannot name a file. Use up to 64 letters, digits, spaces and hyphens, "
            "such as spring-offer."
        )
    return name
