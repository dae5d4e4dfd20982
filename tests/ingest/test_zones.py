"""Times that say that they are UTC, or have an offset, and the shop's own zone."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from shopkeeping import SmallShop

import regulars
from regulars.ingest import ReadSettings, read_orders

ZONE = "America/New_York"
EVENING = datetime(2025, 3, 13, 22, 5)


def times(columns, **how):
    table = pl.DataFrame(columns).with_columns(amount=1)
    orders, _ = read_orders(table, ReadSettings(**how))
    return pl.read_parquet(orders.paths)["time"].sort().to_list()


@pytest.mark.parametrize(
    "columns",
    [
        {"date": ["2025-03-14T02:05:00Z"]},
        {"date": ["2025-03-14T02:05:00.000Z"]},
        {"date": ["2025-03-14 02:05:00+00"]},
        {"date": ["2025-03-14 07:35:00 +0530"]},
        {"date": ["2025-03-13T19:05-07:00"]},
        {"date": ["3/14/2025 2:05 AM UTC"]},
        {"date": ["Fri Mar 14 2025 03:05:00 GMT+0100 (Central European Standard Time)"]},
        {"date": ["20250314T020500Z"]},
        {"date": ["1741917900"]},
        {"date": [1741917900000]},
        {"date": [datetime(2025, 3, 14, 3, 5, tzinfo=ZoneInfo("Europe/Paris"))]},
        {"Created (UTC)": ["2025-03-14 02:05"]},
        {"Date (GMT+8)": ["14/03/2025 10:05"]},
        {"date": ["2025-03-14"], "Time (UTC)": ["02:05"]},
        {"date": ["2025-03-14"], "time": ["03:05:00+01:00"]},
        {"date": ["2025-03-13 22:05"]},
        {"date": ["20250313220500"]},
        {"date": ["2025-03-13"], "time": ["22:05-11:00"]},
    ],
    ids=str,
)
def test_one_moment_in_any_spelling(columns):
    assert times(columns, timezone=ZONE) == [EVENING]


@pytest.mark.parametrize("columns", [{"Date (UTC)": ["2025-03-14"]}, {"date": ["2025-03-14T00:00:00Z"]}])
def test_a_day_is_the_same_in_any_zone(columns):
    assert times(columns, timezone=ZONE) == [datetime(2025, 3, 14)]


def test_without_a_zone_the_receipt_says_that_times_are_utc(receipt):
    read = receipt("Created (UTC),amount\n2025-03-14 02:05,1\n")
    assert read.first_day == date(2025, 3, 14)
    assert any("stay in UTC" in line and "--timezone" in line for line in read.assumptions)


def test_a_zone_that_does_not_exist_is_refused_with_the_nearest(receipt):
    with pytest.raises(regulars.InputError, match=ZONE):
        receipt("date,amount\n2025-03-14,1\n", timezone="New York")


def moment(number):
    return datetime(2025, 3, 1, 2, 30, tzinfo=UTC) + timedelta(hours=4 * number)  # over the change to summer time


def guests(numbers):
    """Guests' orders are matched by number and minute alone, so a clock that is off would double them."""
    rows = (f"{n},{moment(n):%F %T}Z,{'' if n % 2 else f'k{n % 7}'},Tea {n % 3},2\n" for n in numbers)
    return "order,date,customer,item,amount\n" + "".join(rows)


def stored(shop):
    return regulars.load(shop.path).orders.collect()["time"].sort().to_list()


def local(numbers, zone):
    return [moment(n).astimezone(ZoneInfo(zone)).replace(tzinfo=None) for n in numbers]


def test_a_zone_that_is_given_later_moves_the_history_and_is_kept(tmp_path):
    shop = SmallShop(tmp_path)
    shop.add(guests(range(61)))
    shop.add(guests(range(50, 80)), timezone=ZONE)
    assert stored(shop) == local(range(80), ZONE)
    built = shop.add(guests(range(75, 91)))
    assert stored(shop) == local(range(91), ZONE)
    assert (built.receipt.first_day, shop.imports().gaps) == (date(2025, 2, 28), [])

    regulars.build(out=shop.path, only="segments", segments=1, timezone="Asia/Tokyo")
    assert stored(shop) == local(range(91), "Asia/Tokyo")
    shop.imports(undo=True)
    regulars.build(out=shop.path, only="segments", segments=1)
    assert stored(shop) == local(range(80), "Asia/Tokyo")


def test_the_days_covered_are_as_if_the_zone_had_been_known(tmp_path):
    early, late = SmallShop(tmp_path / "early"), SmallShop(tmp_path / "late")
    early.add(guests(range(61)), timezone=ZONE)
    late.add(guests(range(61)))
    late.add(guests(range(61)), timezone=ZONE)
    assert late.imports().sources == early.imports().sources
