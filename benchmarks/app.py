"""The app's pages, audience counts and look-ups over HTTP, each beside the same call from Python.

Give built shops of several sizes to see whether look-ups grow. Nothing in them is changed.
"""

import argparse
import socket
import statistics
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import product
from pathlib import Path

import httpx2 as httpx
from timing import timed

import regulars
from regulars.api.customer import CustomerAnswer
from regulars.app.desk import OpenShop, open_desk
from regulars.app.guard import HOST, Guard
from regulars.app.run import web_server
from regulars.app.server import create_app

LOOK_UPS = 100


def ways_to_find(person: CustomerAnswer) -> dict[str, str]:
    ways = {"id": person.customer, "address": person.email, "phone": person.phone}
    return {kind: text for kind, text in ways.items() if text}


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
    for kind, text in ways_to_find(person).items():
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


def look_ups(paths: list[Path]) -> None:
    """The median CPU seconds of different customers' pages. The shops take turns, so that load falls on all alike."""
    costs = dict[tuple[str, Path], list[float]]()
    with ExitStack() as stack:
        getters = {path: stack.enter_context(served(path)) for path in paths}
        ids = {path: regulars.load(path).customers["customer"].sample(LOOK_UPS, seed=0) for path in paths}
        texts = {path: [ways_to_find(regulars.customer(path, one)) for one in ids[path]] for path in paths}
        for turn, (path, get) in product(range(LOOK_UPS), getters.items()):
            for kind, text in texts[path][turn].items():
                costs.setdefault((kind, path), []).append(timed(partial(get, "/customer", customer=text)).cpu)
    for (kind, path), seconds in sorted(costs.items()):
        print(f"look-up by {kind} in {path}: {statistics.median(seconds):.4f} CPU s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shops", type=Path, nargs="+")
    parser.add_argument("--look-ups-only", action="store_true")
    arguments = parser.parse_args()
    for folder in [] if arguments.look_ups_only else arguments.shops:
        run(folder)
    look_ups(arguments.shops)
