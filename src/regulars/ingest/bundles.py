"""Hundreds of small files, such as a till's daily ones, are read as one table: each would cost every build time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import accumulate

import polars as pl

from regulars.history.records import Period
from regulars.ingest.joins.links import Kind
from regulars.ingest.sources.tables import LINE, HeldRows, InputTable, take

FEWEST_FILES, MOST_ROWS, MOST_IN_ALL = 100, 500, 300_000


@dataclass(frozen=True)
class _Stacked:
    """Rows in memory that have their `LINE`."""

    frame: pl.DataFrame

    @property
    def rows(self) -> int:
        return len(self.frame)

    def load(self, columns: Sequence[str]) -> pl.DataFrame:
        return take(self.frame, [LINE, *columns])

    def digest(self) -> str:
        return HeldRows(self.frame, 0).digest()


def bundled(tables: list[InputTable], told: Mapping[str, str]) -> list[InputTable]:
    """The tables, with many small ones of one shape as one. Those that may hold the same order stay apart."""
    shapes: dict[tuple, list[InputTable]] = {}
    for table in tables if len(tables) >= FEWEST_FILES else ():
        if table.rows <= MOST_ROWS and len(table.pieces) == 1 and not table.joined:
            shapes.setdefault((table.form, *table.sample.schema.items()), []).append(table)
    bundles: list[InputTable] = []
    taken = set()
    for alike in (alike for alike in shapes.values() if len(alike) >= FEWEST_FILES):
        frames = [table.pieces[0].load(table.columns) for table in alike]
        shared = _overlapping(frames, Kind(alike, told))
        apart = [(table, rows) for n, (table, rows) in enumerate(zip(alike, frames, strict=True)) if n not in shared]
        taken |= {id(table) for table, _ in apart}
        batches: dict[int, list[tuple[InputTable, pl.DataFrame]]] = {}
        for one, rows in zip(apart, accumulate(len(rows) for _, rows in apart), strict=True):
            batches.setdefault(rows // MOST_IN_ALL, []).append(one)
        bundles += map(_bundle, batches.values())
    return bundles + [table for table in tables if id(table) not in taken]


def _overlapping(frames: list[pl.DataFrame], kind: Kind) -> set[int]:
    """The places of the tables that have a time, and an order's id there, which another has too."""
    times = kind.having("time", "clock")
    if not times:
        return set(range(len(frames)))
    rows = take(pl.concat(frames), [*times, *kind.having("order")[:1]])
    places = pl.Series([len(frame) for frame in frames]).to_frame("rows").with_row_index()
    marks = places.select(pl.col("index").repeat_by("rows").explode().drop_nulls()).with_columns(mark=rows.hash_rows())
    timed = marks.filter(rows.get_column(times[0]).cast(pl.String).str.contains(r"\d")).unique()
    return set(timed.filter(pl.col("mark").is_duplicated())["index"])


def _bundle(members: list[tuple[InputTable, pl.DataFrame]]) -> InputTable:
    lasts = [rows[LINE][-1] if len(rows) else 0 for _, rows in members]
    starts, first = [0, *accumulate(lasts)][:-1], members[0][0]
    rows = pl.concat([rows for _, rows in members], rechunk=True)
    shifts = pl.Series(starts, dtype=pl.UInt32).repeat_by(pl.Series([len(rows) for _, rows in members]))
    rows = rows.with_columns(rows[LINE] + shifts.explode().drop_nulls())
    return replace(
        first,
        name=f"{first.name} and {len(members) - 1:,} more" if len(members) > 1 else first.name,
        pieces=[_Stacked(rows)],
        sample=rows.drop(LINE).head(200),
        files=[(start, table.name) for start, (table, _) in zip(starts, members, strict=True)],
        warnings=[warning for table, _ in members for warning in table.warnings],
    )


def days_with_rows(spans: Sequence[Period], days: pl.Series) -> Iterator[Period]:
    """A bundle's spans, less the days on which it has no row: the file of such a day may simply be missing."""
    for span in spans:
        inside = days.filter(days.is_between(span.first, span.last)).sort().to_frame("day")
        runs = inside.group_by(
            (pl.col("day").diff() > timedelta(1)).fill_null(True).cum_sum().alias("run"), maintain_order=True
        )
        yield from (Period(first=run["day"][0], last=run["day"][-1]) for _, run in runs)
