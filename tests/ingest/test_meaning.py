"""What rows mean: orders, refunds, fees, layouts and people."""

from datetime import date

import polars as pl
import pytest

from regulars.history.ids import customer_key
from regulars.history.marks import NOBODY
from regulars.history.split import split_at
from regulars.ingest import read_orders

HEAD = "customer,order,date,item,amount,status\n"


def figures(receipt):
    return receipt.orders, receipt.customers, receipt.net


def test_products_that_sound_like_fees_stay(receipt):
    products = ["Post Cereal", "Tip Top Bread", "Coffee", "Toffee", "Gift Card Holder", "Carriage Clock", "Total"]
    fees = ["Postage", "Tip", "Gift Card $25", "Delivery fee", "Versandkosten"]
    text = HEAD + "".join(f"k,1,2025-01-01,{name},1,\n" for name in products + fees)
    assert (receipt(text).items, receipt(text).net) == (7, 7)
    assert receipt(text, products=["Tip"], fees=["Toffee", "Coffee"]).net == 6


def test_a_refund_counts_once(receipt):
    sale = HEAD + "k,1,2025-01-01,Tea,10,refunded\n"
    assert figures(receipt(sale)) == (1, 1, 0)
    assert figures(receipt(sale + "k,1,2025-01-09,Tea,-4,refunded\n")) == (1, 1, 6)
    assert figures(receipt(sale + ",1,2025-01-09,Tea,-4,\n")) == (1, 1, 6)
    both = "order,date,amount,refunded amount\n1,2025-01-01,10,7\n1,2025-01-09,-4,\n"
    assert receipt(both).net == 3


def test_blanks_are_filled_within_an_order_only(receipt):
    text = HEAD + "k,1,2025-01-01,a,1,cancelled\n,1,,b,2,\nj,2,2025-01-01,a,4,paid\n,2,,b,8,\n,3,2025-01-01,a,16,\n"
    read = receipt(text + ",2,2025-02-01,a,32,\n")
    assert (*figures(read), read.guest_orders) == (3, 1, 60, 2)


def test_two_tills_may_use_the_same_numbers(receipt):
    first, second = (f"order,date,amount\n1,2025-01-01 {hour}:00,5\n" for hour in (10, 11))
    assert figures(receipt(first, second)) == (2, 0, 10)
    assert figures(receipt(first, first)) == (1, 0, 5)
    assert receipt("order,date,store,amount\n1,2025-01-01,A,5\n1,2025-01-01,B,5\n").orders == 2


def test_the_export_that_ends_later_wins(receipt):
    old, new = HEAD + "k,1,2025-01-01,a,5,paid\n", HEAD + "k,1,2025-01-01,a,5,cancelled\nj,2,2025-02-01,a,3,paid\n"
    assert figures(receipt(old, new)) == figures(receipt(new, old)) == (1, 1, 3)


def test_overlap_without_order_numbers(receipt):
    both = "customer,date,amount\n,2025-01-31,8\n,2025-01-31,8\nk,2025-01-31,1\n"
    assert figures(receipt(both + "k,2025-01-02,2\n", both + "k,2025-01-31,4\nj,2025-02-02,16\n")) == (5, 2, 39)


def test_a_marketplace_address_is_not_a_customer(receipt):
    rows = [f"hub@market.example,{name},{n},2025-01-01,1\n" for n, name in enumerate("ABCDEF")]
    text = "email,billing name,order,date,amount\nann@x.example,Ann,9,2025-01-01,1\nNULL,,10,2025-01-01,1\n"
    assert figures(receipt(text + "".join(rows))) == (8, 1, 8)
    assert figures(receipt(text + "".join(rows[:2]))) == (4, 2, 4)


def test_a_column_of_peoples_names_never_names_products(receipt):
    read = receipt("Name,Email,date,SKU\nAnn Lee,a@x.example,2025-01-01,T\nBo Chan,b@x.example,2025-01-01,T\n")
    assert read.best_seller == "T"


@pytest.mark.parametrize(
    ("text", "layout", "right"),
    [
        (
            """
            Sale Date,Item Name,Buyer,Quantity,Price,Discount Amount,Item Total,Currency,Transaction ID,Order ID
            03/04/25,Mug,Ann (ann1),2,10,5,20,USD,1,77
            03/04/25,Tea,Ann (ann1),1,5,0,5,USD,2,77
            """,
            "Etsy",
            (1, 1, 20),
        ),
        (
            """
            ID,Purchase Date,Grand Total (Base),Grand Total (Purchased),Status,Customer Email,Subtotal,Total Refunded
            01,"Mar 4, 2025 1:00:00 PM",$25.00,$25.00,Complete,a@x.example,$20.00,$0.00
            02,"Mar 5, 2025 1:00:00 PM",$30.00,€15.00,Complete,b@x.example,€10.00,
            03,"Mar 6, 2025 1:00:00 PM",$25.00,$25.00,Closed,a@x.example,$20.00,
            04,"Mar 7, 2025 1:00:00 PM",$25.00,$25.00,Canceled,c@x.example,$20.00,
            """,
            "Magento",
            (3, 2, 40),
        ),
        (
            """
            id,Created date (UTC),Amount,Amount Refunded,Currency,Status,Customer ID,Description
            ch_1,2025-03-04 10:00:00,20.00,5.00,usd,Paid,cus_1,Invoice 1
            ch_2,2025-03-05 10:00:00,20.00,0.00,usd,Failed,cus_2,Invoice 2
            ch_3,2025-03-06 10:00:00,9.00,9.00,usd,Refunded,cus_1,Invoice 3
            """,
            "Stripe",
            (2, 1, 15),
        ),
    ],
    ids=["Etsy", "Magento", "Stripe"],
)
def test_layouts(receipt, text, layout, right):
    read = receipt(text)
    assert (read.files[0].layout, figures(read), read.first_day) == (layout, right, date(2025, 3, 4))


def test_action_logs_keep_every_action(file):
    head = "user_id,item_id,cat_id,seller_id,brand_id,time_stamp,action_type\n"
    orders, read = read_orders(file(head + "1,5,2,3,4,511,0\n1,5,2,3,4,1111,2\n1,6,2,3,,1111,3\n"))
    lines = orders.sample(1).lines.sort("action").select("action", "purchase", "merchant")
    assert lines.rows() == [("click", False, "3"), ("favourite", False, "3"), ("purchase", True, "3")]
    assert (read.orders, read.first_day, read.last_day) == (1, date(2014, 5, 11), date(2014, 11, 11))


def test_undated_refunds_stay_out_of_backtests(file):
    path = file("customer,order,date,item,amount,order refund\nk,1,2025-01-01,a,30,20\nk,1,2025-01-01,b,10,20\n")
    shard = read_orders(path)[0].sample(1)
    assert shard.lines.filter("undated")["amount"].to_list() == [-15, -5]
    assert shard.where(split_at(shard.lines, date(2025, 1, 2)).known).customers["spend"].item() == 40


def test_people_and_the_catalogue(file):
    orders = file(
        """
        Email,Customer Name,Country,Accepts Marketing,order,date,sku,quantity,amount,status
        Ann@X.example,Ann Lee,DE,yes,1,2025-01-01,A,2,10,
        ann@x.example,Ann Lee,FR,no,2,2025-02-01,A,1,5,cancelled
        bo@x.example,Bo Chan,DE,,3,2025-02-01,Z9,1,4,
        bo@x.example,Bo Chan,DE,,3,2025-02-01,A,1,5,
        cy@x.example,Cy Diaz,DE,yes,4,2025-02-01,A,1,7,
        """
    )
    people = file("Customer ID,First Name,Email,Age,Total Spent,Subscribed\n7,Cy,CY@x.example,41,99,no\n")
    items = file("SKU;Title;Price;Image URL\nA;Tea;;a.png\nB;Mug;12,50;\nZ9;Postage;4;\n")
    read, receipt = read_orders(orders, items=items, customers=people)
    assert read.people.sort("customer").collect().to_dicts() == [
        {"customer": "Ann@X.example", "email": "ann@x.example", "consent": False, "Country": "DE", "Age": None},
        {"customer": "bo@x.example", "email": "bo@x.example", "consent": None, "Country": "DE", "Age": None},
        {"customer": "cy@x.example", "email": "CY@x.example", "consent": False, "Country": "DE", "Age": 41},
    ]
    assert read.items.select("name", "price", "image", "orders").rows() == [
        ("Tea", 5, "a.png", 3),
        ("Mug", 12.5, None, 0),
    ]
    assert (receipt.net, receipt.warnings) == (22, [])


def test_a_reversed_order_makes_no_valuable_customer(data):
    orders, receipt = read_orders(data / "online_retail.parquet")
    customers = orders.sample(1).customers.filter(pl.col("customer").is_in(["16446", "12346"])).sort("customer")
    assert customers.select("orders", "spend").rows() == [(1, 0.0), (2, 2.9)]
    assert not orders.items["name"].str.contains("POSTAGE").any()
    assert sum(step.amount for step in receipt.breakdown) == pytest.approx(receipt.net, abs=1e-3)


def test_erased_customers_leave_no_row(file):
    path = file(HEAD + "k,1,2025-01-01,a,1,\nk,2,2025-01-02,a,2,void\n,2,,b,4,\nj,3,2025-01-01,a,8,\n")
    orders, receipt = read_orders(path, without=NOBODY.adding([customer_key("k")]))
    assert orders.sample(1).lines["customer"].to_list() == ["j"]
    assert [(step.step, step.amount) for step in receipt.breakdown] == [("gross", 15), ("erased", -7)]
    assert receipt.excluded_rows == 0
