"""The real command, with a few clients calling it on the loopback address."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
import polars as pl
import sqlalchemy as sa
from serving import REGULAR, as_a_command, build_shop, chain, eventually, offered

from regulars.store.folder import Folder
from regulars.store.ledger import live_tables, open_ledger


@contextmanager
def load(url):
    """Yields the ids of the acknowledged events, and the failures, as they come. It ends with the server."""
    acknowledged, failures, numbers, stop = [], [], itertools.count(), []

    def shopper():
        with httpx2.Client(base_url=url, timeout=60, trust_env=False) as client:
            while not stop and (number := next(numbers)) < 20_000:
                event = {"id": str(number), "type": "bought", "customer": REGULAR, "items": [{"item": "Cola"}]}
                try:
                    client.post("/v1/recommend", json={"customer": REGULAR}).raise_for_status()
                    client.post("/v1/events", json=event).raise_for_status()
                except httpx2.HTTPError as error:
                    return failures.append(error)
                acknowledged.append(event["id"])
                time.sleep(0.02)

    with ThreadPoolExecutor(4) as pool:
        shoppers = [pool.submit(shopper) for _ in range(4)]
        try:
            yield acknowledged, failures
        finally:
            stop.append(True)
    for done in shoppers:
        done.result()


def recorded(shop):
    with open_ledger(shop) as ledger, ledger.reading() as connection:
        return set(connection.scalars(sa.select(live_tables.events.c.id)))


def test_acknowledged_events_survive_a_kill(shop, ledger_url):
    with as_a_command(shop) as (process, url, _), load(url) as (acknowledged, failures):
        eventually(lambda: len(acknowledged) > 100)
        assert not failures
        process.kill()
        eventually(lambda: len(failures) == 4)
    assert set(acknowledged) <= recorded(shop)


def test_two_workers_swap_builds_under_load_and_refuse_a_damaged_one(shop, ledger_url):
    folder = Folder(shop)
    with as_a_command(shop, "--workers", "2") as (_, url, log), load(url) as (acknowledged, failures):
        client = httpx2.Client(base_url=url, headers={"Connection": "close"}, timeout=60, trust_env=False)

        def logged_by_both(words):
            eventually(lambda: log.read_text().count(words) >= 2, 120)

        eventually(lambda: len(acknowledged) > 20)
        build_shop(shop, chain().orders.with_columns(pl.col("item").replace("PIZ-01", "NEW-01")))
        eventually(lambda: all("NEW-01" in offered(client, n=100) for _ in range(20)))

        good = folder.current()
        (damaged := good.with_name("000003")).mkdir()
        (damaged / "manifest.json").write_bytes((good / "manifest.json").read_bytes())
        folder._point_to(folder.state()._replace(build=damaged.name), None)
        logged_by_both("Still serving build 000002")
        assert client.get("/health").json() == {
            "status": "degraded",
            "build": "000002",
            "ledger": "up",
            "update_refused": True,
        }
        assert client.get(f"/v1/customers/{REGULAR}").status_code == 200

        build_shop(shop)
        logged_by_both("Now serving build 000004")
        before = len(acknowledged)
        [counted] = [
            line for line in client.get("/metrics").text.splitlines() if line.startswith("regulars_events_total")
        ]
        assert float(counted.split()[1]) >= before
        client.close()
    assert not failures
    assert set(acknowledged) == recorded(shop)
    assert REGULAR not in log.read_text()
