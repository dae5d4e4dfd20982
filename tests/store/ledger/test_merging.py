"""Two ledgers whose keys collide, added to each other in both directions."""

import pytest
import sqlalchemy as sa

from regulars.history.marks import Marks
from regulars.store.ledger import live, merging
from regulars.store.ledger.campaign_tables import refusals
from regulars.store.ledger.copying import open_file
from regulars.store.ledger.identity import open_any
from regulars.store.ledger.live_records import begun_tests, enrolled, save_result
from regulars.store.ledger.live_tables import reply_counts, stock
from regulars.store.ledger.schema import all_tables

PLAN = {"name": "test", "control": "a"}


@pytest.fixture
def pair(tmp_path, ledger_url):
    with open_file(tmp_path / "source.sqlite", Marks(b"secret")) as source, open_any(tmp_path) as target:
        yield source, target


@pytest.fixture(params=[1, -1])
def either(pair, request):
    return pair[:: request.param]


def merged(pair):
    return merging.merge(*pair, "id")


def read(ledger, *columns):
    with ledger.reading() as connection:
        return set(map(tuple, connection.execute(sa.select(*columns))))


def reply(ledger, at, person, arm):
    live.add_impressions(ledger, [live.Impression(str(at), at, None, person, None, None, "m", [], "test", arm, person)])


def test_the_firmer_refusal_the_larger_count_and_the_later_stock_stand(pair, either, monkeypatch):
    for later, ledger in enumerate(either):
        monkeypatch.setattr("time.time", lambda later=later: 1e9 + later)
        live.set_stock(ledger, "", {"tea": bool(later), f"only {later}": False})
        with ledger.writing() as connection:
            connection.execute(refusals.insert().values(key=7, from_file=not later))
            connection.execute(reply_counts.insert().values(day="2025-01-01", model="m", replies=5 + later))
    for _ in range(2):
        assert merged(pair) == []
        assert (read(pair[1], refusals), read(pair[1], reply_counts.c.replies)) == ({(7, True)}, {(6,)})
        assert read(pair[1], *stock.c["item", "available"]) == {("tea", True), ("only 0", False), ("only 1", False)}


@pytest.mark.parametrize("again", [False, True])
def test_a_live_test_keeps_everyones_first_arm_and_its_last_reply(pair, either, again):
    for ledger in either:
        live.register_test(ledger, "test", PLAN)
    reply(either[0], 1.0, "ann", "a")
    save_result(either[0], "test", 1.0, {"people": 1})
    if again:
        reply(either[1], 2.0, "ann", "b")
        reply(either[1], 3.0, "bob", "b")
        save_result(either[1], "test", 3.0, {"people": 2})
    assert merged(pair) == []
    assert begun_tests(pair[1]) == [(PLAN, 3.0, None) if again else (PLAN, 1.0, {"people": 1})]
    assert dict(enrolled(pair[1], "test")["person", "arm"].rows()) == {"ann": "a"} | ({"bob": "b"} if again else {})


def test_two_live_tests_of_one_name_are_not_mixed(pair):
    for ledger, person in zip(pair, ("ann", "bob"), strict=True):
        live.register_test(ledger, "test", PLAN | {"control": person})
        reply(ledger, 1.0, person, person)
    assert merged(pair) == ["test"] and enrolled(pair[1], "test")["person"].to_list() == ["bob"]


def test_every_table_has_a_rule(pair, monkeypatch):
    copied = set()
    monkeypatch.setattr(merging._Merge, "_copy", lambda _, table, *__, **___: copied.add(table.name))
    live.register_test(pair[0], "test", PLAN)
    reply(pair[0], 1.0, "ann", "a")
    tables = {table.name: table for table in all_tables()}
    with pair[0].writing() as connection:
        connection.execute(tables["campaigns"].insert().values(name="one", record="{}"))
        connection.execute(tables["weeks"].insert().values(day="2025-01-01", record="{}"))
    merged(pair)
    assert tables.keys() - copied == {"clock", "identity", "checkpoints"}
