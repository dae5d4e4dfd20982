"""The staff page over a large live test, and the roll-up of its old replies.

    python benchmarks/staff.py SHOP [--replies N]

SHOP is any build with offers, and is copied. The replies span 60 days; there is a person for every three, and an event
for every five.
"""

import argparse
import gc
import random
import resource
import shutil
import tempfile
import time
from pathlib import Path

from fastapi.testclient import TestClient

from regulars.experiments import assign_one
from regulars.service import create_app
from regulars.store.ledger import live, live_upkeep, open_ledger

TEST = '[serve.test]\nname = "t"\ncontrol = "a"\narms = { a = { model = "blend" }, b = { model = "popular" } }'
OFFERED = [str(22_000 + n) for n in range(10)]
LINES = [{"item": item, "quantity": 1, "amount": 3.0} for item in [*OFFERED[:2], "a", "b"]]
BATCH = 20_000


def fill(shop: Path, replies: int) -> None:
    draw, now = random.Random(0), time.time()
    with open_ledger(shop) as ledger:
        for start in range(0, replies, BATCH):
            shown, events = [], []
            for n in range(start, min(start + BATCH, replies)):
                at, number = now - 60 * 24 * 3600 * (1 - n / replies), draw.randrange(replies // 3)
                reply, key, visitor = (
                    f"{int(at * 1000):011x}{n:013x}",
                    None if number % 4 else number + 1,
                    f"{number:032x}",
                )
                person, other = (f"c{key}", f"v{visitor}") if key else (f"v{visitor}", None)
                enrolment = "t", assign_one(person, {"a": 1, "b": 1}, "t"), person, other
                shown.append(live.Impression(reply, at, key, visitor, "web", None, "blend", OFFERED, *enrolment))
                if n % 5 == 0:
                    added = live.EventRow(
                        str(n), "added", at, "2020-01-01", key, visitor, reply, OFFERED[0], happened=at
                    )
                    bought = added._replace(type="bought", lines=LINES, total=draw.gammavariate(2, 9))
                    events.append(added if n % 2 else bought)
            live.add_impressions(ledger, shown)
            live.add_events(ledger, events)


def main(built: Path, replies: int, shop: Path) -> None:
    shutil.copytree(built, shop, ignore=shutil.ignore_patterns("ledger.*", "erased.*", "lists"))
    (shop / "regulars.toml").write_text(TEST)
    app = create_app(shop)
    fill(shop, replies)
    client = TestClient(app, base_url="http://localhost", client=("127.0.0.1", 0))
    gc.freeze()  # as `serve` does
    for view in "first view", "reload":
        start = time.process_time()
        client.get("/staff").raise_for_status()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"Staff page, {view}: {time.process_time() - start:.2f} CPU seconds; the worker's peak is {peak:,.0f} MB")
    start, after, batches = time.process_time(), "", 0
    while (after := live_upkeep.roll_up(app.state.ledger, time.time(), after)) is not None:
        batches += 1
    print(f"Roll-up: {time.process_time() - start:.1f} CPU seconds in {batches} transactions")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shop", type=Path)
    parser.add_argument("--replies", type=int, default=600_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(arguments.shop, arguments.replies, Path(temporary) / "shop")
