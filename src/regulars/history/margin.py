"""What an order line earned."""

from typing import Any

import polars as pl


def line_margins(lines: pl.DataFrame, unit_costs: pl.Series | None) -> pl.Series | None:
    """Each line's stated profit, or else its amount less its own cost, or else less its product's cost.

    Args:
        lines: A shard's lines.
        unit_costs: The cost of one unit of each product, by row of `Orders.items`.

    A line with none of the three is null. The result is None if there is no such column at all.
    """
    sources = [lines["profit"]] if "profit" in lines else []
    if "cost" in lines:
        sources.append(lines["amount"] - lines["cost"])
    if unit_costs is not None and len(unit_costs):
        sources.append(lines["amount"] - lines["quantity"] * unit_costs.gather(lines["item"]))
    return pl.select(pl.coalesce(sources)).to_series() if sources else None


def full_price(paid: Any, discount: Any) -> Any:
    """What was asked before a discount, given as a share of that price. Takes numbers, arrays or expressions."""
    return paid / (1 - discount)


def profit_at(paid: Any, full: Any, margin: float) -> Any:
    """What is left of money paid for goods whose `margin` is a share of their `full` price."""
    return paid - (1 - margin) * full
