"""Times that say how far they are from UTC, and the shop's own clock. An offset is in minutes east of UTC."""

import re
from collections.abc import Sequence

import polars as pl

from regulars.ingest.values.text import per_value

OFFSET = pl.Int16
_SHIFT = r"(?P<sign>[-+−])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?"
_AFTER_CLOCK = r"\d:\d\d(?:[.,]\d+)?\s*(?:[ap]\.?m\.?)?\s*|\d{8}T?\d{6}"
_IN_CELL = rf"(?i)(?:{_AFTER_CLOCK})(?P<utc>z\b|\(?(?:utc|gmt))?\s*(?:{_SHIFT})?(?:[)\s]*$|\s*[(\[a-z])"
_IN_HEADER = rf"(?i)(?:^|[^a-z])(?P<utc>utc|gmt)(?:\s*{_SHIFT}|[^a-z]|$)"


def _minutes(text: pl.Expr, pattern: str) -> pl.Expr:
    part = text.str.extract_groups(pattern).struct.field
    size = part("hours").cast(OFFSET, strict=False) * 60 + part("minutes").cast(OFFSET, strict=False).fill_null(0)
    signed = pl.when(size <= 14 * 60).then(size * pl.when(part("sign") == "+").then(1).otherwise(-1))
    return pl.coalesce(signed, pl.when(part("utc").is_not_null()).then(0)).cast(OFFSET)


def written_offsets(cells: pl.Series) -> pl.Series:
    """The offset after each text's clock: `Z`, `UTC`, `+01:00` or `GMT-0500`. In `10:00-11:00` there is none."""

    def offset(text: pl.Expr) -> pl.Expr:
        return pl.when(~text.str.contains(r"^\s*\d\d?:\d\d\s*-")).then(_minutes(text, _IN_CELL))

    return per_value(cells, offset)


def clock_offsets(cells: pl.Series) -> pl.Series | None:
    """The offsets in a column of times of day, if it is text."""
    return written_offsets(cells) if cells.dtype == pl.String else None


def with_offsets(times: pl.Series, offsets: pl.Series | None, headers: Sequence[str]) -> pl.DataFrame:
    """`time`, with its `offset` if the cells give any, or a header such as `Created (UTC)` or `Time (UTC+8)` does.

    Times that are all at midnight are days, which are the same in any zone.
    """
    stamps, offset = times.to_frame("time"), pl.lit(offsets, OFFSET)
    if named := [header for header in headers if re.search("(?i)utc|gmt", header)]:
        spaced = pl.lit(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", named[0]))
        offset = offset.fill_null(_minutes(spaced, _IN_HEADER))
    elif offsets is None:
        return stamps
    marked = stamps.with_columns(offset=pl.when(pl.col("time").is_not_null()).then(offset))
    return marked if marked["offset"].count() and (times != times.dt.truncate("1d")).any() else stamps


def offsets_of(times: pl.Series) -> pl.Series:
    """The offsets of times that have a zone."""
    return (times.dt.base_utc_offset() + times.dt.dst_offset()).dt.total_minutes().cast(OFFSET)


def in_zone(rows: pl.DataFrame, zone: str) -> pl.DataFrame:
    """The rows with each `time` that has an `offset` as the clock in that zone showed it, and with its offset there."""
    utc = rows["time"] - (rows["offset"].cast(pl.Int64) * 60_000_000).cast(pl.Duration("us"))
    local = utc.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    return rows.with_columns(time=local.dt.replace_time_zone(None).fill_null(rows["time"]), offset=offsets_of(local))
