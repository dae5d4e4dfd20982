import polars as pl
import pytest

from regulars.simulate.actions import ACTIONS, marketplace


@pytest.fixture(scope="module")
def market():
    return marketplace(700, merchants=12, items=120, clicks=1)


def test_the_contests_files_give_its_submission(cli, market, tmp_path):
    market.log.select(
        user_id="customer",
        item_id="item",
        cat_id="category",
        seller_id="merchant",
        brand_id=pl.when(pl.col("item") % 9 > 0).then("brand"),
        time_stamp=pl.col("time").dt.strftime("%m%d"),
        action_type=pl.col("action").cast(pl.Enum(ACTIONS)).to_physical(),
    ).write_csv(log := tmp_path / "user_log_format1.csv")
    gender = pl.when(pl.col("age") > 20).then(pl.col("gender").replace_strict({"F": 0, "M": 1})).otherwise(2)
    info = market.people.select(user_id="customer", age_range=pl.col("age") // 10 - 1, gender=gender)
    info.write_csv(people := tmp_path / "user_info_format1.csv")
    pairs = market.truth.select(user_id="customer", merchant_id="merchant", label="label").reverse()
    pairs.head(1200).write_csv(train := tmp_path / "train_format1.csv")
    pairs[1200:].select("user_id", "merchant_id", prob=None).write_csv(test := tmp_path / "test_format1.csv")

    done = cli(
        "repeat", log, "--labels", train, "--pairs", test, "--customers", people, "--out", out := tmp_path / "out"
    )
    assert done.code == 0 and "Three-layer network" in done.out and "no history" not in done.err
    assert (out / "submission.csv").read_bytes().startswith(b"user_id,merchant_id,prob\n")
    entry = pl.read_csv(out / "submission.csv")
    assert entry.drop("prob").equals(pairs[1200:].drop("label"))
    assert pl.select(pl.corr(entry["prob"], market.truth["chance"].reverse()[1200:])).item() > 0.6
    assert {"customer__age", "merchant__same_gender", "brand__clicks"} <= set(pl.read_csv(out / "features.csv")["name"])

    assert cli("repeat", log, "--out", out, "--model", "logistic").code == 0
    assert not (out / "submission.csv").exists()


def test_unknown_codes_and_missing_years_are_settled_by_flags(cli, market, tmp_path):
    codes = dict(zip(ACTIONS, "WXYZ", strict=True))
    columns = {"time": pl.col("time").dt.strftime("%m-%d"), "action": pl.col("action").replace_strict(codes)}
    market.log.select("customer", "brand", **columns).write_csv(log := tmp_path / "log.csv")
    command = ["repeat", log, "--target", "brand", "--out", tmp_path / "out"]
    actions = [part for action, code in codes.items() for part in ("--action", f"{code}={action}")]
    for flags, remedy in (actions, "--year"), (["--year", 2024], "--action"):
        refused = cli(*command, *flags)
        assert refused.code == 2 and remedy in refused.err
    assert cli(*command, *actions, "--year", 2024).code == 0
    assert str(pl.read_parquet(tmp_path / "out" / "pairs.parquet")["first_purchase"].max()) == "2024-11-11"


def test_a_shops_folder_is_refused(cli, market, tmp_path):
    market.log.filter(action="purchase").drop("action").write_csv(log := tmp_path / "orders.csv")
    assert cli("build", log, "--only", "repeat", "--out", tmp_path / "shop").code == 0
    refused = cli("repeat", log, "--out", tmp_path / "shop")
    assert refused.code == 2 and "belongs to `regulars build`" in refused.err


def test_the_brand_log_is_read_as_it_is(cli, data, tmp_path):
    done = cli("repeat", log := data / "tmall" / "brand_log_2014.csv", "--target", "brand", "--out", tmp_path)
    assert done.code == 0 and all(word in done.out for word in ("Accuracy", "Precision", "Recall", "F1"))
    day = ("2014-" + pl.col("visit_datetime")).str.to_date("%Y-%m-%d")
    firsts = pl.read_csv(log).filter(type=1).group_by("user_id", "brand_id").agg(day=day.min())
    assert len(pl.read_parquet(tmp_path / "pairs.parquet")) == len(firsts.filter(pl.col("day") > pl.date(2014, 7, 16)))
