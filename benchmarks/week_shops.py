"""The weekly learner on simulated shops, where the truth is known, and on Hillstrom's three arms."""

import argparse
import sys
from pathlib import Path

import numpy as np
from timing import public

from regulars.campaigns.weekly.simulation import play
from regulars.simulate.weekly import FORWARD, MIXED, NARROW, RUINOUS, SIZE_ONLY, USELESS, WeeklyShop

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from hillstrom_policy import held_out_values

SHOPS = {
    "Three messages that suit different people": {"messages": MIXED},
    "The same, with effects a fifth as large": {"messages": MIXED, "strength": 0.2},
    "The same, each message costing 5% of orders for three weeks": {"messages": MIXED, "fatigue": 0.05},
    "The same, with 2,000 customers": {"messages": MIXED, "size": 2000},
    "Five messages that suit few": {"messages": NARROW},
    "An effect only on order size": {"messages": SIZE_ONLY},
    "A sale that only brings orders forward": {"messages": FORWARD},
    "A ruinous voucher": {"messages": RUINOUS},
}


def shops(runs: int) -> None:
    """Means over the runs. The first seeds are those on which the learner's constants were chosen."""
    print("Shop: gain, best single message, every trait known; runs that worked, and whose range always held")
    for name, design in SHOPS.items():
        played = [play(WeeklyShop(**{"size": 20_000} | design, seed=100 + run)) for run in range(runs)]
        money = np.mean([(one.gain, one.best_single, one.ceiling) for one in played], 0)
        worked = sum(one.curve[-1].verdict == "worked" for one in played)
        held = sum(
            all(at.extra_profit.low <= one.truth[at.weeks - 1] <= at.extra_profit.high for at in one.curve)
            for one in played
        )
        print(f"{name}: {', '.join(f'{one:,.0f}' for one in money)}; {worked} and {held} of {runs}", flush=True)


def useless(runs: int) -> None:
    """Free messages with no effect, looked at every week."""
    seen = [{at.verdict for at in play(WeeklyShop(USELESS, 2000, seed=run)).curve} for run in range(runs)]
    for verdict in ("worked", "hurt"):
        print(f"No effect: {verdict} at some week in {sum(verdict in one for one in seen)} of {runs} runs")


def hillstrom(runs: int) -> None:
    """Five-fold cross-validation, repeated."""
    for outcome in ("visit", "spend"):
        values = [held_out_values(public("hillstrom.csv"), outcome, seed) for seed in range(runs)]
        print(f"Hillstrom, {outcome} per person:")
        for policy in values[0]:
            value, error = np.mean([one[policy] for one in values], 0)
            print(f"    {policy}: {value:.4f} ± {1.96 * error:.4f}")


if __name__ == "__main__":
    jobs = {"shops": (shops, 8), "useless": (useless, 200), "hillstrom": (hillstrom, 5)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=jobs)
    parser.add_argument("--runs", type=int)
    given = parser.parse_args()
    for job, runs in [jobs[given.only]] if given.only else jobs.values():
        job(given.runs or runs)
