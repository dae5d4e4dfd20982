"""Who moved between stages and segments since the last build with earlier orders."""

from datetime import date
from pathlib import Path

import polars as pl

from regulars.analysis import Moves
from regulars.pipeline.builds import Summary, scan_customers

MOST_MOVES = 12


def with_earlier_labels(table: pl.LazyFrame, labels: list[str], as_of: date, previous: Path | None) -> pl.LazyFrame:
    """Add `LABEL_before` for each label. Building the same days again keeps the comparison that there was."""
    if previous is None or (then := Summary.load(previous / "summary").as_of) > as_of:
        return table
    earlier = scan_customers(previous)
    sources = {f"{name}_before": name if then < as_of else f"{name}_before" for name in labels}
    columns = {column: source for column, source in sources.items() if source in earlier.collect_schema()}
    if not columns:
        return table
    return table.join(earlier.select("customer", **columns), on="customer", how="left", maintain_order="left")


def count_moves(customers: pl.LazyFrame, label: str) -> Moves | None:
    """The changes in a label, whose names are in `LABEL_name` if it has any; None if it has no earlier values."""
    if f"{label}_before" not in (columns := customers.collect_schema()):
        return None
    now = pl.col(f"{label}_name" if f"{label}_name" in columns else label).cast(str)
    flows = customers.group_by(before=pl.col(f"{label}_before").cast(str), after=pl.col(label).cast(str), now=now)
    known = flows.agg(people=pl.len(), spend=pl.col("spend").sum()).collect()
    moved = known.filter(pl.col("before") != pl.col("after")).sort("people", "before", "after", descending=True)
    was = pl.col("before").replace_strict(dict(known["after", "now"].rows()), default=None, return_dtype=pl.String)
    return Moves(
        label=label,
        moved=int(moved["people"].sum()),
        arrived=int(known.filter(pl.col("before").is_null())["people"].sum()),
        largest=moved.head(MOST_MOVES).with_columns(was=was).drop("after"),
    )
