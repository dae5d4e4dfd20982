"""Ways in which small shops' programs write counts, times, names and returns."""

import pytest
from readings import answered

from regulars import Question


def test_a_count_may_touch_its_products_name(receipt):
    read = receipt(
        "Date,Qty.,Items Description,Total\n"
        '2025-03-14,2,"1xCone , 3xMilkshake 300ml",36\n'
        "2025-03-15,1,2xCone ,12\n"
        '2025-03-16,2,"2xMilkshake 300ml, 1xÁgua",24\n'
    )
    assert (read.orders, read.items, read.net) == (3, 3, 72)
    assert {(line.product, line.quantity) for line in read.samples} >= {("Cone", 2), ("Milkshake 300ml", 3)}


def test_an_old_etsy_total_is_already_less_its_coupon(receipt):
    read = receipt(
        "Sale Date,Item Name,Buyer,Quantity,Price,Coupon Discount,Order Shipping,Item Total,Listing ID,Order ID\n"
        "03/22/17,Card,ann,1,5.00,0.50,3.75,4.50,41,1001\n"
        "03/22/17,Box,ann,1,5.00,0.50,0,4.50,42,1001\n"
        "03/23/17,Card,bob,1,5.00,0,3.75,5.00,41,1002\n"
    )
    assert (read.orders, read.net) == (2, 14)


@pytest.mark.parametrize(
    ("clock", "orders"),
    [
        (lambda n: f"2025-03-{n + 13} {n + 9}:{n % 4 + 31}:00", 12),
        (lambda n: f"2025-03-13 9:{2 * n + 11}:00", 24),
        (lambda n: f"2025-03-{n + 13} {n + 9}:30:00", 24),
    ],
    ids=["hours apart", "a busy till", "bookings"],
)
def test_lines_that_share_a_minute_are_one_order_only_if_that_is_no_chance(receipt, clock, orders):
    lines = "".join(f"{clock(n)},{item},1,20\n" for n in range(12) for item in ("Shirt", "Jeans"))
    read = receipt(f"order_date,product,quantity,revenue\n{lines}")
    assert (read.orders, read.net) == (orders, 480)


def test_a_shipping_name_may_stand_in_for_a_blank_billing_name(receipt):
    names = [("Ann Roy", "Ann Roy"), ("", "Ann Roy"), ("", "Bob Lee"), ("", "Cy Dale"), ("", "Di Elm")]
    rows = "".join(f"R{n}01,2025-03-{n + 14},{bill},{ship},10\n" for n, (bill, ship) in enumerate(names))
    text = f"Order #,Date,Billing Name,Shipping Name,Total\n{rows}"
    with pytest.raises(Question, match="4 buyers have a name in 'Shipping Name'") as asked:
        receipt(text)
    assert receipt(text, **asked.value.answers["each is one customer"]).customers == 4


@pytest.mark.parametrize(
    ("last", "net"),
    [("1003,2025-03-16,Return,20", 300), ("1002,2025-03-16,Return,20", 280), ("1003,2025-03-16,Return,-20", 280)],
    ids=["the order's state", "a row beside its sale", "money back"],
)
def test_a_returned_parcel_comes_off_once(receipt, last, net):
    sold = "1001,2025-03-14,Delivered,100\n1002,2025-03-15,Shipped,200"
    text = f"order_num,order_date,order_status,amount\n{sold}\n{last}\n"
    assert receipt(text).net == net


def test_what_was_paid_so_far_is_not_taken_for_what_was_sold(receipt):
    text = (
        "Invoice ID,Invoice Date,Customer Name,Status,Requested Amount,Due Date,Amount Paid\n"
        "1,2025-03-14,Ann Roy,Paid,50.00,2025-03-20,50.00\n"
        "2,2025-03-15,Bob Lee,Overdue,80.00,2025-03-20,0.00\n"
        "3,2025-03-16,Cy Dale,Overdue,40.00,2025-03-20,20.00\n"
    )
    with pytest.raises(Question, match="may await payment") as asked:
        receipt(text)
    assert [receipt(text, **answer).net for answer in asked.value.answers.values()] == [170, 70]


def test_a_payment_refunded_on_its_day_is_still_an_order(receipt):
    read = receipt(
        "Date,Time,TimeZone,Name,Type,Status,Currency,Amount,Balance\n"
        "10/16/2020,09:00:00,PDT,Ann Roy,General Payment,Completed,USD,50.00,50.00\n"
        "10/16/2020,18:27:09,PDT,Bob Lee,General Payment,Completed,USD,66.80,116.80\n"
        "10/16/2020,18:55:56,PDT,Bob Lee,Payment Refund,Completed,USD,-66.80,50.00\n"
    )
    assert (read.orders, read.customers, read.net) == (2, 2, 50)


def test_one_large_withdrawal_is_not_taken_for_a_return(receipt):
    text = "Data,Tipo,Valor bruto\n2025-03-14,Recebido,50\n2025-03-15,Recebido,40\n2025-03-16,Transferido,-80\n"
    with pytest.raises(Question, match="whose meaning is not known"):
        receipt(text)
    assert receipt(text, actions={"Recebido": "purchase", "Transferido": "ignore"}).net == 90


def test_gross_earnings_are_the_sale_before_the_platforms_fee(receipt):
    rows = "".join(f"2025-03-{n + 14},{97 * n},{3 * n},{100 * n}\n" for n in range(1, 5))
    assert receipt(f"Date,Amount,Service fee,Gross earnings\n{rows}").net == 1000


def test_lines_rung_up_together_are_one_order_beside_an_empty_customer_column(receipt):
    rows = "".join(f"2025-03-14,09:{n + 10}:27,{item},,10\n" for n in range(4) for item in ("Shirt", "Jeans"))
    assert receipt(f"date,time,item,customer email,amount\n{rows}").orders == 4


def test_a_few_round_figures_under_an_unusual_header_may_be_cents(receipt):
    text = "Name,Quantity,Date,Cost\ncoke,2,2025-03-14,250\npepsi,5,2025-03-15,200\n"
    with pytest.raises(Question, match="may be in cents"):
        receipt(text, map={"price": "Cost"})
    assert [receipt(text, map={"price": "Cost"}, amounts=unit).net for unit in ("cents", "whole")] == [15, 1500]
    assert receipt(text.replace("250", "25"), map={"price": "Cost"}).net == 1050


@pytest.mark.parametrize("last", ["Is Link", "Amount Refunded"])
def test_a_payment_with_no_charge_may_never_have_been_made(receipt, last):
    text = (
        f"id,Created date (UTC),Amount,Converted Amount,{last}\n"
        ",2025-06-19 10:42:51,644.00,,\nch_1,2025-06-19 04:36:18,85.00,85.00,\nch_2,2025-06-19 04:35:34,15.00,15.00,\n"
    )
    assert [(read.orders, read.net) for read in answered(receipt, text, "may be unpaid")] == [(2, 100), (3, 744)]


def test_an_id_on_each_row_may_part_a_customers_orders_of_one_day(receipt):
    text = (
        "id,date,time,item,price,customer email\nA5383,2025-07-14,05:24:03,Skirt,13,a@x.example\n"
        "A5382,2025-07-14,05:22:27,Top,7,a@x.example\nA5354,2025-07-13,21:41:24,Top,7,b@x.example\n"
    )
    assert [read.orders for read in answered(receipt, text, "its own time and 'id'")] == [3, 2]
    assert receipt(text.replace("05:22:27", "05:24:03")).orders == 2


PAYPAL = "Date,Time,TimeZone,Name,Type,Gross,Fee,Net,From Email Address,To Email Address,Transaction ID,Sales Tax\n"


@pytest.mark.parametrize("listed", [False, True])
def test_tax_that_a_marketplace_withholds_comes_off_once(receipt, listed):
    text = PAYPAL + (
        f"2025-03-14,10:00:00,PDT,Al Ash,eBay Auction Payment,107,0,107,a@x.example,,T1,{7 * listed}\n"
        "2025-03-14,10:00:00,PDT,,Tax collected by partner,-7,0,-7,,,T2,\n"
        f"2025-03-15,11:00:00,PDT,Bo Birch,eBay Auction Payment,54,0,54,b@x.example,,T3,{4 * listed}\n"
        "2025-03-15,11:00:00,PDT,,Tax collected by partner,-4,0,-4,,,T4,\n"
        "2025-03-16,12:00:00,PDT,Bo Birch,Payment Refund,-27,0,-27,,b@x.example,T5,\n"
        "2025-03-16,12:00:00,PDT,,Tax collected by partner,2,0,2,,,T6,\n"
    )
    read = receipt(text)
    assert (read.orders, read.customers, read.net) == (2, 2, 125)
    with pytest.raises(Question, match="'Tax collected by partner' on 1 row"):
        receipt(text + "2025-03-17,12:00:00,PDT,,Tax collected by partner,-3,0,-3,,,T7,\n")


def test_a_payer_with_no_address_is_known_by_name(receipt):
    text = PAYPAL + (
        "2025-03-14,10:00:00,PDT,Al Ash,Mass Pay Payment,10,0,10,,me@x.example,T1,\n"
        "2025-03-15,10:00:00,PDT,Al Ash,Mass Pay Payment,20,0,20,,me@x.example,T2,\n"
        "2025-03-15,11:00:00,PDT,Bo Birch,Website Payment,5,0,5,b@x.example,me@x.example,T3,\n"
        "2025-03-16,10:00:00,PDT,Al Ash,Payment Refund,-4,0,-4,me@x.example,,T4,\n"
    )
    read = receipt(text)
    assert (read.orders, read.customers, read.net) == (3, 2, 31)
    assert receipt(text, map={"customer": ""}).customers == 0
