"""The peak memory of a first pull, at a tenth of the orders and at all of them, from the tests' stand-ins and SQLite.

Run as `python benchmarks/pulling.py [--orders N] [--vendor NAME]`. Only the seconds include the stand-in's.
"""

import argparse
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from timing import timed_command

from regulars.ingest.connectors.keys import Secrets

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from standins import VENDORS, SimulatedShop

DAYS, SOURCES = 1000, [*VENDORS, "database"]
PULL = """
import datetime, sys
from regulars.pipeline.pulling import Folder, pull
with pull(Folder(sys.argv[1]), datetime.date.min) as pulled:
    assert not pulled.faults, pulled.faults
    assert pulled.deliveries[0].table.rows >= int(sys.argv[2])
"""


@contextmanager
def connected(name: str, shop: SimulatedShop, folder: Path) -> Iterator[Path]:
    """A folder that is set up to pull the shop's orders from that source."""
    if name in VENDORS:
        with VENDORS[name](shop) as server:
            server.logging = False
            yield server.connect(folder)
        return
    rows = (
        (order.number, order.person and order.person.email, str(order.time), line.product.name, line.net / 100)
        for order in shop.orders
        for line in order.lines
    )
    with closing(sqlite3.connect(file := folder.with_suffix(".db"))) as database, database:
        database.execute("CREATE TABLE sales (number, email, time, product, amount)")
        database.executemany("INSERT INTO sales VALUES (?, ?, ?, ?, ?)", rows)
    folder.mkdir()
    (folder / "regulars.toml").write_text('[connect.database]\ntable = "sales"\nupdated = "time"\norder = "number"')
    Secrets(folder).save({"REGULARS_DATABASE_URL": f"sqlite:///{file}"})
    yield folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orders", type=int, default=200_000)
    parser.add_argument("--vendor", choices=SOURCES, action="append")
    given = parser.parse_args()
    for orders in (given.orders // 10, given.orders):
        shop = SimulatedShop(days=DAYS, each=max(orders // DAYS, 1), people=orders // 4)
        for name in given.vendor or SOURCES:
            with tempfile.TemporaryDirectory() as scratch, connected(name, shop, Path(scratch, "shop")) as folder:
                cost = timed_command(sys.executable, "-c", PULL, folder, len(shop.orders))
            print(f"{name}, {len(shop.orders):,} orders: {cost}", flush=True)


if __name__ == "__main__":
    main()
