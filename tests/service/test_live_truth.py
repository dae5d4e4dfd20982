"""Live tests on simulated shoppers, whose true totals are kept beside what the service is told."""

from collections import Counter
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest import mock

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from serving import KEYS, REGULAR, client_of, configure, eventually

import regulars
from regulars.api.live import live_tests, opinions
from regulars.pipeline.live import GRACE, LATE, save_final_results
from regulars.service.events import record_events
from regulars.service.offers import make_offers
from regulars.service.pages import staff
from regulars.service.schemas import Event, RecommendBody
from regulars.store.ledger import FILE, live_records, live_tables, live_upkeep, open_ledger, schema
from regulars.store.serve_settings import serve_settings

DAY = 24 * 3600


def plan(name="t", more=""):
    arms = 'arms = { old = { model = "none" }, new = { model = "popular" } }'
    return f'[serve]\ntimezone = "Asia/Tokyo"\n[serve.test]\nname = "{name}"\ncontrol = "old"\n{arms}\n{more}'


class Floor:
    """A worker, on a clock that moves two seconds with each call, and the truth about each test's arms."""

    def __init__(self, shop, monkeypatch):
        self.shop, self.now, self.events = shop, datetime(2020, 3, 1, tzinfo=UTC).timestamp(), []
        self.random, self.truth, self.state = np.random.default_rng(0), Counter(), None
        for module in "offers", "events":
            monkeypatch.setattr(f"regulars.service.{module}.time", SimpleNamespace(time=self._tick))

    def _tick(self):
        self.now += 2.001
        return self.now

    def start(self, settings):
        self.stop()
        configure(self.shop, settings)
        self.state = client_of(self.shop).app.state

    def stop(self):
        if self.state:
            self.state.stop()

    def ask(self, **who):
        return make_offers(self.state, self.state.deployment, RecommendBody(n=1, **who))

    def enter(self, test="t", **who):
        reply = self.ask(**who)
        self.truth[test, reply["arm"], "people"] += 1
        return reply

    def send(self, kind, **fields):
        self.events.append(name := f"e{len(self.events)}")
        record_events(self.state, [Event(id=name, type=kind, **fields)])
        return name

    def buy(self, arm, test="t", extra=0, **fields):
        """An order, which in truth is that arm's; or nobody's, with None."""
        amount = round(self.random.gamma(8, 2.5)) + extra
        self.truth.update({(test, arm, "orders"): 1, (test, arm, "revenue"): amount} if arm else {})
        return self.send("bought", items=[{"item": "PIZ-01", "amount": amount}], **fields), amount

    def ago(self, seconds):
        return datetime.fromtimestamp(self.now - seconds, UTC)

    def results(self):
        self.state.write_impressions()
        tests, found = live_tests(self.shop), Counter()
        for test in tests:
            for row in test.totals.iter_rows(named=True):
                found.update({(test.plan.name, row["arm"], n): row[n] for n in ("people", "orders", "revenue")})
        assert +found == +self.truth
        return tests


@pytest.fixture
def floor(shop, monkeypatch):
    floor = Floor(shop, monkeypatch)
    yield floor
    floor.stop()


@pytest.mark.parametrize("sticky_by", ["customer", "visitor"])
def test_someone_who_signs_in_is_one_person_in_one_arm(floor, ledger_url, sticky_by):
    floor.start(plan(more=f'sticky_by = "{sticky_by}"\nplanned = 150'))
    for n in range(150):
        customer, visitor = {"customer": f"c{n}"}, {"visitor": f"v{n}"}
        first, other = (visitor, customer) if n % 5 else (customer, visitor)
        reply = floor.enter(**first)
        arm, extra = reply["arm"], 15 * (reply["arm"] == "new")
        if n % 2:  # signs in, and goes on looking
            assert [floor.ask(**who)["arm"] for who in (customer | visitor, customer, visitor)] == [arm] * 3
        else:  # signs in at the checkout, whose order has only that id and the reply's
            floor.buy(arm, extra=extra, reply=reply["id"], **other)
        floor.buy(arm, extra=extra, **other)
    revenue = floor.results()[0].comparison.results[0]
    assert revenue.verdict == "better" and revenue.low < 1.5 * 15 < revenue.high


def test_other_workers_and_later_ones_keep_the_arm(floor, shop, ledger_url):
    floor.start(plan())
    other = client_of(shop).app.state
    arms = [floor.enter(visitor=f"v{n}")["arm"] for n in range(30)]
    floor.state.write_impressions()
    other.poll_ledger()
    asks = [RecommendBody(visitor=f"v{n}", customer=f"c{n}") for n in range(30)]
    assert [make_offers(other, other.deployment, ask)["arm"] for ask in asks] == arms
    other.stop()
    floor.start(plan())
    assert [floor.ask(customer=f"c{n}")["arm"] for n in range(30)] == arms
    for n in range(30):  # on a new device, and then someone else on it
        floor.ask(visitor=f"w{n}")
        assert floor.ask(visitor=f"w{n}", customer=f"c{n}")["arm"] == arms[n]
        floor.buy(arms[n], visitor=f"w{n}")
        floor.buy(floor.enter(visitor=f"w{n}", customer=f"d{n}")["arm"], visitor=f"w{n}", customer=f"d{n}")
    floor.results()


def test_orders_count_by_when_they_were_placed(floor):
    floor.start(plan())
    arms = [floor.enter(customer=f"c{n}")["arm"] for n in range(40)]
    for n in range(40):  # the till sends its backlog
        floor.buy(None, customer=f"c{n}", time=floor.ago(3600 * (n + 1)))
    for n in range(40, 60):
        reply = floor.enter(customer=f"c{n}")
        floor.buy(reply["arm"], customer=f"c{n}", time=floor.ago(0).replace(second=0, microsecond=0))
        floor.buy(reply["arm"], reply=reply["id"], time=floor.ago(0).replace(tzinfo=None))  # UTC, taken as Tokyo's
    floor.now += 5 * DAY
    for n, arm in enumerate(arms):
        floor.buy(arm, customer=f"c{n}", time=floor.ago(4.5 * DAY))
        floor.buy(None, customer=f"c{n}")
    [test] = floor.results()
    assert "Left out: 40 orders dated before" in str(test)


def test_an_order_counts_in_one_test(floor, ledger_url):
    floor.start(plan("first"))
    before = [floor.enter("first", customer=f"c{n}")["arm"] for n in range(60)]
    floor.start(plan("second"))
    for n in range(60):
        floor.buy(before[n], "first", customer=f"c{n}")
        if n % 3:
            reply = floor.enter("second", customer=f"c{n}")
            floor.buy(reply["arm"], "second", **({"customer": f"c{n}"} if n % 2 else {"reply": reply["id"]}))
    floor.results()
    floor.start(plan("first"))  # the first is taken up again
    for n in range(60):
        floor.buy(before[n], "first", customer=f"c{n}", reply=floor.ask(customer=f"c{n}")["id"])
    floor.results()


def test_refunds_are_taken_off_their_orders(floor, ledger_url):
    """The offer sells 30 more, and all of that comes back."""
    floor.start(plan(more="planned = 120"))
    for n in range(120):
        reply = floor.enter(visitor=f"v{n}")
        arm = reply["arm"]
        lines = [{"item": "X/1", "amount": 20 + n % 7}]
        lines += [{"item": offer["item"], "quantity": 3, "amount": 30} for offer in reply["items"]]
        order = floor.send("bought", reply=reply["id"], items=lines)
        if n % 10 == 0:
            floor.send("refunded", order=order, **({"total": 500} if n % 20 else {}))
            continue
        floor.truth.update({("t", arm, "orders"): 1, ("t", arm, "revenue"): 20 + n % 7 - 2})
        floor.send("refunded", order=order, total=2)
        for offer in reply["items"]:
            floor.send("refunded", order=order, items=[{"item": offer["item"], "quantity": 2}])
            floor.send("refunded", order=order, items=[{"item": offer["item"], "amount": 10}])
    floor.send("refunded", order="from before the test", visitor="v1", total=99)
    [test] = floor.results()
    assert test.totals["offer revenue"].sum() == test.totals["offers bought"].sum() == 0
    assert test.comparison.results[0].verdict == "cannot tell"
    assert {effect.kind for effect in test.comparison.results} == {"mean"}  # though nobody ordered twice


def test_an_order_of_unknown_value_is_never_taken_as_worth_nothing(shop):
    order = {"id": "a", "type": "bought", "customer": REGULAR, "items": [{"item": "Cola"}, {"item": "nonesuch"}]}
    configure(shop, plan())
    with client_of(shop, KEYS) as client:
        client.headers["Authorization"] = f"Bearer {KEYS['shop']}"
        client.post("/v1/recommend", json={"customer": REGULAR})
        refused = client.post("/v1/events", json=order)
        assert refused.status_code == 422 and "no price for 'nonesuch'" in refused.text
        client.post("/v1/events", json=order | {"total": 7}).raise_for_status()
        refund = {"id": "r", "type": "refunded", "order": "a"}
        assert (
            client.post("/v1/events", json=refund, headers={"Authorization": "Bearer " + "k" * 20}).status_code == 403
        )
    configure(shop, "")
    with client_of(shop) as client:  # with no test it still joins the customer's history
        client.post("/v1/events", json=order | {"id": "b"}).raise_for_status()
    assert live_tests(shop)[0].totals["orders", "revenue"].row(0) == (1, 7)


def test_a_released_ledgers_sign_ins_and_order_times_are_recovered(shop, ledger_url):
    configure(shop, plan())
    url = ledger_url.replace("postgresql:", "postgresql+psycopg:") if ledger_url else f"sqlite:///{shop / FILE}"
    with (engine := sa.create_engine(url)).begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(schema.MIGRATIONS))
        command.upgrade(config, "0002")
        at = datetime(2020, 3, 1, 3, tzinfo=UTC).timestamp()  # noon in Tokyo
        line = """'[{"item": "tea", "quantity": 1, "amount": 5}]'"""
        rows = {
            "live_tests": f"('t', '{serve_settings(shop).test.model_dump_json()}', {at + 60})",
            "enrolments": f"('t', 'va', 'old', 'web', {at}), ('t', 'c-7', 'new', 'web', {at + 60})",
            "impressions (id, at, key, visitor, model, items, test, arm)": ", ".join(
                f"('{n}', {at + 60}, -7, '{visitor}', 'popular', '[]', 't', 'new')" for n, visitor in enumerate("aab")
            ),
            "events (id, type, at, time, visitor, lines, total, tick)": ", ".join(
                f"('{hour}', 'bought', {at + 7200}, '2020-03-01T{hour}:10:00', 'b', {line}, {hour}, 1)"
                for hour in (11, 13)
            ),
        }
        for table, values in rows.items():
            connection.exec_driver_sql(f"INSERT INTO {table} VALUES {values}")
    engine.dispose()
    [test] = live_tests(shop)
    assert (test.totals["arm", "people", "revenue"].rows(), test.early_orders) == ([("old", 1, 13)], 1)


def count(shop, table):
    with open_ledger(shop) as ledger, ledger.reading() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def test_rolling_up_changes_no_result_and_erasure_still_finds_the_visits(floor, shop, ledger_url, monkeypatch):
    monkeypatch.setattr(live_upkeep, "BATCH", 70)
    floor.start(plan())
    for n in range(40):
        who = {"visitor": f"v{n}", "customer": f"c{n}" if n else REGULAR}
        replies = [floor.enter(visitor=f"v{n}"), *(floor.ask(**who) for _ in range(4))]
        item = next((offer["item"] for offer in replies[0]["items"]), "Cola")
        floor.send("rated", reply=replies[0]["id"], item=item, good=bool(n % 3))
        floor.send("added", reply=replies[0]["id"], item=item)
        floor.truth.update({("t", replies[0]["arm"], "orders"): 1, ("t", replies[0]["arm"], "revenue"): n + 1})
        order = floor.send("bought", visitor=f"v{n}", items=[{"item": item, "amount": n + 2}])
        floor.send("refunded", order=order, total=1)
    floor.now += live_upkeep.KEPT
    floor.ask(model="popular")
    before = str(floor.results()[0]), str(opinions(shop))
    assert floor.results()[0].totals["offers bought"].sum() > 10

    after = ""
    while (after := live_upkeep.roll_up(floor.state.ledger, floor.now, after)) is not None:
        pass
    assert (str(floor.results()[0]), str(opinions(shop))) == before
    assert count(shop, live_tables.impressions) == 40 + 1
    with floor.state.ledger.reading() as connection:
        assert connection.scalar(sa.select(sa.func.sum(live_tables.reply_counts.c.replies))) == 160
    regulars.erase(shop, REGULAR)
    left = live_tables.impressions, live_tables.events, live_tables.enrolments, live_tables.visits
    assert [count(shop, table) for table in left] == [39 + 1, 39 * 4, 39 * 2, 39]


def test_the_service_rolls_up_and_keeps_final_results_by_itself(floor, shop, monkeypatch):
    floor.start(plan())
    for n in range(30):
        floor.buy(floor.enter(visitor=f"v{n}")["arm"], visitor=f"v{n}")
    [before], ledger = floor.results(), floor.state.ledger
    save_final_results(ledger, floor.state.deployment.settings, floor.now + GRACE + LATE - 60)
    assert live_records.begun_tests(ledger)[0].result is None  # a refund may yet come
    with client_of(shop):
        eventually(lambda: not count(shop, live_tables.impressions))
    with monkeypatch.context() as patch:
        patch.delattr(live_records, "shopping")
        [kept] = floor.results()
    assert kept.final and str(kept) == str(before) and kept.totals.equals(before.totals)
    floor.buy(floor.enter(visitor="later")["arm"], visitor="later")
    floor.results()


def test_a_roll_up_does_not_go_through_the_replies_that_an_earlier_one_kept(floor, shop, monkeypatch):
    monkeypatch.setattr("regulars.service.state.TIDY", 0)
    monkeypatch.setattr(live_upkeep, "BATCH", 2)
    floor.start("")
    for kept, transactions in (6, 5), (0, 2):
        for _ in range(kept):
            floor.send("added", reply=floor.ask()["id"], item="PIZ-01")
        floor.ask()
        floor.state.write_impressions()
        with mock.patch.object(live_upkeep, "roll_up", wraps=live_upkeep.roll_up) as roll_up:
            floor.state.tidy()
        assert (count(shop, live_tables.impressions), roll_up.call_count) == (6, transactions)


def test_a_large_tests_result_is_not_worked_out_at_each_reload(floor, monkeypatch):
    monkeypatch.setattr("regulars.service.pages.LARGE", 12)
    floor.start(plan())
    for people, shown in (11, 11), (13, 13), (14, 13):
        for n in range(people):
            floor.ask(visitor=f"v{n}")
        floor.state.write_impressions()
        assert f"<dt>People</dt><dd>{shown}</dd>" in staff(floor.state).body.decode()


def test_an_offer_added_again_counts_once_until_it_is_bought(floor):
    floor.start(plan())
    reply = next(reply for n in range(50) if (reply := floor.enter(visitor=f"v{n}"))["items"])
    item = reply["items"][0]["item"]
    for _ in range(2):
        for _ in range(3):
            floor.send("added", reply=reply["id"], item=item)
        floor.buy("new", reply=reply["id"])
    assert floor.results()[0].totals.select(pl.sum("offers added")).item() == 2
