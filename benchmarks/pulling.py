"""The peak memory of a first pull, at a tenth of the orders and at all of them, from the tests' stand-ins.

Run as `python benchmarks/pulling.py [--orders N] [--vendor NAME]`. Only the seconds include the stand-in's.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from timing import timed_command

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from standins import VENDORS, SimulatedShop

DAYS = 1000
PULL = """
import datetime, sys
from regulars.pipeline.pulling import Folder, pull
with pull(Folder(sys.argv[1]), datetime.date.min) as pulled:
    assert not pulled.faults, pulled.faults
    assert pulled.deliveries[0].table.rows >= int(sys.argv[2])
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orders", type=int, default=200_000)
    parser.add_argument("--vendor", choices=VENDORS, action="append")
    given = parser.parse_args()
    for orders in (given.orders // 10, given.orders):
        shop = SimulatedShop(days=DAYS, each=max(orders // DAYS, 1), people=orders // 4)
        for name in given.vendor or VENDORS:
            with VENDORS[name](shop) as server, tempfile.TemporaryDirectory() as folder:
                server.logging = False
                cost = timed_command(sys.executable, "-c", PULL, server.connect(Path(folder)), len(shop.orders))
            print(f"{name}, {len(shop.orders):,} orders: {cost}", flush=True)


if __name__ == "__main__":
    main()
