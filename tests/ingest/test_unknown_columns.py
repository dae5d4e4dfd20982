"""A header that says nothing known does not hide the order, the customer or the money."""

import numpy as np
import pytest
from readings import answered, table

from regulars import Question

PRICES = {"Tea": 4.5, "Cake": 6.25, "Jam": 3.1, "Bread": 2.4}


def shop(customer="C{}", order="R{:03}X"):
    """Twenty orders of two lines by seven customers, some on the same day, each with a tenth off."""
    random, rows = np.random.default_rng(0), []
    for n in range(20):
        products = random.choice(list(PRICES), 2, replace=False)
        paid = 0.9 * sum(PRICES[name] for name in products)
        day = f"2025-03-{1 + n // 10:02}"
        rows += [
            f"{day},{order.format(n)},{customer.format(n % 7)},{name},{PRICES[name]},{paid:.2f}" for name in products
        ]
    return "\n".join(rows) + "\n"


HEADERS = ["Date", "Order ID", "Customer", "Product", "Amount", "Order total"]


def figures(read):
    return read.orders, read.customers, read.items, read.net


@pytest.mark.parametrize("hidden", ["Order ID", "Customer", "Order total"])
@pytest.mark.parametrize("customer", ["C{}", "10{}", "user_{}x", "a{}@x.example"])
def test_a_role_under_an_unknown_header_is_found_or_asked_about(receipt, hidden, customer):
    truth = figures(receipt(",".join(HEADERS) + "\n" + shop(customer)))
    text = ",".join("Zorb" if name == hidden else name for name in HEADERS) + "\n" + shop(customer)
    try:
        read = receipt(text)
    except Question as question:
        assert "'Zorb'" in str(question)
        read = receipt(text, **next(iter(question.answers.values())))
    assert figures(read) == truth and truth[:2] == (20, 7)


def test_unknown_columns_that_follow_the_product_or_take_few_values_are_not_asked_about(receipt):
    rows = [f"{n},{name},{PRICES[name]},{name[::-1]},{'AB'[n % 2]}" for n, name in enumerate([*PRICES] * 4)]
    assert receipt(table("Order ID,Product,Amount,Zorb,Blix", rows)).orders == 16


def test_money_that_is_known_only_by_its_sign_may_be_for_one_unit(receipt):
    text = table("Product,Qty,Zorb", ["Tea,3,€1.20", "Jam,1,€2.00"])
    assert [read.net for read in answered(receipt, text, "for one unit")] == [5.6, 3.2]


def test_a_total_in_another_language_may_hold_its_shipping(receipt):
    text = table("order_id,Ongkos Kirim,Total Pembayaran", ["A1,0,38000", "A2,9000,29000", "A3,4000,16000"])
    assert [read.net for read in answered(receipt, text, "includes 'Ongkos Kirim'")] == [70_000, 83_000]


def test_a_few_known_words_do_not_vouch_for_the_rest_of_another_script(receipt):
    rows = "".join(f"A10{n},2025-03-0{1 + n},{1 + n % 2},{100 + n}.5,0\n" for n in range(4))
    with pytest.raises(Question, match="'訂單編號'"):
        receipt(f"訂單編號,成立日期,數量,金額,運費\n{rows}")


def test_a_buyers_first_name_is_no_product(receipt):
    rows = [
        f"{n // 2},{name},Concert {n // 4},{price}"
        for n, (name, price) in enumerate([("Zed", 30)] * 2 + [("Yo", 18)] * 4)
    ]
    assert (
        receipt(table("Order Number,Buyer First Name,Event Name,Price", rows)).files[0].mapping["name"] == "Event Name"
    )


def test_a_description_that_logs_times_is_no_product(receipt):
    rows = [f"{n},Received: 2025-03-0{1 + n} 10:1{n}:00,5" for n in range(3)]
    assert receipt(table("Order ID,Description,Amount", rows)).items == 0


def test_headers_in_capitals_that_run_together_are_told_apart(receipt):
    receipts = [(n, 1600 + n % 5, 50 + n) for n in range(6)]
    rows = [
        f"2010-03-25,{n},{tenant},{paid},41{n}{part}\n" for n, tenant, paid in receipts for part in range(1 + n % 2)
    ]
    text = "DATE,RECEIPTID,TENANTID,DCAMT,PAYMENTID\n" + "".join(rows)
    with pytest.raises(Question, match="'DCAMT' repeats") as asked:
        receipt(text)
    once = asked.value.answers["the order's"]["map"]
    with pytest.raises(Question, match="'TENANTID' may"):
        receipt(text, map=once)
    read = receipt(text, map=once | {"customer": "TENANTID"})
    assert (read.orders, read.customers, read.net) == (6, 5, 315)


def test_rows_that_are_numbered_from_one_may_each_be_an_order(receipt):
    text = "id,Date,Customer,Amount\n" + "".join(f"{n},2025-03-14,C{n % 2},5\n" for n in range(1, 7))
    assert [read.orders for read in answered(receipt, text, "'id' may")] == [6, 2]


def test_what_was_taken_may_be_below_the_list_price_but_a_cost_always_is(receipt):
    taken = table("Price,Zorb", ["10.99,10.99", "9.99,7.50", "6.99,6.99"])
    assert [read.net for read in answered(receipt, taken, "'Zorb'")][:2] == [25.48, 27.97]
    assert receipt(table("Price,Zorb", ["10.99,7.10", "9.99,7.50", "6.99,4.20"])).net == 27.97


def test_invoices_numbered_from_one_under_an_abbreviation_are_offered(receipt):
    text = "invno,Date,Customer,Amount\n" + "".join(f"{n},2025-03-14,C{n % 2},5\n" for n in range(1, 7))
    assert [read.orders for read in answered(receipt, text, "'invno' may")] == [6, 2]
