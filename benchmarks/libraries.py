"""Whole jobs with our own numerics, and with a library in their place. Its import time is taken off.

`scorer` is `stats/trees.py` and `numbering` is the hash table in `value/summary.py`.
Name some to run only those.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from timing import compare, timed, timed_command

Jobs = Iterator[tuple[str, list[object]]]


def use_lightgbm_for_scoring() -> None:
    """Its `pred_contrib` gives the parts behind each customer's reasons."""
    from regulars.stats.trees import Trees

    copy, boosters = Trees.from_booster, {}

    def from_booster(booster: Any) -> Trees:
        trees = copy(booster)
        boosters[trees.steps.tobytes()] = booster
        return trees

    def explain(self: Trees, columns: np.ndarray, groups: list[int]) -> np.ndarray:
        parts = boosters[self.steps.tobytes()].predict(columns.T, pred_contrib=True)[:, :-1]
        return (parts @ np.eye(max(groups) + 1)[groups]).T.astype(np.float32)

    Trees.from_booster, Trees.explain = from_booster, explain


def forecasts(folder: Path) -> Jobs:
    from regulars.simulate.buyers import simulate_buyers

    simulate_buyers(100_000, 730).write_parquet(path := folder / "orders.parquet")
    yield "build --only value, 100,000 customers", ["build", path, "--only=value", "--out={side}/shop"]


PIECES = {"scorer": (use_lightgbm_for_scoring, forecasts)}


def run(piece: str, side: str, *command: str) -> int:
    """One command, in this process. The seconds that the library took to import are left in the side's folder."""
    from regulars.cli import main

    swap, _ = PIECES[piece]
    for shared in ("polars", "scipy.sparse"):  # LightGBM imports these, but so do the commands
        import_module(shared)
    if Path(side).name == "library":
        Path(side, "import").write_text(json.dumps(timed(lambda: import_module("lightgbm"))[:2]))
        swap()
    return main([part.replace("{side}", side) for part in command])


def measure(piece: str, repeats: int) -> None:
    """The fastest run of each side. They take turns."""
    _, jobs = PIECES[piece]
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours"), Path(folder, "library")
        theirs.mkdir()
        ours.mkdir()
        for job, command in jobs(Path(folder)):
            own, others = [], []
            for _ in range(repeats):
                own.append(timed_command(sys.executable, __file__, "--run", piece, ours, *command))
                cost = timed_command(sys.executable, __file__, "--run", piece, theirs, *command)
                seconds, cpu = json.loads((theirs / "import").read_text())
                others.append(cost._replace(seconds=cost.seconds - seconds, cpu=cost.cpu - cpu))
            compare(f"{piece}: {job}", min(own), {"LightGBM": min(others)})


def numbering(repeats: int) -> None:
    """`regulars.value.summarise` as a whole, with Polars and with Arrow to number the customers."""
    import polars as pl

    from regulars.simulate.buyers import simulate_buyers
    from regulars.value import summary

    def by_polars(customers: pl.Series) -> tuple[pl.Series, np.ndarray]:
        firsts = customers.to_frame("id").with_row_index().select(pl.first("index").over("id")).to_series().to_numpy()
        is_first = firsts == np.arange(len(firsts))
        return customers.filter(is_first), (np.cumsum(is_first) - 1)[firsts]

    def by_arrow(customers: pl.Series) -> tuple[pl.Series, np.ndarray]:
        coded = customers.rechunk().to_arrow().dictionary_encode()
        return pl.Series(coded.dictionary), coded.indices.to_numpy().astype(np.int64)

    orders, costs = simulate_buyers(1_000_000, 730).to_pandas(), {}
    for name, way in {"ours": summary._numbered, "Polars": by_polars, "Arrow": by_arrow}.items():
        summary._numbered = way
        costs[name] = timed(lambda: summary.summarise(orders), repeats)
    compare("numbering: summarise, 1,000,000 customers", costs.pop("ours"), costs)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--run"]:
        sys.exit(run(*sys.argv[2:]))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pieces", nargs="*", default=[*PIECES, "numbering"])
    parser.add_argument("--repeats", type=int, default=3)
    flags = parser.parse_args()
    for name in flags.pieces:
        if name == "numbering":
            numbering(flags.repeats)
        else:
            measure(name, flags.repeats)
