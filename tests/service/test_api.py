import json
import shutil
import sqlite3
import weakref
from datetime import datetime, time, timedelta

import polars as pl
import pytest
import sqlalchemy as sa
from serving import KEYS, MARKUP, REGULAR, build_shop, chain, client_of, configure, eventually, offered

import regulars
from regulars.history.ids import customer_key
from regulars.service.deployment import Deployment
from regulars.store.folder import Folder, State
from regulars.store.ledger import live_tables, open_ledger


def rows(shop, table):
    with open_ledger(shop) as ledger, ledger.reading() as connection:
        return connection.execute(sa.select(table)).all()


def bought(name, *items, **fields):
    return {"id": name, "type": "bought", "customer": REGULAR, "items": [{"item": item} for item in items]} | fields


def test_answers_equal_the_command_line(shop, cli, tmp_path):
    asks = [{}, {"customer": REGULAR, "cart": ["Cola", "nonesuch"], "n": 3}, {"customer": "?", "model": "user-knn"}]
    asks.append({"customer": REGULAR, "repeats": "never", "categories": ["drink"], "rank_by": "margin"})
    (path := tmp_path / "asks.jsonl").write_text("\n".join(map(json.dumps, asks)))
    expected = [json.loads(line) for line in cli("recommend", shop, "--requests", path).out.splitlines()]
    with client_of(shop) as client:
        answers = [client.post("/v1/recommend", json=ask).json() for ask in asks]
    assert [{name: answer[name] for name in reply} for answer, reply in zip(answers, expected, strict=True)] == expected


def test_the_shortcut_answers_as_the_documented_route_does(shop, monkeypatch):
    client = client_of(shop)

    def answers():
        asks = {}, {"customer": REGULAR, "cart": ["Cola", "?"], "store": None}, {"n": 0}, {"categories": ["drnk"]}
        responses = [client.post("/v1/recommend", json=ask) for ask in asks]
        return [(response.status_code, response.json() | {"id": None}) for response in responses]

    by_shortcut = answers()
    assert [status for status, _ in by_shortcut] == [200, 200, 422, 422]
    assert client.post("/v1/recommend").json()["items"] == by_shortcut[0][1]["items"]  # with no body or content type
    monkeypatch.setattr("regulars.service.middleware.RECOMMEND", None)
    assert answers() == by_shortcut


def test_look_ups(shop):
    saved = regulars.load(shop)
    with client_of(shop) as client:
        row = saved.customers.filter(customer=REGULAR).write_ndjson()
        assert client.get(f"/v1/customers/{REGULAR}").json() == json.loads(row)
        assert client.get("/v1/customers/nobody").status_code == 404
        similar = client.get("/v1/items/PIZ-01/similar?n=4").json()
        assert similar == [
            offer.model_dump() for offer in saved.recommend(cart=["PIZ-01"], n=4, model="item-knn").items
        ]
        assert client.get("/v1/items/X/1/similar").status_code == 200
        assert client.get("/v1/items/nonesuch/similar").status_code == 404
        assert client.get("/v1/items", params={"q": "X/1"}).json()[0]["name"] == MARKUP
        offered(client)
        metrics = client.get("/metrics").text
        assert 'regulars_request_seconds_count{route="/v1/recommend",status="200"} 1.0' in metrics
        assert REGULAR not in metrics


def test_similar_products_are_only_those_bought_by_the_same_people(shop):
    plain = client_of(shop).get("/v1/items/PIZ-01/similar?n=100").json()
    assert plain and all(offer["score"] > 0 for offer in plain)
    configure(shop, '[offers]\npinned = ["X/1"]\nrank_by = "revenue"\nunavailable.North = ["Cola"]')
    client = client_of(shop)
    assert client.get("/v1/items/PIZ-01/similar?n=100").json() == plain
    in_store = client.get("/v1/items/PIZ-01/similar", params={"n": 100, "store": " north"}).json()
    assert in_store == [offer for offer in plain if offer["name"] != "Cola"] != plain


def test_events_count_once_and_impressions_are_written(shop, ledger_url):
    with client_of(shop) as client:
        reply = client.post("/v1/recommend", json={"customer": REGULAR, "n": 2, "channel": "wéb'"}).json()
        order = bought("a", "Cola", reply=reply["id"])
        assert client.post("/v1/events", json=order).json() == {"accepted": 1, "duplicates": 0}
        again = [order, *[{"id": "b", "type": "rated", "item": "Cola", "good": False}] * 2]
        assert client.post("/v1/events", json=again).json() == {"accepted": 1, "duplicates": 2}
        assert client.post("/v1/events", json=[bought("c", "Cola"), {"id": "d", "type": "added"}]).status_code == 422
    purchase, opinion = sorted(rows(shop, live_tables.events))
    assert (purchase.total, opinion.good) == (chain().items.filter(name="Cola")["price"].item(), False)
    [shown] = rows(shop, live_tables.impressions)
    assert (shown.id, shown.channel, shown.key % 2**64) == (reply["id"], "wéb'", customer_key(REGULAR))
    assert json.loads(shown.items) == [offer["item"] for offer in reply["items"]]


def test_purchases_and_stock_reach_another_worker_and_outlast_it(shop, ledger_url):
    ask = {"customer": REGULAR, "repeats": "never"}
    with client_of(shop) as one, client_of(shop) as other:
        first, second, third = offered(other, **ask)[:3]
        one.post("/v1/events", json=bought("a", first)).raise_for_status()
        one.post("/v1/availability", json={"store": "North", "items": {second: False, third: True}}).raise_for_status()
        change = one.post("/v1/availability", json={"items": {third: False, "later": False}})
        assert change.json() == {"updated": 2, "unknown": ["later"]}
        eventually(lambda: not {first, second, third} & set(offered(other, **ask, store="north")))
        assert {first, second, third} & set(offered(other, **ask, store="South")) == {second}
    with client_of(shop) as restarted:
        assert not {first, second, third} & set(offered(restarted, **ask, store="North"))
        assert second not in [product["item"] for product in restarted.get("/v1/items?store=North&n=100").json()]
        restarted.post("/v1/availability", json={"store": "NORTH", "items": {second: True}})
        eventually(lambda: second in offered(restarted, **ask, store="North"))


def test_a_request_reads_no_database(shop):
    client, queries = client_of(shop), []  # not entered, so there are no background jobs
    sa.event.listen(client.app.state.ledger.engine, "before_cursor_execute", lambda *call: queries.append(call))
    offered(client, customer=REGULAR, store="North")
    assert not queries
    client.app.state.stop()
    assert queries


@pytest.mark.parametrize("hour", [0, 12])
def test_a_purchase_is_not_counted_again_once_built(shop, hour):
    """The next export ends half-way through the day, and may give no hours."""
    day = datetime.combine(regulars.load(shop).summary.as_of + timedelta(days=2), time())
    times = {
        "SNA-01": day - timedelta(hours=5),
        "DRI-01": day + timedelta(hours=12),
        "DES-01": day + timedelta(hours=18),
    }
    purchases, key = [*times.items(), ("DRI-01", day + timedelta(hours=19))], customer_key(REGULAR)
    assert Deployment(shop).not_yet_built(key, purchases) == purchases
    line = chain().orders.filter(pl.col("quantity") > 0, item="DRI-01").head(1)
    line = line.with_columns(order=pl.lit("999999"), customer=pl.lit(REGULAR), time=pl.lit(day + timedelta(hours=hour)))
    build_shop(shop, pl.concat([chain().orders, line], how="vertical_relaxed"))
    assert Deployment(shop).not_yet_built(key, purchases) == purchases[2:]


@pytest.mark.parametrize("table", ["serve", "input"])
def test_times_become_the_shops_own(shop, table):
    configure(shop, f'[{table}]\ntimezone = "Asia/Tokyo"')
    with client_of(shop) as client:
        events = [bought("a", "Cola", time="2030-01-01T20:00:00Z"), bought("b", "Cola", time="2030-01-01T20:00:00")]
        client.post("/v1/events", json=events).raise_for_status()
    assert [row.time for row in sorted(rows(shop, live_tables.events))] == [
        "2030-01-02T05:00:00",
        "2030-01-01T20:00:00",
    ]


def test_new_settings_are_taken_up_and_bad_ones_refused(shop, caplog):
    with client_of(shop) as client:
        best = offered(client)[0]
        configure(shop, f'[offers]\nblocked = ["{best}"]')
        eventually(lambda: best not in offered(client))
        configure(shop, "[offers]\nblocked = 3")
        eventually(lambda: client.get("/health").json()["update_refused"])
        assert best not in offered(client)
        assert "blocked" in caplog.text
        configure(shop, "")
        eventually(lambda: client.get("/health").json()["status"] == "ok" and best in offered(client))


def test_offers_go_on_while_the_ledger_is_down(shop, ledger_url, request):
    def switch(on):
        if ledger_url is None:  # a table that cannot be read stands for a broken file
            with sqlite3.connect(shop / "ledger.sqlite", timeout=30) as file:
                for table in ("clock", "impressions"):
                    names = (f"{table}_gone", table) if on else (table, f"{table}_gone")
                    file.execute("ALTER TABLE {} RENAME TO {}".format(*names))
            return file.close()
        server, name = sa.make_url(request.getfixturevalue("postgres")), sa.make_url(ledger_url).database
        admin = sa.create_engine(server.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
        with admin.connect() as connection:
            connection.exec_driver_sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS {on}")
            if not on:
                mine = f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
                connection.exec_driver_sql(mine)
        return admin.dispose()

    with client_of(shop) as client:
        switch(on=False)
        assert client.post("/v1/events", json=bought("a", "Cola")).status_code == 503
        eventually(lambda: client.get("/health").json()["ledger"] == "down")
        assert len(offered(client, customer=REGULAR)) == 10
        assert "the ledger is down" in client.get("/staff").text
        with client_of(shop) as started_meanwhile:
            assert len(offered(started_meanwhile)) == 10
        switch(on=True)
        eventually(lambda: client.post("/v1/events", json=bought("a", "Cola")).is_success)
    assert (len(rows(shop, live_tables.events)), len(rows(shop, live_tables.impressions))) == (1, 1)


def test_a_half_copied_build_is_tried_again_and_the_old_one_let_go(shop, monkeypatch):
    monkeypatch.setattr("regulars.service.state.RETRY", 0)
    with client_of(shop) as client:
        offered(client)
        old = weakref.ref(client.app.state.deployment.recommender)
        Folder(shop)._point_to(State("000002"), None)
        eventually(lambda: client.get("/health").json()["update_refused"])
        shutil.copytree(shop / "builds" / "000001", shop / "builds" / "000002")
        eventually(lambda: client.get("/health").json()["build"] == "000002" and old() is None)


def test_pictures_come_from_their_own_folder_only(shop):
    (shop / "images").mkdir()
    (shop / "images" / "tea.png").write_bytes(b"picture")
    client = client_of(shop, KEYS)
    assert client.get("/images/tea.png").content == b"picture"
    assert client.get("/images/%2e%2e/customers.csv").status_code == 404
