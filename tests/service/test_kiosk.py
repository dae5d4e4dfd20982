"""The kiosk in Chromium, through outages, double taps and scans at the wrong moment."""

import json
from contextlib import contextmanager

import httpx2
import polars as pl
from playwright.sync_api import expect
from serving import KEYS, REGULAR, configure, eventually, on_a_thread

import regulars
from regulars.service.ledger_cache import ledger_key
from regulars.store.ledger import live_tables, open_ledger

QUESTIONS = '[serve.kiosk]\nquestions = [{ text = "Useful?" }, { text = "Again?" }, { text = "Quick?" }]'
NEWCOMER = "C100008"
COUNT_CALLS = """
window.calls = 0;
const send = fetch;
window.fetch = async (...asked) => {
  calls++;
  try {
    const response = await send(...asked), text = await response.text();
    return Object.assign(response, { json: async () => JSON.parse(text) });
  } finally {
    calls--;
  }
};
"""


@contextmanager
def kiosk(shop, browser, address="/kiosk", keys=None):
    """The page, whose clock moves only when told to, and the service's address."""
    configure(shop, QUESTIONS)
    with on_a_thread(shop, keys) as url, browser.new_context(has_touch=True) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.add_init_script(COUNT_CALLS)
        page.clock.install(time=1_600_000_000)
        page.clock.pause_at(1_700_000_010)
        page.goto(url + address)
        answered(page)
        yield page, url
        assert not errors


def answered(page):
    eventually(lambda: page.evaluate("calls") == 0)


def wait(page, milliseconds):
    """Time passes only between calls, so that a slow machine sees what a fast one does."""
    answered(page)
    page.clock.run_for(milliseconds)
    answered(page)


def tap(page, target, times=1):
    """After a pause, and at one spot, whatever comes to be there."""
    expect(target).to_be_visible()
    wait(page, 600)
    box = target.bounding_box()
    for _ in range(times):
        page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        wait(page, 150)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).first


def scan(page, code):
    wait(page, 500)
    page.keyboard.type(f"{code}\n")


def offers_shown(page):
    expect(page.locator("#offers li")).to_have_count(3)


def events(shop, count):
    def read():
        with open_ledger(shop) as ledger, ledger.reading() as connection:
            rows = connection.execute(live_tables.events.select().order_by("tick")).all()
        return rows if len(rows) >= count else None

    return eventually(read)


def kept(page):
    return page.evaluate("Object.keys(localStorage).filter((name) => name.includes('event')).length")


def retry_until(page, condition):
    eventually(lambda: wait(page, 3100) or condition())


def test_what_was_said_in_an_outage_is_sent_later_once(shop, browser):
    with kiosk(shop, browser) as (page, _):
        scan(page, REGULAR)
        offers_shown(page)
        page.route("**/v1/**", lambda route: route.abort())
        for name in "Good tip", "Add", "Done", "Yes", "No", "Skip":
            tap(page, button(page, name))
        expect(page.locator("#thanks")).to_be_visible()
        assert kept(page) == 4 and REGULAR not in page.evaluate("JSON.stringify(localStorage)")

        page.unroute_all()
        page.route("**/v1/events", lambda route: (route.fetch(), route.abort()))  # only the answer is lost
        page.clock.fast_forward(3600_000)
        answered(page)
        page.reload()
        answered(page)
        events(shop, 1)
        assert kept(page) == 4
        page.unroute_all(behavior="wait")
        retry_until(page, lambda: not kept(page))
    rows = events(shop, 4)
    assert [(row.type, row.answer) for row in rows] == [
        ("rated", None), ("added", None), ("answered", "Yes"), ("answered", "No")
    ]  # fmt: skip
    assert all(abs(row.happened - 1_700_000_010) < 70 for row in rows[1:])


def test_an_outage_or_a_wrong_key_is_said_and_outlived(shop, browser):
    with kiosk(shop, browser, "/kiosk#key=wrong", KEYS) as (page, url):
        notice = page.get_by_role("alert")
        expect(notice).to_contain_text("no valid key")
        tap(page, button(page, "Go on as a guest"))
        expect(notice).to_contain_text("no valid key")
        page.route("**/v1/**", lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"))
        page.goto(f"{url}/kiosk#key={'k' * 20}")
        retry_until(page, lambda: "Trying again" in notice.inner_text())
        page.unroute_all(behavior="wait")
        retry_until(page, lambda: page.locator("#offers li").count() and page.locator("#products li").count())
        expect(notice).to_be_empty()

        page.route("**/v1/kiosk/scan", lambda route: route.abort(), times=1)
        scan(page, "PIZ-01")
        expect(notice).to_contain_text("did not go through")
        scan(page, "PIZ-01")
        expect(page.locator("#cart li")).to_have_count(1)
        expect(notice).to_be_empty()


def test_a_double_tap_does_one_thing(shop, browser):
    with kiosk(shop, browser) as (page, _):
        tap(page, button(page, "Go on as a guest"), 2)
        offers_shown(page)
        cart, offer = page.locator("#cart .name"), page.locator("#offers .name").first.inner_text()
        for _ in range(3):
            tap(page, button(page, "Add"), 2)
            expect(cart).to_have_text([offer])
            offers_shown(page)
            tap(page, cart)
            expect(page.locator("#offers .name").first).to_have_text(offer)
        for place in 4, 5:
            with page.expect_response("**/offers"):
                tap(page, page.locator("#products button").nth(place), 2)
        expect(cart).to_have_count(2)
        tap(page, cart.first, 2)
        expect(cart).to_have_count(1)
        tap(page, button(page, "Done"), 2)
        tap(page, button(page, "Yes"), 2)
        expect(page.locator("#question")).to_have_text("Again?")
        eventually(lambda: not kept(page))
    assert [(row.type, row.question) for row in events(shop, 2)] == [("added", None), ("answered", "Useful?")]


def test_a_card_begins_a_new_visit_on_any_screen_and_a_scan_is_not_joined_to_typing(shop, browser):
    with kiosk(shop, browser) as (page, _):
        scan(page, "nobody")
        expect(page.get_by_role("alert")).to_contain_text("do not know that card")
        page.keyboard.type("abc")
        scan(page, REGULAR)
        offers_shown(page)
        page.keyboard.type("chee")
        scan(page, "piz-01")
        expect(page.locator("#cart li")).to_have_attribute("data-item", "PIZ-01")
        expect(page.locator("#search")).to_have_value("")
        assert "before" not in page.locator("#offers").inner_text()

        scan(page, NEWCOMER)
        expect(page.locator("#cart li")).to_have_count(0)
        offers_shown(page)
        tap(page, button(page, "Good tip"))
        tap(page, button(page, "Done"))
        scan(page, REGULAR)
        offers_shown(page)
        tap(page, button(page, "Good tip"))
        one, other = events(shop, 2)
    assert (one.key, other.key) == (ledger_key(NEWCOMER), ledger_key(REGULAR)) and one.visitor != other.visitor


def test_the_store_is_checked_and_remembered_and_what_it_lacks_cannot_be_added(shop, browser):
    with kiosk(shop, browser, "/kiosk?store=Harbor") as (page, url):
        for stock in {"store": "Harbour", "items": {"PIZ-02": False}}, {"items": {"PIZ-01": False}}:
            httpx2.post(f"{url}/v1/availability", json=stock, trust_env=False).raise_for_status()
        eventually(lambda: httpx2.get(f"{url}/v1/items?q=PIZ-01&in_stock=true", trust_env=False).json() == [])
        expect(page.get_by_role("heading", name="No store is called “Harbor”")).to_be_visible()
        tap(page, button(page, "Harbour"))
        page.goto(f"{url}/kiosk")
        with page.expect_request("**/offers") as asked:
            tap(page, button(page, "Go on as a guest"))
        assert json.loads(asked.value.post_data)["store"] == "Harbour"
        for item in "PIZ-01", "PIZ-02":
            wait(page, 6000)
            scan(page, item)
            expect(page.get_by_role("alert")).to_contain_text("not available")
        page.set_viewport_size({"width": 390, "height": 800})
        for count in range(1, 7):
            scan(page, f"PIZ-0{count + 2}")
            expect(page.locator("#cart li")).to_have_count(count)
        expect(page.locator("#cart li").last).to_be_in_viewport(ratio=0.99)


def test_pictures_load_whatever_their_names(shop, browser):
    (shop / "images").mkdir()
    for name in "no #1?.svg", "two words.svg":
        (shop / "images" / name).write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    named = pl.DataFrame({"image": ["no #1?.svg", "images/no #1?.svg", "two words.svg", "two%20words.svg"]})
    products = named.with_columns(item="image", name="image", category=None, price=None).to_dicts()
    with kiosk(shop, browser) as (page, _):
        page.route("**/v1/items?*", lambda route: route.fulfill(json=products))
        tap(page, button(page, "Go on as a guest"))
        expect(page.locator("#products img")).to_have_count(4)


def test_prices_are_in_the_shops_currency(shop, browser):
    regulars.build(out=shop, currency="GBP", only="offers")
    with kiosk(shop, browser) as (page, _):
        tap(page, button(page, "Go on as a guest"))
        expect(page.locator("#products .price").first).to_contain_text("£")
