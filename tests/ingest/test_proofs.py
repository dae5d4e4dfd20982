"""A reading is proved by the file's own cells, or else it is a question whose every answer settles it."""

import io
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import regulars
from regulars import Question

DAY = "2025-03-14"


def table(head, *rows):
    """A file whose rows get a day and, unless they start with one, an order's number."""
    numbered = (row if row.startswith("#") else f"#{n},{row}" for n, row in enumerate(rows, 100))
    return f"Date,Order,{head}\n" + "".join(f"{DAY},{row}\n" for row in numbered)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 10_000),
    discount=st.sampled_from([None, "money", "fraction", "percent", "each"]),
    extras=st.sets(st.sampled_from(["Tax", "Delivery Charge", "Tip", "Card fee"]), min_size=1),
    header=st.sampled_from(["Total", "Amount", "Net", "Amount Paid", "Final Amount"]),
)
def test_the_goods_are_found_in_any_sum(seed, discount, extras, header):
    rng, n = np.random.default_rng(seed), 60
    price, units = rng.uniform(5, 90, n).round(2), rng.integers(1, 5, n)
    columns = {"Date": [DAY] * n, "Product": rng.integers(9, size=n), "Unit Price": price, "Qty": units}
    goods, off = price * units, rng.choice([0, 0, 1, 2], n)
    if discount:
        shown = {"money": 2.0 * off, "each": 1.0 * off, "fraction": off / 10, "percent": 10.0 * off}
        goods = goods - {"money": 2 * off, "each": off * units}.get(discount, goods * off / 10)
        columns["Discount"] = shown[discount]
    columns |= {name: rng.uniform(0.5, 4, n).round(2) for name in sorted(extras)}
    columns[header] = (goods + sum(columns[name] * (-1 if "fee" in name else 1) for name in extras)).round(2)
    assert regulars.inspect(pl.DataFrame(columns)).net == pytest.approx(goods.sum(), abs=0.01)


READ = {
    "two taxes": (table("Item,Base Amount,CGST,SGST,Amount", "a,100,9,9,118", "b,50,4.5,4.5,59"), 150),
    "a rate of tax": (table("Item,Price,Qty,Tax Rate,Total", "a,10,2,20,24", "b,5,1,10,5.5"), 25),
    "tax that is a round share of the rest": (table("Item,Tax,Total", "a,0.8,10.8", "b,2,27", "c,3.2,43.2"), 75),
    "tax that is inside the price": (table("Item,Price,Qty,VAT,Total", "a,12,1,2,12", "b,6,4,4,24"), 36),
    "a refund that only the total signs": (table("Item,Price,Qty,Tax,Total", "a,10,2,2,22", "a,10,1,1,-11"), 10),
    "a total before its discount": (table("Item,Amount,Coupon value,To pay", "a,20,5,15", "b,8,0,8"), 23),
    "a quantity that only the sum shows": (table("Item,Price,Loaves,Tax,Total", "a,3,2,1,7", "b,5,3,2,17"), 21),
    "money in cents": (table("Item,amount_cents", "a,1250"), 12.5),
    "a price that is the line's": (
        table("Item,Qty,Price", "a,1,3", "a,2,6", "b,1,5", "b,3,15", "c,2,8", "c,4,16"),
        53,
    ),
    "a discount that only the order's total shows": (
        table("Item,Price,Grand Total", "#1,a,10,15", "#1,b,10,15", "#2,a,10,10"),
        25,
    ),
    "an order's discount on each line": (
        table("Item,Price,Discount,Order Total", "#1,a,10,3,27", "#1,b,20,3,27", "#2,a,10,0,10"),
        37,
    ),
    "a delivery that came back": (table("Amount,Delivery Status", "5,Out on the van", "7,Returned", "9,Canceled"), 5),
    "a cancellation's date": (table("Amount,Cancellation Date", "5,", "7,2025-03-15", "2,0000-00-00"), 7),
    "a test order": (table("Amount,test", "5,false", "7,true"), 5),
    "a type among the channels": (table("Amount,Order Type", "9,Dine in", "4,Refund"), 5),
    "a type that is a way to pay": (table("Amount,Type", "9,PAYMENT", "4,DEBIT", "2,TRANSFER"), 15),
    "somebody else's status": (table("Amount,Subscription Status", "9,active", "4,cancelled"), 13),
    "products that sound like fees": (
        table("Item,Amount", "Porto,9", "Yoga class fee,12", "Birthday Gift Card,3", "Acme Gift Card - $100.00,100"),
        24,
    ),
    "insurance for the parcel": (
        table("Item,Amount", "Route Package Protection - $0.98,0.98", "Shipping Insurance,2", "Sun Protection,9"),
        9,
    ),
    "postage in German": (f"Datum,Artikel,Betrag\n{DAY},Wein,9\n{DAY},Porto,5\n", 9),
    "a fee that is kept back": (table("Amount,Fee,Net", "10,0.5,9.5", "20,0.8,19.2"), 30),
    "cash that was tendered": (table("Total,Amount Paid", "60,100", "25,50"), 85),
    "a sale on credit": (table("Amount,Type", "9,CREDIT", "4,CASH"), 13),
    "a refund of the shipping": (table("Item,Price,Shipping,Order Total,Refunded", "a,72,7,79,7"), 72),
    "goods under an odd header": (table("Merchandise Value,Duty,Grand Total", "20,1,21", "10,3,13"), 30),
    "an order's discount and tax on each line": (
        table(
            "Item,Qty,Price,Subtotal,Tax,Grand Total",
            *("#1,a,2,10,20,4.5,49.5", "#1,b,1,30,30,4.5,49.5", "#2,a,1,10,10,1,11"),
        ),
        55,
    ),
    "an order's subtotal on each line, without an id": (
        f"Date,Item,Price,Subtotal\n{DAY},a,4,10\n{DAY},b,6,10\n{DAY},a,4,4\n",
        14,
    ),
    "a pivot table's subtotals": (table("Brand,Item,Amount", "#1,Oak,a,2", "#1,Oak,b,3", "#1,Oak Total,,5"), 5),
    "two discounts at once": (
        table("Subtotal,Item Discount,Member Discount,Taxable Amount,GST,Grand Total", "50,5,2,43,4.3,47.3"),
        43,
    ),
    "an order listed twice": (table("Order value EUR", "#1,5", "#2,7", "#1,5"), 12),
    "tax in a compound word": (table("Produktsteuer-Betrag,Basispreis", "1.9,10", "3.8,20"), 30),
    "a delivery's figure that is not money": (table("Order Total,Delivery Attempts", "20,1", "10,2"), 30),
    "a cancellation only asked for": (table("Amount,Status", "5,Requested for cancellation", "7,Cancelled"), 5),
    "cents that only another header gives away": (table("totalPrice,totalPrice.centAmount", "EUR 990,990"), 9.9),
    "a payment among the lines": (table("SKU,Description,Amount", "#1,7,Milk,3", "#1,,Cash,3", "#2,,Cake,4"), 7),
    "a document's number": (table("Item,Billing Document", "a,99", "b,98"), 0),
    "a sign beside its code": (table("Amount (DKK)", "5 kr.", "7"), 12),
    "Shopify's payments, pending and then made": (
        "Order,Name,Kind,Gateway,Created At,Status,Amount\n"
        f"1,#1,sale,Bank,{DAY},pending,30\n1,#1,sale,Bank,2025-03-18,success,30\n"
        f"2,#2,authorization,Card,{DAY},success,9\n2,#2,capture,Card,{DAY},success,9\n"
        "2,#2,refund,Card,2025-03-18,success,4\n",
        35,
    ),
    "Etsy without order ids": (
        "Sale Date,Item Name,Buyer,Item Total,Discount Amount,Order ID\n"
        "03/14/25,Mug,ann,20,5,\n03/14/25,Tea,ann,10,0,\n03/14/25,Mug,ann,20,5,\n",
        40,
    ),
    "eBay's orders, with a summary row": (
        "Sales Record Number,Order Number,Buyer Username,Item Number,Item Title,Quantity,Sold For,Sale Date\n"
        "1,1-1,bo,,,3,$50.00,Mar-14-25\n1,1-1,bo,11,Stove,1,$30.00,Mar-14-25\n1,1-1,bo,12,Fuel,2,$10.00,Mar-14-25\n",
        50,
    ),
    "eBay's refund without a subtotal": (
        "Transaction creation date,Type,Order number,Buyer username,Item title,Item subtotal,Gross transaction amount\n"
        f"{DAY},Order,1,bo,Stove,30,36\n2025-03-16,Refund,1,bo,--,--,-10\n2025-03-17,Hold,1,bo,--,--,-26\n",
        20,
    ),
    "PayPal, with the shop's own shopping": (
        "Date,Type,Status,Gross,Fee,Net,From Email Address,To Email Address,Transaction ID,Sales Tax\n"
        f"{DAY},Website Payment,Completed,108,-3,105,a@x.example,me@x.example,T1,8\n"
        f"{DAY},Website Payment,Completed,-60,0,-60,me@x.example,paper@x.example,T2,\n"
        f"{DAY},Payment Refund,Completed,-20,0,-20,me@x.example,a@x.example,T3,\n"
        f"{DAY},Payment Refund,Completed,6,0,6,paper@x.example,me@x.example,T4,\n"
        f"{DAY},General Withdrawal,Completed,-31,0,-31,me@x.example,,T5,\n",
        80,
    ),
    "Odoo's further lines": (
        "Order Reference,Order Date,Customer,Status,Order Lines/Product,Order Lines/Subtotal\n"
        f"S1,{DAY},Birch,Sales Order,Hinge,50\n,,,,Latch,12\nS2,{DAY},Oak,Quotation,Hinge,5\n,,,,Latch,6\n",
        62,
    ),
}


@pytest.mark.parametrize("case", READ)
def test_read_without_asking(receipt, case):
    text, net = READ[case]
    read = receipt(text)
    assert read.net == net == pytest.approx(sum(step.amount for step in read.breakdown))
    assert all(check.agrees for check in read.checks)


# The file, words of the question, and the net after each of its answers in turn.
ASKED = {
    "a status": (table("Amount,Status", "5,paid", "7,Layaway", "4,Layaway"), "2 rows worth 11.00", [16, 5, 5, 16]),
    "a status on an order's lines": (
        table("Item,Price,Order Total,Status", "#1,a,4,10,Layaway", "#1,b,6,10,Layaway", "#2,a,4,4,paid"),
        "2 rows worth 10.00",
        [14, 4, 4, 14],
    ),
    "money in": (table("Credit", "65", "50"), "'Credit' may", [115, 115, 0]),
    "an average price": (table("Item,Qty,Avg_Price", "a,2,1.25", "b,1,4"), "'Avg_Price' may", [5.25, 6.5, 0]),
    "money under a word for a count": (table("Items Total", "65", "50"), "'Items Total' may", [115, 115, 0]),
    "a word on an order's first line only": (
        table("Item,Price,Status,Remark", "#1,a,4,paid,Cancelled", "#1,b,6,,", "#2,a,4,paid,", "#2,b,6,,"),
        "'Remark' says",
        [10, 20],
    ),
    "a type": (table("Amount,Type", "9,Order", "4,Adjustment"), "1 row worth 4.00", [13, 5, 9, 9, 9, 9, 13]),
    "a payment beside invoices": (table("Amount,Type", "9,Invoice", "4,Payment"), "'Payment'", [13, 5, 9]),
    "a statement": (table("Amount,Type", "9,Payment", "-4,Sweep", "-2,Sweep"), "'Sweep' on 2 rows", [3, 3, 9]),
    "a column that says cancelled": (table("Amount,Remark", "5,", "7,Cancelled"), "'Remark' says", [5, 12]),
    "more than the price": (table("Price,Qty,Amount", "4,3,14.4", "4.5,2,10.8"), "no column explains", [25.2, 21]),
    "a discount that is in no sum": (table("Price,Qty,Discount,Total", "4,3,2,12", "5,1,0,5"), "come off", [15, 17]),
    "money given back": (table("Amount,Returns value", "9,4", "5,"), "'Returns value'", [10, 5, 14]),
    "two prices": (table("Price,Final Price", "9,7", "5,5"), "could each be the money", [12, 14]),
    "only a cost": (table("Qty,Total Cost", "2,9.5", "1,5"), "'Total Cost' may", [14.5, 24, 0]),
    "a total row": (table("Item,Amount", "a,5") + "Total,,,50\n", "says 50.00", [5]),
    "order totals": (table("Item,Price,Order Total", "a,5,15", "b,4,16"), "miss that by 22.00", [9, 31]),
}


@pytest.mark.parametrize("case", ASKED)
def test_each_answer_settles_its_question(receipt, case):
    text, words, nets = ASKED[case]
    with pytest.raises(Question, match=words) as asked:
        receipt(text)
    answers = list(asked.value.answers.values())
    assert len(asked.value.rows) and asked.value.setting in answers[0]
    assert [receipt(text, **answer).net for answer in answers[: len(nets)]] == nets


def test_a_terminal_shows_the_rows_in_question(receipt, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdin", Terminal("2\n1\n"))
    monkeypatch.setattr(sys, "stderr", shown := Terminal())
    assert receipt(table("Amount,Status", "5,paid", "7,Layaway", "7,Layaway", "1,Q7")).net == 6
    assert "14.00" in shown.getvalue() and "Q7: sale" in shown.getvalue()


@pytest.mark.parametrize(
    ("text", "customers", "best"),
    [
        (table("Name,Memo,Amount", "Mary Okafor,Jam,1", "John Brandt,Jam,1", "Mary Okafor,Tea,1"), 2, "Jam"),
        (table("Phone,Customer Name,Items,Amount", "555,Oak Ltd,Jam,1", "555,Elm Inc,Jam,1"), 2, "Jam"),
        (table("Customer,Product line,Amount", "Member,Toys,1", "Normal,Toys,1"), 0, "Toys"),
        (table("Customer ID,Email,Amount", "7,a@x.example,1", ",A@x.example,1", ",b@x.example,1"), 2, None),
        (table("Customer ID,Email,Amount", "0,a@x.example,1", "0,b@x.example,1"), 2, None),
        (table("Email,Phone,Amount", ",5551,1", ",5552,1"), 2, None),
        (table("Item ID,Product ID,Amount", "1,T,1", "2,T,1"), 0, "T"),
        (table("SKU,Product,Qty,Amount", "0,Rolls,2,1", "0,Broth,2,1", "T,Tea,3,1"), 0, "Tea"),
        (table("Item,Qty,Amount", "Wax Bar,2,1", "WAX BAR,2,1", "Tea,3,1"), 0, "Wax Bar"),
        (table("Hashed Buyer Key,Amount", "x,1", "y,1", "x,1"), 2, None),
        (
            ",Date,Transaction Type,Num,Product/Service,Amount\nOak,,,,,\n"
            ",03/14/2025,Invoice,1,Jam,5\n,03/15/2025,Invoice,2,Jam,5\nTotal for Oak,,,,,10\nElm,,,,,\n"
            ",03/16/2025,Sales Receipt,3,Tea,4\nTotal for Elm,,,,,4\nTOTAL,,,,,14\n",
            2,
            "Jam",
        ),
    ],
    ids=lambda value: value.partition("\n")[0] if isinstance(value, str) else "",
)
def test_who_bought_what(receipt, text, customers, best):
    read = receipt(text)
    assert (read.customers, read.best_seller) == (customers, best)


@pytest.mark.parametrize("header", ["SalesOrderNo", "Checkout Session ID", "id"])
def test_a_day_s_orders_are_told_apart_under_an_unusual_header(receipt, header):
    assert (
        receipt(f"{header},Date,Email,Items,Total\n71,{DAY},a@x.example,Tea,1\n72,{DAY},a@x.example,Bun,2\n").orders
        == 2
    )


def test_order_ids_that_collapse_are_asked_about(receipt):
    text = "Order,Date,Amount\n" + "".join(f"{n % 2},2025-0{1 + n % 3}-{1 + n % 28:02},1\n" for n in range(40))
    with pytest.raises(Question, match="only 2 different values"):
        receipt(text)
    assert receipt(text, map={"order": ""}).orders == 40


def test_the_receipt_shows_orders_and_fees_as_they_were_read(receipt):
    read = receipt(table("Email,Item,Qty,Amount", "#1,ann@x.example,Käse,2,7", "#1,ann@x.example,Card fee,1,0.5"))
    assert [(s.order, s.customer, s.product, s.quantity, s.amount) for s in read.samples] == [
        ("#1", "a••@•.•••••••", "Käse", 2, 7)
    ]
    assert [(line.step, line.name, line.rows, line.amount) for line in read.not_products] == [
        ("fee", "Card fee", 1, 0.5)
    ]
    assert all(words in str(read) for words in ("a••@•", "Card fee")) and "ann@" not in read.model_dump_json()


def test_ids_that_never_bought_are_accounted_for(receipt):
    read = receipt(table("Customer,Item,Amount", "a,Tea,5", "a,Tea,-1", "b,Tea,-2", "c,Postage,3"))
    assert (read.customers, read.ids_without_order) == (1, 2) and "Of 3 customer ids" in str(read)


def test_sales_never_rung_up_and_placeholders_count_for_nothing(receipt):
    read = receipt(table("Customer,Total,Status", "a,0,IN_PROGRESS", "b,5,IN_PROGRESS", "Unknown User,7,COMPLETED"))
    assert (read.orders, read.customers) == (2, 1)


def test_a_sheet_of_sums_is_not_taken_for_more_than_it_is(receipt):
    assert receipt(f"Date,Item,Price,Qty\n{DAY},a,2,3\n{DAY},b,2,0\n").orders == 1
    with pytest.raises(Question, match="sum several orders"):
        receipt(f"Date,Orders,Sales\n{DAY},5,90\n")


def test_a_blank_code_does_not_hide_the_products(receipt):
    assert receipt(table("Items,SKU,Amount", "Soup,,3", "Tea,,2")).items == 2


def test_an_unreadable_price_is_not_replaced_by_the_total_with_tax(receipt):
    rows = [f"{price},1,{price / 10},{price * 1.1:.2f}" for price in range(10, 30)]
    with pytest.raises(regulars.InputError, match="about 12"):
        receipt(table("Price,Qty,Tax,Total", *rows, "about 12,1,1.2,13.2"))


def test_a_buyer_with_only_a_phone_is_known_by_it(receipt):
    known = "1,,0171 5550100,5", ",b@x.example,0171 5550101,5"
    again = ",,01715550100,5", ",,0171-5550101,5"
    read = receipt(table("User ID,Email,Phone,Total", *known, *again, ",,0171 5550123,5", ",,0000000000,5"))
    assert (read.orders, read.customers, read.guest_orders) == (6, 3, 1)


def test_free_shipping_does_not_fail_the_totals(receipt):
    read = receipt(
        "Name,Subtotal,Shipping,Taxes,Total,Discount Amount,Created at,Lineitem quantity,Lineitem name,Lineitem price\n"
        f"#1,20,5,2,22,5,{DAY},1,Mug,20\n"
    )
    assert (read.net, [check.agrees for check in read.checks]) == (20, [True])
