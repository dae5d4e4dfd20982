"""Amounts carry the shop's currency."""

import json
import sys
from itertools import pairwise
from types import SimpleNamespace

import polars as pl
import pytest

import regulars
from regulars.core.blocks import Chart, Page, Series, Table, Text, show
from regulars.core.display import PLOTLY, Shown
from regulars.core.money import in_currency, rough_money
from regulars.report.charts import figure
from regulars.report.document import render


@pytest.mark.parametrize(
    ("code", "value", "text"),
    [("GBP", 12.5, "£12.50"), ("USD", -1234.5, "-$1,234"), ("SEK", 3, "3.00\u00a0SEK"), (None, -0.001, "0.00")],
)
def test_an_amount_is_written_with_its_currency(code, value, text):
    with in_currency(code):
        assert show(value, "money") == text
    assert show(2.0, "money") == "2.00"


def test_an_estimate_drops_its_pennies():
    assert [rough_money(value) for value in (598.37, 12_345.6, 4.567)] == ["598", "12,300", "4.57"]


@pytest.mark.parametrize(("code", "tick"), [("EUR", "−€20,000"), ("SEK", "−20,000\u00a0SEK")])
def test_on_a_phone_a_money_axis_has_the_minus_first_and_its_ticks_apart(browser, code, tick):
    chart = Chart("hbar", "", ["Fewer orders", "Larger orders"], [Series("", [-21_972, 4_000])], "money")
    with in_currency(code):
        html = render("Shop", "", [Page("One", "", [chart])])
    with browser.new_page(viewport={"width": 390, "height": 700}) as page:
        page.set_content(html, timeout=120_000)
        ticks = page.locator(".xtick text")
        assert tick in ticks.all_text_contents()
        boxes = [one.bounding_box() for one in ticks.all()]
        assert all(one["x"] + one["width"] < after["x"] for one, after in pairwise(boxes))


def test_a_column_of_large_amounts_drops_its_pennies_but_for_the_smallest():
    table = Table(pl.DataFrame({"A": [1234.5, 690.69, 0, 0.4, None], "B": 12.5}), formats=dict.fromkeys("AB", "money"))
    assert table.cells() == [[a, "12.50"] for a in ("1,234", "691", "0", "0.40", "–")]


@pytest.mark.parametrize(
    ("amounts", "options", "code"),
    [
        (["£1.50", "£2.50"], {}, "GBP"),
        (["£1.50", "£2.50"], {"currency": "eur"}, "GBP"),
        (["$1.50", "$2.50"], {}, "$"),
        (["$1.50", "$2.50"], {"currency": "CAD"}, "CAD"),
        (["1.50", "2.50"], {}, None),
        (["1.50", "2.50"], {"currency": "eur"}, "EUR"),
        (["£1.50", "€2.50"], {"rate": {"GBP": 1.2, "EUR": 1}}, "EUR"),
        (["£1.50", "£2.50"], {"rate": {"GBP": 1.2}}, None),
    ],
)
def test_the_currency_is_that_of_the_amounts_after_conversion(amounts, options, code):
    orders = pl.DataFrame({"customer": ["a", "b"], "date": ["2025-01-13", "2025-01-14"], "amount": amounts})
    assert regulars.inspect(orders, **options).currency == code


def test_a_named_currency_is_kept_and_reaches_the_report_and_the_terminal(tmp_path):
    orders = pl.DataFrame({"customer": ["a", "b"], "date": ["2025-01-13", "2025-01-14"], "amount": [1.5, 2.5]})
    regulars.build(orders, tmp_path / "shop", currency="GBP", only="value")
    shop = regulars.build(out=tmp_path / "shop", only="value")
    assert "worth £4.00 net" in str(shop) and "worth £4.00 net" in shop.report.read_text(encoding="utf-8")


def test_long_names_with_one_start_stay_apart_and_leave_a_phone_its_bars():
    names = [
        f"Organic fair-trade single origin whole coffee beans, 250 g bag, from {place}" for place in ("Peru", "Kenya")
    ]
    drawn = figure(Chart("hbar", "", names, [Series("", [1, 2])]))
    for labels in drawn["data"][0]["y"], [one["text"] for one in drawn["narrow"]["annotations"]]:
        assert [label.split()[-1] for label in labels] == ["Peru", "Kenya"]
    assert not drawn["narrow"]["yaxis"]["showticklabels"]


def test_a_notebook_gets_text_and_charts_in_order(monkeypatch):
    class Result(Shown):
        currency = "GBP"

        def blocks(self):
            return [Text("<b>first</b>"), Chart("bar", "Sales", ["a"], [Series("", [1])], "money"), Text("last")]

    shown = []
    stand_in = SimpleNamespace(display=lambda bundle, raw: shown.append(json.loads(json.dumps(bundle))))
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "IPython.display", stand_in)
    Result()._ipython_display_()
    first, title, chart, last = shown
    assert "&lt;b&gt;first" in first["text/html"] and "Sales" in title["text/html"] and "last" in last["text/html"]
    assert "mathjax_ignore" in first["text/html"] and "£1.00" in chart["text/html"]
    assert "£" in str(chart[PLOTLY]["config"]) and chart[PLOTLY]["data"][0]["y"] == [1]
