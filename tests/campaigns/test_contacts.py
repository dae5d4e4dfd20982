"""The contact cap, the day of sending, and lists that treat a campaign's two arms alike."""

from datetime import date

import polars as pl
import pytest

import regulars
from regulars.campaigns import sending
from regulars.core.errors import InputError
from regulars.pipeline.campaigns import free_customers


def drawn(shop, name):
    return set(shop.members(name)["customer"])


def test_within_the_cap_neither_arm_is_drawn_again_and_the_plan_says_who_took_them(shop, built, ledger_url):
    shop.plan(top=1000, by="spend", start="2025-04-07")
    for start in ("2025-04-01", "2025-04-13"):
        assert shop.plan("other", start=start, dry_run=True).left_out["taken by spring (contact cap)"] == 1000
    second = shop.plan("second")
    assert second.exclusions[-1].model_dump() == {"reason": "contact cap", "people": 1000, "name": "spring"}
    assert not drawn(shop, "spring") & drawn(shop, "second")
    with pytest.raises(InputError, match="later --start") as refusal:
        shop.plan("third")
    assert refusal.value.setting == "start"


def test_the_free_customers_are_those_whom_a_plan_would_take(shop):
    shop.plan(top=1000, by="spend")
    loaded = regulars.load(shop.path)
    free = set(free_customers(loaded.folder, loaded.build).table["customer"])
    assert free == drawn(shop, shop.plan("second").name)


def test_the_cap_is_the_shops_own(shop):
    (shop.path / "regulars.toml").write_text("[week]\ncap_days = 30\n")
    shop.plan(days=7, top=100, by="spend")
    assert sum(shop.plan("second", start="2025-04-30", dry_run=True).left_out.values()) == 390
    assert sum(shop.plan("second", start="2025-05-01", dry_run=True).left_out.values()) == 290


def test_a_useless_campaign_followed_by_a_strong_one_has_not_worked(shop, history):
    shop.plan(margin=0.5)
    first = shop.listed(shop.plan())
    strong = shop.listed(shop.plan("strong", start="2025-04-08", days=21, margin=0.5))["customer"]
    shares = shop.members().group_by("mailed").agg(pl.col("customer").is_in(strong.implode()).mean())["customer"]
    assert shares.to_list() == pytest.approx([0.8, 0.8], abs=0.05)
    assert shop.listed(shop.plan()).equals(first)
    anyway = shop.orders(shop.members()["customer"].gather_every(5))
    built = regulars.build(pl.concat([anyway, shop.orders(strong.gather_every(3), 8, 21)]), shop.path, only="value")
    assert {one.name: one.status for one in built.measured} == {"spring": "cannot tell", "strong": "worked"}


def test_a_list_that_picks_by_orders_a_running_campaign_may_have_caused_takes_neither_arm(shop):
    answered = shop.listed(shop.plan(top=1000, by="spend"))["customer"].head(400)
    regulars.build(shop.orders(answered, days=10), shop.path, only="value")
    quiet = shop.plan("quiet", where="days_since_last > 30")
    assert quiet.exclusions[-1].reason == "still being measured"
    assert not drawn(shop, "spring") & drawn(shop, "quiet")
    assert shop.plan("later", where="orders > 0", start="2025-04-29", dry_run=True).left_out == {"refused": 290}


def test_a_campaign_that_was_not_sent_frees_its_people_and_one_sent_late_moves(shop, cli):
    shop.plan(top=1000, by="spend")
    assert "not sent" in cli("campaign", "mark", shop.path, "--name", "spring", "--not-sent").out
    assert shop.plan("second", dry_run=True).left_out == {"refused": 290}
    for command in ("measure", "plan"):
        assert "marked as not sent" in cli("campaign", command, shop.path, "--name", "spring").err
    (late,) = regulars.mark_campaign(shop.path, "spring", sent="2025-04-20").campaigns
    assert (late.start, late.end, late.status) == (date(2025, 4, 20), date(2025, 5, 17), "running")
    regulars.close_campaign(shop.path, "spring")  # it went out all the same
    assert len(shop.plan("second", start="2025-04-22", dry_run=True).left_out) == 2
    for flags in ([], ["--sent", "2025-03-01"], ["--sent", "2025-04-02", "--not-sent"]):
        assert cli("campaign", "mark", shop.path, "--name", "spring", *flags).code == 2


def test_a_list_that_is_moved_next_to_another_keeps_the_cap(shop):
    shop.plan()
    shop.plan("second", top=500, by="spend", start="2025-04-10")
    assert not set(shop.listed(shop.plan(start="2025-04-08"))["customer"]) & drawn(shop, "second")


@pytest.mark.parametrize(
    ("today", "start"),
    [("2025-03-31",) * 2, ("2025-04-01",) * 2, ("2025-05-20",) * 2, ("2025-12-01", "2025-04-01")],
)
def test_the_window_starts_today_unless_the_orders_are_historical(shop, monkeypatch, today, start):
    monkeypatch.setattr(sending, "today", lambda: date.fromisoformat(today))
    assert str(shop.plan(top=10, by="spend").start) == start
    monkeypatch.setattr(sending, "today", lambda: date(2026, 1, 1))
    assert str(shop.plan().start) == start
