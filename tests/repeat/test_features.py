from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import regulars
from regulars.core.days import day_number
from regulars.engine import hash_text
from regulars.ingest import read_orders
from regulars.repeat.actions import Log
from regulars.repeat.feature_specs import features_of
from regulars.repeat.features import describe_log
from regulars.repeat.ids import ids_of, number, positions
from regulars.repeat.pairs import PairQuery
from regulars.repeat.scope import scope_of
from regulars.simulate.actions import marketplace

LAST = date(2024, 11, 11)
ASKED = {"target": "merchant", "recent": 30, "horizon": 30}


@pytest.fixture(scope="module")
def market():
    return marketplace(400, merchants=20, items=200)


@pytest.fixture(scope="module")
def described(market):
    return regulars.repeat_features(market.log, customers=market.people, **ASKED)


def test_the_catalogue_covers_the_paper(described):
    table, dictionary = described
    paper = dictionary.filter(
        pl.col("family").is_in(["Counts and ratios", "Aggregates", "Recent activity", "Age and gender"])
    )
    assert paper.n_unique(["entity", "measure"]) >= 75
    assert (paper["entity"].n_unique(), paper["family"].n_unique()) == (10, 4)
    assert {"Trends", "Repeat rates", "Similarity"} <= set(dictionary["family"])
    assert table.columns == ["customer", "target", *dictionary["name"]]
    assert dictionary["label"].is_unique().all() and dictionary["description"].is_unique().all()
    assert not dictionary["description"].str.contains("[{}_]").any()
    constant = dictionary.filter([table[name].n_unique() == 1 for name in dictionary["name"]])
    assert set(constant["measure"]) == {"daily_lines"}  # each purchase in this log is of one line


def test_entities_that_the_file_lacks_drop_out(market):
    log = market.log.filter(action="purchase").select("customer", "time", "brand")
    dictionary = regulars.repeat_features(log, target="brand").dictionary
    assert set(dictionary["entity"]) == {"customer", "brand", "customer_brand"}
    assert not {"clicks", "spend", "age"} & set(dictionary["measure"])


def test_chosen_measures_equal_those_of_the_whole_table(market, described):
    table, dictionary = regulars.repeat_features(market.log, measures=["clicks", "likeness"], **ASKED)
    assert set(dictionary["measure"]) == {"clicks", "likeness"}
    assert_frame_equal(table, described.table.select(table.columns))
    for measure, message in ("klicks", "Choose from clicks"), ("spend", "lacks the columns for spend"):
        with pytest.raises(regulars.InputError, match=message):
            regulars.repeat_features(market.log, measures=[measure])


def test_features_match_plain_group_bys(market, described):
    log = market.log.join(market.people, on="customer").with_columns(pl.col("customer", "merchant").cast(pl.String))
    bought, ago = pl.col("action") == "purchase", (pl.lit(LAST) - pl.col("time")).dt.total_days()
    days = pl.col("time").filter(bought).n_unique()
    pairs = log.group_by("customer", "merchant").agg(
        customer_merchant__clicks=(pl.col("action") == "click").sum(),
        customer_merchant__active_days=pl.col("time").n_unique(),
        customer_merchant__purchase_days=days,
        customer_merchant__actions_7d=(ago < 7).sum(),
        customer_merchant__since_first=ago.filter(bought).max(),
        customer_merchant__since_last=ago.filter(bought).min(),
        customer_merchant__browsing=ago.max() - ago.filter(bought).max(),
        customer_merchant__items=pl.col("item").filter(bought).n_unique(),
    )
    customers = log.group_by("customer").agg(
        customer__conversion=bought.mean(),
        customer__targets=pl.col("merchant").filter(bought).n_unique(),
        customer__monthly_month2=(bought & ago.is_between(30, 59)).sum(),
        customer__rush_1d=(ago == 0).filter(bought).mean(),
        customer__age=pl.col("age").first(),
    )
    merchants = log.group_by("merchant").agg(
        merchant__carts=(pl.col("action") == "cart").sum(),
        merchant__visitors=pl.col("customer").n_unique(),
        merchant__buyers=pl.col("customer").filter(bought).n_unique(),
    )
    buyers = pairs.filter(pl.col("customer_merchant__purchase_days") > 0)
    often = pl.col("customer_merchant__purchase_days")
    repeats = buyers.group_by("merchant").agg(merchant__buyer_spread=often.std(ddof=0))
    expected = (
        buyers.filter(pl.col("customer_merchant__since_first") < 30)
        .join(customers, on="customer")
        .join(merchants.join(repeats, on="merchant"), on="merchant")
        .rename({"merchant": "target"})
        .sort("customer", "target")
    )
    assert len(expected) > 300
    assert_frame_equal(described.table.select(expected.columns), expected, check_dtypes=False, rel_tol=1e-4)


def test_a_pair_takes_the_mean_of_the_products_that_it_bought():
    log = pl.DataFrame(
        [
            ("old", date(2024, 1, 1), "tea", 2.0, 4.0),
            ("old", date(2024, 1, 9), "tea", 1.0, 2.0),
            ("old", date(2024, 1, 9), "jam", 1.0, 5.0),
            ("new", date(2024, 3, 1), "tea", 1.0, 2.0),
            ("new", date(2024, 3, 1), "jam", 2.0, 10.0),
        ],
        schema=["customer", "time", "item", "quantity", "amount"],
        orient="row",
    )
    (row,) = regulars.repeat_features(log, recent=7).table.to_dicts()
    assert (row["customer"], row["target"]) == ("new", "shop")
    assert (row["item__purchases"], row["item__price"], row["customer__spend"]) == (2.5, 3.5, 12)


@pytest.mark.parametrize("target", ["merchant", "category", "shop"])
def test_a_row_sees_nothing_after_its_cutoff(market, target):
    """Training rows are cut from the whole log, so they must equal those of a log that ends at the cut-off."""

    def rows(lines, cutoff):
        orders, _ = read_orders(lines, customers=market.people)
        return describe_log(Log.of(orders, scope_of(orders, target, 30, 30)), PairQuery(day_number(cutoff)))

    priced = market.log.with_columns(amount=pl.col("item") % 7 + pl.col("time").dt.month(), quantity=1)
    cutoff = LAST - timedelta(days=110)
    whole, cut = rows(priced, cutoff), rows(priced.filter(pl.col("time") <= cutoff), cutoff)
    assert len(whole) > 20
    assert_frame_equal(whole.table.drop("wait"), cut.table.drop("wait"))
    np.testing.assert_array_equal(whole.values, cut.values)
    assert (whole.table["wait"] <= 30).any() and not (cut.table["wait"] <= 30).any()


def test_pairs_with_no_history_have_what_is_known_of_each_side(market):
    pairs = pl.DataFrame({"customer": ["nobody", "3", "nobody"], "merchant": ["0", "nowhere", "nowhere"]})
    table = regulars.repeat_features(market.log, pairs=pairs).table
    visits = market.log.filter(merchant=0)["customer"].n_unique()
    clicks = len(market.log.filter(customer=3, action="click"))
    assert table["merchant__visitors", "customer__clicks"].rows() == [(0, clicks), (visits, 0), (0, 0)]


def test_similarity_finds_the_merchants_of_like_customers():
    rng = np.random.default_rng(0)
    past = [(c, date(2024, 1, 1), c % 2 * 40 + int(m)) for c in range(600) for m in rng.choice(40, 16, replace=False)]
    log = pl.DataFrame(past, schema=["customer", "time", "merchant"], orient="row")
    pairs = pl.DataFrame({"customer": range(600)}).join(pl.DataFrame({"merchant": [0, 40]}), how="cross")
    table = regulars.repeat_features(log, pairs=pairs).table
    alike = (pl.col("customer").cast(int) % 2) == (pl.col("target").cast(int) // 40)
    for name in "customer_merchant__affinity", "customer_merchant__likeness":
        assert table.filter(alike)[name].mean() > 0.1 > 5 * abs(table.filter(~alike)[name].mean())


def test_numbering_matches_numpy():
    rng = np.random.default_rng(0)
    ids = rng.choice(rng.integers(0, 2**64, 30_000, np.uint64), 90_000)
    codes, firsts = number(ids)
    np.testing.assert_array_equal(firsts, np.sort(np.unique(ids, return_index=True)[1]))
    np.testing.assert_array_equal(ids[firsts][codes], ids)
    assert positions(np.array([5, 7, 9], np.uint64), np.array([9, 5], np.uint64)).tolist() == [1, -1, 0]


def test_a_names_id_is_its_stable_hash_and_a_missing_name_has_none():
    names = ["7", None, "a long merchant's name", "7", ""]
    assert ids_of(pl.Series(names)).tolist() == [0 if name is None else hash_text(name) for name in names]


def test_an_unstated_gender_is_missing_however_common(market):
    gender = pl.when(pl.col("customer") % 3 > 0).then(pl.lit("Unknown")).otherwise("gender")
    people = market.people.with_columns(gender=gender)
    table = regulars.repeat_features(market.log, customers=people, measures=["gender"], **ASKED).table
    found = table.join(people.with_columns(pl.col("customer").cast(str)), on="customer")
    assert set(found.select("gender", "customer__gender").rows()) == {("F", 0), ("M", 1), ("Unknown", None)}


def test_a_single_orders_age_is_one_feature(market):
    scope = scope_of(read_orders(market.log)[0], "shop", 30, 30, one_order=True)
    ages = [feature.name for feature in features_of(scope) if "__since_" in feature.name]
    assert ages == ["customer__since_first"]
