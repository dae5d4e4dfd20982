import shutil

import polars as pl
import pytest
from mailers import DAYS, PEOPLE, REFUSED_HERE, SUPPRESSED, UNASKED, UNSUBSCRIBED, WEEK, Mailer, orders
from pulls import waits as waits
from standins import SimulatedShop
from standins.klaviyo import KlaviyoStandIn

import regulars
from regulars.campaigns import sending


@pytest.fixture(scope="session")
def founded(tmp_path_factory):
    world, path = SimulatedShop(DAYS + 40, 8, PEOPLE), tmp_path_factory.mktemp("mailer") / "shop"
    people = [(f"C{one.number}", one.email, None if one.email != REFUSED_HERE else False) for one in world.people]
    people = pl.DataFrame(people, ["customer", "email", "consent"], orient="row")
    regulars.build(orders(world, 0, DAYS), path, customers=people, only="value,offers,segments")
    return path, world


@pytest.fixture
def mailer(founded, tmp_path, monkeypatch):
    path, world = shutil.copytree(founded[0], tmp_path / "shop"), founded[1]
    with KlaviyoStandIn(world) as klaviyo:
        for person in world.people[4:]:
            klaviyo.enrol(person.email, colour="blue")
        klaviyo.enrol(UNSUBSCRIBED, "UNSUBSCRIBED", "UNSUBSCRIBE")
        klaviyo.enrol(SUPPRESSED, "SUBSCRIBED", "SPAM_COMPLAINT")
        klaviyo.enrol(UNASKED, "NEVER_SUBSCRIBED")
        klaviyo.connect(path, f"push = true\n{WEEK}")
        mailer = Mailer(path, world, klaviyo)
        monkeypatch.setattr(sending, "today", lambda: mailer.today)
        yield mailer
