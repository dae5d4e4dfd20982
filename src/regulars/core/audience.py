"""Which customers an action is for, as data."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, PositiveInt

from regulars.core.settings import ONE_OR_SEVERAL, Settings, flag_of


class Audience(Settings):
    """A filter on the customer table. A customer must match one value of each filter that is given."""

    section: ClassVar[str] = "Audience"

    segment: Annotated[list[str], ONE_OR_SEVERAL] = []
    """A segment's id or name."""
    stage: Annotated[list[str], ONE_OR_SEVERAL] = []
    """A stage, such as slipping."""
    value_class: Annotated[list[str], ONE_OR_SEVERAL] = []
    """A value class, such as High."""
    returner: Annotated[list[Literal["likely", "unlikely"]], ONE_OR_SEVERAL] = []
    """New buyers who are likely, or unlikely, to order again."""
    where: str | None = Field(default=None, max_length=100_000)
    """An SQL condition on the customer table, such as "orders >= 2"."""
    top: PositiveInt | None = None
    """Keep only this many, a campaign's holdout included."""
    by: str | None = None
    """The column whose highest values `top` or `budget` keeps."""

    def flags(self) -> list[str]:
        """The filter as the words of a command."""
        given = {name: getattr(self, name) for name in Audience.model_fields}
        listed = {name: one if isinstance(one, list) else [one] for name, one in given.items() if one is not None}
        return [word for name, values in listed.items() for value in values for word in flag(name, str(value))]


def flag(name: str, value: str) -> list[str]:
    """A keyword and its value as the words of a command. A value that looks like a flag is joined to its own."""
    return [f"{flag_of(name)}={value}"] if value.startswith("-") else [flag_of(name), value]
