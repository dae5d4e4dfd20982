"""The shop's time zone holds for its whole history, so stored rows are moved when it is given late or changed."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from functools import partial
from pathlib import Path

import polars as pl

from regulars.engine import Engine
from regulars.history.parts import Part, write_part
from regulars.history.records import Export, History, Period
from regulars.ingest.values.zones import in_zone


def zone_of(history: History | None) -> str | None:
    """The zone that the stored times are in, if one was ever given."""
    return next((export.zone for export in history.exports if export.zone), None) if history else None


def rezoned(history: History, zone: str | None, engine: Engine) -> History:
    """The history with every time that came with an offset on the clock of this zone."""
    stale = [export for export in history.exports if zone and export.offsets and export.zone != zone]
    if not (zone and stale):
        return history
    parts = [part for export in stale for part in export.parts]
    results = engine.map(partial(_move, zone, engine.scratch), parts, "Changing the time zone")
    moved = {id(export): _moved(export, zone, [next(results) for _ in export.parts]) for export in stale}
    return history.having(exports=[moved.get(id(export), export) for export in history.exports])


def _move(zone: str, folder: Path, part: Part) -> tuple[Part, pl.DataFrame]:
    """The part in the zone, and what the first and last `time` of each of its days have `become`."""
    rows = part.read()
    after = in_zone(rows, zone) if "offset" in rows else rows
    times, time = rows.select("time", become=after["time"]).drop_nulls(), pl.col("time")
    ends = (time == time.min().over(time.dt.date())) | (time == time.max().over(time.dt.date()))
    return part if after.equals(rows) else write_part(after, folder), times.filter(ends).unique()


def _moved(export: Export, zone: str, parts: list[tuple[Part, pl.DataFrame]]) -> Export:
    """The ends of the export and of its spans move as the rows that stand there did."""
    times = pl.concat([ends for _, ends in parts]).rows() if parts else []
    days: dict[date, list[date]] = {}
    for time, become in times:
        days.setdefault(time.date(), []).append(become.date())

    def shifted(moment: datetime) -> datetime:
        time, become = min(times, key=lambda pair: (abs(pair[0] - moment), pair), default=(moment, moment))
        return moment + (become - time)

    def day(old: date, end: datetime) -> list[date]:
        return [shifted(end).date()] if old == end.date() else days.get(old, [old])

    spans = [Period(first=min(day(s.first, export.start)), last=max(day(s.last, export.end))) for s in export.spans]
    changes = {"start": shifted(export.start), "end": shifted(export.end), "spans": spans, "zone": zone}
    return export.model_copy(update=changes | {"parts": [part for part, _ in parts]})


def about_times(exports: Sequence[Export]) -> Iterator[str]:
    """The receipt's assumptions about the exports' clocks."""
    for export in exports:
        if not export.offsets:
            yield "A time that names no zone is taken to be the shop's own."
        elif export.zone:
            yield f"Times that are in UTC or have an offset are converted to {export.zone}."
        elif export.offsets == [0]:
            yield "Times in UTC stay in UTC, and so do their days. Give the shop's zone, as in --timezone Europe/Paris."
        else:
            yield "Times with an offset keep the clock that they show. Give --timezone if that is not the shop's."
