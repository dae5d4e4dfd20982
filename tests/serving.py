"""A small built shop, and ways to run its service: in this process, on a thread, or as the real command."""

import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import cache
from html import unescape

import httpx2
import polars as pl
import pytest
import uvicorn
from fastapi.testclient import TestClient

import regulars
from regulars.service import create_app
from regulars.service.auth import VARIABLES
from regulars.service.run import _OPTIONS
from regulars.simulate.chain import pizza_chain

KEYS = {"shop": "s" * 20, "staff": "t" * 20, "kiosk": f"{'k' * 20}, {'l' * 20}"}
REGULAR = "C100007"
MARKUP = "<img src=x onerror=alert(1)> & Co"
DOT = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="


@cache
def chain():
    return pizza_chain(customers=300, days=200)


def build_shop(path, orders=None, only="offers"):
    extra = pl.DataFrame({"item": ["X/1"], "name": [MARKUP], "price": [2.0], "image": [DOT]})
    items = pl.concat([chain().items, extra], how="diagonal_relaxed")
    orders = chain().orders if orders is None else orders
    return regulars.build(orders, path, items=items, customers=chain().people, only=only)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    return build_shop(tmp_path_factory.mktemp("service") / "shop").folder.path


@pytest.fixture
def shop(built, tmp_path, monkeypatch):
    """A copy of its own for each test."""
    for variable in VARIABLES.values():
        monkeypatch.delenv(variable, raising=False)
    return shutil.copytree(built, tmp_path / "shop")


def configure(shop, text):
    (shop / "regulars.toml").write_text(text, encoding="utf-8")


def client_of(shop, keys=None, peer="127.0.0.1"):
    """Calls the application directly. No socket is opened, so `peer` is only a label in the request."""
    return TestClient(create_app(shop, keys), base_url="http://127.0.0.1", client=(peer, 1))


def offered(client, **ask):
    response = client.post("/v1/recommend", json=ask)
    assert response.status_code == 200, response.text
    return [offer["item"] for offer in response.json()["items"]]


def staff_words(client):
    """The staff page's text, with single spaces."""
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", client.get("/staff").text.partition("</main>")[0])).split())


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return result


@contextmanager
def on_a_thread(shop, keys=None):
    """The address of a service on a free loopback port."""
    server = uvicorn.Server(uvicorn.Config(create_app(shop, keys), port=0, **_OPTIONS | {"log_level": "error"}))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        eventually(lambda: server.started)
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join(30)


@contextmanager
def as_a_command(shop, *flags):
    """The process of `regulars serve`, its address and its log."""
    log = shop.parent / "serve.log"
    with log.open("wb") as file:
        command = [sys.executable, "-m", "regulars", "serve", shop, "--port", "0", *flags]
        process = subprocess.Popen(command, stdout=file, stderr=file)

    client = httpx2.Client(trust_env=False)

    def ready():
        assert process.poll() is None, log.read_text()
        try:
            found = re.search(r"http://127.0.0.1:\d+", log.read_text())
            return found and client.get(f"{found[0]}/health").is_success and found[0]
        except httpx2.TransportError:
            return None

    try:
        yield process, eventually(ready, 180), log
    finally:
        client.close()
        process.terminate()
        process.wait(60)
