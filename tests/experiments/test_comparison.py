import numpy as np
import polars as pl
import pytest
from statsmodels.stats.multitest import multipletests

import regulars
from regulars.core.errors import InputError
from regulars.experiments import CompareSettings, compare_arms


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    arm, channel = random.choice(["none", "a", "b"], 9000), random.choice(["app", "web"], 9000)
    bought = random.random(9000) < 0.2 + 0.2 * ((arm == "a") & (channel == "app"))
    columns = {"bought": bought, "spend": bought * random.gamma(4, 8, 9000), "before": random.gamma(2, 9, 9000)}
    return pl.DataFrame({"id": np.arange(9000), "arm": arm, "channel": channel, **columns})


def run(table, **flags):
    return compare_arms(table, CompareSettings(**{"arm": "arm", "control": "none", "metrics": ["bought"]} | flags))


def test_two_rates_are_never_over_a_hundred_points_apart():
    early = pl.DataFrame({"arm": ["none", "a"] * 8, "bought": [0, 1, 1, 0, 0, 1, 0, 0] * 2})
    (effect,) = run(early, always_valid=True).results
    assert (effect.low, effect.difference, effect.high) == (-1, 0.25, 1)


def test_the_effect_is_found_in_its_arm_and_channel_only(table):
    result = run(table, metrics=["bought", "spend"], by="channel")
    assert {(e.metric, e.arm) for e in result.results if e.verdict != "cannot tell"} == {
        ("bought", "a"),
        ("spend", "a"),
    }
    assert {(e.arm, e.group, e.verdict) for e in result.breakdown if e.verdict != "cannot tell"} == {
        ("a", "app", "better")
    }
    for family in (result.results, result.breakdown):
        theirs = multipletests([e.p for e in family], method="holm")[1]
        assert [e.p_adjusted for e in family] == pytest.approx(theirs)
    assert result.lead() == "Against none: a is better on bought, spend."


def test_row_order_changes_nothing(table):
    flags = {"metrics": ["spend", "spend/bought"], "adjust": ["before"], "by": "channel"}
    assert run(table.head(600), **flags) == run(table.head(600).reverse(), **flags)


@pytest.mark.parametrize("scale", [1, 2**58])
def test_whole_numbers_give_what_their_floats_do(table, scale):
    whole = table.with_columns(pl.col("bought").cast(int), pl.col("spend").cast(int) % 30 * scale)
    flags = {"metrics": ["bought", "spend", "spend/bought"]}
    for rows in (whole, whole.head(60)):  # a small test is judged by dealing
        assert run(rows, **flags).results == run(rows.cast({"bought": float, "spend": float}), **flags).results


def test_lower_can_be_better(table):
    assert run(table, lower_is_better=["bought"]).results[0].verdict == "worse"


def test_the_dodo_papers_increases():
    totals = pl.DataFrame(
        {
            "arm": ["expert", "ml"] * 2,
            "channel": ["app", "app", "web", "web"],
            "count": [739, 1182, 411, 500],
            "income": [72_860, 184_230, 42_635, 77_975],
        }
    )
    result = run(totals, control="expert", metrics=["count", "income"], by="channel")
    assert [round(100 * effect.relative) for effect in result.breakdown] == [60, 153, 22, 83]
    assert {effect.verdict for effect in result.results + result.breakdown} == {"cannot tell"}  # no people behind them
    assert "+153%" in str(result)


def test_lost_people_withhold_the_verdict(table):
    even = dict.fromkeys(["none", "a", "b"], 1.0)
    assert run(table, split=even).results[0].verdict == "better"
    lost = run(table.filter((pl.col("arm") != "none") | (pl.col("id") % 5 > 0)), split=even)
    assert lost.split_p < 1e-9
    assert lost.results[0].verdict == "cannot tell"
    assert "planned split" in lost.warnings[0]


def test_arms_that_differed_before_are_pointed_out(table):
    assert run(table, adjust=["before"]).warnings == []
    chosen = table.with_columns(pl.col("before") + 5 * (pl.col("arm") == "b"))
    assert ["'b' differs" in warning for warning in run(chosen, adjust=["before"]).warnings] == [True]


def test_several_rows_of_one_person_count_once(table):
    halves = pl.concat([table, table]).with_columns(pl.col("spend") / 2)
    assert run(halves, metrics=["spend"], person="id") == run(table, metrics=["spend"])
    with pytest.raises(InputError, match="in more than one arm"):
        run(pl.concat([table, table.head(9).with_columns(arm=pl.lit("a"))]), person="id")


def test_blanks_need_a_meaning(table):
    blank = table.with_columns(pl.col("spend").replace(0, None))
    with pytest.raises(InputError, match="--blanks zero"):
        run(blank, metrics=["spend"])
    assert run(blank, metrics=["spend"], blanks="zero") == run(table, metrics=["spend"])
    buyers = run(table.filter("bought"), metrics=["spend"])
    assert run(blank, metrics=["spend"], blanks="drop").results == buyers.results


def test_spelling_of_arms_and_answers(table):
    typed = table.select(
        Arm=pl.when(pl.col("id") % 2 == 0).then(pl.col("arm") + " ").otherwise("arm"),
        bought=pl.col("bought").replace_strict({True: "Yes", False: " no"}),
    )
    assert run(typed, control="None") == run(table)
    coded = table.with_columns(arm=(pl.col("arm") == "a").cast(pl.Float64))
    assert run(coded, control="false").people.keys() == {"0", "1"}


def test_an_arm_too_rare_for_the_sample_is_still_found(table):
    rare = table.with_columns(arm=pl.when(pl.col("id") == 3).then(pl.lit("c")).otherwise("arm"))
    assert run(rare).people["c"] == 1


@pytest.mark.parametrize(("value", "words"), [(0.0, "Everyone has 0"), (0.1, "the same value, 0.1")])
def test_no_buyers_or_a_constant_is_explained(table, value, words):
    effect = run(table.with_columns(bought=value)).results[0]
    assert (effect.p, effect.low, effect.verdict) == (None, None, "cannot tell")
    assert words in effect.note


@pytest.mark.parametrize(
    ("change", "flags", "words"),
    [
        (lambda t: t, {"control": "holdout"}, "no row is in it. The arms are 'a', 'b', 'none'"),
        (lambda t: t.filter(arm="none"), {}, "the other arm is empty"),
        (lambda t: t, {"split": {"none": 1, "a": 1, "b": 1, "c": 1}}, "'c', but no row is in it"),
        (lambda t: t, {"split": {"none": 0.3}}, "no share for 'a', 'b'"),
        (lambda t: t.clear(), {}, "no rows"),
        (lambda t: t, {"metrics": ["spent"]}, "'spent' is not a column"),
        (lambda t: t, {"metrics": ["channel"]}, "row 1 of the data: '(app|web)' is not a number"),
        (lambda t: t.with_columns(bought=float("inf")), {}, "too large"),
        (lambda t: t.with_columns(pl.col("arm").replace("b", None)), {}, "blank 'arm'"),
        (lambda t: t, {"arm": "id"}, "9,000 different values"),
        (lambda t: t.with_columns(pl.col("arm").replace("b", "A")), {}, "both 'A' and 'a'"),
        (lambda t: t.with_columns(before=1), {"adjust": ["before"]}, "same for everyone"),
    ],
)
def test_mistakes_are_named(table, change, flags, words):
    with pytest.raises(InputError, match=words):
        run(change(table), **flags)


def test_rows_of_one_person_are_not_passed_off_as_different_people():
    orders = pl.DataFrame({"Customer ID": np.arange(600) // 3, "spend": np.arange(600) % 7})
    flags = {"arm": "arm", "control": 0, "metric": "spend"}
    by_person = orders.with_columns(arm=pl.col("Customer ID") % 2)
    with pytest.raises(InputError, match="--person 'Customer ID'"):
        regulars.compare(by_person, **flags)
    assert regulars.compare(by_person, person="Customer ID", **flags).people == {"0": 100, "1": 100}
    by_visit = orders.with_columns(arm=pl.int_range(600) % 2)
    assert regulars.compare(by_visit, **flags).people == {"0": 300, "1": 300}
