"""A whole default build of a large CSV: its time and peak memory. `--peers` also runs `usual_stack.py` on it."""

import argparse
import sys
import tempfile
from pathlib import Path

import polars as pl
from shapes import Shape, write_orders
from timing import REGULARS, compare, timed_command

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=20_000_000)
    parser.add_argument("--peers", action="store_true")
    options = parser.parse_args()
    lines = options.lines
    with tempfile.TemporaryDirectory() as temporary:
        orders, shop = Path(temporary, "orders.csv"), Path(temporary, "shop")
        write_orders(orders, Shape(), lines)
        cost = timed_command(*REGULARS, "build", orders, "--out", shop)
        customers = pl.scan_parquet(shop / "customers.parquet").select(pl.len()).collect().item()
        stack = sys.executable, Path(__file__).with_name("usual_stack.py"), orders, Path(temporary, "theirs.csv")
        peers = {"The usual stack": timed_command(*stack)} if options.peers else {}
        compare(f"{lines:,} lines ({orders.stat().st_size / 1e9:.1f} GB), {customers:,} customers", cost, peers)
        print(f"The report is {(shop / 'report.html').stat().st_size / 1e6:.1f} MB")
