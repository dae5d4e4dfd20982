"""Ways in which small shops' programs write counts, times, names and returns."""

import pytest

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
