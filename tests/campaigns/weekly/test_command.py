"""`regulars week` on a shop folder, over several weeks of use."""

import copy
import json
import shutil
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from ledgers import ledger_url  # noqa: F401

import regulars
from regulars.campaigns.store import Store
from regulars.campaigns.weekly import reading
from regulars.campaigns.weekly.records import Message
from regulars.campaigns.weekly.store import WeekStore
from regulars.history.ids import customer_key, keys_of
from regulars.history.orders import write_shard
from regulars.simulate.weekly import MARGIN, SimulatedMessage, WeeklyShop
from regulars.store.ledger import VARIABLE, open_ledger

SIZE = 2500
MESSAGES = [SimulatedMessage("coupon", 0.1, 0.2, lift=lambda _: 3), SimulatedMessage("nudge", 0.1, lift=lambda _: 1.2)]
SETTINGS = "[week.messages.coupon]\ncost = 0.1\ndiscount = 0.2\n[week.messages.nudge]\ncost = 0.1\n"


class Grocer:
    """A simulated shop and its folder. Every tenth customer has refused mail."""

    def __init__(self, path, world, hidden=()):
        self.path, self.world, self.hidden = path, world, ["who", *hidden]

    def configure(self, week="", more=""):
        (self.path / "regulars.toml").write_text(f"[week]\nholdout = 0.25\n{week}\n{SETTINGS}{more}")

    def add(self, lines, **options):
        regulars.build(lines.drop(self.hidden), self.path, only="repeat", **options)

    def plan(self, **options):
        return regulars.week(self.path, **{"start": self.world.today} | options)

    def send(self, plan=None):
        """The week's orders, under that plan's list."""
        arms = np.zeros(SIZE, int)
        for customer, message in rows(plan).select("customer", "message").iter_rows() if plan else []:
            arms[int(customer[1:])] = {"coupon": 1, "nudge": 2}.get(message, 0)
        return self.world.play(arms)

    def choices(self, plan):
        with open_ledger(self.path) as ledger:
            return WeekStore(ledger).choices(plan.start)


def rows(plan):
    return pl.read_csv(plan.list_file, infer_schema=False)


def founded(path, hidden=()):
    shop, ids = Grocer(path, WeeklyShop(MESSAGES, SIZE, past=20), hidden), [f"C{n}" for n in range(SIZE)]
    people = {"customer": ids, "email": [f"{id}@example.com" for id in ids], "consent": np.arange(SIZE) % 10 > 0}
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(VARIABLE, raising=False)
        shop.add(shop.world.history, customers=pl.DataFrame(people))
    shop.configure()
    return shop


def copied(shop, folder):
    return Grocer(shutil.copytree(shop.path, folder / "shop"), copy.deepcopy(shop.world))


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    return founded(tmp_path_factory.mktemp("new") / "shop")


@pytest.fixture(scope="module")
def used(new, tmp_path_factory):
    """After three weeks."""
    shop = copied(new, tmp_path_factory.mktemp("used"))
    shop.plans, shop.orders = [], []
    for _ in range(3):
        shop.plans.append(shop.plan())
        shop.orders.append(shop.send(shop.plans[-1]))
        shop.add(shop.orders[-1])
    return shop


@pytest.fixture
def shop(new, tmp_path):
    return copied(new, tmp_path)


@pytest.fixture
def running(used, tmp_path):
    return copied(used, tmp_path)


def test_a_first_week_explores_and_is_drawn_once(cli, shop, ledger_url):  # noqa: F811
    preview = json.loads(cli("week", shop.path, "--dry-run", "--json").out)
    assert (preview["list_file"], preview["so_far"]) == (None, None) and not (shop.path / "lists").exists()
    plan = shop.plan()
    listed, choices, written = rows(plan), shop.choices(plan), plan.list_file.read_bytes()
    assert preview["start"] == str(plan.start) and preview["messages"] == plan.as_json()["messages"]
    assert listed["customer"].is_unique().all() and not listed["customer"].str.ends_with("0").any()
    assert dict(listed["message"].value_counts().rows()) == {one.name: one.people for one in plan.messages}
    assert min(one.people for one in plan.messages) > 50 and set(listed["reason"]) == {"Trying it out"}
    assert set(keys_of(listed["customer"])) == set(choices.filter(pl.col("arm") > 0, ~pl.col("held_out"))["key"])
    assert len(choices) == plan.drawn and choices["probability"].is_between(0, 1, "none").all()

    shop.configure("budget = 1")
    again = shop.plan(start=plan.start + timedelta(3))
    assert again.action == "repeated" and again.list_file.read_bytes() == written and "not redrawn" in str(again)


def test_the_verdict_is_the_gap_in_profit_from_a_holdout_that_never_changes(used):
    plan, choices = used.plan(dry_run=True), pl.concat(used.choices(one) for one in used.plans)
    assert choices.group_by("key").agg(pl.col("held_out").n_unique())["held_out"].max() == 1
    assert plan.so_far.verdict == "worked" and plan.so_far.weeks == 3 and not plan.standing.waiting
    assert plan.so_far.cost == pytest.approx(0.1 * sum(len(rows(one)) for one in used.plans))
    earned, entered = 0, pl.DataFrame(schema=choices.schema)
    for one, orders in zip(used.plans, used.orders, strict=True):
        entered = pl.concat([entered, used.choices(one).filter(~pl.col("held_out"))])
        theirs = orders.filter(keys_of(orders["customer"]).is_in(entered["key"].implode()))
        earned += (theirs["amount"] - theirs["cost"]).sum() - one.cost
    assert plan.so_far.extra_profit.value + plan.so_far.profit_anyway == pytest.approx(earned, abs=0.1)
    first = rows(used.plans[0]).row(0, named=True)
    told = regulars.customer(used.path, first["customer"]).mailings[0]
    assert (told.day, told.name, told.reason) == (used.plans[0].start, first["message"], first["reason"])
    assert all(one.expected_profit > 0 for one in plan.messages if one.people > 100)


def test_the_page_shows_the_verdict_after_a_build_and_forgets_an_undone_week(running):
    page = (running.path / "report.html").read_text(encoding="utf-8")
    assert "The messages worked: 3 weeks" in page and "What each message has been worth" in page
    regulars.imports(running.path, undo=True)
    assert "The messages worked: 2 weeks" in (running.path / "report.html").read_text(encoding="utf-8")


def test_a_margin_gives_the_profit_that_costs_do_and_is_asked_for(used, tmp_path):
    shop = founded(tmp_path / "shop", hidden=["cost"])
    with pytest.raises(regulars.InputError, match=r"margin = 0\.5") as error:
        shop.plan()
    assert error.value.setting == "margin"
    shop.configure(f"margin = {MARGIN}")
    plan = shop.plan()
    shop.add(orders := shop.send(plan))
    theirs = keys_of(orders["customer"]).is_in(shop.choices(plan).filter(~pl.col("held_out"))["key"].implode())
    so_far, earned = shop.plan(dry_run=True).so_far, (orders["amount"] - orders["cost"]).filter(theirs).sum()
    assert so_far.extra_profit.value + so_far.profit_anyway == pytest.approx(earned - plan.cost, abs=2)


def test_a_missing_export_is_waited_for_and_never_counted_as_no_orders(running):
    before = running.plan(dry_run=True).so_far
    late = running.send(first := running.plan())
    second = running.plan()  # with no export since
    assert second.so_far == before and second.standing.waiting == [first.start] and second.people > 1000
    running.add(running.send(second))
    holed = running.plan(dry_run=True)
    assert holed.so_far.weeks == 4 and holed.standing.waiting == [first.start] and "lacks the orders" in str(holed)
    running.add(late)
    whole = running.plan(dry_run=True)
    assert whole.so_far.weeks == 5 and whole.so_far.extra_profit.value > holed.so_far.extra_profit.value


def test_a_week_that_was_not_sent_counts_for_nothing_and_is_planned_afresh(running):
    before, plan = running.plan(dry_run=True).so_far, running.plan()
    assert regulars.week(running.path, not_sent=True).sent is None
    running.configure("budget = 5")
    assert running.plan().people <= 50 < plan.people
    regulars.week(running.path, not_sent=True)
    running.add(running.send())
    after = running.plan(dry_run=True)
    assert after.so_far == before and not after.standing.waiting


def test_a_week_sent_late_is_measured_and_capped_from_that_day(running, used):
    plan = running.plan()
    with pytest.raises(regulars.InputError, match="in turn"):
        regulars.week(running.path, start=used.plans[-1].start, sent=plan.start + timedelta(1))
    marked = regulars.week(running.path, sent=plan.start + timedelta(2))
    assert f"next week on {plan.start + timedelta(9)} or later" in marked.notes[0]
    assert f"next week, from {plan.start + timedelta(9)}" in (running.path / "report.html").read_text(encoding="utf-8")
    running.add(running.send(plan))
    assert running.plan(dry_run=True).standing.waiting == [plan.start + timedelta(2)]
    following = running.plan()
    assert not set(rows(following)["customer"]) & set(rows(plan)["customer"]) and "contact cap" in str(following)


def test_campaigns_and_weeks_share_one_cap_that_treats_the_holdout_like_anyone(running):
    running.configure("budget = 60")
    plan = running.plan()
    campaign = regulars.plan_campaign(running.path, "autumn", start=plan.start + timedelta(2), days=7)
    mailed, choices = set(rows(campaign)["customer"]), running.choices(plan)
    assert not mailed & set(rows(plan)["customer"])
    taken = choices.group_by("held_out").agg(pl.col("key").is_in([customer_key(id) for id in mailed]).mean())["key"]
    assert taken.min() > 0.3 and taken.max() - taken.min() < 0.1
    running.add(running.send(plan))
    following = running.plan()
    assert not mailed & set(rows(following)["customer"]) and "autumn" in str(following)


def test_a_mark_that_breaks_the_cap_says_so(cli, shop):
    day = shop.plan().start
    with pytest.raises(regulars.InputError, match="names its lists"):
        regulars.plan_campaign(shop.path, f"week-{day}", start=day + timedelta(9))
    regulars.plan_campaign(shop.path, "next", start=day + timedelta(9))
    marks = [("week",), ("week",), ("campaign", "mark", "--name", "next")]
    said = [cli(*verb, shop.path, "--sent", day + timedelta(n)).err for verb, n in zip(marks, (2, 3, 8), strict=True)]
    assert ["breaks the contact cap" in " ".join(words.split()) for words in said] == [False, True, True]


def test_a_campaigns_discount_and_cost_count_in_the_weekly_profit(tmp_path):
    shop = founded(tmp_path / "shop", hidden=["cost", "discount"])
    (shop.path / "regulars.toml").write_text("[week]\nmargin = 0.6\nbudget = 0\n[week.messages.nudge]\ncost = 1")
    plan = shop.plan()
    campaign = regulars.plan_campaign(
        shop.path, "half", start=plan.start + timedelta(2), days=7, discount=0.5, cost=0.7
    )
    shop.add(orders := shop.send())
    outside = shop.choices(plan).filter(~pl.col("held_out"))["key"].implode()
    theirs, posted = (keys_of(table["customer"]).is_in(outside) for table in (orders, rows(campaign)))
    halved = orders["customer"].is_in(rows(campaign)["customer"].implode()) & (orders["time"] >= campaign.start)
    earned = (orders["amount"] * (1 - 0.4 * (1 + halved.cast(int)))).filter(theirs).sum() - 0.7 * posted.sum()
    so_far = shop.plan(dry_run=True).so_far
    assert halved.sum() > 50 and so_far.extra_profit.value + so_far.profit_anyway == pytest.approx(earned, abs=0.1)


def test_other_lists_discounts_count_in_a_campaigns_profit(tmp_path):
    shop = founded(tmp_path / "shop", hidden=["cost", "discount"])
    shop.configure("margin = 0.6\ncap_days = 1")
    day = shop.world.today
    regulars.plan_campaign(shop.path, "letter", start=day, days=7)
    week = rows(shop.plan(start=day + timedelta(1))).filter(message="coupon")
    sale = rows(regulars.plan_campaign(shop.path, "sale", start=day + timedelta(4), days=7, discount=0.1))
    shop.add(orders := shop.send())
    coupon, tenth = (
        orders["customer"].is_in(sent["customer"].implode()) & (orders["time"] >= day + timedelta(later))
        for sent, later in ((week, 1), (sale, 4))
    )
    earned = orders["amount"] * (1 - 0.4 / (1 - np.maximum(0.2 * coupon.cast(int), 0.1 * tenth.cast(int))))
    with open_ledger(shop.path) as ledger:
        people = Store(ledger, shop.path).table(1, "outcomes")
    theirs = keys_of(orders["customer"]).is_in(people["key"].implode())
    assert min(coupon.sum(), tenth.sum()) > 10
    assert people["profit_after"].sum() == pytest.approx(earned.filter(theirs).sum(), abs=0.1)


def test_weeks_leave_both_arms_of_a_running_campaign_alone_and_each_keeps_its_verdict(running):
    campaign = regulars.plan_campaign(running.path, "idle", start=running.world.today, days=14, top=600, by="spend")
    assert f"to get none from {campaign.start} until {campaign.start + timedelta(14)}" in campaign.notes[0]
    with open_ledger(running.path) as ledger:
        members = Store(ledger, running.path).table(1, "features")["key"].implode()
    for reason in "contact cap", "still being measured":
        plan = running.plan()
        assert [(one.reason, one.people) for one in plan.left_out if one.name == "idle"] == [(reason, 600)]
        assert not running.choices(plan)["key"].is_in(members).any() and plan.people > 500
        running.add(running.send(plan))
    (measured,), plan = regulars.list_campaigns(running.path).campaigns, running.plan()
    assert measured.finished and measured.mailed == campaign.mailed
    assert measured.result.extra_profit.low < 0 < measured.result.extra_profit.high
    assert running.choices(plan)["key"].is_in(members).sum() == 600 and plan.so_far.verdict == "worked"


def test_an_inbox_keeps_its_id_whichever_orders_next(shop):
    people = {"customer": [f"C{n}" for n in range(SIZE)], "email": [f"{n // 2}@example.com" for n in range(SIZE)]}
    regulars.build(out=shop.path, customers=pl.DataFrame(people).with_columns(consent=True), only="repeat")
    first = shop.plan()
    shop.add(shop.send(first))
    before, after = (set(shop.choices(plan)["key"]) for plan in (first, shop.plan()))
    assert 1000 < len(before) <= SIZE / 2 and before <= after


def test_a_week_planned_by_mistake_takes_no_later_mark_and_leaves_no_list_behind(shop):
    day = shop.plan(start=shop.world.today + timedelta(300)).start
    regulars.week(shop.path, not_sent=True)
    first = shop.plan(format="klaviyo")
    assert regulars.week(shop.path, not_sent=True).start == first.start != day
    assert shop.plan().action == "planned" and not first.uploads[0].exists()
    assert regulars.week(shop.path, sent=first.start + timedelta(1)).start == first.start


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("10% off", "10% off"),
        ("Spring,10 % OFF", "Spring,10 % OFF"),
        ("20% off", "20% off (10% off)"),
        ("110% beef", "110% beef (10% off)"),
        ("2.10% fat", "2.10% fat (10% off)"),
    ],
)
def test_a_discount_that_the_name_gives_is_shown_once_and_learnt_under_its_full_label(name, shown):
    message = Message(name=name, cost=0, discount=0.1)
    assert (message.shown, message.label) == (shown, f"{name} (10% off)")


def test_a_new_message_is_tried_on_its_audience_and_an_old_one_can_go(running):
    new = '[week.messages.letter]\ncost = 0\nwhere = "orders >= 3"\ntop = 400\nby = "spend"\n'
    (running.path / "regulars.toml").write_text(f"[week]\nholdout = 0.25\n[week.messages.nudge]\ncost = 0.1\n{new}")
    plan, customers = running.plan(), regulars.load(running.path).customers
    letters = rows(plan).filter(message="letter")
    best = customers.filter(pl.col("orders") >= 3).top_k(400, by="spend")["customer"]
    assert len(letters) >= 3 and set(letters["customer"]) <= set(best) and set(letters["reason"]) == {"Trying it out"}
    assert "coupon (20% off)" in [one.message for one in plan.standing.worth] and plan.so_far.weeks == 3


def test_lists_come_in_every_format_less_those_who_refuse_or_are_erased(shop, tmp_path):
    first = rows(shop.plan())
    (refused := tmp_path / "refused.csv").write_text(f"email\n{first['email'][0]}\n")
    regulars.erase(shop.path, first["customer"][1])
    assert first["customer"][1] not in pl.read_csv(next((shop.path / "lists").glob("*.csv")))["customer"]
    for tool in ("klaviyo", "mailchimp", "braze", "meta"):
        plan = shop.plan(format=tool, refused=refused)
        uploads = pl.concat(pl.read_csv(path) for path in plan.uploads)
        assert rows(plan).equals(first[2:]) and len(uploads) == plan.listed == len(first) - 2
        assert len(plan.uploads) == 2 if tool == "meta" else uploads["message"].equals(first["message"][2:])
    assert customer_key(first["customer"][1]) not in shop.choices(plan)["key"].to_list()


def test_an_audience_may_use_any_column_of_the_customers_or_the_people(shop):
    people = pl.DataFrame({"customer": [f"C{n}" for n in range(SIZE)], "consent": True, "Tier": np.arange(SIZE) % 3})
    regulars.build(out=shop.path, customers=people, only="value")
    shop.configure(more="where = 'Tier = 1 and p_order > 0.5'\nstage = 'active'")
    chosen = regulars.load(shop.path).customers.join(people, on="customer")
    chosen = chosen.filter(pl.col("p_order") > 0.5, Tier=1, stage="active")["customer"]
    nudged = rows(shop.plan()).filter(message="nudge")["customer"]
    assert len(nudged) > 20 and set(nudged) <= set(chosen)


def test_a_backup_keeps_the_weeks(used, tmp_path):
    regulars.backup(used.path, tmp_path / "shop.zip")
    regulars.restore(tmp_path / "shop.zip", tmp_path / "again")
    regulars.build(out=tmp_path / "again", only="repeat")
    before, after = (
        regulars.week(path, start=used.world.today, dry_run=True) for path in (used.path, tmp_path / "again")
    )
    assert (after.standing, after.messages) == (before.standing, before.messages)


def test_each_row_has_its_products(shop):
    regulars.build(out=shop.path, only=["reorder", "offers"])
    usual, fuller = rows(shop.plan()), rows(shop.plan(new_products=True))
    assert usual["offer_1_name"].count() == len(usual) and "new_1" not in usual
    bought = shop.world.history.select("customer", "item")
    again, novel = (
        fuller.join(bought, left_on=["customer", n], right_on=bought.columns, how="semi") for n in ("again_1", "new_1")
    )
    assert len(again) > 0.9 * len(fuller) and novel.is_empty() and fuller["new_1"].count() > 0.9 * len(fuller)


def test_shards_change_nothing(running, tmp_path, monkeypatch):
    with open_ledger(running.path) as ledger, ledger.writing() as connection:
        connection.exec_driver_sql("UPDATE weeks SET evidence = NULL")
    whole, opened = running.plan(dry_run=True), reading.Book.__init__

    def in_three(book, orders, *others):
        lines, paths = pl.read_parquet(orders.paths), [tmp_path / f"{n}.parquet" for n in range(3)]
        for number, path in enumerate(paths):
            write_shard(lines.filter(pl.col("key") // (2**64 // 3 + 1) == number), path)
        opened(book, replace(orders, paths=paths), *others)

    monkeypatch.setattr(reading.Book, "__init__", in_three)
    split = running.plan(dry_run=True)
    assert split.standing == whole.standing and [m.people for m in split.messages] == [m.people for m in whole.messages]


@pytest.mark.parametrize(
    ("settings", "flags", "said"),
    [
        ("", [], "lists no weekly messages"),
        ("[week.messages.a]", [], "messages.a.cost is required"),
        ("[week.messages.a]\ncost = 1\ndiscount = 20", [], "discount = 20"),
        ("[week.messages.a]\ncost = 1\ntop = 20", [], "top and by go together"),
        ("[week.messages.a]\ncost = 1\nwhere = 'age > 1'", [], "[week.messages.a]"),
        ("[week.messages.'../a']\ncost = 1", [], "cannot name a file"),
        ("[week]\nbudgte = 1", [], "did you mean budget"),
        (SETTINGS, ["--start", "2023-02-01"], "Give the day of sending"),
        (SETTINGS, ["--not-sent"], "none can be marked"),
    ],
)
def test_mistakes_are_explained_and_draw_nothing(cli, shop, settings, flags, said):
    (shop.path / "regulars.toml").write_text(settings)
    outcome = cli("week", shop.path, *flags)
    assert outcome.code == 2 and said in " ".join(outcome.err.split()) and not (shop.path / "lists").exists()
