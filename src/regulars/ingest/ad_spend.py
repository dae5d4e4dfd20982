"""A table of advertising spend, as kept by hand or exported from an advertising account."""

import polars as pl

from regulars.core.errors import InputError
from regulars.core.text import bare, listed, plain
from regulars.ingest.settings import ReadSettings
from regulars.ingest.sources.opening import Source
from regulars.ingest.sources.tables import InputTable
from regulars.ingest.typed import opened, typed
from regulars.ingest.values.spelling import Spelling
from regulars.ingest.values.text import TOTAL, as_text
from regulars.ingest.values.times import read_times

_HEADERS = {
    "first": "day date week month reportingstarts start startdate from period datum monat mois fecha mes",
    "last": "reportingends end enddate to",
    "spend": "spend adspend amountspent cost costs adcost marketingspend spent amount totalcost kosten ausgaben total",
}
MOST_ROWS = 1_000_000


def read_ad_spend(source: Source, settings: ReadSettings, by: str | None) -> pl.DataFrame:
    """Rows of `spend` from a `first` day to a `last`, with a `group` if the table has a column named like `by`.

    A row with one date covers its month, week or day, whichever the table's dates step by.
    """
    with opened(source, settings) as tables:
        return pl.concat([_rows(table, settings, by) for table in tables], how="diagonal")


def _rows(table: InputTable, settings: ReadSettings, by: str | None) -> pl.DataFrame:
    if table.rows > MOST_ROWS:
        raise InputError(
            f"{table.name} has over {MOST_ROWS:,} rows. Give its sums by day or month.", setting="ad_spend"
        )
    headers = {bare(column): column for column in reversed(table.columns)}
    roles = {role: next((headers[h] for h in known.split() if h in headers), "") for role, known in _HEADERS.items()}
    if not (roles["first"] and roles["spend"]):
        raise InputError(
            f"{table.name} has the columns {listed(table.columns)}. Advertising spend needs one headed month, week or "
            "day, and one headed spend.",
            setting="ad_spend",
        )
    names = {plain(by or "").removeprefix("first")} | (
        {"source", "platform"} if "channel" in plain(by or "") else set()
    )
    group = next((column for column in table.columns if by and plain(column).removeprefix("first") in names), None)
    rows = typed(table, settings, [group] if group else [], [roles["spend"]])
    _refuse_unknown(table, settings, rows, roles["first"], roles["spend"])
    rows = rows.drop_nulls(roles["spend"])
    written, spend = rows[roles["first"]].cast(pl.String), rows[roles["spend"]]
    dated = _dated(written)
    for amount in spend.filter(written.is_null() & (spend != 0) & ((spend - spend.filter(dated).sum()).abs() > 0.02)):
        raise InputError(
            f"{table.name} has a spend of {amount:,.2f} with nothing in {roles['first']!r}. Give every row its date.",
            setting="ad_spend",
        )
    rows = rows.filter(dated)
    if rows.is_empty() or rows[roles["spend"]].sum() <= 0:
        raise InputError(f"{table.name} has no dated rows whose spend adds up to more than 0.", setting="ad_spend")
    first, header = _days(table, rows[roles["first"]]), bare(roles["first"])
    if header in ("day", "week", "month") or not roles["last"]:
        first, last = _periods(first, header)
    else:
        last = _days(table, rows[roles["last"]])
    if (last < first).any():
        raise InputError(f"{table.name} has a row that ends before it starts. Correct it.", setting="ad_spend")
    groups = {"group": rows[group]} if group else {}
    return pl.DataFrame({"first": first, "last": last, "spend": rows[roles["spend"]].cast(pl.Float64), **groups})


def _refuse_unknown(table: InputTable, settings: ReadSettings, rows: pl.DataFrame, first: str, spend: str) -> None:
    """A blank or a dash is no spend. `n/a` and the like may be one that is not known, which is not the same as 0."""
    if not rows[spend].has_nulls():
        return
    cells = typed(table, settings, [], untouched=table.columns).filter(rows[spend].is_null() & _dated(rows[first]))
    unknown = cells.filter(as_text(cells[spend]).str.contains(r"[\p{L}?]"))
    for day, cell in unknown.select(first, spend).head(1).iter_rows():
        raise InputError(
            f"{table.name} has {cell!r:.60} in {spend!r} for {day}. Write what was spent, or 0 if nothing was.",
            setting="ad_spend",
        )


def _dated(cells: pl.Series) -> pl.Series:
    written = cells.cast(pl.String)
    return ~(written.str.contains(TOTAL) | written.str.contains("(?i)^total")).fill_null(True)


def _days(table: InputTable, cells: pl.Series) -> pl.Series:
    """Days, or the first days of months such as 2025-06, 06/2025 and June 2025."""
    days = cells.cast(pl.Date) if cells.dtype.is_temporal() else None
    if cells.dtype.is_numeric() and cells.is_between(30_000, 80_000).all():  # a spreadsheet's count of days
        days = read_times(cells, Spelling()).dt.date()
    if days is None:
        text = cells.cast(pl.String).str.replace(r"^(\d{4})[-/.]?(\d\d?)$", "${1}-${2}-01")
        text = text.str.replace(r"^(\d\d?)[-/.](\d{4})$", "${2}-${1}-01")
        text = text.str.replace(r"^(\p{L}{3,})\.?[ ,-]+(\d{4})$", "1 ${1} ${2}")
        text = text.str.replace(r"^(\p{L}{3,})-(\d\d)$", "1 ${1} 20${2}")  # as Excel saves a month
        known = text.set(~text.str.contains(r"^\d{4}[-/.]?\d|\p{L}.*\d{4}"), None)
        days = read_times(known, Spelling(lines=pl.int_range(len(text), eager=True)), 2000).dt.date()
    for row in days.is_null().arg_true().head(1):
        raise InputError(
            f"{table.name} has {cells[row]!r:.60} in {cells.name!r}, which is not a day or a month. Write it as "
            "2025-06-30 or 2025-06.",
            setting="ad_spend",
        )
    return days


def _periods(days: pl.Series, header: str) -> tuple[pl.Series, pl.Series]:
    """The first and last day of each row. A month may be dated by its first day or its last."""
    steps = days.unique().sort().diff().dt.total_days().drop_nulls()
    if header == "week" or (header != "day" and len(steps) > 1 and (steps % 7 == 0).all() and steps.min() == 7):
        return days, days.dt.offset_by("6d")
    first, last = days.dt.month_start(), days.dt.month_end()
    monthly = header == "month" or (header != "day" and ((days == first).all() or (days == last).all()))
    return (first, last) if monthly else (days, days)
