"""`compare` beside tea-tasting and SciPy: speed on millions of rows, then false wins on rare, skewed spend.

Run as `python benchmarks/compare.py [--small]`, with the `peers` group installed.
"""

import sys
from functools import partial

import numpy as np
import polars as pl
import tea_tasting as tt
from scipy import stats
from timing import compare, public, timed

import regulars
from regulars.experiments.difference import difference


def people(count: int, holdout: float, buying: float) -> pl.DataFrame:
    random = np.random.default_rng(0)
    keenness = random.gamma(2, buying / 2, count)
    orders = random.poisson(keenness)
    return pl.DataFrame(
        {
            "arm": pl.Series(["mail", "holdout"]).gather((random.random(count) < holdout).astype(int)),
            "bought": (orders > 0).astype(int),
            "orders": orders,
            "spend": (orders * random.lognormal(3, 1, count)).round(2),
            "before": (random.poisson(12 * keenness) * random.lognormal(3, 0.3, count)).round(2),
        }
    )


def speed(count: int) -> None:
    table = people(count, 0.5, 0.3)
    ours = partial(regulars.compare, table, arm="arm", control="holdout", split={"holdout": 0.5})
    jobs = {
        "a rate and two means": (
            {"metric": ["bought", "orders", "spend"]},
            {name: tt.Mean(name) for name in ("bought", "orders", "spend")},
        ),
        "a ratio": ({"metric": "spend/orders"}, {"ratio": tt.RatioOfMeans("spend", "orders")}),
        "two means with CUPED": (
            {"metric": ["orders", "spend"], "adjust": "before"},
            {name: tt.Mean(name, "before") for name in ("orders", "spend")},
        ),
    }
    for job, (flags, metrics) in jobs.items():
        theirs = tt.Experiment(metrics | {"sizes": tt.SampleRatio()}, variant="arm")
        peers = {"tea-tasting": timed(partial(theirs.analyze, table, control="holdout"), 3)}
        compare(f"{count:,} people, {job}", timed(partial(ours, **flags), 3), peers)


def randomisation(count: int, their_deals: int) -> None:
    table = people(count, 0.01, 0.01)
    spend = [table.filter(arm=arm)["spend"].to_numpy() for arm in ("mail", "holdout")]
    gap = lambda a, b, axis: a.mean(axis) - b.mean(axis)  # noqa: E731
    theirs = timed(lambda: stats.permutation_test(spend, gap, n_resamples=their_deals, batch=10, rng=0))
    ours = timed(lambda: regulars.compare(table, arm="arm", control="holdout", metric="spend"), 3)
    compare(f"{count:,} people, 19,999 deals", ours, {f"SciPy, only {their_deals} deals": theirs})


def false_wins(trials: int) -> None:
    spend = pl.read_csv(public("hillstrom.csv"), infer_schema_length=None)["spend"].to_numpy()
    random, ours, welch = np.random.default_rng(0), [], []
    for _ in range(trials):
        mail, holdout = random.choice(spend, 4500), random.choice(spend, 500)
        ours.append(difference(mail, holdout).low > 0)
        welch.append(stats.ttest_ind(mail, holdout, equal_var=False, alternative="greater").pvalue < 0.025)
    print(f"False wins in {trials:,} tests of 4,500 against 500 on Hillstrom's spend, where 2.5% is right:")
    print(f"    Regulars {np.mean(ours):.1%}, Welch's test {np.mean(welch):.1%}")


if __name__ == "__main__":
    small = "--small" in sys.argv
    speed(1_000_000 if small else 10_000_000)
    randomisation(200_000 if small else 2_000_000, 99)
    false_wins(200 if small else 4000)
