"""Overlapping campaigns in a ledger that the release wrote. `make_overlap_1.py` describes them."""

import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from ledgers import new_database

import regulars
from regulars.campaigns.store import Store
from regulars.history.marks import Marks
from regulars.store.ledger import schema
from regulars.store.ledger.database import Ledger


@pytest.fixture
def folder(tmp_path, unpack):
    return unpack("overlap_1.tar.xz", tmp_path)


def test_the_false_verdict_is_withheld_with_its_figures_and_its_lesson(folder):
    listed = regulars.list_campaigns(shop := folder / "shop")
    useless, strong = listed.campaigns
    assert (useless.status, useless.result.why, strong.status) == ("cannot tell", "overlap", "worked")
    assert f"+{useless.result.extra_orders.value:.0f}" not in str(listed)
    assert (useless.private_where, strong.filter.top, strong.exclusions[0].name) == (True, 900, "useless")
    planned = regulars.plan_campaign(shop, "next", like="useless", assume_consent=True)
    assert "taught no uplift model" in planned.notes[0]
    assert "Cannot tell whether “useless” worked" in (shop / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("by", ["measure", "build"])
def test_newer_orders_correct_it(folder, by):
    shop, later = folder / "shop", folder / "later.csv"
    wrong = regulars.list_campaigns(shop).campaigns[0].result.extra_orders.value
    if by == "build":
        regulars.build([folder / "orders.csv", later], shop, only="value")
    else:
        regulars.measure_campaign(shop, later, "useless")
    useless, strong = (one.result for one in regulars.list_campaigns(shop).campaigns)
    assert (useless.why, strong.verdict) == ("chance", "worked")
    assert useless.extra_orders.low < 0 < useless.extra_orders.high < wrong
    assert useless.caveats["corrected"] == {"people": 899, "names": "strong"}  # all but C0


def test_it_is_withheld_on_postgresql_too(folder, postgres):
    with new_database(postgres) as url, closing(sqlite3.connect(folder / "shop" / "ledger.sqlite")) as old:
        engine = sa.create_engine(sa.make_url(url).set(drivername="postgresql+psycopg"))
        with engine.begin() as connection:
            config = Config(attributes={"connection": connection, "secret": Marks(b"secret")})
            config.set_main_option("script_location", str(schema.MIGRATIONS))
            command.upgrade(config, "0002")
            for table, values in {"campaigns": "%s, %s, %s", "assignments": "%s, %s, %s, %s = 1"}.items():
                rows = old.execute(f"SELECT * FROM {table}").fetchall()
                connection.exec_driver_sql(f"INSERT INTO {table} VALUES ({values})", rows)
            command.upgrade(config, "head")
        engine.dispose()
        with Ledger(url, lambda _: None) as ledger:
            assert [one.status for one in Store(ledger, folder).campaigns().values()] == ["cannot tell", "worked"]
