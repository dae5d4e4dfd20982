import shutil
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from ledgers import ledger_url  # noqa: F401

import regulars
from regulars.campaigns.store import Store
from regulars.store.ledger import VARIABLE, open_ledger


class Corner:
    """A shop of 3,000 customers, C0 to C2999. Every tenth refused mail, and consent is unknown from C2900 on."""

    def __init__(self, path):
        self.path = path

    def plan(self, name="spring", **flags):
        return regulars.plan_campaign(self.path, name, **{"assume_consent": True} | flags)

    def members(self, name="spring"):
        with open_ledger(self.path) as ledger:
            store = Store(ledger, self.path)
            return store.table(store.find(name)[0], "features").sort("customer")

    def held_out(self, name="spring"):
        return set(self.members(name).filter(~pl.col("mailed"))["customer"])

    def listed(self, planned):
        return pl.read_csv(planned.list_file, infer_schema=False)

    def orders(self, customers, first=1, days=28, amount=20.0):
        """An order for each id, spread over the days from that day of April."""
        times = [datetime(2025, 3, 31, 12) + timedelta(days=first + n % days) for n in range(len(customers))]
        numbers = [f"N{first}-{n}" for n in range(len(customers))]
        return pl.DataFrame({"order": numbers, "time": times, "customer": list(customers), "amount": amount})


@pytest.fixture(scope="session")
def history():
    random = np.random.default_rng(0)
    who = np.r_[np.arange(3000), random.integers(3000, size=4000)]
    ago = np.r_[0, random.integers(365, size=len(who) - 1)]
    return pl.DataFrame(
        {
            "order": [f"O{n}" for n in range(len(who))],
            "time": [datetime(2025, 3, 31, 12) - timedelta(days=int(days)) for days in ago],
            "customer": [f"C{n}" for n in who],
            "amount": random.gamma(9, 3, len(who)).round(2),
        }
    )


@pytest.fixture(scope="session")
def people():
    return pl.DataFrame(
        {
            "customer": [f"C{n}" for n in range(3000)],
            "email": [f"Person{n}@example.com" for n in range(3000)],
            "phone": [f"+44 7700 9{n:05}" for n in range(3000)],
            "consent": [None if n >= 2900 else n % 10 > 0 for n in range(3000)],
        }
    )


@pytest.fixture(scope="session")
def built(tmp_path_factory, history, people):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(VARIABLE, raising=False)
        return regulars.build(history, tmp_path_factory.mktemp("corner") / "shop", customers=people, only="value")


@pytest.fixture
def shop(built, tmp_path):
    return Corner(shutil.copytree(built.folder.path, tmp_path / "shop"))
