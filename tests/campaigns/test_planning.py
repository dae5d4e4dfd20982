import json
import subprocess
import sys
from datetime import date

import polars as pl
import pytest

import regulars
from regulars.campaigns.consent import answers_given
from regulars.campaigns.store import Store
from regulars.core.errors import InputError
from regulars.history.ids import keys_of
from regulars.requests.campaigns import ConsentOptions
from regulars.simulate.chain import pizza_chain
from regulars.store.ledger import open_ledger


def test_the_list_is_the_audience_less_refusals_and_the_holdout(shop, people, ledger_url):
    planned = shop.plan()
    listed, held = set(shop.listed(planned)["customer"]), shop.held_out()
    assert listed | held == set(people.filter(pl.col("consent").fill_null(True))["customer"])
    assert (len(listed), len(held), planned.left_out) == (2168, 542, {"refused": 290})
    assert (planned.start, planned.end) == (date(2025, 4, 1), date(2025, 4, 28))
    with open_ledger(shop.path) as ledger, ledger.reading() as connection:
        assert set(connection.exec_driver_sql("SELECT customer FROM assignments WHERE NOT mailed").scalars()) == held


def test_planning_again_never_redraws_even_after_a_rebuild(shop, history, people, ledger_url):
    first = shop.plan(where="orders >= 2").list_file.read_bytes()
    regulars.build(history.head(5000), shop.path, customers=people, only="segments", replace=True)
    assert shop.plan("Spring", where="orders >= 2", holdout=0.2).list_file.read_bytes() == first
    assert shop.plan().list_file.read_bytes() == first
    with pytest.raises(InputError, match="another --holdout"):
        shop.plan(holdout=0.5)
    assert len(regulars.list_campaigns(shop.path).campaigns) == 1
    assert "Open: spring" in (shop.path / "report.html").read_text(encoding="utf-8")


def test_unknown_consent_stops_the_plan(shop, cli):
    stopped = cli("campaign", "plan", shop.path, "--name", "spring")
    assert stopped.code == 2
    assert "not known for 100 of" in stopped.err and "--assume-consent" in stopped.err
    assert regulars.list_campaigns(shop.path).campaigns == []
    assert not (shop.path / "lists").exists()
    planned = json.loads(cli("campaign", "plan", shop.path, "--name", "spring", "--consented-only", "--json").out)
    assert planned["left_out"] == {"refused": 290, "consent not known": 100}


def test_newer_consent_comes_first_and_refusals_are_remembered(shop, tmp_path, ledger_url):
    (newer := tmp_path / "consent.csv").write_text(
        "email,consent\n PERSON1@example.com,false\nperson10@example.com,true\n"
    )
    (gone := tmp_path / "gone.csv").write_text("customer\nC2\n")

    def drawn(name, **flags):
        everyone = set(shop.members(shop.plan(name, **flags).name)["customer"])
        regulars.close_campaign(shop.path, name)
        return everyone & {"C1", "C2", "C10"}

    assert drawn("first", consent=newer, refused=gone) == {"C10"}
    assert drawn("second") == set()
    assert drawn("third", consent=pl.DataFrame({"customer": ["C2"], "consent": [True]})) == {"C2"}
    assert drawn("fourth") == {"C2"}


def test_someone_who_refuses_after_the_draw_leaves_the_list_but_not_the_arm(shop):
    before = shop.listed(shop.plan())["customer"]
    again = shop.plan(refused=before.head(3).to_frame())
    assert shop.listed(again)["customer"].to_list() == before[3:].to_list()
    assert again.mailed == len(before)


def test_one_address_is_in_one_arm_and_one_refusal_covers_it(shop, history, people):
    shared = people.with_columns(email=pl.format("home{}@example.com", pl.int_range(3000) // 2))
    regulars.build(history, shop.path, customers=shared, only="segments")
    planned = shop.plan()
    assert planned.left_out == {"refused": 580, "same address as another": 1210}
    assert shop.members()["email"].is_unique().all()


def test_filters_and_rankings_choose_the_right_people(shop, built):
    table = built.customers.filter(~pl.col("customer").str.contains(r"^C(0|\d{1,2}0|1\d\d0|2[0-8]\d0)$"))
    shop.plan(value_class="high", where="orders >= 2 and last_order < '2025-03-01'")
    wanted = table.filter(
        pl.col("value_class") == "High", pl.col("orders") >= 2, pl.col("last_order") < date(2025, 3, 1)
    )
    assert set(shop.members()["customer"]) == set(wanted["customer"])
    regulars.close_campaign(shop.path, "spring")
    assert shop.plan("best", budget=30, cost=0.3, by="spend").mailed == 100
    assert set(shop.members("best")["customer"]) == set(table.top_k(125, by="spend")["customer"])


def test_a_dry_run_leaves_no_trace_and_matches_the_real_plan(shop):
    dry = shop.plan(dry_run=True, refused=pl.DataFrame({"customer": ["C10"]}))
    assert regulars.list_campaigns(shop.path).campaigns == []
    assert not (shop.path / "lists").exists()
    assert dry.detectable == shop.plan().detectable


def test_the_report_names_nobody_and_keeps_text_as_text(shop):
    shop.plan(where="customer <> 'C1234' and email <> 'Person7@example.com'")
    shop.plan("other", start="2025-05-01", where="cast(stage as text) <> '<b>bold</b>'")
    report = (shop.path / "report.html").read_text(encoding="utf-8")
    assert "C1234" not in report and "Person7" not in report
    assert "&lt;b&gt;bold" in report and "<b>bold" not in report


def test_a_plan_from_another_host_in_the_meantime_is_noticed(shop, ledger_url):
    planned = shop.plan()
    with open_ledger(shop.path) as ledger, pytest.raises(InputError, match="at the same moment"):
        Store(ledger, shop.path).add(planned.model_copy(update={"name": "late"}), shop.members(), known=0)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"name": "../up"}, "cannot name a file"),
        ({"name": "spring.klaviyo"}, "cannot name a file"),
        ({"name": "+1 free"}, "cannot name a file"),
        ({"name": "Aux"}, "cannot name a file"),
        ({"stage": "sleepy"}, "no customer has. Choose from"),
        ({"segment": 1}, "needs the segments part"),
        ({"where": "order_count > 1"}, "on the columns customer, orders"),
        ({"where": "orders + 1"}, "not true or false"),
        ({"where": "orders >"}, "cannot be used"),
        ({"where": "orders > 1 spend > 5"}, "cannot be used"),
        ({"where": "orders > 999"}, "0 customers match"),
        ({"top": 10}, "need a ranking"),
        ({"top": 10, "by": "customer"}, "neither numbers nor days"),
        ({"budget": 10, "by": "spend"}, "needs --cost"),
        ({"budget": 0.1, "cost": 1, "by": "spend"}, "over the budget"),
        ({"holdout": 20}, "holdout = 20"),
        ({"margin": 40}, "margin = 40"),
        ({"start": "2025-03-31"}, "comes after that"),
        ({"like": "autumn"}, "not a campaign"),
        ({"out": "list.xlsx"}, "Name a .csv"),
    ],
)
def test_mistakes_are_named_and_draw_nothing(shop, flags, words):
    with pytest.raises(InputError, match=words):
        shop.plan(**flags)
    assert regulars.list_campaigns(shop.path).campaigns == []


def test_a_list_never_replaces_another_file(shop):
    with pytest.raises(InputError, match="not this campaign's list"):
        shop.plan(out=shop.path / "customers.csv")


def test_a_shop_with_no_ledger_does_not_load_sqlalchemy(shop):
    code = (
        "import sys; from regulars.api import build, report; from regulars.store.folder import Folder;"
        "report.refresh_report(Folder(sys.argv[1])); sys.exit('sqlalchemy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, shop.path], check=True)
    assert "No campaign has been planned yet" in (shop.path / "report.html").read_text(encoding="utf-8")


def test_a_damaged_ledger_does_not_stop_a_build(shop, history):
    (shop.path / "ledger.sqlite").write_bytes(b"damaged" * 1000)
    assert "could not be read" in regulars.build(history, shop.path, only="segments").report.read_text(encoding="utf-8")


def test_a_rebuild_that_says_nothing_of_consent_loses_no_refusal(shop, history):
    shop.plan(top=10, by="spend")
    agreed = pl.DataFrame({"customer": ["C10"], "consent": [True]})
    regulars.build(history, shop.path, customers=agreed, only="segments")
    assert shop.plan("second").left_out["refused"] == 289


def test_consent_files_that_cannot_apply_are_refused(shop):
    with pytest.raises(InputError, match="--refused"):
        shop.plan(consent=pl.DataFrame({"customer": ["C1"]}))
    for consent in (None, pl.DataFrame({"customer": ["C1"], "consent": [True]})):
        with pytest.raises(InputError, match="Nobody in the"):
            shop.plan(consent=consent, refused=pl.DataFrame({"email": ["someone@example.org"]}))


def test_a_yes_for_another_address_does_not_lift_a_refusal(shop):
    answers = {
        "customer": ["C10", "C20"],
        "email": ["new@example.org", "person20@example.com"],
        "consent": [True, True],
    }
    shop.plan(consent=pl.DataFrame(answers))
    assert set(shop.members()["customer"]) & {"C10", "C20"} == {"C20"}


@pytest.mark.parametrize(
    "lines", ["person1@example.com\nPerson2@example.com\n", "C1\nC2\n", "Unsubscribed\nC1\nperson2@example.com\n"]
)
def test_a_bare_list_of_refusals_loses_nobody_to_the_header(shop, tmp_path, lines):
    (gone := tmp_path / "gone.csv").write_text(lines)
    assert shop.plan(refused=gone, dry_run=True).left_out == {"refused": 292}


@pytest.mark.parametrize("title", ["Refusals 2025\n", "Acme Ltd\nUnsubscribed, May 2025\n\n", "Our list 2\nEmail\n"])
def test_the_titles_above_a_bare_list_are_nobody(tmp_path, title):
    (gone := tmp_path / "gone.csv").write_text(f"{title}Ann Lee\nC2\n")
    keys = keys_of(pl.Series(["Ann Lee", "C2"]))
    answers = answers_given(ConsentOptions(refused=gone), pl.DataFrame({"key": keys, "address": keys}))
    assert sorted(answers["key"]) == sorted(keys)


def test_a_dry_run_only_notes_that_consent_is_not_known(shop):
    assert "not known for 100 of" in shop.plan(assume_consent=False, dry_run=True).notes[0]


def test_a_yes_at_an_old_checkout_is_unknown_and_a_no_stands(tmp_path, history):
    answers = history.with_columns(pl.col("customer").str.ends_with("0").not_().alias("Accepts Marketing"))
    built = regulars.build(answers, tmp_path / "shop", only="value")
    planned = regulars.plan_campaign(built, "spring", consented_only=True)
    lately = built.customers.filter(pl.col("last_order") > date(2025, 3, 1), ~pl.col("customer").str.ends_with("0"))
    assert planned.left_out == {"refused": 300, "consent not known": 2700 - len(lately)}
    assert set(pl.read_csv(planned.list_file)["customer"]) < set(lately["customer"])


def test_a_suppressed_profile_is_a_no_though_it_is_subscribed(shop, tmp_path):
    reasons = ['[{"reason": "SPAM_COMPLAINT"}]', "HARD_BOUNCE", "USER_SUPPRESSED", "[]", None, "[]"]
    profiles = {
        "Email": [f"person{n}@example.com" for n in range(1, 7)],
        "Email Marketing Consent": "SUBSCRIBED",
        "Email Suppressions": reasons,
        "Unsubscribed": ["no"] * 5 + ["2025-03-01"],
    }
    pl.DataFrame(profiles).write_csv(path := tmp_path / "profiles.csv")
    shop.plan(consent=path)
    assert set(shop.members()["customer"]) & {f"C{n}" for n in range(1, 7)} == {"C4", "C5"}


@pytest.mark.parametrize(
    "refusal",
    [{"UNSUB_TIME": "2025-02-03 09:00:00"}, {"CLEAN_TIME": "2025-02-03 09:00:00"}, {"email_subscribe": "unsubscribed"}],
)
def test_mailchimps_and_brazes_own_exports_refuse(shop, refusal):
    shop.plan(consent=pl.DataFrame({"Email Address": ["person1@example.com"], **refusal}))
    assert set(shop.members()["customer"]) & {"C1", "C2"} == {"C2"}


def test_orders_left_alone_are_learnt_from_people_like_them(tmp_path):
    orders, cut = pizza_chain(customers=3000, days=300).orders.filter(pl.col("quantity") > 0), pl.col("time").max()
    known = pl.col("time").dt.date() <= cut.dt.date() - pl.duration(days=28)
    built = regulars.build(orders.filter(known), tmp_path / "shop", only="value")
    for name, where in {"quiet": "days_since_last > 45", "regular": "days_since_last <= 45"}.items():
        planned = regulars.plan_campaign(built, name, where=where, assume_consent=True)
        theirs = pl.col("customer").is_in(pl.read_csv(planned.list_file, infer_schema=False)["customer"].implode())
        placed, (low, high) = orders.filter(~known, theirs)["order"].n_unique(), planned.detectable.orders_range
        assert low < placed < high
        assert planned.detectable.orders_anyway == pytest.approx(placed, rel=0.25)
