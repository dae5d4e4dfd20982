"""The moves between stages and segments, added to their pages after a rebuild."""

import polars as pl

from regulars.analysis import Moves
from regulars.core.blocks import Block, Heading, Table, Text


def moves_blocks(moves: Moves) -> list[Block]:
    """How many moved, and the largest flows."""
    label, counts = moves.label, f"{moves.moved:,} customers changed {moves.label}, and {moves.arrived:,} are new"
    blocks: list[Block] = [Heading("Who moved since the last build"), Text(f"{counts} to the file.")]
    if moves.moved:
        flows = moves.largest.with_columns(pl.coalesce("was", f"former {label} " + pl.col("before")))
        spend = "Their spend so far", "money"
        blocks += [
            Table.of(flows, "The largest moves", was="From", now="To", people="Customers", spend=spend),
            Text(f"Their rows in customers.csv have a {label}_before that differs from {label}.", "note"),
        ]
    return blocks
