"""The sheets of an xlsx, xls or ods file."""

import re
import zipfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import polars as pl

from regulars.core.errors import InputError
from regulars.ingest.sources.failed_cells import marked_sheets
from regulars.ingest.sources.header import dated_rows_above, find_header, known_count
from regulars.ingest.sources.tables import InputTable, damaged, held_table

MOST_BLANK_CELLS = 10_000_000
_FILLED = r"""<(?:\w+:)?c\s[^<>]*?\br=["'][A-Z]+\d+["'](?:[^<>]*[^<>/])?><[^/]"""


def check_extent(archive: zipfile.ZipFile, name: str) -> None:
    """Refuse a sheet that is mostly the blank between its table and a stray cell. The reader would hold all of it."""
    for member in (member for member in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+", member)):
        filled, ends = 0, []
        with archive.open(member) as sheet:
            for block in iter(lambda: sheet.read(8 << 20) + sheet.readline(1 << 16), b""):
                tags = pl.Series([block.decode("latin-1")]).str.extract_all(_FILLED).explode().drop_nulls()
                cells = tags.str.extract_groups(r"""\br=["'](?P<letters>[A-Z]+)(?P<row>\d+)""").struct.unnest()
                filled += len(cells)
                ends += (
                    cells.group_by("letters").agg(pl.col("row").cast(pl.Int64, strict=False).max()).drop_nulls().rows()
                )
        if not ends:
            continue
        right, low = max(ends, key=lambda end: _column(end[0])), max(ends, key=lambda end: end[1])
        if _column(right[0]) * low[1] > MOST_BLANK_CELLS + 10 * filled:
            far = " and ".join(dict.fromkeys(f"{letters}{row}" for letters, row in (right, low)))
            raise InputError(
                f"{name} has a sheet of {filled:,} filled cells that reaches as far as {far}. Delete what lies "
                "outside the table, or save the table as CSV."
            )


def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def workbook_tables(path: Path, name: str, known: Collection[str]) -> list[InputTable]:
    """The sheet that most looks like the table, any other with the same headers, and the rest as `spare`."""
    import fastexcel

    sheets = []
    try:
        for title, visible, cells in marked_sheets(path.read_bytes(), name):
            top = [[cell or "" for cell in row] for row in cells.head(200).iter_rows()]
            if any(cell.strip() for row in top for cell in row):
                skipped, names = find_header(top, known)
                cells.columns = names
                table = held_table(f"{name} ({title})", cells.slice(skipped), "workbook", skipped + 1)
                table = replace(table, passed_over=dated_rows_above(top, skipped))
                likeness = visible, known_count(names, known), len(cells) * len(names)
                sheets.append((likeness, table))
    except fastexcel.FastExcelError as error:
        raise damaged(name, error) from None
    if not sheets:
        raise InputError(f"{name} is empty: it has no header and no orders or other rows. Export it again.")
    best, chosen = max(sheets, key=lambda sheet: sheet[0])
    shown = (table for likeness, table in sheets if likeness[0] == best[0])
    return [replace(table, spare=table.columns != chosen.columns) for table in shown]
