"""Values with two readings, such as 03/04/2025 and 1.234, and the evidence that settles them.

Each piece of a table is parsed on its own evidence. The evidence of all pieces is then pooled, and a piece that chose
wrongly is parsed again, so the result does not depend on where the telling value stands.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import polars as pl

from regulars.core.errors import InputError
from regulars.core.shell import mapped
from regulars.ingest.settings import Question, ReadSettings
from regulars.ingest.sources.tables import InputTable

R = TypeVar("R")
Topic = tuple[str, str]
"""What is in doubt (`date_order`, `year`, `decimal`, `discount` or `rate`), and in which column."""


class Example(NamedTuple):
    """A cell."""

    line: int
    value: str


@dataclass
class Spelling:
    """What one piece was told, what it showed, and what it had to choose."""

    told: Mapping[Topic, str] = field(default_factory=dict)
    shown: dict[Topic, dict[str, Example]] = field(default_factory=dict)
    chosen: dict[Topic, tuple[str, Example]] = field(default_factory=dict)
    yearless: bool = False
    """Whether any day had to be given its year."""
    offsets: list[int] = field(default_factory=list)
    """Those from UTC that its times were written with."""
    lines: pl.Series | None = None
    """The line of each row, while the piece is being parsed."""

    def example(self, cells: pl.Series, value: str) -> Example:
        """The first cell with this value."""
        assert self.lines is not None
        return Example(self.lines[cells.index_of(value) or 0], value)

    def pick(self, kind: str, cells: pl.Series, values: pl.Series, readings: dict[str, pl.Series]) -> pl.Series:
        """Choose between two readings of a column's distinct values. A value with only one reading keeps it."""
        topic, ((one, first), (other, second)) = (kind, cells.name), readings.items()
        shown = self.shown.setdefault(topic, {})
        for choice, mine, theirs in ((one, first, second), (other, second, first)):
            if len(telling := values.filter(mine.is_not_null() & theirs.is_null())):
                shown[choice] = self.example(cells, telling[0])
        choice = self.told.get(topic) or next(iter(shown), one)
        if len(doubtful := values.filter(first != second)):
            self.chosen[topic] = choice, self.example(cells, doubtful[0])
        return first.fill_null(second) if choice == one else second.fill_null(first)


Task = tuple[int, int, Mapping[Topic, str]]
"""A table's number, the number of one of its pieces, and what that piece is told."""


class Settled(NamedTuple):
    """What a table's own values showed, and what was chosen for those in doubt."""

    shown: dict[Topic, str]
    chosen: dict[Topic, str]


def parse_settled(
    tables: Sequence[InputTable],
    run: Callable[[list[Task]], Sequence[tuple[R, Spelling]]],
    settings: Sequence[ReadSettings],
    usual: Sequence[Mapping[str, str]],
) -> list[tuple[list[R], Settled]]:
    """For each table, its pieces' results and its spelling. `settings` holds its answers, `usual` its habits."""
    tasks: list[Task] = [(t, p, {}) for t, table in enumerate(tables) for p in range(len(table.pieces))]
    results = list(run(tasks))
    shown: list[dict[Topic, dict[str, Example]]] = [{} for _ in tables]
    for (t, _, _), (_, spelling) in zip(tasks, results, strict=True):
        for topic, examples in spelling.shown.items():
            shown[t][topic] = examples | shown[t].get(topic, {})
    for table, evidence, own in zip(tables, shown, settings, strict=True):
        _check_days(table, evidence, own)
    settled = [Settled({topic: min(seen) for topic, seen in own.items() if len(seen) == 1}, {}) for own in shown]
    alike: dict[tuple[str, ...], dict[Topic, set[str]]] = {tuple(table.columns): {} for table in tables}
    for table, evidence in zip(tables, shown, strict=True):
        for topic, examples in evidence.items():
            alike[tuple(table.columns)].setdefault(topic, set()).update(examples)
    again: dict[int, Task] = {}
    for n, ((t, p, _), (_, spelling)) in enumerate(zip(tasks, results, strict=True)):
        others = alike[tuple(tables[t].columns)]
        told = {
            topic: _settle(topic, shown[t], others, settings[t], usual[t]) or _ask(topic, tables[t], example)
            for topic, (_, example) in spelling.chosen.items()
        }
        settled[t].chosen.update(told)
        if any(told[topic] != choice for topic, (choice, _) in spelling.chosen.items()):
            again[n] = t, p, told
    for n, result in zip(again, run(list(again.values())) if again else [], strict=True):
        results[n] = result
    pieces = (result for result, _ in results)
    return [([next(pieces) for _ in table.pieces], own) for table, own in zip(tables, settled, strict=True)]


def _check_days(table: InputTable, shown: dict[Topic, dict[str, Example]], settings: ReadSettings) -> None:
    for (kind, column), examples in shown.items():
        if kind != "date_order" or (settings.date_order == "ymd" and ("year", column) in shown):
            continue
        if len(examples) > 1:
            day, month = examples["dmy"], examples["mdy"]
            raise InputError(
                f"{table.place(day.line)} puts the day first in {column!r} ({day.value!r}), but "
                f"{table.place(month.line).removeprefix(table.name + ', ')} puts the month first ({month.value!r}). "
                "No --date-order fits both: export it again."
            )
        for order, (line, value) in examples.items():
            if settings.date_order not in (None, order):
                raise InputError(
                    f"{table.place(line)} has {value!r} in {column!r}, which cannot be read with --date-order "
                    f"{settings.date_order}. Use --date-order {order}.",
                    setting="date_order",
                )


def _settle(
    topic: Topic,
    own: dict[Topic, dict[str, Example]],
    alike: Mapping[Topic, set[str]],
    settings: ReadSettings,
    usual: Mapping[str, str],
) -> str | None:
    """The column's own evidence decides; then the user; then its neighbours, like files, and the layout's habit."""
    kind = topic[0]
    column = set(own.get(topic, {}))
    if kind == "year" and (settings.date_order or len(column) > 1):  # its evidence is only of what is likely
        return settings.date_order and ("first" if settings.date_order == "ymd" else "last")
    if len(column) == 1:
        return column.pop()
    order = None if settings.date_order == "ymd" and ("year", topic[1]) not in own else settings.date_order
    if answer := {"date_order": order, "decimal": settings.decimal}.get(kind):
        return answer
    neighbours = {choice for (about, _), examples in own.items() if about == kind for choice in examples}
    elsewhere = set(alike.get(topic, ()))
    for choices in (neighbours, elsewhere):
        if len(choices) == 1:
            return choices.pop()
    return usual.get(kind, "last" if kind == "year" else None)


def _ask(topic: Topic, table: InputTable, example: Example) -> str:
    kind, column = topic
    seen = f"{table.place(example.line)} has {example.value!r} in {column!r}, and nothing says whether"
    if kind == "date_order":
        raise Question(
            f"{seen} the day or the month comes first.",
            "Add --date-order dmy or --date-order mdy.",
            {"day first": {kind: "dmy"}, "month first": {kind: "mdy"}},
        )
    if kind == "year":
        raise Question(
            f"{seen} the year comes first or last.",
            "Add --date-order ymd, dmy or mdy.",
            {f"{what} first": {"date_order": how} for what, how in (("year", "ymd"), ("day", "dmy"), ("month", "mdy"))},
        )
    if kind == "decimal":
        raise Question(
            f"{seen} that mark starts the decimals or groups the thousands.",
            "Name the decimal mark with --decimal point or --decimal comma.",
            {"decimals follow a point": {kind: "point"}, "decimals follow a comma": {kind: "comma"}},
        )
    raise Question(
        f"{seen} that is money or a share of the price.",
        f"Add {mapped('discount', column)} for money, or {mapped('discount_rate', column)} for a share.",
        {"money": {"map": {"discount": column}}, "a share": {"map": {"discount_rate": column}}},
    )
