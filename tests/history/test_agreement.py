"""Exports that agree give one history, however they are cut, ordered and added."""

import random

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from shopkeeping import SmallShop, daily, untidy

import regulars

FIGURES = {"orders", "customers", "items", "net", "guest_orders", "first_day", "last_day", "breakdown", "net_by_month"}


def assert_same_shop(one, other):
    assert_frame_equal(one.orders.collect(), other.orders.collect(), check_exact=True)
    assert_frame_equal(one.customers.drop("segment_before", strict=False), other.customers, check_exact=True)
    assert one.receipt.model_dump(include=FIGURES) == other.receipt.model_dump(include=FIGURES)
    for name in ("items", "people"):
        assert_frame_equal(*(pl.read_parquet(shop.build / f"{name}.parquet") for shop in (one, other)))


def pieces_of(table, rng, by_day):
    """Runs of rows that cover the table, and may overlap. Unless cut `by_day`, they may end in mid-order."""
    days = table["time"].dt.date()
    places = [n for n in range(1, len(table)) if not by_day or days[n] != days[n - 1]]
    cuts = [0, *sorted(rng.sample(places, rng.randint(1, 3))), len(table)]
    ends = [rng.choice([end, end, rng.choice([n for n in (*places, len(table)) if n >= end])]) for end in cuts[1:]]
    pieces = [table[start:end] for start, end in zip(cuts, ends, strict=False)]
    rng.shuffle(pieces)
    pieces.sort(key=lambda piece: len(piece) < 20)  # a shop cannot start from a refund alone
    return pieces


@settings(max_examples=25)
@given(seed=st.integers(0, 10_000), by_day=st.booleans(), numbered=st.booleans(), newest_first=st.booleans())
def test_random_cuts_and_overlaps_give_the_same_shop(tmp_path_factory, seed, by_day, numbered, newest_first):
    rng, table = random.Random(seed), untidy(seed)
    table = table if numbered else table.drop("order")
    pieces = pieces_of(table.reverse() if newest_first else table, rng, by_day)
    whole, apart = (SmallShop(tmp_path_factory.mktemp("cuts")) for _ in range(2))
    with pytest.MonkeyPatch.context() as small:
        small.setattr("regulars.history.parts.FEWEST_ROWS", 40)
        small.setattr("regulars.ingest.intake.SHARD_LINES", rng.choice([150, 600_000]))
        while pieces:
            together = rng.choice([1, 1, 2, 4])
            built, pieces = apart.add(*pieces[:together]), pieces[together:]
    assert_same_shop(built, whole.add(table))
    assert_same_shop(apart.add(), regulars.load(whole.path))


def test_a_year_month_by_month_gives_the_customer_table_of_one_build(data, tmp_path):
    lines = pl.read_parquet(data / "online_retail_ii.parquet")
    (time,) = (name for name, dtype in lines.schema.items() if dtype.is_temporal())
    year = lines.filter(pl.col(time).dt.year() == 2010)
    *months, last = year.with_columns(month=pl.col(time).dt.month()).partition_by("month", include_key=False)
    for month in months:
        regulars.build(month, tmp_path / "monthly", only="segments", segments=1)
    monthly, once = (regulars.build(*given, only="value,repeat") for given in ((last, tmp_path / "monthly"), (year,)))
    assert len(once.customers) > 4000
    assert_frame_equal(monthly.customers, once.customers, check_exact=True)
    assert monthly.receipt.model_dump(include=FIGURES) == once.receipt.model_dump(include=FIGURES)


def test_the_same_export_twice_changes_nothing_whatever_its_name(shop):
    january = daily("2025-01-01", "2025-01-31")
    shop.add(january)
    shop.add(daily("2025-01-20", "2025-02-10").with_columns(amount=2))
    before, sales = shop.files("history"), shop.sales()
    again = shop.add(january)
    assert (again.added, len(again.repeated)) == (None, 1)
    assert (shop.files("history"), shop.sales()) == (before, sales)
    assert shop.imports(undo=True).undone.changed == 120


def test_adding_a_week_rewrites_only_the_rows_that_it_overlaps(shop, monkeypatch):
    monkeypatch.setattr("regulars.history.parts.FEWEST_ROWS", 100)
    shop.add(daily("2024-01-01", "2024-12-31"))
    before = set(shop.files("history/orders"))
    for week in (("2024-12-28", "2025-01-07"), ("2025-01-08", "2025-01-14")):
        shop.add(daily(*week))
    assert len(before) == 8
    assert len(before - set(shop.files("history/orders"))) == 1


def test_full_exports_do_not_pile_up(shop):
    for last in range(10, 15):
        built = shop.add(daily("2025-01-01", f"2025-01-{last}"))
    assert (built.receipt.orders, built.added.known, built.added.gained) == (140, 130, 10)
    assert sum(len(pl.read_parquet(path)) for path in shop.files("history/orders")) == 140 + 130  # one is for undoing
    assert len(built.receipt.files) == 1


@pytest.mark.parametrize("order", [1, -1])
def test_identical_rows_without_ids_count_as_often_as_in_any_one_file(shop, order):
    for teas, day in [(3, 1), (2, 2), (1, 3)][::order]:
        built = shop.add("date,item,amount\n" + "2025-01-01,Tea,2\n" * teas + f"2025-01-0{day},Mug,10\n", overlap="add")
    assert (built.receipt.orders, built.receipt.net) == (6, 36)


def test_a_week_with_only_doubtful_days_is_read_like_the_weeks_before(shop):
    shop.add("order,date,amount\n1,25/03/2025,5\n2,28/03/2025,5\n")
    assert str(shop.add("order,date,amount\n3,01/04/2025,5\n4,04/04/2025,5\n").receipt.last_day) == "2025-04-04"
