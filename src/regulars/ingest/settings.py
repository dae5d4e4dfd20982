"""How to read a shop's files: the `[input]` table of `regulars.toml`."""

import json
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from regulars.core.errors import InputError
from regulars.core.settings import Flag, Settings, ZoneName

if TYPE_CHECKING:
    import polars as pl

ActionName = Literal["purchase", "refund", "ignore", "click", "cart", "favourite"]
_TIED_TO_HEADERS = {
    "map",
    "date_order",
    "decimal",
    "amounts",
    "unreadable",
    "actions",
    "statuses",
    "ignore",
    "total_row",
}
_FOR_ONE_RUN = {"year", "unreadable", "total_row", "stray_dates", "huge_amounts", "busy_accounts"}
_ABOUT_THE_SHOP = {"currency", "guests", "products", "fees", "attributes"}


class TableOptions(Settings):
    """Answers to what any table's file may leave open."""

    section: ClassVar[str] = "Reading files"

    encoding: str | None = None
    """The text encoding, such as cp1250, if names come out garbled."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where 1.234 could be read either way."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """Whether 03/04/25 puts the day, the month or the year first."""


class ReadOptions(TableOptions):
    """Answers to what a file of orders cannot settle by itself. Each is a keyword of every verb that reads orders."""

    section: ClassVar[str] = TableOptions.section

    map: Annotated[dict[str, str], Flag(form="ROLE=COLUMN")] = {}
    """The column for a role, such as customer=Email. An empty name leaves the role unused."""
    rate: Annotated[dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]], Flag(form="CODE=FACTOR")] = {}
    """The factor that converts a currency, such as SEK=0.09."""
    currency: str | None = Field(default=None, pattern=r"^[A-Za-z]{3}$")
    """The code, such as EUR, that amounts are shown with if the files name no currency. It converts nothing."""
    amounts: Literal["whole", "cents"] | None = None
    """Whether the file's money is in whole units of its currency, or in hundredths, so that 1999 is 19.99."""
    unreadable: Literal["refuse", "skip"] = "refuse"
    """Whether a row with an unreadable amount or day stops the run, or is left out. A skip is kept for like rows."""
    year: int | None = Field(default=None, ge=1900, le=2200)
    """The year of dates that are written without one."""
    timezone: Annotated[ZoneName | None, Flag(form="ZONE")] = None
    """The shop's time zone, such as Europe/Paris. Times that are in UTC or have an offset are converted to it."""
    actions: Annotated[dict[str, ActionName], Flag("--action", "CODE=NAME")] = {}
    """What a row's type, or a log's action code, means, such as 2=purchase or Payout=ignore."""
    statuses: Annotated[dict[str, Literal["sale", "cancelled", "refunded"]], Flag("--status", "VALUE=NAME")] = {}
    """What a status means: sale, cancelled or refunded, such as Layaway=sale."""
    ignore: Annotated[list[str], Flag(form="COLUMN")] = []
    """A column that changes nothing about the sales, though it looks as if it might."""
    total_row: Literal["check", "ignore"] = "check"
    """Whether a total row, or a few orders' totals, that the rows miss stop the run. It is kept for a like gap."""
    stray_dates: Literal["skip", "keep"] | None = None
    """Whether to leave out the few orders that are dated weeks from the rest. The answer is kept for those orders."""
    huge_amounts: Literal["skip", "keep"] | None = None
    """Whether to leave out lines whose amount dwarfs all others. The answer is kept for those lines."""
    busy_accounts: Literal["guests", "keep"] | None = None
    """Whether an id with a large share of all orders stands for many people. The answer is kept for that id."""
    guests: Annotated[list[str], Flag(hidden=True)] = []
    """Customer ids that stand for many people, such as a till's walk-in account."""
    products: Annotated[list[str], Flag(hidden=True)] = []
    """Ids or names that are products, although they look like fees."""
    fees: Annotated[list[str], Flag(hidden=True)] = []
    """Ids or names that are not products."""
    attributes: Annotated[list[str], Flag(hidden=True)] = []
    """Further columns of the order file that describe the customer."""


class SetAside(Settings):
    """Rows that stay out of the history, in whichever export they come."""

    day: date
    order: str | None = None
    """The order's number, or a code for one that has none. Without it, all the day's orders."""
    over: float | None = None
    """Only its lines of more than this amount, so that a corrected one counts again."""


class ReadSettings(ReadOptions):
    """The answers for files with the same headers."""

    headers: str | None = None
    """A fingerprint of the headers for which these answers were saved."""
    set_aside: list[SetAside] = []
    confirmed: list[str] = []
    """Days, amounts and accounts that looked wrong, and that the user has said are right."""
    tolerated: dict[str, float] = {}
    """The share of a file's rows with each kind of fault, or by which a total row was off, that the user let pass."""

    def over(self, other: "ReadSettings") -> "ReadSettings":
        """These settings on top of others."""
        values = other.model_dump(exclude_defaults=True)
        for name, value in self.model_dump(exclude_unset=True, exclude_none=True).items():
            values[name] = values.get(name, {}) | value if isinstance(value, dict) else value
        values["ignore"] = list(dict.fromkeys([*other.ignore, *self.ignore]))
        return ReadSettings.checked(values)


class SavedAnswers(ReadSettings):
    """The answers as a shop saves them. Those about a file's columns and spelling hold only for its headers."""

    earlier: list[ReadSettings] = []
    """Such answers for other headers than the latest file's."""

    def for_headers(self, *fingerprints: str | None) -> ReadSettings:
        """The answers for the first of these fingerprints that has any. Those written without one hold for all."""
        found = next((one for mark in fingerprints for one in (self, *self.earlier) if one.headers == mark), None)
        values = self.model_dump(exclude_defaults=True, exclude={*_TIED_TO_HEADERS, "earlier", "year"})
        for one in filter(None, (found, None if self.headers else self)):
            values |= one.model_dump(exclude_defaults=True, include=_TIED_TO_HEADERS)
        return ReadSettings.checked(values | {"headers": fingerprints[0]})

    def has_answers_for(self, *fingerprints: str) -> bool:
        """Whether any were saved for one of these, or written for all files."""
        written = self.headers is None and bool(self.map)
        return written or any(one.headers in fingerprints for one in (self, *self.earlier))

    def including(self, latest: ReadSettings) -> "SavedAnswers":
        """These answers, after a file has been read with the `latest`. A year is never saved."""
        others = [one for one in (self, *self.earlier) if one.headers not in (None, latest.headers)]
        values = latest.model_dump(exclude_defaults=True, exclude=_FOR_ONE_RUN)
        values["earlier"] = [
            one.model_dump(exclude_defaults=True, include={*_TIED_TO_HEADERS, "headers"}) for one in others
        ]
        values["headers"] = latest.headers if values.keys() & _TIED_TO_HEADERS else None
        return self.checked(values | {"year": None if self.headers else self.year})

    def about_files(self) -> dict[str, Any]:
        """The answers that flags can give."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude=_ABOUT_THE_SHOP)

    def about_shop(self) -> dict[str, Any]:
        """The others."""
        return self.model_dump(exclude_defaults=True, include=_ABOUT_THE_SHOP)


class Question(InputError):
    """Something that only the user can settle. At a terminal it is asked; elsewhere it is a refusal.

    Args:
        seen: What is in doubt, in words.
        remedy: The flags that settle it.
        rows: The rows or values in question, as a small table.
        kept: For each value of the question's `setting`, the saved settings that make it hold for these rows alone.
    """

    def __init__(
        self,
        seen: str,
        remedy: str,
        answers: dict[str, dict],
        currencies: tuple[str, ...] = (),
        *,
        setting: str | None = None,
        rows: "pl.DataFrame | None" = None,
        kept: dict[str, dict] | None = None,
    ) -> None:
        settings = [name for answer in answers.values() for name in answer]
        super().__init__(seen, remedy, answers, currencies, setting=next(iter(settings), setting))
        self.seen, self.remedy = seen, remedy
        self.answers = answers
        """Each possible answer in words, and the settings that it stands for."""
        self.currencies = currencies
        """The currencies whose rates are wanted."""
        self.rows, self.kept = rows, kept or {}

    def settled(self, settings: ReadSettings) -> ReadSettings | None:
        """The settings with their answer to this question made lasting; None if they hold no new answer."""
        lasting = self.kept.get(getattr(settings, self.setting)) if self.kept and self.setting else None
        after = ReadSettings.checked(lasting).over(settings) if lasting else settings
        return None if after.model_dump() == settings.model_dump() else after

    def as_json(self) -> dict[str, Any]:
        """The question as JSON's types, with its first rows."""
        rows = [] if self.rows is None else json.loads(self.rows.head(10).write_json())
        asked = {"seen": self.seen, "remedy": self.remedy, "setting": self.setting, "answers": self.answers}
        return {"question": asked | {"currencies": list(self.currencies), "rows": rows}}

    def __str__(self) -> str:
        return f"{self.seen} {self.remedy}"
