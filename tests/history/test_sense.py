"""Rows and accounts that make no sense are asked about once, and the answer holds in the months after."""

from datetime import date, datetime, timedelta

import polars as pl
import pytest
from shopkeeping import daily

import regulars
from regulars import Question
from regulars.ingest.sources import delimited

JANUARY, QUARTER = daily("2025-01-01", "2025-01-31"), daily("2025-01-01", "2025-03-31")
ROW = pl.int_range(pl.len())
LATE = datetime(2025, 1, 31, 12) + timedelta(55)


def mistyped(orders, **cells):
    return orders.with_columns(**{k: pl.when(ROW == 150).then(pl.lit(v)).otherwise(k) for k, v in cells.items()})


def asked(export, **how):
    with pytest.raises(Question) as caught:
        regulars.inspect(export, **how)
    return caught.value


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize(
    ("cells", "setting"),
    [
        ({"time": LATE}, "stray_dates"),
        ({"time": datetime(1970, 1, 1)}, "stray_dates"),
        ({"amount": 5e12}, "huge_amounts"),
    ],
)
def test_a_row_that_is_set_aside_stays_out_until_it_is_corrected(shop, cells, setting, numbered):
    january, quarter = (orders if numbered else orders.drop("order") for orders in (JANUARY, QUARTER))
    question, lost = asked(mistyped(january, **cells)), january["amount"][150]
    assert (question.setting, question.rows["line"].to_list()) == (setting, [151])
    first = shop.add(mistyped(january, **cells), **{setting: "skip"}).receipt
    assert (first.first_day, first.last_day) == (date(2025, 1, 1), date(2025, 1, 31))
    assert first.net == january["amount"].sum() - lost
    later = shop.add(mistyped(quarter, **cells)).receipt  # the late day now has real orders too
    assert (later.net, later.excluded_rows) == (quarter["amount"].sum() - lost, 1)
    assert shop.add(quarter).receipt.net == quarter["amount"].sum()


def test_an_answer_holds_for_its_own_rows_only(shop):
    shop.add(mistyped(JANUARY, amount=90_000.0), huge_amounts="keep")
    assert shop.add(daily("2025-02-01", "2025-02-28")).receipt.net > 90_000
    with pytest.raises(Question, match="5,000,000,000"):
        shop.add(mistyped(daily("2025-03-01", "2025-03-31"), amount=5e9))


@pytest.mark.parametrize(("answer", "customers"), [("guests", 37), ("keep", 38)])
def test_a_walk_in_account(shop, answer, customers):
    till = pl.when(ROW % 10 < 3).then(pl.lit("1000")).otherwise(pl.col("customer").cast(pl.String))
    january, quarter = (orders.with_columns(customer=till) for orders in (JANUARY, QUARTER))
    assert asked(january).rows.rows() == [("1000", 93)]
    assert asked(january.drop("order")).setting == "busy_accounts"
    shop.add(january, busy_accounts=answer)
    assert shop.add(quarter).receipt.customers == customers


def test_ids_that_collapse_to_a_few_values():
    assert asked(JANUARY.with_columns(customer=ROW % 2)).setting == "busy_accounts"


def test_holidays_and_reversed_mistakes_raise_no_question():
    reopened = pl.concat([JANUARY, daily("2025-03-01", "2025-03-01")])
    assert regulars.inspect(reopened).last_day == date(2025, 3, 1)
    wrong = JANUARY[:1].with_columns(amount=9e9)
    assert regulars.inspect(pl.concat([JANUARY, wrong, wrong.with_columns(amount=-9e9)])).orders == 310


def test_a_large_file_is_checked_like_a_small_one(shop, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_BYTES", 2000)
    for cells, setting in (({"time": LATE}, "stray_dates"), ({"amount": 5e12}, "huge_amounts")):
        path = shop.file(mistyped(JANUARY, **cells))
        assert asked(path).rows["line"].to_list() == [152]
        assert regulars.inspect(path, **{setting: "skip"}).orders == 309


def test_a_customer_and_a_store_keep_the_name_that_the_shop_knew_first(shop):
    head = "Order,Date,Store,Customer ID,Email,Item,Amount\n"
    first = shop.add(
        head + "1,2025-01-05,North,,a@x.example,Tea,1\n2,2025-01-06,North,7,b@x.example,Tea,1\n"
        "2,2025-01-06,north,,b@x.example,Mug,1\n"
    )
    assert (first.receipt.orders, first.receipt.customers) == (2, 2)
    shop.add(head + "3,2025-01-07,NORTH,9,A@x.example,Tea,1\n4,2025-01-08,NORTH,,b@x.example,Mug,1\n")
    lines = regulars.load(shop.path).orders.collect()
    assert (set(lines["customer"]), set(lines["store"])) == ({"a@x.example", "7"}, {"North"})


def test_next_months_file_is_read_by_the_same_sum_and_answers(shop):
    head = "Order,Date,Customer,Item,Price,Qty,Discount,Tax,Total,Status\n"
    january = "".join(f"{n},2025-01-0{n},c{n},Tea,10,{n},0.5,{n},{11 * n - 0.5},Layaway\n" for n in range(1, 6))
    assert shop.add(head + january, statuses={"layaway": "sale"}).receipt.net == 147.5
    assert shop.add(head + "6,2025-01-06,c1,Mug,8,1,0.5,1,8.5,Layaway\n").receipt.net == 155
