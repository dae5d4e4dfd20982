"""Lines that were priced from the catalogue keep their price when they are exported again beside a newer one."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

import polars as pl

from regulars.engine import Engine
from regulars.history.parts import Part, write_part
from regulars.history.records import Export

PRICE = "unit price (catalogue)"
"""The header of such a price in a joined table."""
_LINE = ["time", "number", "item"]
_Dated = tuple[Part, datetime | None, datetime | None]


def at_stored_prices(export: Export, stored: Sequence[Export], engine: Engine) -> Export:
    """The export, with the stored price on each line that the history has already."""
    earlier = [old for old in stored if PRICE in old.columns.values() and old.start <= export.end]
    parts = [part for old in earlier if export.start <= old.end for part in old.parts]
    if PRICE not in export.columns.values() or not parts:
        return export
    dated = list(engine.map(_dated, parts, "Finding earlier prices"))
    kept = engine.map(partial(_repriced, dated, engine.scratch), export.parts, "Keeping earlier prices")
    return export.model_copy(update={"parts": list(kept)})


def _dated(part: Part) -> _Dated:
    first, last = part.read(["time"]).select(first=pl.min("time"), last=pl.max("time")).row(0)
    return part, first, last


def _repriced(stored: list[_Dated], folder: Path, part: Part) -> Part:
    _, start, end = _dated(part)
    near = [old for old, first, last in stored if start and end and first and last and first <= end and start <= last]
    if not near:
        return part
    rows = part.read()
    off = pl.col("discount") if "discount" in rows else pl.lit(0.0)
    unit = ((pl.col("amount") + off.fill_null(0.0)) / pl.col("quantity")).round(6)
    before = pl.concat([rows.clear(), *(old.read() for old in near)], how="diagonal_relaxed").filter(unit.is_finite())
    prices = before.group_by(_LINE).agg(then=unit.max())
    rows = rows.join(prices, on=_LINE, how="left", nulls_equal=True, maintain_order="left")
    factor = pl.when(unit != 0).then(pl.col("then") / unit).fill_null(1.0).fill_nan(1.0)
    if rows.select((factor == 1).all()).item():
        return part
    money = pl.col(name for name in ("amount", "discount") if name in rows)
    return write_part(rows.with_columns((money * factor).round(6)).drop("then"), folder)
