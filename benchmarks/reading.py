"""Reading a large export: `inspect` and clean shards, beside a plain Polars read that cleans nothing.

Run as `python benchmarks/reading.py [--small | --lines N]`.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import REGULARS, timed_command

BLOCK = 2_000_000
THE_LONG_WAY = "import sys, regulars, regulars.ingest.quick as q; q.PIECES = (); regulars.inspect(sys.argv[1])"


def write_export(path: Path, lines: int) -> None:
    """About three lines an order and ten a customer, over two years, written a block at a time."""
    rng = np.random.default_rng(0)
    prices = rng.gamma(4, 3, 2000).round(2)
    with path.open("wb") as file:
        for start in range(0, lines, BLOCK):
            size = min(BLOCK, lines - start)
            order = np.cumsum(rng.random(size) < 1 / 2.9)
            item, quantity = (2000 * rng.random(size) ** 3).astype(int), 1 + rng.poisson(0.2, size)
            seconds = 1_700_000_000 + (start + order * 2.9) * (730 * 86_400 / lines)
            pl.DataFrame(
                {
                    "customer": "C" + pl.Series(rng.integers(lines // 10, size=size + 1)[order]).cast(pl.String),
                    "order": start + order,
                    "time": pl.from_epoch(pl.Series(seconds.astype(int))),
                    "item": "S" + pl.Series(item).cast(pl.String),
                    "quantity": quantity,
                    "amount": (quantity * prices[item]).round(2),
                }
            ).write_csv(file, include_header=not start, datetime_format="%Y-%m-%d %H:%M:%S")


def split_export(path: Path, folder: Path) -> Path:
    """The same orders in a folder, as a table of orders and one of their lines."""
    rows = pl.scan_csv(path)
    folder.mkdir()
    heads = rows.filter(pl.col("order").ne_missing(pl.col("order").shift()))
    heads.select("order", "customer", "time").sink_csv(folder / "orders.csv")
    rows.drop("customer", "time").sink_csv(folder / "lines.csv")
    return folder


def main() -> None:
    """Time each reader in a process of its own."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="2M lines")
    parser.add_argument("--lines", type=int, default=20_000_000)
    options = parser.parse_args()
    lines = 2_000_000 if options.small else options.lines
    with tempfile.TemporaryDirectory() as folder:
        write_export(path := Path(folder) / "orders.csv", lines)
        python = sys.executable, "-c"
        jobs = (
            (*python, "import sys, polars; polars.read_csv(sys.argv[1])", path),
            (*REGULARS, "inspect", path, "--json"),
            (*python, THE_LONG_WAY, path),
        )
        turns = [[timed_command(*job) for job in jobs] for _ in range(5)]
        plain, receipt, long = (sorted(costs)[2] for costs in zip(*turns, strict=True))  # medians, as page faults vary
        shards = timed_command(*python, "import sys, regulars.ingest as o; o.read_orders(sys.argv[1])", path)
        joined = timed_command(*REGULARS, "inspect", split_export(path, Path(folder) / "tables"), "--json")
    print(f"{lines:,} lines. Plain Polars read: {plain}")
    costs = {"inspect": receipt, "inspect without early cleaning": long, "clean shards": shards}
    for job, cost in (costs | {"inspect, joining orders and lines": joined}).items():
        print(f"    {job}: {cost}: {cost.seconds / plain.seconds:.1f}x its time, {cost.cpu / plain.cpu:.1f}x its CPU")


if __name__ == "__main__":
    main()
