"""One small shop for all of the app's tests. Each test has its own copy, and its own server."""

import shutil
import socket
import threading
from contextlib import ExitStack
from datetime import date

import polars as pl
import pytest

import regulars
from regulars.app.desk import open_desk
from regulars.app.guard import HOST, Guard
from regulars.app.run import web_server
from regulars.app.server import create_app
from regulars.simulate.chain import pizza_chain


@pytest.fixture(scope="session")
def chain():
    return pizza_chain(customers=400, days=366)


@pytest.fixture(scope="session")
def built(chain, tmp_path_factory):
    """A shop that lacks the chain's December, which is in `december.csv` beside it."""
    home, late = tmp_path_factory.mktemp("app"), pl.col("time").dt.date() > date(2024, 11, 30)
    assert 0 < len(chain.orders.filter(late)) < len(chain.orders)
    chain.orders.filter(late).write_csv(home / "december.csv", datetime_format="%F %T")
    chain.orders.filter(~late).write_csv(home / "orders.csv", datetime_format="%F %T")
    regulars.build(home / "orders.csv", home / "shop", items=chain.items, customers=chain.people, title="<i>Luigi</i>")
    return home


@pytest.fixture
def shop(built, tmp_path, monkeypatch):
    monkeypatch.setattr("regulars.campaigns.sending.today", lambda: date(2024, 12, 1))
    return shutil.copytree(built / "shop", tmp_path / "shop")


@pytest.fixture
def serve():
    """Serves a folder in a thread, and gives its guard."""
    with ExitStack() as stack:

        def start(path):
            desk = stack.enter_context(open_desk(path))
            listener = stack.enter_context(socket.create_server((HOST, 0)))
            server = web_server(guard := Guard(create_app(desk), listener.getsockname()[1]))
            (thread := threading.Thread(target=server.run, args=[[listener]])).start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return guard

        yield start


@pytest.fixture
def visit(browser, serve):
    """Opens a folder's app in a new window. A script's error fails the test."""
    faults, windows = [], []

    def start(path, at="/", **window):
        link = serve(path).link()
        windows.append(context := browser.new_context(base_url=link.split("/?")[0], **window))
        context.set_default_timeout(120_000)
        context.on("weberror", lambda fault: faults.append(fault.error))
        (page := context.new_page()).goto(link.replace("/?", f"{at}?"))
        return page

    yield start
    for context in windows:
        context.close()
    assert not faults
