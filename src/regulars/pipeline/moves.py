"""Who moved between stages and segments since the last build with earlier orders."""

from datetime import date
from pathlib import Path

import polars as pl

from regulars.pipeline.builds import Summary

TRACKED = ("stage", "segment")


def with_earlier_labels(table: pl.LazyFrame, as_of: date, previous: Path | None) -> pl.LazyFrame:
    """Add `stage_before` and `segment_before`. Building the same days again keeps the comparison that there was."""
    if previous is None or (then := Summary.load(previous / "summary").as_of) > as_of:
        return table
    earlier = pl.scan_parquet(previous / "public" / "customers.parquet", glob=False)
    had, has = earlier.collect_schema(), table.collect_schema()
    sources = {f"{name}_before": name if then < as_of else f"{name}_before" for name in TRACKED if name in has}
    labels = {column: pl.col(source) for column, source in sources.items() if source in had}
    if not labels:
        return table
    return table.join(earlier.select("customer", **labels), on="customer", how="left", maintain_order="left")
