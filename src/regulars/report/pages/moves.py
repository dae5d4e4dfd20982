"""The moves between stages and segments, added to their pages after a rebuild."""

import polars as pl

from regulars.core.blocks import Block, Heading, Page, Table, Text

LABELS = {"Slipping": "stage", "Segments": "segment"}
MOST_ROWS = 12


def with_moves(page: Page, customers: pl.LazyFrame) -> Page:
    """The page, with a table of who moved if its label has an earlier value."""
    label = LABELS.get(page.title)
    if label is None or f"{label}_before" not in customers.collect_schema():
        return page
    before, now = pl.col(f"{label}_before").cast(pl.String), pl.col(label).cast(pl.String)
    name = pl.col("segment_name" if label == "segment" else label).cast(pl.String)
    flows = customers.group_by(before=before, now=now, name=name).agg(people=pl.len(), spend=pl.col("spend").sum())
    known = flows.collect()
    names = dict(known.select("now", "name").iter_rows())
    arrived = known.filter(pl.col("before").is_null())["people"].sum()
    moved = known.filter(pl.col("before") != pl.col("now")).sort("people", "before", "now", descending=True)
    blocks: list[Block] = [
        Heading(text="Who moved since the last build"),
        Text(text=f"{moved['people'].sum():,} customers changed {label}, and {arrived:,} are new to the file."),
    ]
    if len(moved):
        rows = [
            (names.get(a, f"former {label} {a}"), names[b], people, spend)
            for a, b, _, people, spend in moved.head(MOST_ROWS).iter_rows()
        ]
        table = pl.DataFrame(rows, schema=["From", "To", "Customers", "Their spend so far"], orient="row")
        blocks += [
            Table(title="The largest moves", data=table, formats={"Their spend so far": "money"}),
            Text(text=f"Their rows in customers.csv have a {label}_before that differs from {label}.", tone="note"),
        ]
    return page.model_copy(update={"blocks": [*page.blocks, *blocks]})
