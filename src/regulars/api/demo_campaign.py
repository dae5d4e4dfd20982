"""The demo's finished campaign: a real plan, simulated weeks with a planted effect, and a real measurement."""

from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from regulars.api.campaign import measure_campaign, plan_campaign
from regulars.api.campaign_results import Measured
from regulars.campaigns.learning import campaign_table
from regulars.campaigns.store import Store
from regulars.store.files import write_text
from regulars.store.ledger import open_ledger

NAME = "new-year"
QUIET_DAYS = (21, 240)
RESPONSE = 0.45
"""The offer brings one extra order from this share of those whose last order was that many days ago, and no others."""


def run_demo_campaign(shop: Path) -> Measured:
    """Run a campaign on a built demo, and write `later_orders.csv` and `campaign.csv`. Running it again is harmless."""
    planned = plan_campaign(shop, NAME, holdout=0.3, cost=0.3, consented_only=True)
    with open_ledger(shop) as ledger:
        store = Store(ledger, shop)
        number, _ = store.find(NAME)
        orders = later_orders(store.table(number, "features"), planned.start, planned.days)
        write_text(shop / "later_orders.csv", orders.write_csv(datetime_format="%Y-%m-%d %H:%M:%S"))
        measured = measure_campaign(shop, shop / "later_orders.csv", NAME, margin=0.6, as_of=planned.end)
        write_text(shop / "campaign.csv", campaign_table(store, number).sort("customer").write_csv())
    return measured


def later_orders(
    members: pl.DataFrame, start: date, days: int, response: float = RESPONSE, seed: int = 0
) -> pl.DataFrame:
    """A row per order in the window: everyone keeps their pace, and some of the quiet ones answer the mail."""
    random, members = np.random.default_rng(seed), members.sort("customer")
    usual = random.poisson(members["expected_orders"].to_numpy() * random.gamma(4, 1 / 4, len(members)))
    moved = (members["mailed"] & members["days_since_last"].is_between(*QUIET_DAYS)).to_numpy()
    answers = np.flatnonzero(moved & (random.random(len(members)) < response))
    rows = np.r_[np.repeat(np.arange(len(members)), usual), answers]
    day = np.r_[random.integers(days, size=usual.sum()), (random.geometric(0.2, len(answers)) - 1) % days]
    minutes = day * 24 * 60 + random.integers(11 * 60, 22 * 60, len(rows))
    opening = datetime.combine(start, datetime.min.time())
    orders = pl.DataFrame(
        {
            "time": [opening + timedelta(minutes=int(minute)) for minute in minutes],
            "customer": members["customer"].gather(rows),
            "amount": (members["average_order"].to_numpy()[rows] * random.gamma(9, 1 / 9, len(rows))).round(2),
        }
    )
    return orders.sort("time", "customer").with_row_index("order", 900_001)
