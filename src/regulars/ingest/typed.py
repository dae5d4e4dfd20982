"""Any table with its columns typed: campaigns, labels, catalogues and customer lists."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import polars as pl

from regulars.core.errors import InputError
from regulars.core.text import find_column, listed, matching, plain
from regulars.engine.scratch import scratch_folder
from regulars.ingest.columns.vocabulary import KNOWN
from regulars.ingest.settings import Question, ReadSettings
from regulars.ingest.sources.opening import Opener, Source
from regulars.ingest.sources.tables import LINE, InputTable, held_table
from regulars.ingest.values.numbers import MONEY_UNITS, read_numbers
from regulars.ingest.values.spelling import Spelling, Task, parse_settled
from regulars.ingest.values.text import BLANKS, TOTAL, as_text, tidy
from regulars.ingest.values.times import read_times

_DATE = r"^\d{1,4}[-/.]\d\d?[-/.]\d{2,4}(?:\D|$)|^\d\d?\.?[ -]\p{L}{3,}\.?[ -]\d{2,4}|^\p{L}{3,}\.? \d\d?,? \d{4}"
_BLANKS = BLANKS.replace("none|", "")  # "None" may name a campaign's control
_CODE = r"^[+]?0\d+$|^\d{16,}$"


def read_table(
    source: Source,
    settings: ReadSettings | None = None,
    *,
    text: Sequence[str] = (),
    labels: Sequence[str] = (),
    verbatim: bool = False,
) -> pl.DataFrame:
    """Any table, with numbers as numbers and days as days. Several tables with the same columns are read as one.

    Columns named in `text` are ids: text, with placeholders such as NULL blank. Those in `labels` only lose their outer
    spaces, so an arm may be called NA or 1.10. With `verbatim`, no cell is changed. Blank rows, footers and a closing
    total are always left out.
    """
    settings = settings or ReadSettings()

    def one(table: InputTable) -> pl.DataFrame:
        ids, named = (
            {column for name in names for column in matching(table.columns, name)} for names in (text, labels)
        )
        frame = typed(table, settings, ids, untouched=table.columns if verbatim else named)
        return frame.with_columns(as_text(frame[name]).str.strip_chars().replace("", None) for name in named)

    with opened(source, settings) as tables:
        frames = list(map(one, tables))
    for table, frame in zip(tables[1:], frames[1:], strict=True):
        if sorted(map(plain, frame.columns)) != sorted(map(plain, frames[0].columns)):
            raise InputError(
                f"{table.name} has the columns {listed(frame.columns)}, unlike {tables[0].name}. Pass one kind only."
            )
    alike = (frame.rename({find_column(frame.columns, name): name for name in frames[0].columns}) for frame in frames)
    return pl.concat(alike, how="diagonal_relaxed", rechunk=True)


@contextmanager
def opened(source: Source, settings: ReadSettings, *, spare: bool = False) -> Iterator[list[InputTable]]:
    """A source's tables, for as long as the block lasts. A workbook's `spare` sheets are left out unless wanted."""
    with scratch_folder() as scratch:
        tables = Opener(scratch, settings.encoding, KNOWN).tables(source)
        yield [table for table in tables if spare or not table.spare]


def typed(
    table: InputTable,
    settings: ReadSettings,
    text: Collection[str],
    numbers: Collection[str] = (),
    untouched: Collection[str] = (),
) -> pl.DataFrame:
    """One table, whole. Columns in `text` stay text, and those in `numbers` must be numbers."""
    pieces = [piece.load(table.columns) for piece in table.pieces]
    rows = pl.concat(pieces, rechunk=True) if pieces else table.sample.clear().with_row_index(LINE)
    written = table.form not in ("table", "Parquet", "Arrow")
    if written:
        rows = _without_asides(rows)
    lines, columns = rows[LINE], [column for column in rows if column.name != LINE]
    columns = [column for column in columns if column.count() or not column.name.startswith("(column ")]
    one = replace(held_table(table.name, pl.DataFrame({"": [0]}), table.form), unit=table.unit)
    usual = [{"decimal": "point"} if table.plain_numbers else {}]

    def run(tasks: list[Task]) -> list[tuple[list[pl.Series], Spelling]]:
        spelling = Spelling(tasks[0][2], lines=lines)
        return [([_column(cells, spelling) for cells in columns], spelling)]

    def _column(cells: pl.Series, spelling: Spelling) -> pl.Series:
        if cells.name in untouched:
            return cells
        if cells.name in text:
            return tidy(cells, _BLANKS, ids=True, many=True)
        if cells.name not in numbers:
            return _guessed(cells, spelling) if written and cells.dtype == pl.String else cells
        parsed = read_numbers(cells, spelling)
        for row in parsed.unreadable.arg_true().head(1) if parsed.unreadable is not None else ():
            raise InputError(
                f"{table.place(lines[row])} has {cells[row]!r:.60} in {cells.name!r}, which is not a number. "
                "Correct it, or leave it blank."
            )
        return parsed.values

    return pl.DataFrame(parse_settled([one], run, [settings], usual)[0][0][0])


def _without_asides(rows: pl.DataFrame) -> pl.DataFrame:
    """Leave out blank rows, rules, repeated headers, and closing totals and notes."""
    cells = [column for column in rows if column.name != LINE]
    if not cells or rows.is_empty():
        return rows
    aside = pl.repeat(True, len(rows), eager=True)
    header = aside.clone()
    for column in cells:  # few rows survive the first column, so the rest cost little
        if aside.any():
            aside &= ~column.str.contains(r"[^\s=_`-]").fill_null(False)
        if header.any():
            header &= column.eq_missing(column.name) | (column.is_null() & column.name.startswith("(column "))
    rows = rows.filter(~(aside | header))
    body = rows.drop(LINE)
    end = len(rows)
    while end > max(len(rows) - 5, 1) and body.width > 1:
        filled = [cell for cell in body.row(end - 1) if cell and cell.strip()]
        total = pl.Series(filled[:1]).str.contains(TOTAL).any() and not any(c.isalpha() for c in "".join(filled[1:]))
        note = len(filled) == 1 and body.width > 2 and (" " in filled[0].strip() or filled[0].startswith("#"))
        if not (total or note):
            break
        end -= 1
    return rows.head(end)


def _guessed(cells: pl.Series, spelling: Spelling) -> pl.Series:
    """A column of text as numbers, days or yes-and-no, if every cell is one. Codes such as 007 stay text."""
    top = tidy(cells.head(200)).drop_nulls()
    trial = Spelling(spelling.told, lines=spelling.lines)
    units = f"{MONEY_UNITS}|%"
    numeric = top.cast(pl.Float64, strict=False).count() == len(top) or (
        top.str.contains(r"\d").all() and read_numbers(top, Spelling(lines=spelling.lines), units).unreadable is None
    )
    if numeric and not cells.str.contains(_CODE).any():
        if (whole := cells.cast(pl.Int64, strict=False)).count() == cells.count() > 0:
            return whole
        parsed = read_numbers(cells, trial, units)
        signs = set() if parsed.units is None else set(parsed.units.drop_nulls().unique())
        if parsed.unreadable is None and len(signs) < 2 and parsed.values.count():
            spelling.shown |= trial.shown
            spelling.chosen |= trial.chosen
            if signs == {"%"}:
                return parsed.values / 100
            is_whole = (parsed.values % 1 == 0).all() and not cells.str.contains(r"[.,]\d\d?\D*$").any()
            return parsed.values.cast(pl.Int64) if is_whole else parsed.values
    text = tidy(cells, _BLANKS)
    if len(top) and top.str.to_lowercase().is_in(["true", "false"]).all():
        flags = text.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
        return flags if flags.count() == text.count() else text
    if len(top) and top.str.contains(_DATE).all():
        return _days(text, spelling)
    return text


def _days(text: pl.Series, spelling: Spelling) -> pl.Series:
    trial = Spelling(spelling.told, lines=spelling.lines)
    try:
        times = read_times(text, trial)
    except Question:
        return text
    if times.count() < text.count():
        return text
    spelling.shown |= trial.shown
    spelling.chosen |= trial.chosen
    return times.dt.date() if (times == times.dt.truncate("1d")).all() else times
