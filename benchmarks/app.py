"""The app's pages, audience counts and look-ups over HTTP, each beside the same call from Python.

Give a small and a large built shop to see whether look-ups grow. Nothing in them is changed.
"""

import argparse
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx2 as httpx
from timing import timed

import regulars
from regulars.app.desk import OpenShop, open_desk
from regulars.app.guard import HOST, Guard
from regulars.app.run import web_server
from regulars.app.server import create_app


def screens(path: Path) -> dict[str, tuple]:
    """Each screen's address and query, and the call that gives the same."""
    shop = regulars.load(path)
    person = regulars.customer(path, shop.scan_customers().select("customer").tail(1).collect().item())
    month, by = f"{shop.summary.as_of:%Y-%m}", "first-product"
    count = partial(regulars.plan_campaign, path, "benchmark", dry_run=True)
    found = {
        "first page": ("/", {}, lambda: OpenShop(path).pages),
        "another month": ("/pages/what-changed", {"month": month}, partial(regulars.changes, path, month)),
        "another grouping": ("/pages/new-customers", {"by": by}, partial(regulars.worth, path, by)),
        "count of everyone": ("/campaigns/count", {}, count),
        "count of a stage": ("/campaigns/count", {"stage": "slipping"}, partial(count, stage="slipping")),
        "list of a stage": (
            "/customers",
            {"stage": "slipping"},
            lambda: regulars.load(path).customers.filter(stage="slipping").top_k(50, by="spend"),
        ),
    }
    for kind, text in {"id": person.customer, "address": person.email, "phone": person.phone}.items():
        if text:
            found[f"look-up by {kind}"] = "/customer", {"customer": text}, partial(regulars.customer, path, text)
    return found


@contextmanager
def served(path: Path) -> Iterator[Callable[..., str]]:
    """A function that gives the app's screen at an address, with a query."""
    with open_desk(path) as desk, socket.create_server((HOST, 0)) as listener:
        guard = Guard(create_app(desk), port := listener.getsockname()[1])
        threading.Thread(target=(server := web_server(guard)).run, args=[[listener]], daemon=True).start()
        client = httpx.Client(base_url=f"http://{HOST}:{port}", timeout=600, trust_env=False)
        yield lambda screen, **query: client.get(screen, params=query | {"token": guard.token}).raise_for_status().text
        server.should_exit = True


def run(path: Path) -> None:
    """Time each screen's first request, then the fastest of three, against the fastest of three calls."""
    print(f"{path}: {regulars.load(path).receipt.customers:,} customers")
    with served(path) as get:
        for name, (screen, query, call) in screens(path).items():
            fetch = partial(get, screen, **query)
            python, first, ours = timed(call, 3), timed(fetch), timed(fetch, 3)
            page = first.result
            assert 'role="alert"' not in page and (screen != "/campaigns/count" or "To mail" in page), page
            ratios = f"{ours.cpu / python.cpu:.1f}x its CPU, and {first.cpu / python.cpu:.1f}x at first"
            print(f"  {name}: {ours}, first {first}; Python {python}: {ratios}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shops", type=Path, nargs="+")
    for folder in parser.parse_args().shops:
        run(folder)
