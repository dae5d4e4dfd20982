import numpy as np
import polars as pl
import pytest
from serving import REGULAR, client_of, configure, eventually, offered, staff_words
from statsmodels.stats.proportion import proportion_confint

from regulars.api.live import live_tests, opinions
from regulars.api.report import refresh_report
from regulars.core.errors import InputError
from regulars.experiments.live import attribute, outcomes
from regulars.service.events import record_events
from regulars.service.offers import make_offers
from regulars.service.schemas import Event, RecommendBody, RecommendResponse
from regulars.store.folder import Folder

PLAN = """
[serve.test]
name = "upsell"
control = "old"
arms.old = {{ model = "{}" }}
arms.new = {{ model = "{}" }}
"""


def simulate(shop, take_up, people=3000, days=5):
    """Everyone who orders spends about 20, and takes the first offer, for 10 more, with the model's chance."""
    rng, state = np.random.default_rng(0), client_of(shop).app.state
    looks = []
    for day in range(days):
        replies = {}
        for visitor in map(str, rng.choice(people, people // 3, replace=False)):
            ask = RecommendBody(visitor=visitor, channel="app" if int(visitor) % 3 else "web", cart=["PIZ-01"], n=1)
            replies[visitor] = RecommendResponse(**make_offers(state, state.deployment, ask))
        state.write_impressions()
        events = []
        for visitor, reply in replies.items():
            lines = [{"item": "PIZ-01", "amount": rng.gamma(8, 2.5)}]
            if rng.random() < take_up[reply.model]:
                lines.append({"item": reply.items[0].item, "amount": 10})
            if rng.random() < 0.8:
                events.append(Event(id=f"{day}-{visitor}", type="bought", visitor=visitor, reply=reply.id, items=lines))
        record_events(state, events)
        looks.append(live_tests(shop)[0])
    state.stop()
    return looks


def test_a_planted_winner_is_found(shop, ledger_url):
    configure(shop, PLAN.format("none", "popular"))
    test = simulate(shop, {"none": 0, "popular": 0.6})[-1]
    revenue = test.comparison.results[0]
    assert (revenue.metric, revenue.verdict) == ("revenue", "better")
    assert revenue.relative_low < 0.6 * 10 / 20 < revenue.relative_high
    assert "“new” earns more per person than “old”" in str(test)
    assert test.totals["channel"].unique().sort().to_list() == ["app", "web"]
    assert test.totals.filter(arm="old")["offer revenue"].sum() == 0
    assert (test.totals["offer revenue"] == 10 * test.totals["offers bought"]).all()
    assert test.lead() in refresh_report(Folder(shop)).read_text(encoding="utf-8")


def test_equal_arms_show_no_winner_on_any_day(shop):
    configure(shop, PLAN.format("popular", "popular"))
    for look in simulate(shop, {"popular": 0.3}, people=1800, days=10):
        assert {effect.verdict for effect in look.comparison.results} == {"cannot tell"}
        assert "no arm can yet be told" in look.lead()


def test_who_is_assigned(shop):
    configure(shop, PLAN.format("none", "popular") + 'channels = ["web"]')
    one, other = client_of(shop), client_of(shop)

    def arm(client=one, channel="web", **ask):
        return client.post("/v1/recommend", json=ask | {"channel": channel}).json()["arm"]

    arms = [arm(customer=f"{n}@x.example", visitor="same") for n in range(20)]
    assert set(arms) == {"old", "new"}
    assert arms == [arm(other, customer=f" {n}@X.example") for n in range(20)]
    assert offered(one, customer=f"{arms.index('old')}@x.example", channel="web") == []
    assert [arm(), arm(visitor="v", channel="app"), arm(visitor="v", model="blend")] == [None] * 3


def test_a_mistaken_request_enrols_nobody_in_any_arm(shop):
    configure(shop, PLAN.format("none", "popular"))
    with client_of(shop) as client:
        asks = [{"visitor": str(n), "categories": ["drnk"]} for n in range(20)]
        assert {client.post("/v1/recommend", json=ask).status_code for ask in asks} == {422}
    assert live_tests(shop) == []


def test_a_begun_test_cannot_be_changed_and_outlives_its_settings(shop, ledger_url):
    configure(shop, PLAN.format("none", "blend"))
    client_of(shop).app.state.stop()
    configure(shop, PLAN.format("none", "popular"))  # nobody was assigned yet
    with client_of(shop) as client:
        offered(client, customer=REGULAR)
    configure(shop, PLAN.format("none", "blend"))
    with pytest.raises(InputError, match="give the test a new name"):
        client_of(shop)
    configure(shop, "")
    [test] = live_tests(shop)
    assert (test.running, test.comparison, test.totals["people"].sum()) == (False, None, 1)
    assert "nobody in it" in str(test)


def test_what_counts_for_whom():
    people = pl.DataFrame({"person": ["c1", "c2", "v1"], "arm": "a", "channel": "web", "at": [10.0, 50, 10]})
    people = people.with_columns(same_as=pl.lit(None, pl.String))

    def event(at, first="c1", second=None, added=None, bought=None, offered=None):
        lines = bought and [{"item": item, "quantity": 2.0, "amount": 3.0} for item in bought]
        kind = {"type": "added", "total": None} if added else {"type": "bought", "total": 100.0}
        fields = {"first": first, "second": second, "item": added, "lines": lines, "offered": offered}
        return {"id": str(at), "at": float(at)} | kind | fields

    events = [
        event(5, bought=["tea"], offered=["tea"]),  # before being assigned
        event(11, added="tea", offered=["tea"]),
        event(12, added="jam", offered=["tea"]),  # not from the offer
        event(13, bought=["tea", "jam", "mug"], offered=["mug"]),
        event(14, bought=["tea"]),  # the offer was used up by the order before
        event(20, first=None, second="v1", bought=["tea"]),
        event(21, first="c9", bought=["tea"]),
    ]
    texts = dict.fromkeys(["reply_first", "reply_second", "visit", "order_id"], pl.lit(None, pl.String))
    events = pl.DataFrame(events).with_columns(**texts, reply_at=pl.lit(None, pl.Float64), own=True)
    people, counted, early = attribute(people, events, people.clear().select("person", "at", until="at"), end=99)
    table = outcomes(people, counted, refunds=events.clear()).drop("arm", "channel")
    assert early == 1
    assert table.rows() == [(200, 2, 1, 4, 6), (100, 1, 0, 0, 0), (0, 0, 0, 0, 0)]  # as they entered


def test_the_staff_page_from_before_a_tests_first_reply_to_its_first_orders(shop):
    configure(shop, PLAN.format("none", "popular"))
    with client_of(shop) as client:
        assert "“upsell” is ready, and nobody has had a reply" in client.get("/staff").text
        arms = [client.post("/v1/recommend", json={"visitor": str(n)}).json()["arm"] for n in range(20)]
        eventually(lambda: sum(test.totals["people"].sum() for test in live_tests(shop)) == 20)
        [revenue] = [line for line in str(live_tests(shop)[0]).splitlines() if line.startswith("revenue ")]
        assert "%" not in revenue
        order = {"type": "bought", "items": [{"item": "Cola", "amount": 8}]}
        client.post("/v1/events", json=[order | {"id": arm, "visitor": str(arms.index(arm))} for arm in set(arms)])
        page = staff_words(client)
    unbounded = {"relative": 0.5, "relative_low": -1.0, "relative_high": None}
    assert live_tests(shop)[0].comparison.results[0].model_copy(update=unbounded).relative_change() == "+50.0%"
    assert f"old {arms.count('old')} 8.00 1" in page


def test_opinions(shop, ledger_url):
    said = np.random.default_rng(0).random(70) < 0.7
    with client_of(shop) as client:
        assert "Nobody has rated" in client.get("/staff").text
        reply = client.post("/v1/recommend", json={"model": "popular"}).json()["id"]
        rated = {"type": "rated", "item": "Cola", "reply": reply}
        events = [rated | {"id": f"first-{n}", "visitor": str(n), "good": not good} for n, good in enumerate(said)]
        events += [rated | {"id": f"again-{n}", "visitor": str(n), "good": bool(good)} for n, good in enumerate(said)]
        client.post("/v1/events", json=events).raise_for_status()
    found = opinions(shop)
    assert found.accuracy[-1] == pytest.approx(said[-50:].mean())
    model, count, _, good, *interval = found.by_model.row(0)
    assert (model, count, good) == ("popular", 70, pytest.approx(said.mean()))
    assert interval == pytest.approx(proportion_confint(said.sum(), 70, method="wilson"), abs=1e-4)
