"""What the service says when the ledger cannot be written, and what it does with clients and workers left hanging."""

import os
import socket
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import httpx2
import pytest
import sqlalchemy as sa
from serving import REGULAR, as_a_command, client_of, configure, eventually, offered, on_a_thread, staff_words

import regulars
from regulars.store.ledger import FILE, live_tables, open_ledger
from regulars.store.ledger.identity import read_note

EVENT = {"id": "a", "type": "bought", "customer": REGULAR, "items": [{"item": "Cola"}]}


def assert_down(client, caplog, cause, words):
    """With no event having been sent."""
    eventually(lambda: client.get("/health").json().get("ledger_fault") == cause)
    assert client.get("/health").json().items() >= {"status": "degraded", "ledger": "down"}.items()
    assert "regulars_ledger_up 0.0" in client.get("/metrics").text
    page = client.get("/staff").text
    assert words in page and "events are being recorded" not in page
    assert words in caplog.text
    assert client.post("/v1/events", json=EVENT).status_code == 503
    assert len(offered(client)) == 10


def assert_recovers(client, caplog):
    eventually(lambda: client.get("/health").json()["status"] == "ok")
    assert "regulars_ledger_up 1.0" in client.get("/metrics").text
    assert "The ledger is back" in caplog.text
    assert client.post("/v1/events", json=EVENT).json()["accepted"] == 1


def written(shop):
    with open_ledger(shop) as ledger, ledger.reading() as connection:
        return [
            len(connection.execute(table.select()).all()) for table in (live_tables.events, live_tables.impressions)
        ]


def test_a_locked_ledger(shop, ledger_url, caplog, monkeypatch):
    monkeypatch.setattr("regulars.service.health.STALLED", 1)
    with client_of(shop) as client, open_ledger(shop) as other:
        with other.writing("live"):
            assert_down(client, caplog, "locked", "locked or very slow")
        assert_recovers(client, caplog)
    assert written(shop) == [1, 1]


def test_the_first_answer_after_a_start_already_knows_that_writes_fail(shop, monkeypatch):
    monkeypatch.setattr("regulars.service.health.STALLED", 0.1)
    monkeypatch.setattr("regulars.service.state.POLL_SECONDS", 3600)
    client = client_of(shop)
    with open_ledger(shop) as other, ExitStack() as running, other.writing("live"):
        running.enter_context(client)
        assert client.get("/health").json().get("ledger_fault") == "locked"
        assert "regulars_ledger_up 0.0" in client.get("/metrics").text


def test_a_full_disk(shop, caplog):
    """SQLite's own limit on a file's pages gives the error that a full disk does."""
    client, most = client_of(shop), [1]
    engine = client.app.state.ledger.engine
    sa.event.listen(engine, "checkout", lambda file, *_: file.execute(f"PRAGMA max_page_count = {most[0]}"))
    with client:
        large = EVENT | {"id": "large", "items": [{"item": "Cola"}] * 2000}
        assert client.post("/v1/events", json=large).status_code == 503
        tries = []
        sa.event.listen(engine, "handle_error", tries.append)
        eventually(lambda: len(tries) > 1)  # a small write would still fit
        assert_down(client, caplog, "disk full", "disk is full")
        assert "The ledger is back" not in caplog.text
        most[0] = 10**6
        assert_recovers(client, caplog)
    assert written(shop) == [1, 1]


def test_a_ledger_that_goes_missing_and_an_older_copy_that_is_put_back(shop, caplog, tmp_path):
    with client_of(shop) as client:
        best = offered(client, model="popular")[0]
        with closing(sqlite3.connect(shop / FILE)) as file, closing(sqlite3.connect(tmp_path / "copy")) as copy:
            file.backup(copy)
        client.post("/v1/availability", json={"items": {best: False}}).raise_for_status()
        eventually(lambda: best not in offered(client) and read_note(shop).checkpoint)
        for path in shop.glob(f"{FILE}*"):
            path.unlink()
        assert_down(client, caplog, "unusable", "restore")
        (tmp_path / "copy").replace(shop / FILE)
        eventually(lambda: "older copy" in staff_words(client))
        assert client.post("/v1/events", json=EVENT).status_code == 503
        regulars.accept_ledger(shop)
        assert_recovers(client, caplog)
        eventually(lambda: best in offered(client, model="popular"))


def test_ids_too_long_for_an_index_are_a_mistake_and_no_outage(shop, ledger_url):
    long = "".join(chr(0x20000 + n * 7919 % 40_000) for n in range(500))
    with client_of(shop) as client:
        assert client.post("/v1/recommend", json={"visitor": long}).status_code == 422
        stock = {"store": long[:370], "items": {long[-370:]: False}}
        assert client.post("/v1/availability", json=stock).status_code == 422
        assert client.post("/v1/events", json=EVENT | {"id": long[:370]}).status_code == 200
        assert client.get("/health").json()["status"] == "ok"


def test_stalled_clients_are_dropped_and_a_slow_answer_is_not(shop, monkeypatch):
    monkeypatch.setattr("regulars.service.protocol.PATIENCE", 0.5)
    head = b"POST /v1/events HTTP/1.1\r\nHost: localhost\r\n"
    whole = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with on_a_thread(shop) as url, ExitStack() as stack, open_ledger(shop) as ledger:
        address = "127.0.0.1", int(url.rpartition(":")[2])
        slow, *stalled = (stack.enter_context(socket.create_connection(address, 60)) for _ in range(5))
        with ledger.writing():
            slow.sendall(head + b"Content-Type: application/json\r\nContent-Length: 2\r\n\r\n[]")
            for client, sent in zip(
                stalled, [b"", head, head + b"Content-Length: 9\r\n\r\n{", whole + head], strict=True
            ):
                client.sendall(sent)
            for client in stalled:
                while client.recv(9999):
                    pass
        assert slow.recv(9999).startswith(b"HTTP/1.1 ")


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="needs Linux's /proc")
def test_workers_end_with_their_parent(shop):
    with as_a_command(shop, "--workers", "2") as (process, url, _):
        reply = httpx2.post(f"{url}/v1/recommend", json={}, trust_env=False)
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        assert reply.is_success and len(children) >= 2
        process.kill()

        def running(child):
            try:
                return Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
            except (FileNotFoundError, ProcessLookupError):
                return False

        try:
            eventually(lambda: not any(map(running, children)))
        finally:
            for child in filter(running, children):
                os.kill(int(child), 9)
    assert written(shop) == [0, 1]


def test_the_staff_page_names_what_is_out_of_stock_and_settings_with_no_effect(shop):
    configure(shop, '[offers]\nblocked = ["Colla"]\nunavailable.Harbour = ["Pepperoni"]')
    with client_of(shop) as client:
        client.post("/v1/availability", json={"items": {"Cola": False}}).raise_for_status()
        eventually(lambda: "Every store Cola" in staff_words(client))
        page = staff_words(client)
    assert "Harbour Pepperoni" in page
    assert "blocked has no effect for 'Colla'" in page
