"""Real Spark gives what this machine gives."""

import shutil
from datetime import date
from importlib.util import find_spec

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import regulars
from regulars.core.errors import InputError
from regulars.engine.spark import SparkEngine
from regulars.simulate.chain import pizza_chain


@pytest.fixture(scope="module")
def spark(need, tmp_path_factory):
    need(shutil.which("java") and find_spec("pyspark"), "needs Java and the extra `spark`")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = SparkEngine("local[2]", tmp_path_factory.mktemp("spark")).session
    yield session
    session.stop()


@pytest.fixture(scope="module")
def orders():
    return pizza_chain(customers=600, days=420).orders


@pytest.fixture
def file(orders, tmp_path, monkeypatch):
    monkeypatch.setattr("regulars.ingest.intake.SHARD_LINES", len(orders) // 2)
    orders.write_csv(path := tmp_path / "orders.csv")
    return path


def test_a_build_equals_the_local_one(spark, file, tmp_path, cli):
    assert cli("build", file, "--out", tmp_path / "shop", "--spark", "local[2]").code == 0
    assert spark.sparkContext.statusTracker().getJobIdsForGroup()
    there, here = regulars.load(tmp_path / "shop"), regulars.build(file)
    assert_frame_equal(there.customers, here.customers, check_exact=True)
    regular = here.customers["customer"][0]
    assert there.recommend(customer=regular).items == here.recommend(customer=regular).items


def test_repeat_equals_the_local_one(spark, file, tmp_path, cli):
    for name, flags in {"there": ["--spark", "local[2]"], "here": []}.items():
        assert cli("repeat", file, "--target", "category", "--out", tmp_path / name, *flags).code == 0
    there, here = (pl.read_parquet(tmp_path / name / "pairs.parquet") for name in ("there", "here"))
    assert len(here) > 20
    assert_frame_equal(there, here, check_exact=True)


def test_a_spark_table_keeps_its_local_days(spark, orders, tmp_path):
    spark.conf.set("spark.sql.session.timeZone", "America/Los_Angeles")
    orders.write_parquet(tmp_path / "orders.parquet")
    table = spark.read.parquet(str(tmp_path / "orders.parquet"))
    table = table.withColumn("time", table["time"].cast("timestamp")).repartition(3)
    there = regulars.build(table, tmp_path / "shop", only="segments")
    assert_frame_equal(there.customers, regulars.build(orders, only="segments").customers)


def test_a_mistake_found_on_an_executor_reads_as_it_does_here(spark, tmp_path):
    def refuse(task):
        raise InputError(f"line {task} is wrong")

    with pytest.raises(InputError, match=r"^line 7 is wrong$"):
        list(SparkEngine(spark, tmp_path).map(refuse, [7], ""))


def test_a_history_grows_and_is_corrected_as_it_is_here(spark, orders, file, tmp_path):
    day = pl.col("time").dt.date()
    lost = orders.filter(day == date(2024, 8, 1))["order"][0]
    later = orders.filter(day >= date(2024, 6, 1), pl.col("order") != lost)
    regulars.build(orders.filter(day < date(2024, 9, 1)), tmp_path / "shop", only="segments", spark=spark)
    later.write_csv(file)
    there = regulars.build(file, tmp_path / "shop", only="segments", spark=spark)
    here = regulars.build(orders.filter(pl.col("order") != lost), only="segments")
    assert there.added.removed == 1
    assert_frame_equal(there.orders.collect(), here.orders.collect(), check_exact=True)
