"""The thesis's methods against reference values, statsmodels, glum and scikit-learn."""

import numpy as np
import polars as pl
import pytest

from regulars.simulate.campaigns import simulate_campaign
from regulars.stats.glm import ConvergenceError
from regulars.uplift import UpliftSettings, fit
from regulars.uplift.columns import describe
from regulars.uplift.information import rank_variables
from regulars.uplift.logistic import DesignSpec, LoProblem, fit_plain, lasso_path, penalties
from regulars.uplift.preparing import prepare
from regulars.uplift.thesis import percentile_cut

SETTINGS = UpliftSettings(arm="arm", control="holdout", outcome="bought", ignore=("spend",))


def test_pniv_matches_the_reference_values(data):
    train, valid = (pl.read_parquet(data / "information" / f"{part}.parquet") for part in ("train", "valid"))
    settings = UpliftSettings(arm="TREATMENT", control="0", outcome="PURCHASE")
    trial, _, _ = prepare(pl.concat([train, valid.select(train.columns)]), settings)
    found = rank_variables(trial.take(trial.rows < len(train)), trial.take(trial.rows >= len(train)))
    reference = {
        "N_OPEN_REV_ACTS": (0.2345361, 0.0797661, 0.1547700),
        "D_NA_M_SNC_OLDST_MRTG_ACT_OPN": (0.0914100, 0.0041172, 0.0872928),
        "M_SNC_MSTRCNT_MRTG_ACT_UPD": (0.0907282, 0.0035561, 0.0871721),
    }
    assert [entry.variable for entry in found[:3]] == list(reference)
    for entry in found[:3]:
        assert (entry.niv, entry.penalty, entry.pniv) == pytest.approx(reference[entry.variable], abs=1e-6)


def test_woe_and_iv_on_counts_worked_by_hand():
    counts = {("a", 1, 1): 30, ("a", 1, 0): 70, ("b", 1, 1): 10, ("b", 1, 0): 90}
    counts |= {("a", 0, 1): 10, ("a", 0, 0): 90, ("b", 0, 1): 10, ("b", 0, 0): 90}
    table = pl.DataFrame([row for row, n in counts.items() for _ in range(n)], ["x", "arm", "y"], orient="row")
    trial, _, _ = prepare(table, UpliftSettings(arm="arm", control="0", outcome="y"))
    (found,) = rank_variables(trial, trial)
    woe = np.log([(40 / 60) / (160 / 340), (20 / 60) / (180 / 340)])
    assert found.bins["woe"].to_list() == pytest.approx(woe)
    assert found.iv == pytest.approx((40 / 60 - 160 / 340) * (woe[0] - woe[1]))
    assert found.bins["nwoe"].to_list() == pytest.approx(np.log([0.75 / (70 / 160), 0.25 / (90 / 160)]))
    assert found.penalty == 0


@pytest.fixture(scope="module")
def problem():
    """Lo's design, and the same design written out in full."""
    table = simulate_campaign(6000, control_share=0.3).table
    terms, design = DesignSpec.of([describe(table[name]) for name in ("age", "channel", "area", "orders")], table)

    def written_out(term):
        name, _, level = term.partition(" = ")
        if level:
            return table[name].is_null() if level == "(blank)" else table[name] == level
        return ((table[name] - table[name].mean()) / table[name].std(ddof=0)).fill_null(0)

    x = np.column_stack([np.ones(6000), *(written_out(term).to_numpy() for term in terms.names()[1:])])
    mailed, bought = (table["arm"] == "mail").to_numpy(), table["bought"].to_numpy() * 1.0
    return LoProblem(design, mailed, bought), np.hstack([x, x * mailed[:, None]]), bought


def test_the_plain_fit_matches_statsmodels(problem):
    from statsmodels.discrete.discrete_model import Logit

    lo, x, bought = problem
    reference = Logit(bought, x).fit(disp=False)
    beta, errors = fit_plain(lo.model())
    assert beta == pytest.approx(reference.params, abs=1e-5)
    assert errors == pytest.approx(reference.bse, rel=1e-4)


def test_the_lasso_reaches_glums_optimum_along_the_path(problem):
    from glum import GeneralizedLinearRegressor

    lo, x, bought = problem
    path, penalised = penalties(lo.model()), np.arange(x.shape[1]) % lo.width > 0
    reference = GeneralizedLinearRegressor(
        family="binomial", l1_ratio=1, alpha_search=True, alpha=list(path), P1=penalised[1:] * 1.0, gradient_tol=1e-7
    ).fit(x[:, 1:].copy(), bought)
    theirs = np.column_stack([reference.intercept_path_, reference.coef_path_])
    ours = np.array(list(lasso_path(lo.model(), path)))

    def objective(betas):
        scores = betas @ x.T
        return (np.logaddexp(0, scores) - bought * scores).mean(axis=1) + path * np.abs(betas[:, penalised]).sum(axis=1)

    assert objective(ours) == pytest.approx(objective(theirs), abs=1e-9)
    assert ours == pytest.approx(theirs, abs=2e-4)
    assert np.abs(ours[0, penalised]).max() < 1e-9 < np.abs(ours[1, penalised]).max()


def test_the_cut_predicts_as_many_buyers_as_there_are_and_keeps_ties_together():
    assert percentile_cut(np.array([0.1, 0.5, 0.2, 0.4, 0.3]), 2) == 0.3
    assert percentile_cut(np.array([0.1, 0.1, 0.3, 0.3, 0.3, 0.3, 0.3, 0.9]), 2) == 0.3


@pytest.mark.parametrize("model", ["lo", "lo-pniv", "lo-lasso"])
def test_the_procedure_as_a_whole(model):
    from sklearn.metrics import confusion_matrix, precision_score, recall_score

    table, settings = simulate_campaign(10_000).table, SETTINGS.changed(model=model)
    result = fit(table, settings)
    study, (checked, tested) = result.arms[0].study, result.arms[0].study.confusion
    assert study.sizes == {"training": 6300, "validation": 2700, "test": 1000}
    best = {entry.variable for entry in study.information[: 3 if model == "lo-pniv" else 6]}
    assert set(study.chosen) == best
    assert ("p" in study.coefficients.columns) == (model != "lo-lasso")
    assert checked.false_positive == pytest.approx(checked.false_negative, abs=3)  # ties stay together
    assert study.histogram["people"].sum() == 2700
    assert set(result.arms[0].rankings) == {model, "stack", "likeliest buyers"}

    trial, _, _ = prepare(table, settings)
    test = trial.take(trial.position() >= 0.9)
    unmailed, mailed = result.model.arms["mail"].chances(test.features())
    predicted = np.where(test.mailed, mailed, unmailed) > study.cut
    counts = [tested.true_negative, tested.false_positive, tested.false_negative, tested.true_positive]
    assert counts == confusion_matrix(test.outcome, predicted).ravel().tolist()
    assert tested.precision == precision_score(test.outcome, predicted)
    assert tested.recall == recall_score(test.outcome, predicted)
    assert tested.error_rate == (predicted != test.outcome).mean()
    if model == "lo-lasso":
        chosen = study.path.sort("error").row(0, named=True)
        assert chosen["terms"] == (study.coefficients["estimate"] != 0).sum()


def test_the_lasso_path_ends_with_a_warning_where_it_does_not_converge(problem, monkeypatch, caplog):
    monkeypatch.setattr("regulars.stats.glm.MOST_STEPS", 1)
    model = problem[0].model()
    assert len(list(lasso_path(model, penalties(model)))) == 1
    assert "did not converge" in caplog.text


@pytest.mark.parametrize("model", ["stack", "lo"])
def test_a_fit_that_does_not_converge_is_refused(model, monkeypatch):
    monkeypatch.setattr("regulars.stats.glm.MOST_STEPS", 1)
    with pytest.raises(ConvergenceError):
        fit(simulate_campaign(3000).table, SETTINGS.changed(model=model))
