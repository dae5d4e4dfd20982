"""When a result is final, and how it follows the history."""

import json
from datetime import date

import polars as pl
import pytest

import regulars
from regulars.pipeline.activity import read_activity
from regulars.store.folder import Folder

DAY = pl.col("time").dt.day()


@pytest.fixture
def april(shop):
    """The orders of a campaign that clearly works."""
    listed = shop.listed(shop.plan(margin=0.5, cost=0.1))["customer"]
    return shop.orders([*shop.members()["customer"].gather_every(7), *listed.gather_every(5)])


def add(shop, orders, **flags):
    return regulars.build(orders, shop.path, only="value", **flags)


def stored(shop):
    return regulars.list_campaigns(shop.path).campaigns[0]


def report(shop):
    return (shop.path / "report.html").read_text(encoding="utf-8")


def test_the_build_that_completes_a_window_measures_it_and_an_undo_takes_that_back(ledger_url, shop, april):
    assert add(shop, april.filter(DAY <= 14)).measured == []
    built = add(shop, april.filter(DAY > 14))
    assert "“spring” worked" in str(built) and "“spring” worked" in report(shop)
    assert built.as_json()["measured"][0]["result"]["over"] and (shop.path / "uplift" / "spring").exists()
    regulars.imports(shop.path, undo=True)
    assert (stored(shop).result, stored(shop).is_open) == (None, True)
    assert "“spring” worked" not in report(shop) and not (shop.path / "uplift" / "spring").exists()


def test_a_final_result_follows_corrected_orders_and_outlasts_a_history_that_no_longer_covers_it(shop, april):
    add(shop, april)
    final = stored(shop).result
    add(shop, april.with_columns(amount=40.0))
    assert stored(shop).result.extra_spend.value == pytest.approx(2 * final.extra_spend.value)
    regulars.imports(shop.path, undo=True)
    assert stored(shop).result == final
    add(shop, shop.orders([f"C{n}" for n in range(300)], first=40), replace=True)
    assert stored(shop).result == final


def test_a_gap_keeps_a_result_open_and_is_named_until_it_is_explained(shop, april, cli):
    add(shop, april.filter(DAY > 20))
    assert (stored(shop).result, stored(shop).gap.first) == (None, date(2025, 4, 1))
    add(shop, april.filter(DAY <= 7))
    assert stored(shop).gap is None
    result = json.loads(cli("campaign", "list", shop.path, "--json").out)["campaigns"][0]["result"]
    assert (result["over"], result["why"], result["last_day"]) == (False, "gap", "2025-04-07")
    assert (result["gap"]["first"], result["gap"]["last"]) == ("2025-04-08", "2025-04-20")
    regulars.imports(shop.path, closed="2025-04-08..2025-04-20")
    assert stored(shop).finished


def test_an_export_with_missing_weeks_or_a_stray_date_is_not_final(shop, april):
    stray = pl.concat([april.filter(DAY <= 7), shop.orders(["C1"], first=35)])
    for orders in (april.filter(~DAY.is_between(8, 21)), stray):
        measured = regulars.measure_campaign(shop.path, orders)
        assert (measured.is_open, measured.result.last_day) == (True, date(2025, 4, 7))
    with pytest.raises(regulars.InputError, match="lacks the orders from 2025-04-01 to 2025-04-02"):
        regulars.measure_campaign(shop.path, april.filter(DAY > 2))


def test_less_complete_orders_never_replace_a_final_result(shop, april):
    final = regulars.measure_campaign(shop.path, april).result
    for orders, flags, why in [
        (april.filter(~DAY.is_between(2, 26)), {}, "gap"),
        (april.filter(DAY <= 3), {"as_of": "2025-04-28"}, "fewer orders"),
        (april.gather_every(3), {}, "fewer orders"),
    ]:
        again = regulars.measure_campaign(shop.path, orders, **flags)
        assert (again.result.why, again.recorded, stored(shop).result) == (why, False, final)


def test_marking_a_finished_campaign_as_sent_late_measures_its_real_window(shop, april):
    add(shop, pl.concat([april, shop.orders([f"C{n}" for n in range(100)], first=29, days=5)]))
    (late,) = regulars.mark_campaign(shop.path, "spring", sent="2025-04-04").campaigns
    assert (late.finished, late.result.last_day) == (True, date(2025, 5, 1))
    assert regulars.mark_campaign(shop.path, "spring", sent="2025-04-20").campaigns[0].result is None


@pytest.mark.parametrize("measured_first", [True, False])
def test_an_undo_takes_back_a_result_from_the_very_export_that_it_removes(shop, april, measured_first):
    steps = [lambda: regulars.measure_campaign(shop.path, april), lambda: add(shop, april)]
    for step in steps if measured_first else reversed(steps):
        step()
    regulars.imports(shop.path, undo=True)
    assert stored(shop).result is None


@pytest.fixture(params=["campaign", "week"])
def unsend(request, shop):
    """Another list has offered a discount in the window. This marks it as not sent."""
    (shop.path / "regulars.toml").write_text(
        "[week]\ncap_days = 0\nmargin = 0.5\n[week.messages.voucher]\ncost = 0\ndiscount = 0.1\n"
    )
    if request.param == "week":
        regulars.week(shop.path, assume_consent=True)
        return lambda: regulars.week(shop.path, not_sent=True)
    shop.plan("half", discount=0.5)
    return lambda: regulars.mark_campaign(shop.path, "half", not_sent=True)


def test_a_list_that_was_not_sent_restates_the_profit_of_a_campaign_beside_it(shop, april, unsend):
    add(shop, april)
    before = stored(shop).result
    unsend()
    after = stored(shop).result
    assert after.extra_profit.value > before.extra_profit.value
    assert after == regulars.measure_campaign(shop.path, name="spring").result


def test_a_result_that_cannot_be_restated_says_so_until_its_orders_are_added(shop, april, unsend, caplog):
    before = regulars.measure_campaign(shop.path, april, "spring").result
    unsend()
    assert "window of spring has changed" in caplog.text and stored(shop).result == before
    add(shop, april)
    assert stored(shop).result.extra_profit.value > before.extra_profit.value


@pytest.mark.parametrize("unsend", ["week"], indirect=True)
def test_a_campaign_that_was_not_sent_restates_the_weeks(shop, unsend):
    listed = shop.listed(shop.plan(discount=0.3))["customer"]
    add(shop, shop.orders(listed))
    before = read_activity(Folder(shop.path)).weekly.standing
    regulars.mark_campaign(shop.path, "spring", not_sent=True)
    after = read_activity(Folder(shop.path)).weekly.standing
    assert before != after == regulars.week(shop.path, start="2025-04-01", dry_run=True).standing
