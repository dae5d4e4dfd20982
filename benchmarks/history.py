"""A large shop's default builds after the first: with a new week, with no file, and with everything exported again."""

import argparse
import tempfile
from datetime import timedelta
from pathlib import Path

import polars as pl
from shapes import Shape, write_orders
from timing import REGULARS, timed_command


def megabytes(folder: Path) -> float:
    """What a folder's files take."""
    return sum(path.stat().st_size for path in folder.rglob("*")) / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=20_000_000)
    with tempfile.TemporaryDirectory() as temporary:
        whole, old, week, shop = (Path(temporary, name) for name in ("whole.csv", "old.csv", "week.csv", "shop"))
        write_orders(whole, Shape(), parser.parse_args().lines)
        orders, day = pl.scan_csv(whole, infer_schema=False), pl.col("time").str.head(10).str.to_date()
        cut = orders.select(day.max()).collect().item() - timedelta(7)
        orders.filter(day <= cut).sink_csv(old)
        orders.filter(day > cut).sink_csv(week)
        jobs = {"The first build": [old], "A new week": [week], "No file": [], "All exported again": [whole]}
        for job, files in jobs.items():
            print(f"{job}: {timed_command(*REGULARS, 'build', *files, '--out', shop)}", flush=True)
            print(f"    history/ takes {megabytes(shop / 'history'):.0f} MB", flush=True)
        print(f"Undoing: {timed_command(*REGULARS, 'imports', shop, '--undo')}")
        print(f"The orders take {whole.stat().st_size / 1e6:.0f} MB as CSV")
