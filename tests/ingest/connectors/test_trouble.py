"""Services that throttle, fail, shift and hide, and a pull that is killed."""

import logging
import subprocess
import sys
import tracemalloc
from datetime import timedelta
from itertools import count

import pytest
from pulls import add, gaps, take, totals
from standins import Reply, SimulatedShop
from standins.shop import PRODUCTS, Line

from regulars.ingest.connectors import stage
from regulars.ingest.connectors.client import ATTEMPTS
from regulars.pipeline.pulling import check, pull
from regulars.store.folder import Folder


def only(*names):
    return pytest.mark.parametrize("vendor", names, indirect=True)


def status_of(vendor, home):
    return take(home, vendor.shop.now.date())[0][vendor.name]


def on_pages(vendor, **meddlers):
    """Meddle with the requests for orders that are named `p1`, `p2` and so on."""
    numbers = count(1)

    def meddle(request):
        reply = meddlers.get(f"p{next(numbers)}") if vendor.is_orders(request) else None
        return reply(request) if callable(reply) else reply

    vendor.meddle, vendor.page = meddle, 40


def test_throttling_outages_and_broken_replies_are_waited_out(vendor, home, waits):
    on_pages(
        vendor,
        p2=Reply({}, 429, {"Retry-After": "7"}),
        p4=Reply(b"<h1>Bad gateway</h1>", 502),
        p6=lambda request: vendor.answer(request)._replace(cut=lambda: None),
    )
    assert status_of(vendor, home).state == "ok"
    assert totals(home) == vendor.shop.truth()
    assert waits[0] == 7 and len(waits) == 3


def test_an_error_inside_a_200_imports_nothing_and_the_next_pull_resumes(vendor, home):
    def half_right(request):
        errors = {"errors": [{"message": "No entry", "detail": "No entry", "category": "AUTHENTICATION_ERROR"}]}
        body = vendor.answer(request).body
        return Reply(body | errors if isinstance(body, dict) else {"code": "oops", "message": "No entry"})

    on_pages(vendor, p7=half_right)
    status = status_of(vendor, home)
    assert status.state == "failed" and "No entry" in status.reason and not (home / "history").exists()
    vendor.served = 0
    assert status_of(vendor, home).state == "ok"
    assert totals(home) == vendor.shop.truth() and vendor.served < 180


def test_orders_that_change_during_a_pull_are_not_skipped(vendor, home):
    def shift(request):
        moment = vendor.shop.now + timedelta(seconds=5)
        for order in vendor.shop.orders[:25]:
            order.cancelled = order.cancelled if order.refunded else moment
        vendor.shop.now = moment

    on_pages(vendor, p3=shift)
    assert status_of(vendor, home).state == "ok"
    assert totals(home) == vendor.shop.truth()


def test_an_empty_page_is_not_the_end(vendor, home):
    def empty(request):
        if vendor.name == "woocommerce":  # the first page holds only orders that may not be read
            vendor.meddle = lambda then: None if then.query.get("page") != "2" else vendor.answer(request)
            return vendor.answer(request)._replace(body=[])
        if vendor.name == "square":
            return Reply({"cursor": "2001-01-01T00:00:00Z 0 0"})
        more = {"hasNextPage": True, "endCursor": "2001-01-01T00:00:00Z 0"}
        return Reply({"data": {"page": {"nodes": [], "pageInfo": more}}})

    on_pages(vendor, p1=empty)
    assert status_of(vendor, home).state == "ok"
    assert totals(home) == vendor.shop.truth()


@only("woocommerce")
def test_more_than_a_page_that_changed_in_one_second(vendor, home):
    shop = vendor.shop
    for order in shop.orders[:150]:
        order.touched = shop.now - timedelta(1)
    shop.now = shop.now

    def one_leaves(request):
        if request.query.get("orderby") == "id" and request.query["page"] == "2" and vendor.is_orders(request):
            shop.orders[0].touched = shop.now
            shop.now = shop.now

    vendor.meddle, vendor.page = one_leaves, 40
    assert status_of(vendor, home).state == "ok"
    assert totals(home) == shop.truth() and shop.orders[0].touched == shop.now


@only("woocommerce")
def test_trash_cancels_a_draft_is_no_order_and_an_unknown_status_is_asked_about(vendor, home):
    shop = vendor.shop
    plain = [order for order in shop.orders if not (order.refunded or order.cancelled)]
    vendor.statuses[plain[0].number] = "checkout-draft"
    status_of(vendor, home)
    before = totals(home)
    assert before[0] == shop.truth()[0] - 1
    vendor.statuses |= {plain[1].number: "trash", plain[2].number: "layaway"}
    plain[1].touched = plain[2].touched = shop.now = shop.now + timedelta(1)
    status = status_of(vendor, home)
    assert status.state == "question" and "layaway" in status.reason and totals(home) == before
    with (home / "regulars.toml").open("a") as file:
        file.write('\n[connect.woocommerce.answers]\nstatuses = { layaway = "sale" }\n')
    assert status_of(vendor, home).state == "ok"
    assert totals(home) == pytest.approx((before[0] - 1, before[1] - plain[1].net / 100))


@only("square")
def test_more_than_ten_locations(vendor, home):
    vendor.locations = 13
    assert status_of(vendor, home).state == "ok"
    assert totals(home) == vendor.shop.truth()


@only("shopify")
def test_shopify_s_bucket_cost_limit_token_and_long_orders(vendor, home, waits):
    def refusal(code, available):
        cost = {"requestedQueryCost": 600, "throttleStatus": {"currentlyAvailable": available, "restoreRate": 100}}
        return Reply({"errors": [{"message": code, "extensions": {"code": code}}], "extensions": {"cost": cost}})

    def expire(request):
        vendor.tokens += 1

    vendor.shop.orders[3].lines += [Line(PRODUCTS[n % 5], 1, 0) for n in range(130)]
    on_pages(vendor, p1=refusal("MAX_COST_EXCEEDED", 2000), p3=refusal("THROTTLED", 350), p5=expire)
    assert status_of(vendor, home).state == "ok"
    assert totals(home) == vendor.shop.truth() and waits == [2.5] and vendor.tokens == 3
    assert [request.body["variables"]["first"] for request, _ in vendor.log if vendor.is_orders(request)][:2] == [
        50,
        25,
    ]


@only("shopify")
def test_sixty_days_are_never_taken_for_the_whole_history(vendor, home, tmp_path):
    shop, whole = vendor.shop, vendor.scopes
    vendor.scopes = [scope for scope in whole if scope != "read_all_orders"]
    assert "read_all_orders" in check(home, "shopify").reason
    for day in (None, 20):
        if day:
            shop.go_to(day)
            add(home, vendor.export(tmp_path / "too_old.csv"))
        shop.go_to(93)
        status = status_of(vendor, home)
        assert (status.state, status.setting) == ("question", "recent_only") and "2024-02-03" in status.reason
    shop.go_to(40)
    add(home, vendor.export(tmp_path / "enough.csv"))
    shop.go_to(93)
    status = status_of(vendor, home)
    assert status.state == "ok" and "read_all_orders" in status.notes[0] and gaps(home) == []
    assert totals(home) != shop.truth()  # it cannot see the later refunds of older orders
    vendor.scopes = whole
    status_of(vendor, home)
    assert totals(home) == shop.truth()


@only("shopify")
def test_recent_only_goes_on(vendor, tmp_path):
    vendor.scopes = "read_orders", "read_customers"
    home = vendor.connect(tmp_path / "shop", "recent_only = true\ncatalogue = false")
    assert status_of(vendor, home).state == "ok" and 200 < totals(home)[0] < 240


def test_a_kill_in_mid_page_is_finished_by_the_next_pull(vendor, home):
    script = (
        "import sys, datetime; from regulars.pipeline.pulling import pull, Folder\n"
        "with pull(Folder(sys.argv[1]), datetime.date.min): pass"
    )
    on_pages(vendor, p6=lambda request: vendor.answer(request)._replace(cut=lambda: process.kill()))
    with subprocess.Popen([sys.executable, "-c", script, home]) as process:
        assert process.wait(120) != 0
    vendor.served = 0
    assert status_of(vendor, home).state == "ok"
    assert totals(home) == vendor.shop.truth() and 100 < vendor.served < 200
    assert list((home / ".pulled").iterdir()) == []


@only("square")
def test_memory_does_not_grow_with_the_orders(vendor, tmp_path, monkeypatch):
    """Python's own, which holds what was parsed. `benchmarks/pulling.py` measures a whole process."""
    monkeypatch.setattr(stage, "BATCH", 200)
    vendor.page, vendor.logging, peaks = 100, False, []
    for each in (1, 4, 24):  # the first only loads what is needed
        vendor.shop = SimulatedShop(each=each)
        vendor.changes()
        tracemalloc.start()
        with pull(Folder(vendor.connect(tmp_path / str(each))), vendor.shop.now.date()) as pulled:
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
            assert pulled.deliveries[0].table.rows > 90 * each
    assert peaks[2] < 1.5 * peaks[1]


@only("square")
def test_a_damaged_stage_is_fetched_again(vendor, home):
    on_pages(vendor, p3=Reply({}, 400))
    assert status_of(vendor, home).state == "failed"
    (home / ".pulled" / "square.sqlite").write_bytes(b"not a database" * 100)
    assert status_of(vendor, home).state == "ok" and totals(home) == vendor.shop.truth()


def test_no_failure_shows_a_secret(vendor, home, caplog, waits):
    caplog.set_level(logging.DEBUG)
    assert check(home, vendor.name).reason.startswith("The account is Leaf & Pot")
    assert vendor.served <= 1 and {path.name for path in home.iterdir()} == {".secrets", "regulars.toml"}

    def echo(status):
        return lambda request: Reply({"message": f"{request.headers['Authorization']} {request.body}"}, status)

    for meddle, words, tries in (
        (echo(401), "Check the key", 1),
        (echo(503), "503", ATTEMPTS),
        (lambda _: Reply({}, 429, {"Retry-After": "86400"}), "429", 1),
        (lambda _: Reply({"locations": 7}), "answered", 1),
        (lambda _: Reply(b"<html>"), "other than JSON", 1),
        (lambda _: Reply({}, 301, {"Location": f"{vendor.url}/moved"}), "redirects", 1),
    ):
        vendor.meddle, vendor.log = meddle, []
        status = status_of(vendor, home)
        assert status.state == "failed" and words in status.reason and len(vendor.log) == tries
        sent = (vendor.log[0][0].headers["Authorization"] or "hush").split()[-1]
        assert not any(secret in status.reason + caplog.text for secret in ("hush", sent))
