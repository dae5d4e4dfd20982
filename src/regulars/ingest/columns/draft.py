"""A table's roles while they are being settled, and the rows that bear witness to them."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import polars as pl

from regulars.core.record import once
from regulars.core.shell import argument, mapped
from regulars.ingest.columns.clues import may_change_sales
from regulars.ingest.columns.witnesses import witnesses
from regulars.ingest.settings import Question
from regulars.ingest.sources.tables import InputTable
from regulars.ingest.values.numbers import MONEY_UNITS, read_numbers
from regulars.ingest.values.spelling import Spelling
from regulars.ingest.values.text import as_text, tidy

_READ_ON_EVERY_ROW = ("status", "payment_status", "action", "cancelled", "order_refund")
_ENOUGH_CELLS = 50
_FIGURE = rf"^[-+(' ]*(?:{MONEY_UNITS})?[- ]*[\d.,]*\d[\d.,' \u00a0]*(?:{MONEY_UNITS}|%)?[-) ]*$"


class Draft:
    """Roles that headers have suggested, to be corrected by the cells.

    Args:
        found: Role to column. A blank is a role that is to stay unused.
        given: The roles that the user mapped, which are never changed.
        ignored: The columns that the user has said change nothing.
        inherited: Whether the roles are those of a larger export, so that a few odd rows prove nothing.
    """

    def __init__(
        self, table: InputTable, found: dict[str, str], given: Collection[str], ignored: list[str], inherited: bool
    ) -> None:
        self.table, self.found, self.given, self.ignored, self.inherited = table, found, given, ignored, inherited
        self.earlier: Mapping[str, str] = {}
        """The roles of the latest export like it."""
        self.proven: set[str] = set()
        """The roles that the arithmetic bears out."""
        self.explained: set[str] = set()
        """Columns without a role whose part in the arithmetic is known."""
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._numbers: dict[str, pl.Series] = {}
        self._texts: dict[str, pl.Series] = {}
        self._first: dict[str, pl.Series] = {}

    @once
    def rows(self) -> pl.DataFrame:
        """Its `witnesses`. They are loaded only if there is something to prove."""
        table = self.table
        if len(table.sample) >= table.rows or not table.pieces:
            return table.sample
        settled = {*map(self.column, _READ_ON_EVERY_ROW), *self.ignored}
        watched = [name for name in table.columns if may_change_sales(name) and name not in settled]
        return witnesses(table, watched, self.column("order"))

    @once
    def filled(self) -> int:
        """How many of the first few rows are more than a blank or a note."""
        cells = (as_text(column).str.contains(r"\w") for column in self.table.sample)
        return int(pl.select(pl.sum_horizontal(cells) > 1).to_series().sum())

    def column(self, role: str) -> str | None:
        """The column that has a role."""
        return self.found.get(role) or None

    def guessed(self, role: str) -> str | None:
        """The same, if it may still be changed."""
        return None if role in self.given else self.column(role)

    def first_role(self, *roles: str) -> str:
        """The first of those roles that has a column, or else a blank."""
        return next(filter(self.column, roles), "")

    def free(self) -> list[str]:
        """The columns that have no role."""
        taken = {*self.found.values(), *self.ignored}
        return [column for column in self.table.columns if column not in taken]

    def take(self, role: str, column: str) -> None:
        """Give a column a role in place of its own, unless the user has spoken for that role."""
        if role not in self.given:
            for other in [other for other, name in self.found.items() if name == column and other not in self.given]:
                del self.found[other]
            self.found[role] = column

    def first(self, column: str) -> pl.Series:
        """A column's cells that are not blank, among the first few rows, or else among the `rows`."""
        if column not in self._first:
            cells = tidy(self.table.sample.get_column(column), ids=True).drop_nulls()
            self._first[column] = cells if len(cells) else self.texts(column).drop_nulls().head(_ENOUGH_CELLS)
        return self._first[column]

    def share(self, column: str, pattern: str) -> float:
        """The share of those cells that match a pattern."""
        return int(self.first(column).str.contains(pattern).sum()) / max(len(self.first(column)), 1)

    def is_numeric(self, column: str) -> bool:
        """Whether a column holds numbers, or nothing as yet."""
        return self.first(column).is_empty() or self.share(column, _FIGURE) >= 0.8

    def is_flag(self, column: str) -> bool:
        """Whether a column's numbers are only 0 and 1."""
        return set(self.numbers(column).drop_nulls()) <= {0, 1}

    def texts(self, column: str) -> pl.Series:
        """A column of `rows`, tidied."""
        if column not in self._texts:
            self._texts[column] = tidy(self.rows.get_column(column), ids=True)
        return self._texts[column]

    def orders(self) -> pl.Series:
        """The order of each of the `rows`. One without a time or an id is a later line of the order above."""
        ids = self.texts(self.found["order"])
        return ids.forward_fill().zip_with(self.texts(self.found["time"]).is_null(), ids)

    def numbers(self, column: str) -> pl.Series:
        """A column of `rows`, as numbers."""
        if column not in self._numbers:
            self._numbers[column] = numbers_in(self.rows.get_column(column))
        return self._numbers[column]

    def sizes(self, column: str | None) -> pl.Series:
        """The same without signs, and with 0 for a blank or for no column."""
        return self.numbers(column).abs().fill_null(0.0) if column else pl.zeros(len(self.rows), eager=True)

    def question(
        self, seen: str, remedy: str, answers: Mapping[str, dict], columns: Iterable[str | None], where: pl.Series
    ) -> Question:
        """A question that shows those columns of a few of the `rows`."""
        shown = [self.texts(column).filter(where).head(5) for column in dict.fromkeys(columns) if column]
        return Question(f"In {self.table.name}, {seen}", remedy, dict(answers), rows=pl.DataFrame(shown))

    def which_column(self, role: str, columns: Sequence[str], seen: str, more: str = "") -> Question:
        """The question which of some columns has a role, if any. Its remedy ends with `more`."""
        return self.question(
            seen,
            f"Choose one, as in {mapped(role, columns[0])}, or none with --map {role}={more}",
            {name: {"map": {role: name}} for name in columns} | {"none": {"map": {role: ""}}},
            columns[:8],
            self.texts(columns[0]).is_not_null(),
        )

    def whether_included(self, whole: str, part: str, role: str, where: pl.Series) -> Question:
        """The question whether a column's money holds another's, which would then come off it in that `role`."""
        return self.question(
            f"nothing shows whether {whole!r} includes {part!r}, which may not be for goods.",
            f"Add {mapped(role, part)} to take it off, or --ignore {argument(part)} if it is not included.",
            {"it is included": {"map": {role: part}}, "it is not": {"ignore": [part]}},
            [whole, part],
            where,
        )


def numbers_in(cells: pl.Series) -> pl.Series:
    """Cells as numbers, by their own evidence; null where they hold none."""
    return read_numbers(cells, Spelling(lines=pl.int_range(len(cells), eager=True)), f"{MONEY_UNITS}|%").values
