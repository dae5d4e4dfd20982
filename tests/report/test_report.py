"""The report in a real browser, built from a shop whose names look like markup and whose ids are addresses."""

import polars as pl
import pytest
from reports import words_by_page

import regulars
from regulars.pipeline.builds import BuildFindings
from regulars.simulate.chain import pizza_chain

TITLES = [
    *["What changed", "This week", "Your data", "Segments", "Value", "Slipping"],
    *["Second order", "Reorders", "Offers", "Forecast", "New customers", "Stores and channels", "Products"],
    *["Busy hours", "Whom to mail", "Did it work", "Weekly messages"],
]
MARKUP = "<b>'\"</script><img src=x onerror=alert(1)> "


@pytest.fixture(scope="module")
def shop():
    orders = pizza_chain(customers=900, days=500).orders
    marked = orders.with_columns((MARKUP + pl.col("name", "category")).name.keep(), pl.col("customer") + "@example.com")
    return regulars.build(marked, title=MARKUP)


@pytest.fixture
def page(browser, shop):
    tab, faults = browser.new_page(), []
    tab.set_default_timeout(120_000)
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("pageerror", faults.append)
    tab.on("request", lambda request: request.url.startswith(shop.report.as_uri()) or faults.append(request.url))
    tab.goto(shop.report.as_uri())
    yield tab
    tab.close()
    assert faults == []


def test_every_page_opens_by_keyboard_and_draws_its_charts(page):
    assert page.locator("nav a").all_inner_texts() == TITLES
    assert page.locator("h2:visible").all_inner_texts() == ["What changed"]
    for title in [*TITLES[1:], TITLES[0]]:
        page.locator("nav").get_by_text(title, exact=True).press("Enter")
        page.wait_for_selector(f"h2:focus:text-is('{title}')")
        charts = page.locator(".chart:visible")
        assert charts.count() > 0 or title in ["This week", *TITLES[-3:]]
        assert all(chart.locator("svg").count() for chart in charts.all())


def test_no_page_is_wider_than_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    for title in TITLES[::-1]:
        page.locator("nav").get_by_text(title, exact=True).click()
        page.wait_for_selector(f"h2:focus:text-is('{title}')")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, title


def test_printing_shows_every_page_and_markup_stays_text(page, shop):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("h2:visible").all_inner_texts() == TITLES
    assert page.locator("#segments > details:not(.method) table:visible").count() == len(shop.segments)
    assert page.locator("img, b").count() == 0
    assert MARKUP.strip() in page.locator("#offers").inner_text()
    assert "<b>" in "".join(page.locator("#products .chart text").all_text_contents())
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("details[open]").count() == 0


def test_no_address_is_in_the_file(shop):
    assert shop.customers["customer"].str.ends_with("@example.com").all()
    assert "@example.com" not in shop.report.read_text(encoding="utf-8")


def test_a_shop_with_no_customers_is_not_told_to_plan_a_campaign():
    shop = regulars.build(pizza_chain(customers=50, days=60).orders.drop("customer"), only="segments")
    report = shop.report.read_text(encoding="utf-8")
    assert not {"this-week", "whom-to-mail", "did-it-work", "segments"} & set(words_by_page(shop.report))
    assert "regulars campaign plan" not in report
    assert "customers.csv" not in repr(shop)


def test_a_caveat_goes_with_every_figure_from_the_forecast_and_is_logged(caplog):
    shop = regulars.build(pizza_chain(customers=300, days=200).orders, only="value", horizon=365)
    found = BuildFindings.load(shop.build).analyses["value"]
    figures = [found.expected, found.at_risk]
    assert all(figure.caveats["extrapolated"] == {"tried": 66} for figure in figures)
    assert caplog.text.count("forecast is extrapolated") == 1
    pages = words_by_page(shop.report)
    assert all("forecast is extrapolated" in " ".join(pages[name]) for name in ("value", "slipping"))
