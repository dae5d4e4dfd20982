"""How to read a shop's files: the `[input]` table of `regulars.toml`."""

from typing import Annotated, Literal

from pydantic import Field

from regulars.core.errors import InputError
from regulars.core.settings import Settings

ActionName = Literal["click", "cart", "favourite", "purchase", "refund", "ignore"]
_TIED_TO_HEADERS = {"map", "date_order", "decimal", "unreadable", "actions", "year"}


class ReadSettings(Settings):
    """Answers to what a file cannot settle by itself."""

    map: dict[str, str] = {}
    """Role to column name. An empty name leaves the role unused."""
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, for files in which every number could be read either way."""
    rate: dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]] = {}
    """Currency code to the factor that converts it."""
    encoding: str | None = None
    unreadable: Literal["refuse", "skip"] = "refuse"
    """What to do about a row whose money, quantity or day cannot be read."""
    actions: dict[str, ActionName] = {}
    """What each code in an action log means."""
    year: int | None = Field(default=None, ge=1900, le=2200)
    """The year of dates that have none."""
    guests: list[str] = []
    """Customer ids that stand for many people, such as a till's walk-in account."""
    products: list[str] = []
    """Ids or names that are products, although they look like fees."""
    fees: list[str] = []
    """Ids or names that are not products."""
    attributes: list[str] = []
    """Further columns of the order file that describe the customer."""
    headers: str | None = None
    """A fingerprint of the headers for which these answers were saved."""

    def over(self, saved: "ReadSettings", headers: str) -> "ReadSettings":
        """These settings on top of saved ones. Answers about a file hold only for files with the same headers."""
        stale = _TIED_TO_HEADERS if saved.headers not in (None, headers) else set()
        values = saved.model_dump(exclude_defaults=True, exclude=stale)
        for name, value in self.model_dump(exclude_unset=True, exclude_none=True).items():
            values[name] = values.get(name, {}) | value if isinstance(value, dict) else value
        return self.checked(values | {"headers": headers if values.keys() & _TIED_TO_HEADERS else None})


class Question(InputError):
    """Something that only the user can settle. At a terminal it is asked; elsewhere it is a refusal."""

    def __init__(self, seen: str, remedy: str, answers: dict[str, dict], currencies: tuple[str, ...] = ()) -> None:
        super().__init__(seen, remedy, answers, currencies)
        self.seen, self.remedy = seen, remedy
        self.answers = answers
        """Each possible answer in words, and the settings that it stands for."""
        self.currencies = currencies
        """The currencies whose rates are wanted."""

    def __str__(self) -> str:
        return f"{self.seen} {self.remedy}"
