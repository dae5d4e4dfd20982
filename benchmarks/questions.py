"""`changes`, `worth`, `customer` and `due` on a large shop, each beside a plain Polars scan of its columns.

There are two scans: of `shop.orders`, whose ids are text, and of the same files' hashed ids, which is the quicker.
`due` scores every pair of a customer and a product, so it takes many scans.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import polars as pl
from shapes import Shape, write_orders
from timing import timed

import regulars
from regulars.api import build

ALWAYS = ["order", "time", "amount", "purchase"]
GROUPS = {"first-product": "item", "first-category": "item"}
GROUPS |= {role: role for role in ("store", "channel", "discount", "country")}


def run(shop: Path) -> None:
    """Time each question in this process, so that start-up is left aside."""
    built = regulars.load(shop)
    shards, customer = sorted((built.build / "orders").glob("*.parquet")), built.customers["customer"][-1]
    print(f"{built.receipt.orders:,} orders of {built.receipt.customers:,} customers")
    lines, keyed = built.orders, pl.scan_parquet(shards)
    questions = {
        "changes": (lambda: regulars.changes(shop), ["item"]),
        "worth": (lambda: regulars.worth(shop), []),
        **{
            f"worth --by {by}": (partial(regulars.worth, shop, by), [role])
            for by, role in GROUPS.items()
            if role in built.summary.roles and (by != "first-category" or "category" in built.summary.roles)
        },
        "customer": (lambda: regulars.customer(shop, customer), ["item", "quantity"]),
    }
    if "reorder" in built.summary.parts:
        questions["due"] = lambda: regulars.due(shop), ["item", "quantity"]
    for name, (ask, columns) in questions.items():
        print(f"{name}: {(ours := timed(ask, 3))}")
        scans = {
            "shop.orders": lines.select("customer", *ALWAYS, *columns),
            "hashed ids": keyed.select("key", *ALWAYS, *columns),
        }
        for what, query in scans.items():
            scan = timed(lambda query=query: len(query.collect()), 3)
            print(f"    {ours.seconds / scan.seconds:.2f} scans of {what} at {scan}; {ours.cpu / scan.cpu:.2f} by CPU")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=20_000_000)
    parser.add_argument("--shop", type=Path, help="A shop to keep, which is built only if it is not there.")
    arguments, add_sales = parser.parse_args(), build.add_sales
    with tempfile.TemporaryDirectory() as temporary:
        if not (shop := arguments.shop or Path(temporary, "shop")).exists():

            def timed_sales(*values: object, **keywords: object) -> object:
                print(f"What these questions add to a build: {(cost := timed(lambda: add_sales(*values, **keywords)))}")
                return cost.result

            build.add_sales = timed_sales
            write_orders(orders := Path(temporary, "orders.csv"), Shape(described=True), arguments.lines)
            regulars.build(orders, shop, only=["value", "reorder"])
        run(shop)
