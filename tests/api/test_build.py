"""The whole build, as a user meets it."""

import os
import subprocess
import sys
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import regulars
from regulars.simulate.chain import pizza_chain

PROMISED = [
    *["customer", "orders", "spend", "first_order", "last_order", "segment"],
    *["predicted_spend", "spend_low", "spend_high", "value_class", "p_order", "next_order", "stage"],
    *[f"offer_{n}{suffix}" for n in (1, 2, 3) for suffix in ("", "_name")],
]


@pytest.fixture(scope="module")
def orders():
    return pizza_chain(customers=700, days=420).orders


@pytest.fixture(scope="module")
def shop(orders):
    return regulars.build(orders)


def test_each_customer_has_a_row_that_matches_the_file(orders, shop):
    assert set(PROMISED) <= set(shop.customers.columns)
    counted = (
        orders.drop_nulls("customer")
        .group_by("customer")
        .agg(orders=pl.col("order").filter(pl.col("quantity") > 0).n_unique(), spend=pl.col("amount").sum())
    )
    assert_frame_equal(shop.customers.select(counted.columns), counted, check_row_order=False, check_dtypes=False)
    assert pl.read_csv(shop.folder.path / "customers.csv")["customer"].equals(shop.customers["customer"])


def test_row_order_and_the_number_of_shards_change_nothing(orders, shop, monkeypatch):
    monkeypatch.setattr("regulars.ingest.intake.SHARD_LINES", len(orders) // 4)
    again = regulars.build(orders.sample(fraction=1, shuffle=True, seed=1))
    assert_frame_equal(again.customers, shop.customers, check_exact=True)


def test_rows_after_the_as_of_day_change_nothing(orders):
    day = date(2024, 11, 1)
    cut = regulars.build(orders.filter(pl.col("time").dt.date() <= day), as_of=day)
    assert_frame_equal(regulars.build(orders, as_of=day).customers, cut.customers, check_exact=True)


def test_a_rebuild_shows_who_moved_and_repeating_it_changes_nothing(orders, tmp_path):
    options = {"out": tmp_path / "shop", "only": "segments,value"}
    earlier = regulars.build(orders, as_of="2024-10-01", **options).customers
    later = regulars.build(orders, **options)
    now = later.customers
    kept = now.drop_nulls("stage_before").select("customer", stage="stage_before", segment="segment_before")
    assert_frame_equal(kept, earlier.select(kept.columns), check_row_order=False)
    moved = (now["stage"] != now["stage_before"]).sum()
    assert moved > 0
    assert f"{moved:,} customers changed stage" in later.report.read_text(encoding="utf-8")
    assert_frame_equal(regulars.build(orders, **options).customers, now)


@pytest.mark.parametrize(
    ("change", "skipped"),
    [
        (lambda t: t.with_columns(customer=pl.lit("only")), "segments"),
        (lambda t: t.with_columns(item=pl.lit("tea"), name=pl.lit("Tea")), "segments"),
        (lambda t: t.drop("customer"), "value"),
        (lambda t: t.drop("item", "name", "category"), "offers"),
        (lambda t: t.head(1), "segments"),
    ],
    ids=["one customer", "one item", "no customers", "no items", "one line"],
)
def test_what_the_data_cannot_answer_is_skipped_with_its_reason(orders, change, skipped, tmp_path, cli):
    change(orders.head(1500)).write_csv(tmp_path / "orders.csv")
    done = cli("build", tmp_path / "orders.csv", "--out", tmp_path / "shop", "--busy-accounts", "keep")
    assert done.code == 0
    assert regulars.load(tmp_path / "shop").summary.why_absent(skipped) in done.err


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["absent.csv"], "absent.csv"),
        (["empty.csv"], "empty"),
        (["orders.csv", "--only", "segmnts"], "segmnts"),
        (["orders.csv", "--segments", "0"], "--segments = 0"),
        (["orders.csv", "--as-of", "soon"], "YYYY-MM-DD"),
        (["orders.csv", "--map", "customer=Nobody"], "Nobody"),
        (["orders.csv", "--set", "segments.colour=red"], "colour"),
        (["orders.csv", "--colour"], "--colour"),
    ],
)
def test_a_mistake_is_named_and_the_previous_build_survives(orders, flags, named, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    orders.head(300).write_csv("orders.csv")
    (tmp_path / "empty.csv").touch()
    before = regulars.build("orders.csv", "shop", only="segments")
    done = cli("build", *flags, "--out", "shop")
    assert (done.code, done.out) == (2, "")
    assert named in done.err
    assert regulars.load("shop").build == before.build


@pytest.mark.parametrize("limit", [20_000, 3_000_000], ids=["while reading", "while publishing"])
def test_a_disk_that_takes_no_more_gives_a_message_and_keeps_the_previous_build(orders, limit, tmp_path):
    pytest.importorskip("resource", reason="needs a limit on file size")
    orders.write_csv(tmp_path / "orders.csv")
    before = regulars.build(orders.head(500), tmp_path / "shop", only="segments")
    report = before.report.read_bytes()
    script = (
        f"import resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}));"
        "from regulars.cli import main; sys.exit(main('build orders.csv --only segments --out shop'.split()))"
    )
    done = subprocess.run([sys.executable, "-B", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2, done.stderr
    assert "Free some space" in done.stderr
    assert regulars.load(tmp_path / "shop").build == before.build
    assert before.report.read_bytes() == report


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without telling it")
def test_a_build_that_is_told_to_stop_leaves_no_orders_behind(orders, tmp_path):
    orders.write_csv(tmp_path / "orders.csv")
    (scratch := tmp_path / "scratch").mkdir()
    script = (
        "import os, signal, sys, regulars.pipeline.analysing as build; from regulars.cli import main\n"
        "def stop(*_): print(len(os.listdir('scratch'))); signal.raise_signal(signal.SIGTERM)\n"
        "build._write_customers = stop; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "build", "orders.csv", "--only", "segments", "--out", "shop"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"TMPDIR": str(scratch)}, capture_output=True)
    assert (done.returncode, int(done.stdout)) == (130, 1)
    assert list(scratch.iterdir()) == list((tmp_path / "shop/builds").iterdir()) == []
