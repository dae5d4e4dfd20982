import io
import json
import zipfile

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sa
from serving import build_shop, chain, client_of, configure, eventually, offered

import regulars
from regulars.core.errors import InputError
from regulars.history.ids import customer_key
from regulars.offers.neighbours import UserKnn
from regulars.pipeline import importing
from regulars.store.ledger import FILE, VARIABLE, live_tables, open_ledger

GONE, STAYS = "=Ann@Mail.example", "C100008"
TEST = '[serve.test]\nname = "t"\ncontrol = "a"\narms = { a = { model = "blend" }, b = { model = "none" } }'


def orders():
    """Some orders of each of the two customers are cancelled, and so become excluded rows."""
    lines = chain().orders.with_columns(pl.col("customer").replace("C100007", GONE))
    cancelled = lines.filter(pl.col("customer").is_in([GONE, STAYS])).with_columns(
        order="x" + pl.col("order").cast(str)
    )
    parts = [lines.with_columns(status=pl.lit("paid")), cancelled.with_columns(status=pl.lit("cancelled"))]
    return pl.concat(parts, how="vertical_relaxed")


def readable(content):
    """Bytes with any compression undone."""
    if content.startswith(b"PAR1"):
        return pl.read_parquet(io.BytesIO(content)).write_ndjson().encode()
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    return content


def traces(shop, *signs):
    """The files and ledger tables in which any of the signs occurs."""
    places = {
        path.relative_to(shop).as_posix(): readable(path.read_bytes())
        for path in shop.rglob("*")
        if path.is_file() and "-shm" not in path.name
    }
    with open_ledger(shop) as ledger, ledger.reading() as connection:
        (tables := sa.MetaData()).reflect(connection)
        for name, table in tables.tables.items():
            cells = (cell for row in connection.execute(table.select()) for cell in row)
            places[name] = b" ".join(
                readable(cell) if isinstance(cell, bytes) else str(cell).encode() for cell in cells
            )
    return {place for place, content in places.items() if any(sign.lower() in content.lower() for sign in signs)}


def test_no_trace_is_left_and_later_builds_leave_them_out(shop, ledger_url, cli):
    people = pl.DataFrame({"customer": orders()["customer"].drop_nulls().unique()})
    people = people.with_columns(
        consent=True, email=pl.format("to{}@post.example", pl.col("customer").str.slice(1, 3 + 3).str.replace("@", ""))
    )
    before = regulars.build(orders(), shop, customers=people, xlsx=True).customers
    regulars.plan_campaign(shop, "spring", holdout=0.1)
    configure(shop, TEST)
    (shop / "mine.csv").write_text("customer\nsomeone\n")
    (shop / ".customers.1.draft.csv").write_text(GONE)
    key = customer_key(GONE)
    names = GONE.encode(), b"toAnnMa@post.example", b"her-visit", b"her-event", b"her-click"
    hashes = key.to_bytes(8, "little"), str(key).encode(), str(key - 2**64).encode()
    kept = len(UserKnn.load(regulars.load(shop).part("offers") / "user-knn").customers.indptr)

    with client_of(shop) as client:
        reply = client.post("/v1/recommend", json={"visitor": "her-visit"}).json()["id"]
        for customer, visitor in (GONE, "her-visit"), (STAYS, "his-visit"):
            offered(client, customer=customer, visitor=visitor)
            event = {"id": f"{visitor[:3]}-event", "type": "bought", "customer": customer, "items": [{"item": "Cola"}]}
            client.post("/v1/events", json=event).raise_for_status()
        client.post("/v1/events", json={"id": "her-click", "type": "added", "item": "Cola", "reply": reply})
        eventually(
            lambda: "enrolments" in traces(shop, b"his-visit", b"c%d" % np.uint64(customer_key(STAYS)).view(np.int64))
        )
        found = traces(shop, *names, *hashes)
        assert {"customers.xlsx", "events", "impressions", "assignments", "excluded.csv"} <= found
        assert any(place.endswith("keys.npy") for place in found)
        his = {
            place.replace("000002", "000003")
            for place in traces(shop, STAYS.encode(), b"his-")
            if "000001" not in place and not place.startswith("history/")  # its files get new names
        }

        outcome = cli("erase", shop, "--customer", " =ann@mail.EXAMPLE", "--json")
        assert json.loads(outcome.out) == {
            "customers": 1, "in_build": 1, "in_history": 1,
            "campaigns": 1, "service_rows": 6, "not_changed": ["mine.csv"], "unknown": 0, "spared": [], "remains": []
        }  # fmt: skip
        offered(client, customer=GONE, visitor="her-visit")
        client.post("/v1/events", json=event | {"id": "her-event", "customer": GONE}).raise_for_status()
        eventually(lambda: client.get("/health").json()["build"] == "000003")
        assert client.get(f"/v1/customers/{GONE}").status_code == 404
        assert client.post("/v1/kiosk/card", json={"card": GONE}).json() == {"known": False}
        assert traces(shop, *names) == set()
    assert traces(shop, *names, *hashes) == set()
    assert traces(shop, STAYS.encode(), b"his-") >= his - {f"{FILE}-wal"}
    assert any(place.startswith("history/orders/") for place in traces(shop, STAYS.encode()))
    after = regulars.load(shop)
    assert after.customers.equals(before.filter(pl.col("customer") != GONE))
    assert len(UserKnn.load(after.part("offers") / "user-knn").customers.indptr) == kept - 1
    assert "bought" in " ".join(offer.reason for offer in after.recommend(STAYS).items)

    (shop / "erased.keys").unlink()  # as on another host that shares the ledger
    assert len(build_shop(shop, orders(), only="segments").customers) == len(before) - 1
    assert traces(shop, *names) == set()


def test_an_unknown_id_is_refused_unless_forced(shop, cli, monkeypatch):
    assert "no customer 'C1000O7', so nobody was erased" in cli("erase", shop, STAYS, "C1000O7").err
    assert regulars.load(shop).recommender.knows(STAYS)
    assert "Erased 2 customers" in cli("erase", shop, STAYS, GONE, "--force").out
    assert regulars.erase(shop, STAYS).in_build == 0
    with open_ledger(shop) as ledger, ledger.reading() as connection:
        marks = ledger.secret.union(connection.scalars(live_tables.erasures.select()))
    assert [customer_key(one) in marks for one in (STAYS, GONE, "C1000O7")] == [True, True, False]

    monkeypatch.delenv(VARIABLE, raising=False)
    (shop / FILE).write_bytes(b"damaged" * 100)
    assert not {GONE, STAYS} & set(build_shop(shop, orders(), only="segments").customers["customer"])


def test_a_build_that_began_before_an_erasure_is_not_published(shop, monkeypatch):
    def read_then_erase(*arguments, read=importing.take_in, **options):
        reading = read(*arguments, **options)
        regulars.erase(shop, STAYS)
        return reading

    monkeypatch.setattr(importing, "take_in", read_then_erase)
    with pytest.raises(InputError, match="meanwhile"):
        build_shop(shop)
    assert traces(shop, STAYS.encode()) == set()
