"""What a build keeps of a bounded sample of its customers, so that This week can be worked out again at any time."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from regulars.analysis import Action, Members
from regulars.campaigns.audience import Customers
from regulars.campaigns.baseline import left_alone
from regulars.core.errors import InputError
from regulars.history import Orders
from regulars.history.ids import customer_keys
from regulars.pipeline.builds import scan_customers
from regulars.store.builds import Summary

PROSPECTS = "prospects.parquet"
MOST_CUSTOMERS = 50_000
WINDOWS = 28, 56


def write_prospects(
    build: Path, actions: Sequence[Action], orders: Orders | None, members: Mapping[str, Members]
) -> None:
    """Write a row for each sampled `customer`, if there are any actions.

    It has the `share` that was sampled, their `average_order`, the orders expected in each of `WINDOWS` if they are
    left alone, and the names of the `actions` that they match.

    Args:
        build: A draft with its customer table and summary.
        actions: Those of all its analyses.
        orders: The build's, if it keeps them.
        members: For an action that the customer table cannot settle.
    """
    if not actions:
        return
    ids = scan_customers(build).select("customer").collect().to_series()
    share = min(1, MOST_CUSTOMERS / max(len(ids), 1), *(one.share for one in members.values()))
    sampled = ids.filter(customer_keys(ids) <= share * 2**64).to_list() if share < 1 else None
    customers = Customers(build, Summary.load(build / "summary").as_of, None, sampled)
    table, matches = customers.table, []
    for action in actions:
        keys = members[action.name].keys if action.name in members else _matching(customers, action)
        matches.append(pl.when(pl.col("key").is_in(keys.implode())).then(pl.lit(action.name)))
    baselines = left_alone(orders, table, *WINDOWS) if orders else [None] * len(WINDOWS)
    for days, baseline in zip(WINDOWS, baselines, strict=True):
        table = table.with_columns(**{str(days): baseline.orders if baseline else customers.expected_orders(days)})
    kept = table.select(
        "customer",
        "average_order",
        *map(str, WINDOWS),
        share=float(share),
        actions=pl.concat_list(matches).list.drop_nulls(),
    )
    kept.write_parquet(build / PROSPECTS)


def _matching(customers: Customers, action: Action) -> pl.Series:
    try:
        return customers.matching(action.audience)["key"]
    except InputError:  # nobody in the sample has its stage or segment
        return customers.table["key"].clear()
