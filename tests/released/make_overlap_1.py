"""Makes `overlap_1.tar.xz`: overlapping campaigns, planned and measured on simulated orders by the release of e06f041.

Run it with the Python of an environment in which that release is installed. `shop/` was built from `orders.csv`. Its
campaign `useless` changes nothing. `strong` was planned a week later, left out the first one's holdout, and makes three
in ten of its list order. Both were measured on `later.csv`, and the release says that both worked.
"""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
from packing import pack

import regulars

PEOPLE = np.array([f"C{n}" for n in range(1500)])
random = np.random.default_rng(0)


def orders(customers, first, days):
    """One for each id, on that many days from a day of April 2025."""
    times = [datetime(2025, 3, 31, 12) + timedelta(days=first + n % days) for n in range(len(customers))]
    numbers = [f"{first}-{n}" for n in range(len(customers))]
    return pl.DataFrame({"order": numbers, "time": times, "customer": customers, "amount": 20.0})


def make():
    orders(random.permutation([*PEOPLE, *random.choice(PEOPLE, 1500)]), -199, 200).write_csv("orders.csv")
    regulars.build("orders.csv", "shop", only="value")
    terms = {"assume_consent": True, "margin": 0.5, "holdout": 0.3}
    regulars.plan_campaign("shop", "useless", where="customer <> 'C0'", **terms)
    strong = regulars.plan_campaign("shop", "strong", start="2025-04-08", days=21, top=900, by="spend", **terms)
    listed = pl.read_csv(strong.list_file)["customer"].to_numpy()
    anyway, answering = PEOPLE[random.random(1500) < 0.2], listed[random.random(len(listed)) < 0.3]
    pl.concat([orders(anyway, 1, 28), orders(answering, 8, 21)]).write_csv("later.csv")
    for name in ("useless", "strong"):
        assert regulars.measure_campaign("shop", "later.csv", name).status == "worked"


if __name__ == "__main__":
    pack(make, "overlap_1.tar.xz")
