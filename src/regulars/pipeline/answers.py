"""Answers to the reader's questions: those that a folder has saved, and those given at a terminal."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from regulars.core.blocks import Block, Table
from regulars.core.display import Shown
from regulars.core.progress import at_terminal
from regulars.core.text import matching
from regulars.engine import hash_text
from regulars.history.records import Export
from regulars.ingest.columns.roles import SIDE_TABLES
from regulars.ingest.settings import Question, ReadSettings, SavedAnswers
from regulars.ingest.sources.tables import InputTable


def settings_for(
    tables: Sequence[InputTable],
    digests: Sequence[str],
    given: ReadSettings,
    saved: SavedAnswers,
    stored: Sequence[Export],
    precedents: Sequence[Export],
) -> list[ReadSettings]:
    """How to read each table: as `given`, over what is `saved` for its headers, or for one of the `precedents`.

    A year belongs to one file. The same file keeps the year that it had, and one in the settings serves only once.
    """
    years = {export.digest: export.year for export in stored}
    spare = saved.year if saved.headers is None and saved.year not in years.values() else None
    together = _fingerprint(name for table in tables for name in table.headers)

    def for_headers(table: InputTable) -> ReadSettings:
        exact = [_fingerprint(table.headers), together]
        near = [_fingerprint(export.headers) for export in reversed(precedents) if export.precedent_for(table.headers)]
        own = saved.for_headers(*exact, *dict.fromkeys(near))
        return given.over(own if saved.has_answers_for(*exact) else _fitted(own, table))  # columns have come or gone

    kinds = {columns: for_headers(table) for columns, table in _by_columns(tables).items()}
    own = (kinds[tuple(table.columns)] for table in tables)
    chosen = (given.year or years.get(digest) or spare for digest in digests)
    return [one.changed(year=year) if year else one for one, year in zip(own, chosen, strict=True)]


def _by_columns(tables: Sequence[InputTable]) -> dict[tuple[str, ...], InputTable]:
    """One table for each set of columns, since thousands of daily files may have the same."""
    return {tuple(table.columns): table for table in tables}


def to_remember(tables: Sequence[InputTable], settings: Sequence[ReadSettings], saved: SavedAnswers) -> SavedAnswers:
    """The saved answers with those for each table, which leave out the columns that only another table has."""
    for table, own, following in zip(tables, settings, [*tables[1:], None], strict=True):
        if following is None or following.columns != table.columns:
            saved = saved.including(_fitted(own, table))
    return saved


def for_side_tables(settings: ReadSettings, saved: SavedAnswers) -> ReadSettings:
    """How to read a catalogue or a table of customers. Their columns were named with whichever export came then."""
    named = {role: name for one in reversed([settings, saved, *saved.earlier]) for role, name in one.map.items()}
    return settings.changed(map=named)


def _fitted(settings: ReadSettings, table: InputTable) -> ReadSettings:
    fitting = {
        role: name
        for role, name in settings.map.items()
        if not name or role.strip().lower().startswith(SIDE_TABLES) or matching(table.columns, name)
    }
    return settings.changed(map=fitting)


def _fingerprint(headers: Iterable[str]) -> str:
    return format(hash_text(" ".join(sorted(set(headers)))), "016x")


class _Rows(Shown):
    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows

    def blocks(self) -> list[Block]:
        return [Table(self.rows.head(10), formats={"amount": "z,.2f"})]


def ask(question: Question) -> dict[str, Any] | None:
    """The settings that the user's answer stands for; None without a terminal, or if they decline."""
    if not (question.answers or question.currencies) or not (sys.stdin and sys.stdin.isatty() and at_terminal()):
        return None
    from rich.console import Console
    from rich.prompt import FloatPrompt, Prompt
    from rich.text import Text

    console = Console(stderr=True)
    console.print(Text(question.seen))
    if question.rows is not None:
        _Rows(question.rows).print_to(console)
    try:
        if question.currencies:
            asked = {
                code: Text(f"What is 1 {code} worth in the currency to report in?") for code in question.currencies
            }
            return {"rate": {code: FloatPrompt.ask(words, console=console) for code, words in asked.items()}}
        answers = {str(n): answer for n, answer in enumerate([*question.answers, "stop"], 1)}
        console.print(Text("\n".join(f"  {n}. {answer}" for n, answer in answers.items())))
        choice = Prompt.ask("Which", choices=list(answers), show_choices=False, console=console)
        answer = question.answers.get(answers[choice])
        if answer and "source_name" in answer:
            return {"source_name": Prompt.ask("A name for it", console=console)}
    except EOFError:
        return None
    return answer
