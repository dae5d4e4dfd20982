"""Which customers an action is for, as data."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from regulars.core.errors import InputError
from regulars.core.settings import ONE_OR_SEVERAL, Flag, Settings, flag_of

Items = Annotated[list[str], ONE_OR_SEVERAL, Flag(form="ITEM")]
Days = Annotated[int | None, Field(ge=1, le=36_500), Flag(form="DAYS")]


class Audience(Settings):
    """A filter on the customers. A customer must match one value of each filter that is given."""

    section: ClassVar[str] = "Audience"

    segment: Annotated[list[str], ONE_OR_SEVERAL] = []
    """A segment's id or name."""
    stage: Annotated[list[str], ONE_OR_SEVERAL] = []
    """A stage, such as slipping."""
    value_class: Annotated[list[str], ONE_OR_SEVERAL] = []
    """A value class, such as High."""
    returner: Annotated[list[Literal["likely", "unlikely"]], ONE_OR_SEVERAL] = []
    """New buyers who are likely, or unlikely, to order again."""
    store: Annotated[list[str], ONE_OR_SEVERAL] = []
    """The store where they order most."""
    channel: Annotated[list[str], ONE_OR_SEVERAL] = []
    """The channel through which they order most."""
    country: Annotated[list[str], ONE_OR_SEVERAL] = []
    """Their country."""
    bought: Items = []
    """They have bought this product, by its id or name, or something in this category."""
    bought_within: Days = None
    """Only the last so many days count for `bought`."""
    not_bought: Items = []
    """They have not bought this product or category."""
    not_bought_within: Days = None
    """Only the last so many days count for `not_bought`."""
    likely_to_buy: Items = []
    """They are likely to buy this product or category in the next 28 days. It adds the column `chance`."""
    due: Annotated[int | None, Field(ge=1, le=365), Flag(form="DAYS")] = None
    """They are due to buy something again within so many days; with `bought`, one of those. It adds `chance`."""
    where: str | None = Field(default=None, max_length=100_000)
    """An SQL condition on the customer table, such as "orders >= 2"."""
    top: PositiveInt | None = None
    """Keep only this many, a campaign's holdout included."""
    by: str | None = None
    """The column whose highest values `top` or `budget` keeps."""

    @model_validator(mode="after")
    def _days_need_products(self) -> Self:
        for name in ("bought", "not_bought"):
            if getattr(self, days := f"{name}_within") and not getattr(self, name):
                raise InputError(f"{flag_of(days)} needs {flag_of(name)}, to say which products.", setting=days)
        return self

    @property
    def by_product(self) -> bool:
        """Whether it needs the orders themselves."""
        return bool(self.bought or self.not_bought or self.likely_to_buy or self.due)

    def flags(self) -> list[str]:
        """The filter as the words of a command."""
        given = {name: getattr(self, name) for name in Audience.model_fields}
        listed = {name: one if isinstance(one, list) else [one] for name, one in given.items() if one is not None}
        return [word for name, values in listed.items() for value in values for word in flag(name, str(value))]


def flag(name: str, value: str) -> list[str]:
    """A keyword and its value as the words of a command. A value that looks like a flag is joined to its own."""
    return [f"{flag_of(name)}={value}"] if value.startswith("-") else [flag_of(name), value]
