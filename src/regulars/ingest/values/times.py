"""Days and times in their usual spellings. A time keeps the clock that it shows, and its offset is given apart."""

import re
from datetime import date, datetime

import polars as pl

from regulars.core.text import plain
from regulars.ingest.settings import Question
from regulars.ingest.values.spelling import Spelling
from regulars.ingest.values.text import as_text, spread, values_in
from regulars.ingest.values.zones import OFFSET, offsets_of, written_offsets

TIME = pl.Datetime("us")
_FIRST, _LAST = datetime(1900, 1, 2), datetime(2200, 1, 1)
_ISO = {10: "%Y-%m-%d", 16: "%Y-%m-%d_%H:%M", 19: "%Y-%m-%d_%H:%M:%S"}
_ISO_AND_MORE = r"^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[ Z+-]"
_MAY_HAVE_OFFSET = r"(?i)\d ?z\b|utc|gmt|:\d\d[\d.,apm ]*[-+−]\d|^\s*\d{9}|/Date\("
_DOT_NET = r"^\\?/Date\((\d+)(?:[-+]\d{4})?\)\\?/$"
_SHORT = r"^\s*(\d\d)\D(\d\d)\D(\d\d)\W*$"
_CLOCK = r"(?i)(\d{1,2})(?:[:h](\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?\s?m\b\.?)?|\s*([ap])\.?m\b\.?)"
_ZONE = (
    r"\s*(?:(?:uhr|hr?s\b\.?)\s*)?(?:z|[a-z]{2,4}t|utc|gmt|[a-z]+/[a-z_]+)?\s*(?:[-+−]\d\d?(?::?\d\d)?)?"
    r"(?:\s*[(\[].*[)\]]|\s+utc)?"
)
_MONTH_NAMES = (
    "january januar janner janvier enero gennaio januari janeiro",
    "february februar fevrier febrero febbraio februari fevereiro",
    "march marz maerz mrz mars marzo maart mrt marco maret",
    "april avril abril aprile",
    "may mai mayo maggio mei maio maj",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus augusti agustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro desember",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, None)
    if name[:length] != "jui"
}
_FILLER = re.compile(
    r"st|nd|rd|th|er|of|at|de|del|um|a|t|le|den|[年月日г]|(mon|tue|wed|thu|fri|sat|sun|lun|mar|mer|jeu|ven|sam|dim)\w*"
    r"|mo|di|mi|do|fr|sa|so|dienstag|mittwoch|donnerstag|freitag|sonntag|om|ore|alle|kl|las|[àa]s|feira|\w{3,7}dag"
    r"|miercoles|jueves|viernes|saba[dt]o|domingo|domenica|giovedi|segunda|terca|quarta|quinta|sexta"
)


def read_times(cells: pl.Series, spelling: Spelling, year: int | None = None) -> pl.Series:
    """Parse a column of days or times; null where a cell is blank or unreadable. `year` completes `11-03` or `1103`."""
    return read_stamps(cells, spelling, year)[0]


def read_stamps(cells: pl.Series, spelling: Spelling, year: int | None = None) -> tuple[pl.Series, pl.Series | None]:
    """`read_times`, and each time's offset from UTC, if the column may give any."""
    offsets = None
    if isinstance(cells.dtype, pl.Datetime):
        times, offsets = (
            cells.dt.replace_time_zone(None).cast(TIME),
            offsets_of(cells) if cells.dtype.time_zone else None,
        )
    elif cells.dtype == pl.Date:
        times = cells.cast(TIME)
    elif cells.dtype.is_numeric() and (counted := _counted(cells)).count() == cells.count():
        times, offsets = counted, _since_1970(cells)
    elif (iso := _iso(cells := as_text(cells))) is not None:
        times = iso
    elif cells.head(100).str.contains(_ISO_AND_MORE).all() and (stamps := _iso_with_offsets(cells)):
        times, offsets = stamps
    else:
        values = values_in(cells)
        times = spread(cells, values, _spelled(cells, values, spelling, year))
        if values.str.contains(_MAY_HAVE_OFFSET).any():
            offsets = written_offsets(cells).fill_null(
                _since_1970(cells.str.strip_chars().str.replace(_DOT_NET, "${1}"))
            )
    absurd = ~times.is_between(_FIRST, _LAST)
    return times.set(absurd.fill_null(False), None) if absurd.any() else times, offsets


def _since_1970(cells: pl.Series) -> pl.Series:
    """An offset of 0 for each cell that counts from 1970, as opposed to a spreadsheet's days or `20250314170500`."""
    numbers = cells.cast(pl.Float64, strict=False)
    return pl.select(pl.when((numbers > 1e8) & _counted(numbers).is_not_null()).then(pl.lit(0, OFFSET))).to_series()


def _iso_with_offsets(cells: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    """The quick way with a column like `2025-03-14 17:05:00 +0100`, if every cell is."""
    endings = cells.str.slice(19)
    if not endings.unique().str.contains(r"^ ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)$").all():
        return None
    times = _iso(cells.str.head(19))
    return None if times is None else (times, written_offsets("0:00:00" + endings))


def read_clocks(cells: pl.Series) -> pl.Series:
    """Parse a column of times of day, as durations since midnight."""
    cells = as_text(cells)
    values = values_in(cells)
    text = pl.col("value").str.normalize("NFKC").str.strip_chars()
    day_share = pl.when(text.str.contains(r"^0(\.\d+)?$")).then(text.cast(pl.Float64, strict=False))
    written = _clock(text.str.replace(r"^(\d\d?)\.?(\d\d)$", "${1}:${2}"))
    clocks = values.to_frame("value").select(pl.coalesce(_seconds((day_share * 86400).round()), written))
    return spread(cells, values, clocks.to_series())


def _iso(cells: pl.Series) -> pl.Series | None:
    """The column by one fixed format, if it fits every cell."""
    first = cells.head(100).drop_nulls().first()
    if not isinstance(first, str) or len(first) not in _ISO or not re.match(r"\d{4}-\d\d-\d\d([ T]|$)", first):
        return None
    form = _ISO[len(first)].replace("_", first[10:11])
    times = cells.str.to_datetime(form, time_unit="us", strict=False, cache=len(first) < 19)
    fits = times.null_count() == cells.null_count() and (cells.str.len_bytes() == len(first)).all()
    return times if fits else None


def _seconds(seconds: pl.Expr) -> pl.Expr:
    return (seconds * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Duration("us"))


def _clock(text: pl.Expr) -> pl.Expr:
    parts = text.str.extract_groups(_CLOCK).struct
    hour, minute = parts[0].cast(pl.Int32, strict=False), parts[1].cast(pl.Int32, strict=False).fill_null(0)
    second = parts[2].str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
    half = pl.coalesce(parts[3], parts[4]).str.to_lowercase()
    hour = pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    return pl.when((hour < 24) & (minute < 60) & (second < 60)).then(_seconds(hour * 3600 + minute * 60 + second))


def _counted(numbers: pl.Series) -> pl.Series:
    """Times held as numbers: a spreadsheet's days, or seconds and their fractions since 1970."""
    n = pl.first().cast(pl.Float64)
    since_1970 = pl.coalesce(
        pl.when(n.is_between(20_000, 80_000)).then(((n - 25_569) * 86_400).round()),
        *(pl.when((n / scale).is_between(3e8, 4.2e9)).then(n / scale) for scale in (1, 1e3, 1e6, 1e9)),
    )
    return numbers.to_frame("value").select(_seconds(since_1970).cast(pl.Int64).cast(TIME)).to_series()


def _spelled(cells: pl.Series, values: pl.Series, spelling: Spelling, year: int | None) -> pl.Series:
    """Each distinct value's time. The few distinct days are read in Python, and the clocks by pattern."""
    text = pl.col("value").str.normalize("NFKC").str.strip_chars().str.strip_prefix("'")
    text = text.str.replace(_DOT_NET, "${1}")
    text = text.str.replace(r"^(\d{8})T?(\d\d)(\d\d)(\d\d)Z?$", "${1} ${2}:${3}:${4}")
    text = text.str.replace(r"(\d[-/.]\w+[-/.]\d+,? \d\d?)\.(\d\d)\.(\d\d)", "${1}:${2}:${3}")
    text = text.str.replace(r"(\d{4} \d\d?)\.(\d\d)$", "${1}:${2}").str.replace(r"^(\d+)\.0+$", "${1}")
    parts = (
        values.to_frame("value")
        .select(text=text)
        .with_columns(day=pl.col("text").str.replace(_CLOCK + _ZONE, " "), clock=_clock(pl.col("text")))
    )
    counted = _counted(parts["text"].str.replace(",", ".").cast(pl.Float64, strict=False))
    days = parts["day"].filter(counted.is_null()).unique()
    by_year = _year_first(days, cells, values.filter(parts["day"].str.contains(_SHORT)), spelling)
    both = [by_year.get(day) or _readings(day, year) for day in days]
    spelling.yearless |= bool(year) and any(_readings(day, year) != _readings(day, None) for day in days)
    if not year and not counted.count() and not any(map(any, both)):
        _ask_year(cells, values.filter(parts["day"].is_in([day for day in days if any(_readings(day, 2000))])))
    midnight = pl.when(pl.col("day") == pl.col("text")).then(pl.duration(microseconds=0))
    clocks = parts.select(pl.coalesce("clock", midnight)).to_series()
    readings = {
        order: spread(parts["day"], days, pl.Series([pair[n] for pair in both], dtype=pl.Date)).cast(TIME) + clocks
        for n, order in enumerate(["dmy", "mdy"])
    }
    return spelling.pick("date_order", cells, values, readings).fill_null(counted)


def _year_first(
    days: pl.Series, cells: pl.Series, examples: pl.Series, spelling: Spelling
) -> dict[str, tuple[date | None, date | None]]:
    """The readings of days like 25-01-14, if their year comes first. The wrong order scatters orders over the years."""
    short = {day: found.groups() for day in days if (found := re.match(_SHORT, day))}
    if not short or examples.is_empty():
        return {}
    topic, example = ("year", cells.name), spelling.example(cells, examples[0])
    by_year = {day: _day(*numbers) for day, numbers in short.items()}
    shown = spelling.shown.setdefault(topic, {})
    if not all(by_year.values()):
        shown["last"] = example
        return {}
    firsts, lasts = ({int(numbers[place]) for numbers in short.values()} for place in (0, 2))
    years_if_first, years_if_last = max(firsts) - min(firsts), max(lasts) - min(lasts)
    known = [day for day in by_year.values() if day]
    if years_if_last * 365 > 20 * (max(known) - min(known)).days or len(lasts) > max(15, len(firsts)):
        shown["first"] = example
    elif years_if_last > max(7, 2 * years_if_first):
        shown |= {"first": example, "last": example}
    elif years_if_first > years_if_last:
        shown["last"] = example
    choice = spelling.told.get(topic) or next(iter(shown), "last")
    spelling.chosen[topic] = choice, example
    return {text: (day, day) for text, day in by_year.items()} if choice == "first" else {}


def _ask_year(cells: pl.Series, yearless: pl.Series) -> None:
    if len(yearless):
        seen = f"The dates in {cells.name!r}, such as {yearless[0]!r}, have no year."
        raise Question(
            seen,
            "Give it with --year. It is not saved, since the next file may be of another year.",
            {},
            setting="year",
        )


def _readings(text: str, year: int | None) -> tuple[date | None, date | None]:
    """The day that a text means if days come first, and if months do. They differ only where it is ambiguous."""
    numbers = re.findall(r"\d+", text)
    words = [plain(word) for word in re.findall(r"[^\W\d_]+", text)]
    if len(text) > 60 or not all(word in _MONTHS or _FILLER.fullmatch(word) for word in words):
        return None, None
    months = [_MONTHS[word] for word in words if word in _MONTHS]
    if len(numbers) == 1 and not months and len(digits := numbers[0]) in (3, 4, 8):
        numbers = [part for part in (digits[:-4], digits[-4:-2], digits[-2:]) if part]
        if len(numbers) == 2:
            return (_day(year, *numbers),) * 2
    match numbers:
        case [first, second] if months:
            written_year, day = (first, second) if len(first) == 4 else (second, first)
            return (_day(written_year, months[-1], day),) * 2
        case [day] if months:
            return (_day(year, months[-1], day),) * 2
        case [first, second, third] if not months and len(first) == 4:
            return (_day(first, second, third),) * 2
        case [first, second, third] if not months:
            return _day(third, second, first), _day(third, first, second)
        case [first, second]:
            return _day(year, second, first), _day(year, first, second)
    return None, None


def _day(year: str | int | None, month: str | int, day: str) -> date | None:
    if year is None or len(str(year)) not in (2, 4) or len(day) > 2 or len(str(month)) > 2:
        return None
    number = int(year)
    try:
        return date(number if number > 99 else number + (2000 if number < 69 else 1900), int(month), int(day))
    except ValueError:
        return None
