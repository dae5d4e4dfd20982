from datetime import date
from functools import partial

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import regulars
from regulars import InputError
from regulars.core.errors import UnsupportedError
from regulars.ingest.intake import Intake
from regulars.report.pages.repeat import repeat_warnings
from regulars.simulate.actions import FUTURE, marketplace


@pytest.fixture(scope="module")
def market():
    return marketplace(3000)


@pytest.fixture(scope="module")
def small():
    return marketplace(500, merchants=12, items=120, clicks=1)


@pytest.fixture(scope="module")
def result(market, tmp_path_factory):
    out = tmp_path_factory.mktemp("repeat") / "out"
    return regulars.predict_repeat(market.log, out, horizon=FUTURE, customers=market.people)


def with_truth(result, market):
    truth = market.truth.with_columns(pl.col("customer").cast(pl.String), target=pl.col("merchant").cast(pl.String))
    return result.pairs.join(truth, on=["customer", "target"])


def test_new_pairs_are_ranked_nearly_as_well_as_by_their_true_chances(result, market):
    scored = with_truth(result, market)
    assert len(scored) == len(result.pairs) == len(market.truth.filter(pl.col("first_day") > date(2024, 10, 12)))
    assert (scored["first_purchase"] == scored["first_day"]).all()
    assert roc_auc_score(scored["label"], scored["p_repeat"]) > roc_auc_score(scored["label"], scored["chance"]) - 0.06
    assert result.study.fitted.backtest.day == date(2024, 9, 12)
    assert result.comparison["model"].to_list() == ["blend", "logistic", "network", "lightgbm", "naive"]


def test_the_folder_holds_the_pairs_and_a_report_without_ids(small, tmp_path):
    log = small.log.with_columns(
        customer=pl.format("buyer{}@example.com", "customer"), merchant=pl.format("<b>{}</b>", "merchant")
    )
    result = regulars.predict_repeat(log, tmp_path)
    assert_frame_equal(pl.read_parquet(tmp_path / "pairs.parquet"), result.pairs)
    assert result.pairs.columns[:3] == ["customer", "target", "p_repeat"]
    assert result.pairs["p_repeat"].is_sorted(descending=True)
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;0&lt;/b&gt;" in report and "<b>0</b>" not in report and "@example.com" not in report


def test_the_explanation_finds_what_was_planted(result, market):
    features = {row["name"]: row for row in result.features.iter_rows(named=True)}
    favourites = features["customer_merchant__favourites"]
    assert favourites["share"] > 0.05 and favourites["when_high"] > 1.5 * favourites["when_low"]
    assert result.features["share"].sum() == pytest.approx(1)
    assert result.features.filter(family="Age and gender")["share"].sum() < 0.05
    fond = market.log.filter(action="favourite").select(
        pl.col("customer").cast(pl.String), target=pl.col("merchant").cast(pl.String)
    )
    told = result.pairs.filter(reason_1="Customer and merchant: favourites (high, so more likely)")
    assert len(told) > 100 and told.join(fond, on=["customer", "target"], how="anti").is_empty()


def test_bargain_hunters_are_traced_to_merchants_and_sale_days(result, market):
    targets = result.targets.with_columns(merchant=pl.col("target").cast(int)).join(market.merchants, on="merchant")
    below = targets.filter(verdict="below")["pull"]
    assert len(below) >= 3 and below.max() < 0
    assert result.study.cohorts.sale_days()["group"].to_list() == [date(2024, 8, 14)]
    sale, other = result.findings.promotions["rate"]
    assert sale < 0.7 * other


def test_with_no_effect_none_is_claimed():
    logs = (marketplace(1000, effect=0, clicks=1, seed=seed).log for seed in range(4))
    results = [regulars.predict_repeat(log, horizon=FUTURE) for log in logs]
    assert sum("tossing a coin" in result.blocks()[1].text for result in results) >= 3
    for result in results:
        assert set(result.targets["verdict"]) == {"unclear"}
        assert result.pairs["p_repeat"].std() < 0.04


@pytest.mark.parametrize("model", ["blend", "logistic", "network"])
def test_chances_are_calibrated_whatever_the_sampling(model):
    market = marketplace(2000, merchants=20, items=200, clicks=1)
    labels = market.truth.select("customer", "merchant", "label")
    known, asked = labels.filter(pl.col("customer") < 1400), labels.filter(pl.col("customer") >= 1400).drop("label")
    scored = with_truth(regulars.predict_repeat(market.log, labels=known, pairs=asked, model=model), market)
    assert len(scored) == len(asked)
    for third in scored.sort("p_repeat").iter_slices(len(scored) // 3 + 1):
        assert third["p_repeat"].mean() == pytest.approx(third["chance"].mean(), abs=0.04)


@pytest.mark.parametrize("most_rows", [600, 10**6])
def test_neither_shards_nor_row_order_matter(small, monkeypatch, most_rows):
    monkeypatch.setattr("regulars.repeat.study.MOST_ROWS", most_rows)
    one = regulars.predict_repeat(small.log, customers=small.people)
    assert (one.study.fitted.examples < 800) == (most_rows == 600)
    monkeypatch.setattr("regulars.pipeline.reading.Intake", partial(Intake, shards=5))
    monkeypatch.setattr("regulars.repeat.actions.HELD_LINES", 0)
    five = regulars.predict_repeat(small.log.sample(fraction=1, shuffle=True, seed=0), customers=small.people)
    assert_frame_equal(one.pairs, five.pairs, check_exact=True)
    assert_frame_equal(one.targets, five.targets, check_exact=True)


@pytest.mark.parametrize("held", [0, 10**6])
def test_listed_pairs_are_found_in_any_shard(small, monkeypatch, held):
    pairs = pl.DataFrame({"customer": range(480, 520), "merchant": 0})
    one = regulars.repeat_features(small.log, pairs=pairs).table
    monkeypatch.setattr("regulars.pipeline.reading.Intake", partial(Intake, shards=3))
    monkeypatch.setattr("regulars.repeat.actions.HELD_LINES", held)
    assert len(one) == 40
    assert_frame_equal(one, regulars.repeat_features(small.log, pairs=pairs).table, check_exact=True)


def test_the_naive_rule_is_used_when_it_clearly_wins(small, monkeypatch):
    monkeypatch.setattr("regulars.repeat.findings.RepeatBacktest.naive_wins", lambda self, model: True)
    result = regulars.predict_repeat(small.log)
    assert result.pairs.n_unique(["target", "p_repeat"]) == result.pairs["target"].n_unique()
    assert result.pairs["reason_1"][0] == "Merchant: earlier new buyers who came back (high, so more likely)"
    assert result.pairs["reason_2"].count() == 0
    assert "naive rule" in result.blocks()[1].text


def test_pairs_with_no_history_are_scored_and_marked(small, caplog):
    pairs = pl.DataFrame({"Customer ID": ["nobody", "nobody", "1"], "merchant_id": ["0", "0", "nowhere"]})
    result = regulars.predict_repeat(small.log, pairs=pairs)
    assert result.pairs["has_history"].to_list() == [False, False]
    assert "2 of the 2 scored pairs have no history" in caplog.text
    assert_frame_equal(result.submission.drop("prob"), pairs)
    assert result.submission["prob"].is_between(0.01, 0.9).all()


def labelled(*labels, customers=None):
    return {"labels": pl.DataFrame({"customer": customers or range(len(labels)), "merchant": 0, "label": labels})}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (labelled("0", "0.00", "-1"), "0 pairs labelled 1 and 2 labelled 0"),
        (labelled("1", "0", "maybe"), "'maybe' as the label of data row 3"),
        (labelled(1, 0, customers=[7, 7]), "opposite label"),
        (labelled(1, 0, customers=["a", None]), "as the customer of data row 2"),
        (labelled(1, 0, customers=["a", "b"]), "No pair of --labels"),
        (labelled(*[0] * 60, 1), "at least 20 of each"),
        ({"labels": pl.DataFrame({"customer": [1], "merchant": [1]})}, "no label column"),
        ({"pairs": pl.DataFrame({"who": [1], "merchant": [1]})}, "no customer column"),
        ({"horizon": 170}, "180 days long.*at least 200"),
        ({"recent": 0}, "recent = 0"),
        ({"target": "store"}, "target = 'store': .* 'shop', 'merchant'"),
        ({"model": "forest"}, "model = 'forest': .* 'blend'"),
    ],
)
def test_mistakes_get_a_message_and_write_nothing(small, tmp_path, given, message):
    with pytest.raises(InputError, match=message):
        regulars.predict_repeat(small.log, tmp_path / "out", **given)
    assert not (tmp_path / "out").exists()


def test_a_log_that_cannot_answer_says_why(small):
    predict = partial(regulars.predict_repeat, horizon=30)
    with pytest.raises(InputError, match="--map brand=COLUMN"):
        predict(small.log.drop("brand"), target="brand")
    with pytest.raises(InputError, match="No purchase names a customer"):
        predict(small.log.drop("customer"))
    late = (pl.col("time") > date(2024, 10, 1)) & (pl.col("action") == "purchase")
    with pytest.raises(InputError, match="Nobody first bought from a merchant"):
        predict(small.log.filter(~late))


def test_listed_pairs_that_are_not_new_are_counted_in_a_warning(small):
    result = regulars.predict_repeat(small.log, pairs=small.truth.select("customer", "merchant"), model="naive")
    older = len(small.truth.filter(pl.col("first_day") <= date(2024, 10, 12)))
    (warning,) = repeat_warnings(result.findings)
    assert warning.startswith(f"{older:,} of the {len(small.truth):,} scored pairs first bought before the last 30")


def test_a_fit_that_does_not_converge_is_refused(small, monkeypatch, caplog):
    monkeypatch.setattr("regulars.stats.glm.MOST_STEPS", 1)
    with pytest.raises(UnsupportedError, match="did not converge"):
        regulars.predict_repeat(small.log)
    assert "A backtest was given up" in caplog.text
