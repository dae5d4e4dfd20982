"""`changes`, `worth` and `customer` on a large shop, each beside a plain Polars scan of the columns that it needs."""

import argparse
import tempfile
from pathlib import Path

import polars as pl
from shapes import Shape, write_orders
from timing import compare, timed

import regulars
from regulars.api import build

ORDERS = ["key", "order", "time", "amount", "purchase"]


def run(shop: Path) -> None:
    """Time each question in this process, so that start-up is left aside."""
    built = regulars.load(shop)
    shards, customer = sorted((built.build / "orders").glob("*.parquet")), built.customers["customer"][-1]
    print(f"{built.receipt.orders:,} orders of {built.receipt.customers:,} customers")
    questions = {
        "changes": (lambda: regulars.changes(shop), [*ORDERS, "item"]),
        "worth": (lambda: regulars.worth(shop), ORDERS),
        "worth --by first-product": (lambda: regulars.worth(shop, "first-product"), [*ORDERS, "item"]),
        "customer": (lambda: regulars.customer(shop, customer), ["customer", *ORDERS[1:], "item", "quantity"]),
    }
    for name, (ask, columns) in questions.items():
        ours, scan = timed(ask, 3), timed(lambda: len(pl.read_parquet(shards, columns=columns)), 3)  # noqa: B023
        compare(name, ours, {"the scan": scan})
        print(f"    takes {ours.seconds / scan.seconds:.2f} scans, and {ours.cpu / scan.cpu:.2f} by CPU time")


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
            write_orders(orders := Path(temporary, "orders.csv"), Shape(), arguments.lines)
            regulars.build(orders, shop, only="value")
        run(shop)
