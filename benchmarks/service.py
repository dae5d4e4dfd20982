"""One worker answering `POST /v1/recommend` on the Online Retail build, beside an empty FastAPI handler.

    python benchmarks/service.py [--small] [--shop DIR] [--routes]

Needs wrk on PATH. Both servers listen on the loopback address and get the same requests: real customers with part of
one of their carts. The handler is timed twice: ignoring the body, and parsing it as any real one must.
Impressions are logged to SQLite and counted afterwards.

With `--routes`, the peers are the service itself without the middleware's shortcut for this path: through its ordinary
FastAPI route, and through the leanest one, which is matched first, has no dependencies and validates no response.
"""

import argparse
import json
import math
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2
import polars as pl
from timing import REGULARS, public

CONNECTIONS = 16
EMPTY = """
import sys, fastapi, pydantic, uvicorn
app = fastapi.FastAPI()
@app.post("/v1/recommend")
async def empty():
    return {}
class Ask(pydantic.BaseModel):
    customer: str | None = None
    cart: list[str] = []
@app.post("/v1/recommend/typed")
async def typed(ask: Ask):
    return {}
uvicorn.run(app, port=int(sys.argv[2]), access_log=False, log_level="warning", proxy_headers=False, server_header=False)
"""
THROUGH_FASTAPI = """
import sys, fastapi, uvicorn
from regulars.service import create_app, middleware, run
app, path, middleware.RECOMMEND = create_app(sys.argv[1]), middleware.RECOMMEND, None
@app.app.post(f"{path}/lean")
async def lean(request: fastapi.Request):
    return fastapi.Response(await app._recommend(await request.body()), media_type="application/json")
app.app.routes.insert(0, app.app.routes.pop())
uvicorn.run(run._after_gc_freeze(app), port=int(sys.argv[3]), **run._OPTIONS)
"""
SCRIPT = """
local prepared, turn = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    prepared[#prepared + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  turn = turn % #prepared + 1
  return prepared[turn]
end
function done(total, latency)
  local failed = total.errors.status + total.errors.connect + total.errors.read + total.errors.timeout
  local median, p99 = latency:percentile(50), latency:percentile(99)
  print(string.format("[%d, %d, %d, %d, %d]", total.requests, total.duration, median, p99, failed))
end
"""


def write_requests(path: Path) -> None:
    """Each order's first lines, as a shop would ask after every addition to the cart."""
    lines = pl.read_parquet(public("online_retail.parquet")).filter(pl.col("Quantity") > 0)
    orders = lines.group_by("InvoiceNo", maintain_order=True).agg(
        customer=pl.first("CustomerID").cast(pl.Int64).cast(pl.String), cart=pl.col("StockCode").head(50)
    )
    asks = (
        {"customer": customer, "cart": cart[: 1 + number % len(cart)]}
        for number, (_, customer, cart) in enumerate(orders.tail(3000).iter_rows())
    )
    path.write_text("".join(json.dumps(ask) + "\n" for ask in asks))


@contextmanager
def server(*command: object) -> Iterator[tuple[str, int]]:
    with socket.create_server(("127.0.0.1", 0)) as trial:
        port = trial.getsockname()[1]
    process = subprocess.Popen([*map(str, command), "--port", str(port)])
    try:
        url = f"http://127.0.0.1:{port}/v1/recommend"
        while process.poll() is None:
            try:
                httpx2.post(url, json={}, trust_env=False).raise_for_status()
                break
            except httpx2.TransportError:
                time.sleep(0.2)
        yield url, process.pid
    finally:
        process.terminate()
        process.wait()


def cpu_seconds(pid: int) -> float:
    """Used so far by a process; NaN where there is no /proc."""
    stat = Path(f"/proc/{pid}/stat")
    return sum(map(int, stat.read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK") if stat.exists() else math.nan


def load(url: str, pid: int, folder: Path, seconds: int) -> dict[str, float]:
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", folder / "load.lua"]
    before = cpu_seconds(pid)
    printed = subprocess.check_output(["wrk", *options, url, "--", folder / "asks.jsonl"], text=True)
    requests, microseconds, median, p99, failed = json.loads(printed.splitlines()[-1])
    assert not failed, printed
    rate, cpu = requests / microseconds * 1e6, (cpu_seconds(pid) - before) / requests * 1e6
    return {"requests": requests, "rate": rate, "median": median / 1000, "p99": p99 / 1000, "cpu": cpu}


def main(small: bool, built: Path | None, routes: bool, folder: Path) -> None:
    shop = folder / "shop"
    if built:
        shutil.copytree(built, shop, ignore=shutil.ignore_patterns("ledger.*", "regulars.toml"))
    else:
        build = [*REGULARS, "build", public("online_retail.parquet"), "--only", "segments,offers", "--out", shop]
        subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
    write_requests(folder / "asks.jsonl")
    (folder / "load.lua").write_text(SCRIPT)
    if routes:
        script = THROUGH_FASTAPI, shutil.copytree(shop, folder / "copy")
        paths = {"ordinary FastAPI route": "", "leanest FastAPI route": "/lean"}
    else:
        script, paths = (EMPTY,), {"empty handler": "", "empty handler that takes the request": "/typed"}
    with server(sys.executable, "-c", *script) as (url, pid), server(*REGULARS, "serve", shop) as ours:
        peers = {name: (url + path, pid) for name, path in paths.items()}
        completed = 0
        for _ in range(1 if small else 3):
            mine = load(*ours, folder, seconds := 3 if small else 6)
            completed += mine["requests"]
            print(
                f"Regulars: {mine['rate']:,.0f} requests a second ({mine['cpu']:.0f} CPU µs each), median "
                f"{mine['median']:.2f} ms, p99 {mine['p99']:.2f} ms ({mine['p99'] / mine['median']:.1f}x)"
            )
            for name, address in peers.items():
                peer = load(*address, folder, seconds)
                print(f"    {name}: {peer['rate']:,.0f} ({peer['cpu']:.0f} CPU µs): {mine['rate'] / peer['rate']:.0%}")
    with closing(sqlite3.connect(shop / "ledger.sqlite")) as ledger:
        [logged] = ledger.execute("SELECT count(*) FROM impressions").fetchone()
    print(f"{logged:,} impressions logged, of {completed:,} requests completed")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--shop", type=Path, help="an Online Retail build to copy, in place of making one")
    parser.add_argument("--routes", action="store_true", help="compare with the service through FastAPI's routing")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(arguments.small, arguments.shop, arguments.routes, Path(temporary))
