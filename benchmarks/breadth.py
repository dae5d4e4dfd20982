"""Every feature through Python, the command line and HTTP, on shops of several shapes and two sizes.

Prints a Markdown table of seconds for each size. Python's calls run in this process, with imports already paid for.
The command line, which adds only its start, and the features that no shape bears on are timed on the usual shop.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import httpx2
import polars as pl
from app import served
from service import server
from shapes import SHAPES, Shape, write_orders
from timing import REGULARS, timed, timed_command
from week import SETTINGS

import regulars
from regulars.simulate.campaigns import simulate_campaign

CALLS = 200
PLANNED_ON = "2025-10-10"  # five weeks before the orders end, so that a campaign can be measured
SENT_ON = "2025-10-12"
KEEP, KEEP_FLAG = {"busy_accounts": "keep"}, ("--busy-accounts", "keep")  # the huge customer is a real one
RUN_SETTINGS = """
[connect.folder]
path = '{exports}'
stale_days = 36500
[run]
assume_consent = true
"""
SCREENS = (
    *("/add", "/campaigns", "/campaigns/new", "/campaigns/one?name=all", "/campaigns/count?stage=slipping"),
    *("/cart?cart=P1&customer={customer}", "/connections", "/connections/one/folder", "/customer?customer={customer}"),
    *("/customers", "/data", "/data/closed", "/data/files/customers.csv", "/data/restore", "/due", "/opinions"),
    *("/report", "/segments", "/week", "/week/message"),
)
"""With the findings, all the app's pages but those that show a job, whose work is one of the commands."""
Timings = Iterator[tuple[str, float | None]]


def both(way: str, call: Any, *command: object) -> float | None:
    """Seconds through one interface; None where the shop is too small for the question."""
    try:
        return timed(call).seconds if way == "Python" else timed_command(*REGULARS, *command).seconds
    except regulars.InputError as refusal:
        print(refusal, file=sys.stderr)
        return None
    except subprocess.CalledProcessError as failure:
        if failure.returncode != 2:
            raise
        return None


def shop_verbs(way: str, orders: Path, folder: Path) -> Timings:
    shop, pairs = folder / f"{way} shop", folder / f"{way} pairs"
    yield "inspect", both(way, lambda: regulars.inspect(orders, **KEEP), "inspect", orders, *KEEP_FLAG)
    build = ("build", orders, "--out", shop, "--as-of", PLANNED_ON, *KEEP_FLAG)
    yield "build", both(way, lambda: regulars.build(orders, shop, as_of=PLANNED_ON, **KEEP), *build)
    repeat = ("repeat", orders, "--out", pairs, *KEEP_FLAG)
    yield "repeat", both(way, lambda: regulars.predict_repeat(orders, pairs, **KEEP), *repeat)
    built = regulars.load(shop)
    best = built.customers["customer"][0]
    ask = ("recommend", shop, "--customer", best, "--cart", "P1")
    built.recommend(customer=best, cart=["P2"])
    yield "recommend", both(way, lambda: built.recommend(customer=best, cart=["P1"]), *ask)
    yield from questions(way, shop, best)
    plan = ("campaign", "plan", shop, "--name", "all", "--assume-consent")
    yield "campaign plan", both(way, lambda: regulars.plan_campaign(shop, "all", assume_consent=True), *plan)
    yield "campaign list", both(way, lambda: regulars.list_campaigns(shop), "campaign", "list", shop)
    mark = ("campaign", "mark", shop, "--name", "all", "--sent", SENT_ON)
    yield "campaign mark", both(way, lambda: regulars.mark_campaign(shop, "all", sent=SENT_ON), *mark)
    measure = ("campaign", "measure", shop, orders, "--name", "all")
    yield "campaign measure", both(way, lambda: regulars.measure_campaign(shop, orders, "all"), *measure)
    if way == "Python":
        yield from http_calls(shop, best)
        yield from app_screens(shop, best)
    close = ("campaign", "close", shop, "--name", "all")
    yield "campaign close", both(way, lambda: regulars.close_campaign(shop, "all"), *close)
    url = f"sqlite:///{shop}.db?table=customers"
    yield "write-customers", both(way, lambda: regulars.write_customers(shop, url), "write-customers", shop, url)
    file, back = f"{shop}.zip", f"{shop}-restored"
    yield "backup", both(way, lambda: regulars.backup(shop, file), "backup", shop, file)
    yield "restore", both(way, lambda: regulars.restore(file, back, replace=True), "restore", file, back, "--replace")
    Path(back, "ledger.sqlite").unlink()
    yield "accept-ledger", both(way, lambda: regulars.accept_ledger(back), "accept-ledger", back)
    yield "erase", both(way, lambda: regulars.erase(shop, best), "erase", shop, "--customer", best)


def next_run(way: str, shop: Path, folder: Path) -> Timings:
    """Fetch a new export of the last days from a folder, build and plan the week; then take that import back."""
    (exports := folder / f"{way} exports").mkdir()
    lines = pl.read_csv(folder / "orders.csv", try_parse_dates=True).filter(pl.col("time") > datetime(2025, 11, 7))
    lines = lines.with_columns(pl.col("time").dt.offset_by("7d"), pl.col("order") + 10**9)
    lines.write_csv(exports / "week.csv", datetime_format="%Y-%m-%d %H:%M:%S")
    with (shop / "regulars.toml").open("a", encoding="utf-8") as settings:
        settings.write(RUN_SETTINGS.format(exports=exports))
    yield "run", both(way, lambda: regulars.run(shop), "run", shop)
    yield "imports --undo", both(way, lambda: regulars.imports(shop, undo=True), "imports", shop, "--undo")


def questions(way: str, shop: Path, customer: str) -> Timings:
    for name in ("imports", "changes", "worth", "places", "forecasts", "products", "hours", "due"):
        yield name, both(way, partial(getattr(regulars, name), shop), name, shop)
    yield "customer", both(way, lambda: regulars.customer(shop, customer), "customer", shop, customer)
    yield "scores", both(way, lambda: regulars.scores(shop, assume_consent=True), "scores", shop, "--assume-consent")
    with (shop / "regulars.toml").open("a", encoding="utf-8") as settings:
        settings.write(SETTINGS.format(budget=1000))
    week = partial(regulars.week, shop, assume_consent=True, dry_run=True)
    yield "week", both(way, week, "week", shop, "--assume-consent", "--dry-run")


def app_screens(shop: Path, customer: str) -> Timings:
    """The first page, which draws the findings; the slowest page of findings; and the first visit to each other."""
    with served(shop) as get:
        yield "app /", (first := timed(partial(get, "/"))).seconds
        links = set(re.findall(r'<a [^>]*href="(/pages/[\w-]+)"', first.result))
        yield "app /pages/", max(timed(partial(get, link)).seconds for link in links)
        for screen, _, query in (address.format(customer=customer).partition("?") for address in SCREENS):
            try:
                yield f"app {screen}", timed(partial(get, screen, **dict(parse_qsl(query)))).seconds
            except httpx2.HTTPStatusError as failure:
                if not failure.response.is_client_error:
                    raise
                yield f"app {screen}", None


def http_calls(shop: Path, customer: str) -> Timings:
    """The mean of calls made one at a time, for the shop's biggest customer."""
    with server(*REGULARS, "serve", shop) as (url, _), httpx2.Client(trust_env=False) as client:
        root = url.removesuffix("/recommend")
        event = {"type": "bought", "customer": customer, "items": [{"item": "P3"}]}
        calls = {
            "recommend": lambda n: client.post(url, json={"customer": customer, "cart": [f"P{n}"]}),
            "scores": lambda _: client.get(f"{root}/customers/{customer}"),
            "similar": lambda _: client.get(f"{root}/items/P1/similar"),
            "search": lambda n: client.get(f"{root}/items", params={"q": f"P{n}"}),
            "event": lambda n: client.post(f"{root}/events", json=event | {"id": str(n)}),
        }
        for name, call in calls.items():
            yield (
                f"HTTP {name}",
                timed(lambda call=call: [call(n).raise_for_status() for n in range(CALLS)]).seconds / CALLS,
            )


def test_verbs(way: str, table: Path, folder: Path) -> Timings:
    model, scores = folder / f"{way} uplift", folder / "scores.csv"
    arms, flags = {"arm": "arm", "control": "holdout"}, ("--arm", "arm", "--control", "holdout")
    compare = ("compare", table, *flags, "--metric", "spend")
    yield "compare", both(way, lambda: regulars.compare(table, metric="spend", **arms), *compare)
    power = ("power", table, "--metric", "spend", "--lift", 0.1)
    yield "power", both(way, lambda: regulars.power(table, metric="spend", lift=0.1), *power)
    fit = ("uplift", "fit", table, *flags, "--outcome", "bought", "--ignore", "spend", "--out", model)
    yield (
        "uplift fit",
        both(way, lambda: regulars.fit_uplift(table, model, outcome="bought", ignore="spend", **arms), *fit),
    )
    score = ("uplift", "score", model, table, "--out", scores)
    yield "uplift score", both(way, lambda: regulars.score_uplift(model, table, scores), *score)


def measure(shape: Shape, lines: int, ways: list[str]) -> dict[str, str]:
    """Each feature's seconds, through each of the ways."""
    cells: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_orders(orders := folder / "orders.csv", shape._replace(described=True), lines)
        simulate_campaign(lines // 10).table.write_csv(table := folder / "campaign.csv")
        for way in ways if shape == Shape() else ["Python"]:
            parts = [shop_verbs(way, orders, folder)]
            if shape == Shape():
                parts += [next_run(way, folder / f"{way} shop", folder), test_verbs(way, table, folder)]
            for feature, seconds in chain(*parts):
                cells.setdefault(feature, []).append("refused" if seconds is None else f"{seconds:.3g}")
    return {feature: " / ".join(times) for feature, times in cells.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, nargs="+", default=[50_000, 500_000])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--python-only", action="store_true")
    arguments = parser.parse_args()
    ways = ["Python"] if arguments.python_only else ["Python", "command"]
    bare = timed(lambda: subprocess.run([sys.executable, "-c", "pass"]), 20).seconds
    helped = timed(lambda: subprocess.run([*REGULARS, "--help"], capture_output=True), 20).seconds
    print(f"--help: {helped:.3f} s, {helped / bare:.1f}x bare Python")
    print(f"completion: {timed_command(*REGULARS, 'completion', 'bash')}")
    measure(Shape(items=50), 20_000, ["Python"])  # pays for imports and compiling
    if not arguments.python_only:
        with tempfile.TemporaryDirectory() as temporary:
            demo = ("env", f"NUMBA_CACHE_DIR={temporary}/kernels", *REGULARS, "demo", "--out")
            for turn in ("first", "second"):
                print(f"The {turn} demo after an install: {timed_command(*demo, Path(temporary, turn))}", flush=True)
    for lines in arguments.lines:
        columns = {name: measure(SHAPES[name], lines, ways) for name in arguments.shapes}
        features = max(columns.values(), key=len)
        rows = [[feature, *(column.get(feature, "") for column in columns.values())] for feature in features]
        with pl.Config(tbl_formatting="MARKDOWN", tbl_hide_column_data_types=True, tbl_rows=-1, tbl_width_chars=200):
            print(pl.DataFrame(rows, [f"{lines:,} lines: {' / '.join(ways)}", *columns], orient="row"), flush=True)
