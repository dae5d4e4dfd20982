"""Tables out: CSV that Excel opens correctly, Parquet and xlsx."""

import io
from pathlib import Path

import polars as pl
import polars.selectors as cs

from regulars.core.errors import InputError
from regulars.history.orders import GROUP_ROWS
from regulars.store.files import replacing

XLSX_ROWS, XLSX_COLUMNS, XLSX_CHARACTERS = 1_048_575, 16_384, 32_767
_CELL_FORMATS: dict[object, str] = {
    pl.Date: "yyyy-mm-dd",
    pl.Datetime: "yyyy-mm-dd hh:mm:ss",
    pl.Time: "hh:mm:ss",
    pl.Duration: "[h]:mm:ss",
    pl.Float32: "#,##0.000",
    pl.Float64: "#,##0.000",
}


def write_table(table: pl.DataFrame | pl.LazyFrame, path: Path, *, for_excel: bool = True) -> None:
    """Write by the file's extension, whole or not at all.

    A CSV gets a byte-order mark, unless it is an upload for another program rather than `for_excel`.
    """
    kind = path.suffix.lower()
    if kind not in {".csv", ".parquet", ".xlsx"}:
        raise InputError(f"Cannot tell what to write to {path}. End its name in .csv, .parquet or .xlsx.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Make it, or choose another place.")
    with replacing(path) as draft:
        if kind == ".parquet":
            table.lazy().sink_parquet(draft, row_group_size=GROUP_ROWS)
        elif kind == ".csv":
            _as_text(table.lazy()).sink_csv(draft, include_bom=for_excel, datetime_format="%Y-%m-%d %H:%M:%S")
        else:
            _write_workbook(table.lazy(), draft)


def check_fits_sheet(rows: int) -> None:
    """Refuse a table that is too long for Excel."""
    if rows > XLSX_ROWS:
        raise InputError(f"A sheet holds {XLSX_ROWS:,} rows and this table has more. Use .csv or .parquet instead.")


def guard(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before what a spreadsheet would run as a formula. Phone numbers and numbers stay."""
    formula = text.str.contains(r"^[=+\-@\t\r]") & ~text.str.contains(r"^[+\-][\d .,]*([eE][+\-]?\d+)?%?$")
    return pl.when(formula).then("'" + text).otherwise(text)


def unguarded(texts: pl.Series) -> pl.Series:
    """The texts as they were before `guard`."""
    return texts.str.replace(r"^'([=+\-@\t\r])", "$1")


def _as_text(table: pl.LazyFrame) -> pl.LazyFrame:
    names = table.collect_schema().names()
    headers = pl.select(guard(pl.lit(pl.Series(names, dtype=pl.String)))).to_series()
    texts = table.select(cs.string(include_categorical=True) | cs.enum()).collect_schema().names()
    guarded = table.with_columns(guard(pl.nth(names.index(name)).cast(pl.String)).alias(name) for name in texts)
    return guarded.rename(dict(zip(names, headers, strict=True)))


def _write_workbook(table: pl.LazyFrame, path: Path) -> None:
    """As plain cells. Excel's own tables refuse headers that differ only in case, and XlsxWriter then writes none."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    rows = table.head(XLSX_ROWS + 1).collect()
    check_fits_sheet(len(rows))
    if rows.width > XLSX_COLUMNS:
        raise InputError(f"A sheet holds {XLSX_COLUMNS:,} columns and this table has more. Use .csv or .parquet.")
    columns = [_for_cells(column) for column in rows]
    content = io.BytesIO()  # a zip file that fails on a full disk prints a traceback when it is collected
    try:
        with Workbook(content, {"nan_inf_to_errors": True, "remove_timezone": True}) as workbook:
            sheet = workbook.add_worksheet()
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # never a formula or a link
            sheet.write_row(0, 0, rows.columns, workbook.add_format({"bold": True}))
            for place, column in enumerate(columns):
                shown = workbook.add_format({"num_format": _CELL_FORMATS.get(column.dtype.base_type(), "General")})
                sheet.write_column(1, place, column.to_list(), shown)
            sheet.autofilter(0, 0, len(rows), rows.width - 1)
            sheet.freeze_panes(1, 0)
            sheet.autofit()
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError that it wraps, from a temporary file
    path.write_bytes(content.getbuffer())


def _for_cells(column: pl.Series) -> pl.Series:
    """The column as values that cells hold exactly. A whole number of over 15 digits, such as an id, becomes text."""
    kind = column.dtype
    if kind.is_nested() or kind in (pl.Binary, pl.Object):
        column = pl.Series(column.name, [None if cell is None else str(cell) for cell in column.to_list()], pl.String)
    elif kind in (pl.Categorical, pl.Enum) or (kind.is_integer() and (column.cast(pl.Float64).abs() >= 1e15).any()):
        column = column.cast(pl.String)
    if column.dtype == pl.String and (long := column.str.len_chars() > XLSX_CHARACTERS).any():
        raise InputError(
            f"A cell holds {XLSX_CHARACTERS:,} characters, and column {column.name!r} has more in row "
            f"{long.arg_true()[0] + 1:,}. Use .csv or .parquet instead."
        )
    return column
