"""A whole build with the tree scorer of `stats/trees.py`, and with LightGBM's own in its place.

Ours is kept only while it makes the build at least 1.3 times as fast. Both sides import LightGBM, to train.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from timing import REGULARS, compare, timed_command

from regulars.cli import main
from regulars.simulate.buyers import simulate_buyers
from regulars.stats.trees import Trees


def score_with_lightgbm() -> None:
    """Its `pred_contrib` gives the parts behind each customer's reasons."""
    copy, boosters = Trees.from_booster, {}

    def from_booster(booster: Any) -> Trees:
        trees = copy(booster)
        boosters[trees.steps.tobytes()] = booster
        return trees

    def explain(self: Trees, columns: np.ndarray, groups: list[int]) -> np.ndarray:
        parts = boosters[self.steps.tobytes()].predict(columns.T, pred_contrib=True)[:, :-1]
        return (parts @ np.eye(max(groups) + 1)[groups]).T.astype(np.float32)

    Trees.from_booster, Trees.explain = from_booster, explain


def measure(customers: int) -> None:
    """The faster of two runs of each side. They take turns."""
    with tempfile.TemporaryDirectory() as folder:
        simulate_buyers(customers, 730).write_parquet(path := Path(folder, "orders.parquet"))
        costs = [
            timed_command(*program, "build", path, "--only", "value", "--out", Path(folder, str(turn)))
            for turn, program in enumerate([REGULARS, (sys.executable, __file__)] * 2)
        ]
    compare(f"build --only value, {customers:,} customers", min(costs[::2]), {"LightGBM": min(costs[1::2])})


if __name__ == "__main__":
    if sys.argv[1:2] == ["build"]:
        score_with_lightgbm()
        sys.exit(main())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=100_000)
    measure(parser.parse_args().customers)
