"""A workbook's cells as text, where a failed formula does not pass for a blank, as it does in fastexcel."""

import io
import re
import zipfile
from collections.abc import Iterator

import polars as pl

from regulars.ingest.sources.tables import damaged

FAILED = "#ERROR!"
_TYPE = re.compile(rb"""t=(?:"e"|'e')""")
_CELL = re.compile(
    rb"""(<(?:\w+:)?c\s[^<>]*?\b)t=["']e["']([^<>]*(?<!/)>(?:(?!</(?:\w+:)?c>).)*?<(?:\w+:)?v>)[^<]*""", re.S
)


def marked_sheets(content: bytes, name: str) -> Iterator[tuple[str, bool, pl.DataFrame]]:
    """Each sheet's title, whether it is visible, and its cells."""
    import fastexcel

    zipped = content.startswith(b"PK")
    book = fastexcel.read_excel(_failures_as_text(content) if zipped else content)
    for title in book.sheet_names:
        sheet = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
        columns = sheet.to_polars().get_columns()
        if not zipped and any(column.has_nulls() for column in columns):
            for place, rows in _failures_in_xls(content, title, name).items():
                columns[place] = columns[place].scatter(rows, FAILED)
        yield title, sheet.visible == "visible", pl.DataFrame(columns)


def _failures_as_text(content: bytes) -> bytes:
    """An xlsx file in which each failed cell holds the text `FAILED`."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        sheets = (member for member in archive.namelist() if member.startswith("xl/worksheets/"))
        failing = {member for member in sheets if _TYPE.search(archive.read(member))}
        if not failing:
            return content
        with zipfile.ZipFile(marked := io.BytesIO(), "w") as copy:
            for member in archive.namelist():
                data = archive.read(member)
                copy.writestr(member, _CELL.sub(rb'\1t="str"\2' + FAILED.encode(), data) if member in failing else data)
    return marked.getvalue()


def _failures_in_xls(content: bytes, title: str, name: str) -> dict[int, list[int]]:
    """The rows that failed in each column. Columns count from the first that holds anything."""
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=content, logfile=io.StringIO(), on_demand=True, ignore_workbook_corruption=True
        )
        sheet = book.sheet_by_name(title)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError) as error:
        raise damaged(name, error) from None
    kinds = [pl.Series(sheet.col_types(column)) for column in range(sheet.ncols)]
    first = next((place for place, column in enumerate(kinds) if (column != xlrd.XL_CELL_EMPTY).any()), 0)
    failed = ((column == xlrd.XL_CELL_ERROR).arg_true().to_list() for column in kinds[first:])
    return {place: rows for place, rows in enumerate(failed) if rows}
