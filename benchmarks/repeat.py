"""Repeat buyers: features beside featuretools, then a whole run on a log of the Tmall contest's size and layout.

`--small` runs both at a tenth of the size. `features` or `contest` runs one of them.
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from timing import REGULARS, Cost, compare, timed, timed_command

from regulars.history import Orders
from regulars.ingest import read_orders
from regulars.repeat.actions import Log
from regulars.repeat.feature_specs import features_of
from regulars.repeat.features import describe_log
from regulars.repeat.pairs import PairQuery
from regulars.repeat.scope import scope_of
from regulars.simulate.actions import ACTIONS, marketplace

SCALE = 0.1 if "--small" in sys.argv else 1
RECENT = 30
MEASURES = frozenset(["clicks", "carts", "favourites", "purchases", "active_days", "visitors"])
PEER = ["uv", "run", "--quiet", "--script"]  # featuretools needs pandas 2, so it has an environment of its own


def describe(orders: Orders, measures: frozenset[str] = frozenset()) -> pl.DataFrame:
    scope = replace(scope_of(orders, "merchant", RECENT, 60), measures=measures)
    rows = describe_log(Log.of(orders, scope), PairQuery(scope.as_of))
    return rows.table.hstack(pl.from_numpy(rows.values, [feature.name for feature in features_of(scope)], orient="row"))


def features() -> None:
    """Each starts from clean lines and computes the same 50 aggregates for the new buyers."""
    log = marketplace(int(16_000 * SCALE), merchants=500, items=50_000, clicks=14).log
    describe(read_orders(marketplace(50).log)[0])  # imports and compiling are not timed
    reading = timed(lambda: read_orders(log)[0])
    ours = timed(lambda: describe(reading.result, MEASURES), repeats=2)
    table = ours.result.select(
        pl.exclude("customer", "target"), customer=pl.col("customer").cast(int), merchant=pl.col("target").cast(int)
    )
    with tempfile.TemporaryDirectory() as name:
        log.write_parquet(Path(name, "log.parquet"))
        script = str(Path(__file__).with_name("repeat_featuretools.py"))
        seconds = subprocess.check_output([*PEER, script, name, str(RECENT)])
        for entity in "customer", "merchant":
            theirs = table[[entity]].join(
                pl.read_parquet(Path(name, f"{entity}.parquet")), entity, maintain_order="left"
            )
            for measure in theirs.columns[1:]:
                np.testing.assert_allclose(table[f"{entity}__{measure}"], theirs[measure])
    compare(f"Features of {len(log):,} actions", ours, {"featuretools": Cost(*map(float, seconds.split()))})
    print(f"    Every feature, some 250: {timed(lambda: describe(reading.result))}")
    print(f"    Reading and cleaning, which featuretools does not do: {reading}")


def write_contest(folder: Path) -> str:
    """The contest's four files. Its labelled pairs first bought on the last day."""
    truths, people, actions, part = [], [], 0, 10_600
    with (folder / "user_log.csv").open("wb") as file:
        for first in range(0, int(424_000 * SCALE), part):
            market = marketplace(part, merchants=5000, items=1_090_000, days=185, clicks=14.1, first_customer=first)
            market.log.select(
                user_id="customer",
                item_id="item",
                cat_id="category",
                seller_id="merchant",
                brand_id="brand",
                time_stamp=(pl.col("time").dt.month().cast(int) * 100 + pl.col("time").dt.day()).cast(str).str.zfill(4),
                action_type=pl.col("action").cast(pl.Enum(ACTIONS)).to_physical(),
            ).write_csv(file, include_header=not first)
            truths.append(market.truth)
            people.append(market.people)
            actions += len(market.log)
    info = {"user_id": "customer", "age_range": pl.col("age") // 10, "gender": (pl.col("gender") == "M").cast(int)}
    pl.concat(people).select(**info).write_csv(folder / "user_info.csv")
    truth = pl.concat(truths).sort("first_day", descending=True, maintain_order=True)
    pairs, count = truth.select(user_id="customer", merchant_id="merchant", label="label"), int(260_000 * SCALE)
    pairs.head(count).write_csv(folder / "train.csv")
    pairs.slice(count, count).select("user_id", "merchant_id", prob=None).write_csv(folder / "test.csv")
    return f"{actions:,} actions, {count:,} labelled pairs and as many to score"


def contest() -> None:
    with tempfile.TemporaryDirectory() as name:
        size, folder = write_contest(Path(name)), Path(name)
        flags = {"--labels": "train.csv", "--pairs": "test.csv", "--customers": "user_info.csv", "--out": "out"}
        arguments = (part for flag, file in flags.items() for part in (flag, folder / file))
        compare(size, timed_command(*REGULARS, "repeat", folder / "user_log.csv", *arguments), {})


if __name__ == "__main__":
    for job in [job for job in (features, contest) if job.__name__ in sys.argv] or (features, contest):
        job()
