"""The kiosk, the staff page and the API's documentation in Chromium."""

import re
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx2
from playwright.sync_api import expect
from serving import KEYS, MARKUP, REGULAR, configure, eventually, on_a_thread
from werkzeug.serving import make_server

import regulars
from regulars.api.live import live_tests
from regulars.report.pages.live import MODELS

SETTINGS = """
[serve.kiosk]
currency = "EUR"
idle_seconds = 3600
questions = [{ text = "Was <b>this</b> useful?" }, { text = "Again?", answers = ["Gladly", "No"] }]
[serve.test]
name = "floor"
control = "a"
arms = { a = { model = "blend" }, b = { model = "blend" } }
"""


@contextmanager
def watched(browser, url, **options):
    """A page that must log no error, and may ask nothing of any other address."""
    page, faults = browser.new_page(**options), []
    page.set_default_timeout(120_000)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.route(lambda asked: not asked.startswith(url), lambda route: (faults.append(route.request.url), route.abort()))
    yield page
    page.close()
    assert not faults


def names(page, where):
    return page.locator(f"{where} .name")


def test_a_visit_and_what_staff_see_of_it(shop, browser):
    configure(shop, SETTINGS)
    saved = regulars.load(shop)
    gone = saved.recommend(REGULAR).items[0].item
    with on_a_thread(shop, KEYS) as url:
        staff = httpx2.Client(base_url=url, auth=("", KEYS["staff"]), trust_env=False)
        staff.post("/v1/availability", json={"store": "North", "items": {gone: False}}).raise_for_status()
        eventually(lambda: gone not in staff.get("/v1/items?store=North&n=100").text)
        with watched(browser, url, has_touch=True) as page:
            page.goto(f"{url}/kiosk?store=North#key={'k' * 20}")
            expect(page).to_have_url(f"{url}/kiosk?store=North")
            page.keyboard.type(f"{REGULAR}\n")
            first = saved.recommend(REGULAR, n=3, exclude=[gone], discreet=True).items
            expect(names(page, "#offers")).to_have_text([offer.name for offer in first])
            expect(page.locator("#offers .reason")).to_have_text([offer.reason for offer in first])
            expect(page.locator("#offers .price").first).to_contain_text("€")

            for place, words in enumerate(["Good tip", "Not for me"]):
                (button := page.get_by_role("button", name=words).nth(place)).tap()
                expect(button).to_have_attribute("aria-pressed", "true")
            page.get_by_role("button", name="Add", exact=True).first.tap()
            page.keyboard.type("X/1\n")  # a scan, with the focus elsewhere
            expect(names(page, "#cart")).to_have_text([first[0].name, MARKUP])
            later = saved.recommend(REGULAR, [first[0].item, "X/1"], n=3, exclude=[gone, first[1].item]).items
            expect(names(page, "#offers")).to_have_text([offer.name for offer in later])
            expect(names(page, "#products").nth(1)).to_be_visible()  # a slow scan has searched for that product too
            page.locator("#search").fill("onerror")
            expect(names(page, "#products")).to_have_text([MARKUP])
            expect(page.locator("#products img")).to_have_count(1)
            page.locator("#products button").tap()
            expect(names(page, "#cart")).to_have_text([first[0].name])

            page.get_by_role("button", name="Done").tap()
            page.get_by_role("button", name="Yes").tap()
            page.get_by_role("button", name="Skip").tap()
            expect(page.locator("#welcome")).to_be_visible()
            assert REGULAR not in page.content() + page.evaluate("JSON.stringify(localStorage)")
            page.get_by_role("button", name="guest").tap()
            guest = saved.recommend(n=3, exclude=[gone]).items
            expect(names(page, "#offers")).to_have_text([offer.name for offer in guest])
            expect(names(page, "#cart")).to_have_count(0)
            eventually(lambda: "regulars-event" not in page.evaluate("JSON.stringify(localStorage)"))

        eventually(lambda: live_tests(shop)[0].totals["people"].sum() == 2)
        assert live_tests(shop)[0].totals["offers added"].sum() == 1
        with watched(browser, url, http_credentials={"username": "", "password": KEYS["staff"]}) as page:
            page.goto(f"{url}/staff")
            expect(page.locator("#opinions .lead")).to_have_text("People called 50% of the latest 2 offers good.")
            expect(page.locator("#opinions .chart svg").first).to_be_visible()
            expect(page.get_by_role("table", name="Opinions by kind")).to_contain_text(
                MODELS[saved.recommend(REGULAR).model]
            )
            assert not re.search("blend|popular|knn", page.text_content("main"))
            expect(page.get_by_role("table", name="Was <b>this</b> useful?")).to_contain_text("100%")
            page.get_by_role("link", name="Live test").click()
            expect(page.locator("#live-test")).to_contain_text("Running")
        staff.close()


def test_an_idle_kiosk_forgets_and_fits_a_phone(shop, browser):
    configure(shop, "[serve.kiosk]\nidle_seconds = 3600")
    with on_a_thread(shop) as url, watched(browser, url, viewport={"width": 360, "height": 700}) as page:
        page.clock.install()
        page.goto(f"{url}/kiosk")
        page.keyboard.type(f"{REGULAR}\n")
        page.locator("#products button").first.click()
        expect(names(page, "#offers").first).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.clock.fast_forward(3_601_000)
        expect(page.locator("#welcome")).to_be_visible()
        expect(page.locator("#cart li, #offers li")).to_have_count(0)


def test_the_manuals_shop_page(shop, browser, monkeypatch):
    configure(shop, SETTINGS)
    monkeypatch.setenv("SHOP_SECRET", "secret")
    monkeypatch.setenv("REGULARS_SHOP_KEY", KEYS["shop"])
    manual = (Path(__file__).parents[2] / "docs" / "serving.md").read_text(encoding="utf-8")
    html, python = re.search(r"```html\n(.*?)```\s*```py\n(.*?)```", manual, re.DOTALL).groups()
    offers, example = regulars.load(shop).recommend(cart=["PIZ-01"], n=3, discreet=True).items, {"__name__": "web_shop"}
    with on_a_thread(shop, KEYS) as url:
        exec(python.replace("http://127.0.0.1:8000", url).replace("timeout=1", "timeout=30, trust_env=False"), example)
        example["app"].get("/")(lambda: f'<link rel="icon" href="data:,">{html}')
        server = make_server("127.0.0.1", 0, example["app"], threaded=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with watched(browser, site := f"http://127.0.0.1:{server.port}") as page:
            page.goto(site)
            expect(page.get_by_role("button")).to_have_text([f"{offer.name}: {offer.reason}" for offer in offers])
            with page.expect_response("**/offers/added") as added:
                page.get_by_role("button").first.click()
            assert added.value.json() == {"accepted": 1, "duplicates": 0}
            cookie = page.context.cookies()[0]["value"]
        server.shutdown()
        visitor = example["app"].session_interface.get_signing_serializer(example["app"]).loads(cookie)["visitor"]
        lines = [SimpleNamespace(sku=sku, quantity=2, total=9.5) for sku in ("PIZ-01", offers[0].item)]
        example["after_checkout"](SimpleNamespace(id=1, customer=None, visitor=visitor, lines=lines))
        example["regulars"].close()
    assert live_tests(shop)[0].totals.drop("arm").rows() == [("web", 1, 19, 1, 1, 2, 9.5)]


def test_the_documentation_loads_offline(shop, browser):
    with on_a_thread(shop) as url, watched(browser, url) as page:
        page.goto(url)
        page.locator('[data-path="/v1/events"]').click()
        expect(page.get_by_text("sending them again is safe")).to_be_visible()
