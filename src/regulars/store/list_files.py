"""Tables that a user may have saved again, as CSV in any encoding or as workbooks: reading them, and dropping rows."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from regulars.core.text import encoding_of
from regulars.engine.scratch import scratch_folder
from regulars.ingest.sources.opening import Opener
from regulars.ingest.sources.tables import InputTable, parquet_table, take
from regulars.store.export import write_table
from regulars.store.files import replacing
from regulars.store.traces import HEADER_ROWS, Traces

DELIMITED, WORKBOOKS = {".csv", ".tsv", ".txt"}, {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
TABLES = {*DELIMITED, *WORKBOOKS, ".parquet"}
OTHER_EXPORTS = {".arrow", ".json", ".jsonl", ".ndjson"}
AT_ONCE = 50_000


class Row(NamedTuple):
    """A row's cells and, in a text file, the lines that it was read from."""

    cells: list[str]
    text: str = ""


def codec_of(path: Path) -> str:
    """Unicode if the file is that, or else Latin-1, in which any bytes are written back as they were read."""
    with path.open("rb") as file:
        return encoding_of(file.read(1 << 22), "latin-1")


def holds(path: Path, traces: Traces, *, is_list: bool) -> bool:
    """Whether one of the `TABLES` has a row of an erased person."""
    return any(theirs for rows in _sheets(path).values() for _, theirs in _judged(rows, traces, is_list))


def export_holds(path: Path, traces: Traces) -> bool:
    """Whether a file has such a row when it is opened as a build would open it: by its bytes, whatever its name."""
    with scratch_folder() as scratch:
        tables = Opener(scratch, None, ()).tables(path)
        return any(theirs for table in tables for _, theirs in _judged(_rows_of(table), traces, False))


def drop_rows(path: Path, traces: Traces) -> None:
    """Take erased people out of a list. Other lines keep their bytes; a workbook keeps only its values.

    A kind of file that cannot be written is left as it is.
    """
    kind = path.suffix.lower()
    if kind not in {*DELIMITED, ".xlsx", ".parquet"} or not holds(path, traces, is_list=True):
        return
    sheets = {name: _judged(rows, traces, True) for name, rows in _sheets(path).items()}
    if kind == ".parquet":
        write_table(pl.read_parquet(path, glob=False).filter([not theirs for _, theirs in sheets[""]][1:]), path)
        return
    kept = {name: (row for row, theirs in judged if not theirs) for name, judged in sheets.items()}
    with replacing(path) as draft:
        if kind in DELIMITED:
            with draft.open("w", encoding=codec_of(path), newline="") as file:
                file.writelines(row.text for row in kept[""])
        else:
            from xlsxwriter import Workbook

            with Workbook(draft, {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}) as book:
                for name, rows in kept.items():
                    sheet = book.add_worksheet(name)
                    for number, row in enumerate(rows):
                        sheet.write_row(number, 0, row.cells)


def _judged(rows: Iterable[Row], traces: Traces, is_list: bool) -> Iterator[tuple[Row, bool]]:
    rows, head = iter(rows), None
    while some := list(islice(rows, AT_ONCE)):
        cells = [row.cells for row in some]
        head = head or cells[:HEADER_ROWS]
        yield from zip(some, traces.in_rows(head, cells, is_list=is_list), strict=True)


def _sheets(path: Path) -> dict[str, Iterable[Row]]:
    if path.suffix.lower() in DELIMITED:
        return {"": _delimited(path)}
    if path.suffix.lower() == ".parquet":
        return {"": _rows_of(parquet_table(path.name, [path]))}
    import fastexcel

    book = fastexcel.read_excel(path.read_bytes())
    return {
        name: _cells(book.load_sheet(name, header_row=None, dtypes="string").to_polars()) for name in book.sheet_names
    }


def _rows_of(table: InputTable) -> Iterator[Row]:
    """A piece at a time. A streamed query would go on in Polars' threads after a search had ended, even at exit."""
    yield Row(table.columns)
    for piece in table.pieces:
        yield from _cells(take(piece.load(table.columns), table.columns))


def _cells(table: pl.DataFrame) -> Iterator[Row]:
    return (Row(["" if cell is None else str(cell) for cell in row]) for row in table.iter_rows())


def _delimited(path: Path) -> Iterator[Row]:
    with path.open(encoding=codec_of(path), newline="") as file:
        head, taken = list(islice(file, HEADER_ROWS)), list[str]()

        def lines() -> Iterator[str]:
            for line in chain(head, file):
                taken.append(line)
                yield line

        for cells in csv.reader(lines(), delimiter=max(",;\t|", key="".join(head).count)):
            yield Row(cells, "".join(taken))
            taken.clear()
