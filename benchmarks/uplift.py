"""Uplift: speed against glum's lasso path and causalml's X-learner, and how often the verdict is falsely "target".

python benchmarks/uplift.py [--small]              speed, at the size of the thesis's campaign
python benchmarks/uplift.py --ours [--small]       the same without the peers
python benchmarks/uplift.py --no-effect [--small]  600 campaigns in which the mailing does nothing
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from timing import REGULARS, compare, timed, timed_command

from regulars.simulate.campaigns import EffectKind, simulate_campaign
from regulars.stats.metrics import log_loss
from regulars.uplift import UpliftSettings, fit
from regulars.uplift.columns import Column, describe
from regulars.uplift.logistic import DesignSpec, LoProblem, lasso_path, penalties

LEVELS = [2, 2, 3, 3, 4, 5, 6, 7, 8, 10, 10, 15, 25, 44]
"""Fourteen categorical columns, which make 262 coefficients in Lo's model."""
SETTINGS = UpliftSettings(arm="arm", control="holdout", outcome="bought")


def members(people: int, seed: int = 0) -> tuple[pl.DataFrame, np.ndarray]:
    """A loyalty scheme like the thesis's, with few buyers and a small holdout; and each member's true uplift."""
    truth, rng = np.random.default_rng(1), np.random.default_rng(seed)
    columns, base, lift = {}, np.full(people, -3.5), np.full(people, 0.1)
    for number, size in enumerate(LEVELS):
        codes = rng.choice(size, people, p=truth.dirichlet(np.full(size, 5.0)))
        columns[f"x{number:02}"] = pl.Series([f"level {level}" for level in range(size)]).gather(codes)
        base += truth.normal(0, 0.25, size)[codes]
        lift += truth.normal(0, 0.2 * (number % 4 == 0), size)[codes]
    mailed = rng.random(people) < 0.9
    without, with_mail = 1 / (1 + np.exp(-base)), 1 / (1 + np.exp(-base - lift))
    bought = rng.random(people) < np.where(mailed, with_mail, without)
    arm = pl.Series(["holdout", "mail"]).gather(mailed.astype(int))
    return pl.DataFrame(columns | {"arm": arm, "bought": bought.astype(int)}), with_mail - without


def our_path(table: pl.DataFrame) -> tuple[DesignSpec, LoProblem, np.ndarray, list[np.ndarray]]:
    """From the table to the optimum at 30 penalties."""
    columns = [describe(values) for values in table.drop("arm", "bought")]
    terms, design = DesignSpec.of([column for column in columns if isinstance(column, Column)], table)
    problem = LoProblem(design, (table["arm"] == "mail").to_numpy(), table["bought"].to_numpy() * 1.0)
    path = penalties(model := problem.model())
    return terms, problem, path, list(lasso_path(model, path))


def lasso(table: pl.DataFrame, peers: bool) -> None:
    """Both solve the same problems. glum is handed a ready-made sparse matrix, on which it beats its categoricals."""
    ours = timed(lambda: our_path(table))
    job = f"Lasso path, {len(table):,} rows"
    if not peers:
        return compare(job, ours, {})
    from glum import GeneralizedLinearRegressor
    from scipy import sparse

    terms, problem, path, betas = ours.result
    people, mailed = terms.design(table).people, (table["arm"] == "mail").to_numpy()
    bins, ends = (people.codes.T + people.starts[:-1]).ravel(), np.arange(len(table) + 1) * len(LEVELS)
    x = sparse.csr_matrix((np.ones(len(bins)), bins, ends))[:, terms.used]
    matrix = sparse.hstack([x, mailed[:, None], x.multiply(mailed[:, None])], format="csc", dtype=float)
    matrix.eliminate_zeros()
    penalised = np.arange(2 * problem.width) % problem.width > 0
    model = GeneralizedLinearRegressor(
        family="binomial", l1_ratio=1, alpha_search=True, alpha=list(path), P1=penalised[1:] * 1.0
    )
    theirs = timed(lambda: model.fit(matrix, table["bought"].to_numpy()))
    compare(job, ours, {"glum": theirs})

    def objective(beta: np.ndarray, penalty: float) -> float:
        return log_loss(problem.bought > 0, problem.scores(beta)) + penalty * np.abs(beta[penalised]).sum()

    their_betas = np.column_stack([model.intercept_path_, model.coef_path_])
    gaps = [
        objective(a, penalty) - objective(b, penalty) for a, b, penalty in zip(betas, their_betas, path, strict=True)
    ]
    print(f"    our objective less glum's: from {min(gaps):.1e} to {max(gaps):.1e}")


def default_fit(table: pl.DataFrame, peers: bool) -> None:
    """Ours includes the checks and the backtest. causalml gets coded columns and the true share mailed."""
    ours = timed(lambda: fit(table, SETTINGS))
    fresh, truth = members(50_000, seed=1)
    scores, costs = {"Regulars": ours.result.model.score(fresh)["uplift"]}, {}
    if peers:
        from causalml.inference.meta import BaseXClassifier
        from lightgbm import LGBMClassifier, LGBMRegressor

        def coded(rows: pl.DataFrame) -> np.ndarray:
            return rows.select(pl.col("^x.*$").str.strip_prefix("level ").cast(pl.Float32)).to_numpy()

        learner = BaseXClassifier(LGBMClassifier(verbosity=-1), LGBMRegressor(verbosity=-1))
        x, mailed, y = coded(table), (table["arm"] == "mail").cast(int).to_numpy(), table["bought"].to_numpy()
        costs["causalml X-learner"] = timed(lambda: learner.fit(x, treatment=mailed, y=y, p=np.full(len(y), 0.9)))
        scores["causalml"] = learner.predict(coded(fresh), p=np.full(len(fresh), 0.9)).ravel()
    compare(f"Default fit, {len(table):,} rows", ours, costs)
    for name, values in scores.items():
        print(f"    correlation with the true uplift, {name}: {np.corrcoef(values, truth)[0, 1]:.3f}")


def commands(table: pl.DataFrame) -> None:
    """Whole processes, with their peak memory."""
    with tempfile.TemporaryDirectory() as scratch:
        file, out, ranked = (Path(scratch) / name for name in ("campaign.parquet", "model", "ranked.parquet"))
        table.write_parquet(file)
        flags = "--arm", "arm", "--control", "holdout", "--outcome", "bought", "--out", out
        compare("uplift fit", timed_command(*REGULARS, "uplift", "fit", file, *flags), {})
        compare("uplift score", timed_command(*REGULARS, "uplift", "score", out, file, "--out", ranked), {})


def verdicts(effect: EffectKind, campaigns: int) -> None:
    """Campaigns of 5,000, taking turns between buying and spend, and between equal arms and a 10% holdout."""
    said: Counter[str] = Counter()
    for seed in range(campaigns):
        outcome, other = ("bought", "spend") if seed % 2 else ("spend", "bought")
        table = simulate_campaign(5000, effect=effect, control_share=0.5 if seed // 2 % 2 else 0.1, seed=seed).table
        said[fit(table, SETTINGS.changed(outcome=outcome, ignore=[other])).verdict] += 1
    shares = ", ".join(f"{verdict} {count / campaigns:.1%}" for verdict, count in said.most_common())
    print(f"{campaigns} campaigns with effect {effect!r}: {shares}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for flag in ("--small", "--ours", "--no-effect"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()
    if options.no_effect:
        verdicts("none", 40 if options.small else 600)
    else:
        fit(warm_up := members(5000)[0], SETTINGS)  # load the compiled kernels
        our_path(warm_up)
        campaign, _ = members(50_000 if options.small else 1_300_000)
        lasso(campaign, not options.ours)
        default_fit(campaign, not options.ours)
        commands(campaign)
