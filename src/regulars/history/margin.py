"""What an order line earned."""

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
