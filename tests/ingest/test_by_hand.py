"""Sheets that a shopkeeper keeps by hand."""

from datetime import date

import pytest
from readings import answered, table

import regulars
from regulars import Question

BOOK = """
    Date,Bill No,Party Name,Item,Amount
    19-Aug-2026,341,Anil Kumar,Atta,720/-
    ,,,Sugar,44/-
    ,342,Cash,Rice,380/-
    ,343,Sunita Devi,Dal,320/-
    ,,,Day total,1464/-
    20-Aug-2026,344,Anil Kumar,Oil,270/-
    ,345,-do-,Tea,240/-
    ,,,Day total,510/-
"""
ONCE = {"map": {"time": "Date", "day_once": "Date"}}


def test_a_day_that_is_written_once_holds_for_the_bills_below(receipt):
    with pytest.raises(Question, match="written once") as asked:
        receipt(BOOK)
    assert asked.value.answers["it is of the day above"] == ONCE
    read = receipt(BOOK, **ONCE)
    assert (read.orders, read.customers, read.guest_orders, read.items, read.net) == (5, 2, 1, 6, 1974)
    assert (read.first_day, read.last_day) == (date(2026, 8, 19), date(2026, 8, 20))


def test_the_same_book_with_more_days_adds_only_those(file, tmp_path):
    regulars.build(file(BOOK), tmp_path / "shop", **ONCE)
    longer = f"{BOOK}    21-Aug-2026,346,Sunita Devi,Dal,160/-\n    ,347,Anil Kumar,Tea,120/-\n    ,,,Day total,280/-\n"
    held = regulars.build(file(longer), tmp_path / "shop").receipt
    assert (held.orders, held.net) == (7, 2254)
    week = "Date,Bill No,Party Name,Item,Amount\n22-Aug-2026,348,Anil Kumar,Tea,6\n,349,Sunita Devi,Tea,10\n"
    assert regulars.build(file(week), tmp_path / "shop").receipt.net == 2270


def test_a_day_that_cannot_be_read_is_not_replaced_by_the_one_before(receipt):
    with pytest.raises(Question, match="line 7"):
        receipt(BOOK.replace("20-Aug-2026", "2O-Aux-2026"), **ONCE)
    assert (
        receipt(BOOK.replace("20-Aug-2026", "2O-Aux-2026"), unreadable="skip", total_row="ignore", **ONCE).net == 1464
    )


def test_rows_without_a_day_or_a_customer_may_be_of_the_order_above(receipt):
    text = "Date,Customer,Item,Amount\n2026-08-19,Al,Tea,1\n,,Jam,2\n2026-08-20,Bo,Tea,3\n,,Jam,4\n"
    with pytest.raises(Question) as asked:
        receipt(text)
    guests, neither, theirs = asked.value.answers.values()
    assert [(read.orders, read.net) for read in (receipt(text, **guests), receipt(text, **theirs))] == [
        (4, 10),
        (2, 10),
    ]
    with pytest.raises(Question, match="line 3 has no day"):
        receipt(text, **neither)


def test_a_job_number_parts_a_customers_day(receipt):
    rows = "".join(f"2026-05-15,26-11{n},{name},Cards,10\n" for n, name in enumerate(["Al", "Al", "Bo", "Cy"]))
    assert [read.orders for read in answered(receipt, f"Date,JO #,Client,Product,Amount\n{rows}", "'JO #'")] == [4, 3]


def test_names_that_go_with_many_prices_are_people(receipt):
    rows = [
        f"{name},{item},1,{rate}"
        for name in ("Harpreet S", "Gurdev K")
        for item, rate in [("Bran", 9), ("Feed", 13)] * 2
    ]
    read = receipt(table("Name,Details,Bags,Rate", rows), map={"quantity": "Bags"})
    assert (read.customers, read.items) == (2, 2)


def test_what_was_paid_so_far_is_not_what_was_sold(receipt):
    text = table("Qty,Selling price,Amount paid,Outstanding", ["2,18,36,0", "2,12.5,12.5,12.5"])
    assert [read.net for read in answered(receipt, text, "await payment")] == [61, 48.5]


def test_a_cost_under_a_word_for_money_has_a_rival(receipt):
    text = table("What,Paid for it,Zorb", ["Fleece,$16.00,$62.00", "Top,$6.00,$24.00"])
    assert answered(receipt, text, "'Zorb'")[0].net == 86


def test_a_status_with_one_known_word_is_asked_about(receipt):
    with pytest.raises(Question, match="dropped"):
        receipt(table("Pledged Status,Amount", ["collected,5", "dropped,7"]))


def test_a_total_with_fees_does_not_prove_what_is_left_of_it(receipt):
    rows = ["1,100,10,90,2,0.36,87.64", "1,200,0,200,4,0.72,195.28"]
    text = table("Quantity,Unit Price,Discount Amount,Sale Amount,Fees,Tax,Net Amount", rows)
    assert answered(receipt, text, "left after fees")[0].net == 290
