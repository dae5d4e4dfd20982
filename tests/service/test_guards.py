"""Requests here are calls into the application: other hosts and addresses are only text in them."""

import socket

import pytest
from serving import KEYS, REGULAR, client_of, configure

from regulars.core.errors import InputError
from regulars.service.auth import Caller, CardRateLimit, Keys
from regulars.service.run import check_host

ELSEWHERE = "192.0.2.1"  # reserved for documentation
RATED = {"id": "a", "type": "rated", "item": "Cola", "good": True}


def bearer(letter):
    return {"Authorization": f"Bearer {letter * 20}"}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", ELSEWHERE, "shop.example", "localhost.example"])
def test_another_address_needs_keys(host):
    with pytest.raises(InputError, match="needs keys"):
        check_host(host, Keys({}))
    check_host(host, Keys(KEYS))


def test_mistakes_at_the_start(shop, cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in cli("serve", shop, "--port", taken.getsockname()[1]).err
    assert "holds no build" in cli("serve", tmp_path / "nowhere", "--port", 0).err
    configure(shop, '[serve]\nhosts = ["shop.example"]')
    outcome = cli("serve", shop, "--port", 0)
    assert (outcome.code, "needs keys" in outcome.err) == (2, True)
    for keys in ({"shop": "secret"}, {"shop": "secret" * 4, "kiosk": "secret" * 4}):
        with pytest.raises(InputError, match="A key in") as refusal:
            Keys(keys)
        assert "secret" not in str(refusal.value).replace("secrets", "")


def test_without_keys_only_this_machine_is_answered(shop):
    client = client_of(shop)
    for headers, status in [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "rebound.example"}, 421),
        ({"Host": "127.0.0.1.example"}, 421),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"X-Forwarded-For": ELSEWHERE}, 403),
    ]:
        response = client.post("/v1/recommend", json={}, headers=headers)
        assert (headers, response.status_code) == (headers, status)
        assert "access-control-allow-origin" not in response.headers
    assert client_of(shop, peer=ELSEWHERE).get("/staff").status_code == 403


def test_what_each_key_may_do(shop):
    configure(shop, '[serve]\nhosts = ["Shop.example"]')
    client = client_of(shop, KEYS, peer=ELSEWHERE)
    for path, body, allowed in [
        ("/v1/recommend", {}, "s"),
        (f"/v1/customers/{REGULAR}", None, "st"),
        ("/staff", None, "st"),
        ("/metrics", None, "st"),
        ("/v1/availability", {"items": {}}, "st"),
        ("/v1/items", None, "stk"),
        ("/v1/events", RATED, "sk"),
        ("/v1/events", {"id": "b", "type": "bought", "items": [{"item": "Cola"}]}, "s"),
        ("/v1/kiosk/offers", {"visitor": "v"}, "sk"),
    ]:
        for letter in "stkx":
            response = client.request("GET" if body is None else "POST", path, json=body, headers=bearer(letter))
            expected = 200 if letter in allowed else 401 if letter == "x" else 403
            assert (path, letter, response.status_code) == (path, letter, expected)
    assert client.get("/staff").headers["www-authenticate"].startswith("Basic")
    assert client.get("/staff", auth=("anyone", KEYS["staff"])).status_code == 200
    assert [client.get(path).status_code for path in ("/health", "/kiosk", "/docs")] == [200] * 3
    assert client.get("/static/%2e%2e/state.py").status_code == 404
    assert [client.get("/health", headers={"Host": h}).status_code for h in ("shop.example", "b.example")] == [200, 421]


def test_replies_and_refusals_are_never_cached_or_sniffed(shop):
    client = client_of(shop, KEYS)
    for path, letter, status in [("recommend", "s", 200), ("recommend", "x", 401), ("events", "s", 422)]:
        response = client.post(f"/v1/{path}", json={}, headers=bearer(letter))
        headers = [response.headers[name] for name in ("content-type", "cache-control", "x-content-type-options")]
        assert (response.status_code, headers) == (status, ["application/json", "no-store", "nosniff"])


def test_a_kiosk_cannot_go_through_cards(shop):
    configure(shop, "[serve.kiosk]\ncards_per_minute = 2")
    client = client_of(shop, KEYS)

    def send(path, letter="k", **body):
        return client.post(path, json=body, headers=bearer(letter))

    assert [send("/v1/kiosk/card", card=card).json()["known"] for card in (REGULAR, "1")] == [True, False]
    assert send("/v1/kiosk/card", card="2").status_code == 429
    assert send("/v1/kiosk/offers", card="2", visitor="v").status_code == 429
    assert send("/v1/events", **RATED, customer="2").status_code == 429
    assert send("/v1/kiosk/offers", card=REGULAR, visitor="v").status_code == 200
    assert send("/v1/kiosk/card", "l", card="2").status_code == 200


def test_a_kiosk_cannot_use_up_the_id_of_an_order(shop):
    client, order = client_of(shop, KEYS), {"id": RATED["id"], "type": "bought", "items": [{"item": "Cola"}]}
    sent = [(RATED, "k"), (RATED, "l"), (order, "s")]
    receipts = [client.post("/v1/events", json=event, headers=bearer(letter)).json() for event, letter in sent]
    assert [receipt["accepted"] for receipt in receipts] == [1, 0, 1]


def test_the_card_limit_lifts_after_a_minute(monkeypatch):
    limit, kiosk, allowed = CardRateLimit(), Caller("kiosk"), []
    for second in (0, 30, 61, 62):
        monkeypatch.setattr("regulars.service.auth.time", type("Clock", (), {"monotonic": lambda now=second: now}))
        allowed.append(limit.allows(kiosk, str(second), 1))
    assert allowed == [True, False, True, False]


def test_bad_requests_are_told_why(shop):
    client, json = client_of(shop), {"Content-Type": "application/json"}
    for path, body, status, cause in [
        ("recommend", b'{"n": 101}', 422, "n: Input should be less than or equal to 100"),
        ("recommend", b'{"kart": []}', 422, "kart"),
        ("recommend", b'{"cart": [%s1]}' % (b"1," * 2000), 422, "cart: List should have at most 2000"),
        ("recommend", b'{"categories": ["drnk"]}', 422, "drink"),
        ("recommend", b'{"visitor": "a\\u0000"}', 422, "NUL"),
        ("recommend", b'{"customer": "\\ud800"}', 422, "Invalid JSON"),
        ("recommend", b'{"store": "a\\u0000"}', 422, "store: Value error, remove the NUL"),
        ("recommend", b'{"customer": NaN}', 422, "customer"),
        ("recommend", b"[" * 100_000, 422, "Invalid JSON"),
        ("recommend", b" " * 1_000_001, 413, "1,000,000 bytes"),
        ("recommend", iter([b" " * 600_000] * 2), 413, "1,000,000 bytes"),
        ("events", b"{", 422, "JSON"),
        ("events", b"\xff\xfe\xfd", 400, "body"),
        ("events", b"[" * 100_000, 400, "body"),
        ("events", b'{"id": "\\ud800", "\\ud800": 1}', 422, "event"),
        ("events", b'{"id": "a", "type": "rated", "item": "x"}', 422, "needs good"),
        ("events", b'{"id": " ", "type": "added", "item": "x"}', 422, "id"),
        ("events", b'{"id": "a", "type": "added", "item": "x", "time": "0001-01-01T00:00:00Z"}', 422, "1980"),
        ("events", b'{"id": "a", "type": "bought", "items": [{"item": "x", "amount": NaN}]}', 422, "amount"),
        ("events", b'{"id": "a", "type": "answered", "question": "Eh?", "answer": "No"}', 422, "questions"),
    ]:
        response = client.post(f"/v1/{path}", content=body, headers=json)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text
    assert "Content-Type" in client.post("/v1/events", data={"id": "a"}).json()["detail"]
