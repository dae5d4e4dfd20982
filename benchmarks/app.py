"""The app's pages, audience counts and look-ups over HTTP, each beside the same call from Python.

Give a small and a large built shop to see whether look-ups grow. Nothing in them is changed.
"""

import argparse
import subprocess
from functools import partial
from pathlib import Path

import httpx2 as httpx
from timing import REGULARS, timed

import regulars
from regulars.app.desk import OpenShop


def run(path: Path) -> None:
    """Time the first request for each screen, then the fastest of three, against the fastest of three calls."""
    shop = regulars.load(path)
    who = shop.scan_customers().select("customer").tail(1).collect().item()
    month, email = f"{shop.summary.as_of:%Y-%m}", regulars.customer(path, who).email
    count = partial(regulars.plan_campaign, path, "benchmark", dry_run=True)
    jobs = {
        "first page": ("/", {}, lambda: OpenShop(path).pages),
        "another month": ("/pages/what-changed", {"month": month}, lambda: regulars.changes(path, month)),
        "another grouping": (
            "/pages/new-customers",
            {"by": "first-product"},
            lambda: regulars.worth(path, "first-product"),
        ),
        "count of everyone": ("/campaigns/count", {}, count),
        "count of a filter": ("/campaigns/count", {"where": "orders >= 2"}, partial(count, where="orders >= 2")),
        "look-up by id": ("/customer", {"customer": who}, lambda: regulars.customer(path, who)),
    }
    if email:
        jobs["look-up by address"] = "/customer", {"customer": email}, lambda: regulars.customer(path, email)
    print(f"{path}: {shop.receipt.customers:,} customers")
    with subprocess.Popen([*REGULARS, "open", path, "--no-browser"], stdout=subprocess.PIPE, text=True) as app:
        try:
            address, token = app.stdout.readline().strip().split("/?token=")
            client = httpx.Client(base_url=address, timeout=600, trust_env=False)
            for name, (screen, query, call) in jobs.items():
                fetch = partial(client.get, screen, params=query | {"token": token})
                first, ours, python = timed(fetch), timed(fetch, 3).seconds, timed(call, 3).seconds
                page = first.result.raise_for_status().text
                assert 'role="alert"' not in page and (screen != "/campaigns/count" or "To mail" in page), page
                print(
                    f"  {name}: {ours:.3f} s (first {first.seconds:.3f}), Python {python:.3f} s: {ours / python:.1f}x"
                )
        finally:
            app.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shops", type=Path, nargs="+")
    for folder in parser.parse_args().shops:
        run(folder)
