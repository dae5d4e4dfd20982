"""The requests of the questions about sales and customers."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from regulars.core.errors import InputError
from regulars.core.settings import AS_TEXT, Flag, Settings
from regulars.requests.fields import Day, ShopFolder, Source
from regulars.sales.settings import PaybackSettings

_EARLIEST, _LATEST = date(1900, 1, 1), date(2200, 1, 1)


class ShopRequest(Settings):
    """What a question takes that needs nothing but the shop."""

    shop: ShopFolder


def _as_month(value: Any) -> Any:
    found = re.fullmatch(
        r"(\d{4})[-/.](0?[1-9]|1[0-2])", f"{value:%Y-%m}" if isinstance(value, date) else f"{value}".strip()
    )
    if not (found and _EARLIEST.year <= int(found[1]) < _LATEST.year):
        raise ValueError("it is not a month. Write it as YYYY-MM")
    return f"{found[1]}-{int(found[2]):02}"


class ChangesRequest(ShopRequest):
    """What `changes` takes."""

    month: Annotated[str | None, BeforeValidator(_as_month), Flag(form="YYYY-MM")] = None
    """The month to explain. By default, the last one that is over."""
    start: Day = None
    """In place of a month, the first day of any period."""
    end: Day = None
    """Its last day. By default, the last day of the orders."""

    @model_validator(mode="after")
    def _one_period(self) -> Self:
        if self.month and (self.start or self.end):
            raise InputError("Give either --month, or --start and --end.", setting="month")
        for name, day in (("start", self.start), ("end", self.end)):
            if day and not _EARLIEST <= day < _LATEST:
                raise InputError(f"--{name} is {day}. Check its year.", setting=name)
        if self.end and not self.start:
            raise InputError("--end needs --start, the period's first day.", setting="start")
        if self.start and self.end and self.end < self.start:
            raise InputError(f"--end is {self.end}, which is before --start {self.start}.", setting="end")
        return self


class WorthRequest(ShopRequest, PaybackSettings):
    """What `worth` takes."""

    by: str | None = None
    """first-product, first-category, channel, store, discount, country, or any attribute of the customers."""
    days: int | None = Field(None, ge=1, le=1095)
    """Count each customer's first so many days. By default 180, or fewer if the history is short."""
    ad_spend: Source = None
    """A table with a month, week or day and its spend, and perhaps a column named like `by`."""
    encoding: str | None = None
    """Of that table, if it is not guessed right."""
    decimal: Literal["point", "comma"] | None = None
    """Its decimal mark, if its numbers do not show it."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Whether its days or its months come first, if its dates do not show it."""

    @model_validator(mode="after")
    def _one_cost(self) -> Self:
        if self.acquisition_cost and self.ad_spend is not None:
            raise InputError("Give either --ad-spend or --acquisition-cost.", setting="acquisition_cost")
        return self


class PlacesRequest(ShopRequest):
    """What `places` takes."""

    by: str | None = None
    """store, channel, country, or any attribute of the customers. By default, each of the first three."""


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank. Give an id, an email address or a phone number")
    return text.strip()


class CustomerRequest(Settings):
    """What `customer` takes."""

    shop: ShopFolder
    customer: Annotated[str, AS_TEXT, AfterValidator(_not_blank), Flag("ID")]
    """Their id, email address or phone number."""
    out: Path | None = None
    """Also write their page to this HTML file."""
