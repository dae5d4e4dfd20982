"""What a user says about a campaign."""

import re
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PositiveFloat, model_validator

from regulars.core.audience import Audience
from regulars.core.errors import InputError
from regulars.core.settings import Flag, Settings
from regulars.ingest.settings import ReadOptions, TableOptions
from regulars.requests.fields import Day, OrderFilesOrNone, ShopFolder, Source, path_text

DAYS = 28
HOLDOUT = 0.2


class SharedSettings(Settings):
    """The entries of `[week]` that hold for campaigns too."""

    model_config = ConfigDict(extra="ignore", allow_inf_nan=False)

    cap_days: int = Field(default=7, ge=0, le=3650)
    """The least time between two messages to one person, from any campaign or week."""
    margin: float | None = Field(default=None, gt=0, le=1)
    """The share of the full price that is profit, for goods whose cost the orders and the catalogue lack."""


class MarkOptions(Settings):
    """What became of a list."""

    sent: Day = None
    """The day on which it really went out, as YYYY-MM-DD."""
    not_sent: bool = False
    """It never went out."""

    @model_validator(mode="after")
    def _one_answer(self) -> Self:
        if self.sent and self.not_sent:
            raise InputError("--sent and --not-sent contradict each other. Give one.", setting="not_sent")
        return self


def _stripped(name: object) -> object:
    return name.strip() if isinstance(name, str) else name


class Terms(Settings):
    """What is needed to judge a campaign. It may be given when planning or when measuring."""

    model_config = ConfigDict(allow_inf_nan=False)
    section: ClassVar[str] = "Terms"

    start: Day = None
    """The day of sending, as YYYY-MM-DD. By default today, or for orders over 90 days old, the day after them."""
    cost: float | None = Field(default=None, ge=0)
    """The cost of mailing one person."""
    margin: float | None = Field(default=None, gt=0, le=1)
    """The share of the full price that is profit, such as 0.4. By default profit comes from the products' costs."""
    discount: float | None = Field(default=None, ge=0, lt=1)
    """The share of the price that the mailing takes off, such as 0.2. The orders' amounts are already net of it."""
    programme: Annotated[str | None, BeforeValidator(_stripped)] = Field(default=None, min_length=1, max_length=64)
    """A name that rounds of one mailing share, so that their results are pooled. By default that of `like`."""


class DrawSettings(Audience):
    """Who is in a campaign and for how long. None of it can change after the draw."""

    model_config = ConfigDict(allow_inf_nan=False)
    section: ClassVar[str] = Audience.section

    holdout: float | None = Field(default=None, gt=0, le=0.9)
    """The share who are not mailed. By default 0.2."""
    days: int | None = Field(default=None, ge=1, le=730)
    """The days over which orders count. By default 28."""
    like: str | None = None
    """A measured campaign of the same kind. Its uplift model chooses whom to mail, and its terms carry over."""
    uplift: Annotated[str | None, BeforeValidator(path_text), Flag(form="PATH")] = None
    """A folder that `uplift fit` wrote, whose model chooses whom to mail."""
    budget: PositiveFloat | None = None
    """The most to spend on mailing, at `cost` a person."""


class ListSettings(Settings):
    """How the list is written."""

    format: Literal["csv", "klaviyo", "mailchimp", "braze", "meta"] = "csv"
    """The tool that the list is for."""
    country_code: str | None = Field(default=None, pattern=r"^\+?[1-9]\d{0,2}$")
    """For Meta, the calling code of phone numbers that have none, such as 44."""


class ConsentOptions(TableOptions):
    """Who has agreed to be mailed, beyond what the build knows."""

    section: ClassVar[str] = "Consent"

    consent: Source = None
    """A file newer than the build, with a customer or email column and a consent column."""
    refused: Source = None
    """A file of ids or addresses that have unsubscribed."""
    assume_consent: bool = False
    """Vouch that people whose consent is not known have agreed."""
    consented_only: bool = False
    """Leave out people whose consent is not known."""
    map: Annotated[dict[str, str], Flag(form="ROLE=COLUMN")] = {}
    """Names the customer, email or consent column of `consent` or `refused`, as in customers.email=Mail."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.assume_consent and self.consented_only:
            message = "--assume-consent and --consented-only contradict each other. Give one."
            raise InputError(message, setting="assume_consent")
        return self


NAME_RULE = (
    'Use up to 64 characters, with none of - + = @ first, no full stop outside a number and none of \\ / : * ? " < > |'
)


def file_name(name: str) -> str:
    """A campaign's or a message's name also names its files, in which a full stop leads to the mail tool.

    It is a cell of each list too, where one that began like a formula would not stay as it was typed.
    """
    name = name.strip()
    unfit = r'[\\/:*?"<>|]|(?<!\d)\.|\.(?!\d)|^[-+=@]|^(con|prn|aux|nul|(com|lpt)\d)(\.|$)'
    if not (0 < len(name) <= 64 and name.isprintable()) or re.search(unfit, name.lower()):
        raise ValueError(f"it cannot name a file. {NAME_RULE}")
    return name


class PlanRequest(DrawSettings, ListSettings, Terms, ConsentOptions):
    """What `plan_campaign` takes."""

    shop: ShopFolder
    name: Annotated[str, AfterValidator(file_name)]
    """The campaign's name. Planning it again writes its list again and never redraws."""
    out: Path | None = None
    """Where to write the list. By default under lists/ in the shop folder."""
    push: bool = False
    """Draw among Klaviyo's subscribers, and leave the list to `regulars run`. It counts as sent once it is pushed."""
    dry_run: bool = False
    """Show the sizes and the smallest detectable effect, and record nothing."""


class MeasureRequest(Terms, ReadOptions):
    """What `measure_campaign` takes."""

    shop: ShopFolder
    source: OrderFilesOrNone = None
    """Order exports that cover the campaign's window. They are not added to the history. By default that is used."""
    name: str | None = None
    """The campaign. It may be left out when only one is open or, with none open, to mean the last that ended."""
    as_of: Day = None
    """The day through which the orders are complete, as YYYY-MM-DD. By default the last that they cover."""


class CampaignsRequest(Settings):
    """What `list_campaigns` takes."""

    shop: ShopFolder


class CloseRequest(CampaignsRequest):
    """What `close_campaign` takes."""

    name: str
    """The campaign."""


class MarkRequest(MarkOptions, CloseRequest):
    """What `mark_campaign` takes."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.sent or self.not_sent):
            raise InputError("Say what became of it: --sent DAY, or --not-sent.", setting="sent")
        return self
