"""Shapes that platforms give their exports: money once an order, statements, invoices and trade prices."""

from datetime import datetime

import pytest
from readings import answered, table

from regulars import InputError, Question
from regulars.ingest import read_orders

DAY = "2025-03-14"
LINES = {
    "a discount beside the date": (
        "Order,Date,Discount,Total,Product,Price,Qty\n" f"1,{DAY},8,32,Mug,10,1\n1,,,,Pot,30,1\n"
    ),
    "a subtotal beside the date, before the discount": (
        "Order,Date,Subtotal,Discount,Shipping,Total,Product,Wibble\n"
        f"1,{DAY},40,8,5,37,Mug,10\n1,,,,,,Pot,30\n"
    ),
    "lines that add up to the total": (
        "Order,Date,Product,SKU Subtotal Before Discount,SKU Subtotal After Discount,Shipping Fee,Order Amount\n"
        f"1,{DAY},Mug,10,8,5,37\n1,{DAY},Pot,30,24,5,37\n"
    ),
}  # fmt: skip


@pytest.mark.parametrize("text", LINES.values(), ids=LINES)
def test_each_product_gets_its_own_part_of_an_orders_money(file, text):
    orders, _ = read_orders(file(text))
    assert sorted(orders.sample(1).lines["amount"]) == [8, 24]


NETS = {
    "an invoice that awaits payment is a sale": (
        "ContactName,InvoiceNumber,InvoiceDate,DueDate,Amount,Type,Status\n"
        f"Acme,I1,{DAY},{DAY},100,Sales invoice,Awaiting Payment\nAcme,I2,{DAY},{DAY},50,Sales invoice,Voided\n"
        f"Acme,C1,{DAY},,-30,Sales credit note,Paid\n",
        (1, 1, 70),
    ),
    "an order that awaits payment is not": (table("Amount,Status", ["9,Paid", "5,Awaiting Payment"]), (1, 0, 9)),
    "a statement's types under any header": (
        table("gross,reporting_category", ["40,charge", "19,charge", "-19,refund", "-38,payout"]),
        (2, 0, 40),
    ),
    "a refund that is off the net amount already": (
        table("Total,Refunded amount,Net amount", ["30,10,20", "15,0,15"]),
        (2, 0, 35),
    ),
    "a parcel that returned to its origin": (table("Amount,Status", ["9,DELIVERED", "5,RTO_LOCKED"]), (2, 0, 9)),
    "an address tells namesakes apart": (
        table("Buyer Name,Purchase Email,Amount", ["Ann,a@x.example,5", "Ann,b@x.example,5"]),
        (2, 2, 10),
    ),
    "Xero": (
        "*ContactName,EmailAddress,*InvoiceNumber,*InvoiceDate,*DueDate,LineAmount,Status\n"
        f"Acme,a@x.example,I1,{DAY},{DAY},100,Paid\nBolt,,I2,{DAY},{DAY},50,Awaiting Payment\n"
        f"Bolt,,I3,{DAY},{DAY},9,Awaiting Approval\n",
        (2, 2, 150),
    ),
    "WooCommerce's pending is unpaid": (
        "order_number,order_date,status,payment_method_title,order_currency,order_total,customer_email,item_total\n"
        f"1,{DAY},on-hold,Bank,USD,9,a@x.example,9\n2,{DAY},pending,Card,USD,5,b@x.example,5\n",
        (1, 1, 9),
    ),
    "Wix": (
        "Order number,Date created,Total order quantity,Contact email,Item,Qty,Price,Shipping rate,Total tax,Total,"
        f"Refunded amount,Net amount\n1,{DAY},3,a@x.example,Mug,2,10,5,0,40,15,25\n"
        f"1,{DAY},3,a@x.example,Pot,1,15,5,0,40,15,25\n",
        (1, 1, 20),
    ),
    "SumUp": (
        "Date,Type,Réf. transaction,Quantité,Description,Prix avant réduction,Réduction,Prix (TTC),Prix (HT)\n"
        f"{DAY},Vente,T1,3,Thé,13,1,12,10\n{DAY},Remboursement,T2,1,Thé,4,0,4,3.33\n",
        (1, 0, 8),
    ),
    "QuickBooks with its customers among the dates": (
        f"Date,Transaction Type,Num,Amount\nAcme,,,\n{DAY},Invoice,1,9\n{DAY},Invoice,2,5\nTotal for Acme,,,14\n"
        f"Bolt,,,\n{DAY},Invoice,3,6\nTotal for Bolt,,,6\n",
        (3, 2, 20),
    ),
    "Etsy's adjusted total": (
        "Sale Date,Order ID,Buyer,Order Value,Shipping,Order Total,Order Net,Adjusted Order Total\n"
        f"{DAY},1,Ann,50,5,60,57,38\n{DAY},2,Bob,10,5,16,15,0\n",
        (2, 2, 40),
    ),
    "a subtotal before a discount that is too large for shipping's": (
        "Name,Created at,Subtotal,Shipping,Total,Discount Amount,Lineitem quantity,Lineitem name,Lineitem price\n"
        f"#1,{DAY},50,5,45,10,1,Mug,50\n#2,{DAY},30,5,33,2,1,Pot,30\n",
        (2, 0, 70),
    ),
    "Mercado Libre": (
        "# de venta,Fecha de venta,Estado,Ingresos por productos (MXN),Anulaciones y reembolsos (MXN),Total (MXN),"
        f"# de publicación,Comprador\n1,{DAY},Entregado,100,-20,65,P1,Ana\n",
        (1, 1, 80),
    ),
    "PayPal in German": (
        "Datum;Typ;Status;Brutto;Gebühr;Netto;Absender E-Mail-Adresse;Transaktionscode;Guthaben\n"
        "01.03.2025;Website-Zahlung;Abgeschlossen;119,00;-2,61;116,39;a@x.example;A;116,39\n"
        "02.03.2025;Website-Zahlung;Ausstehend;20,00;0,00;20,00;b@x.example;B;116,39\n"
        "03.03.2025;Rückzahlung;Abgeschlossen;-19,00;0,00;-19,00;;C;97,39\n"
        "04.03.2025;Allgemeine Abbuchung;Abgeschlossen;-90,00;0,00;-90,00;;D;7,39\n",
        (1, 1, 100),
    ),
}


@pytest.mark.parametrize(("text", "right"), NETS.values(), ids=NETS)
def test_is_read_without_a_question(receipt, text, right):
    read = receipt(text)
    assert (read.orders, read.customers, read.net) == right


ASKED = {
    "a price that may be the line's": (
        table("Qty,Price (EUR),Price (net)", ["2,12,10"]),
        "could each be the price",
        [24, 20, 12, 10],
    ),
    "a price to the trade": (
        table("Retailer Name,Product,Qty,Wholesale Price,Retail Price", ["Acme,Mug,2,5,10"]),
        "'Retail Price', 'Wholesale Price' may",
        [20, 10, 0],
    ),
    "an invoice's own discount": (
        table("Invoice ID,Item Name,Qty,Item Price,Item Total,Entity Discount Amount", ["I1,Mug,2,10,20,5"]),
        "'Entity Discount Amount' may change",
        [15, 20],
    ),
    "a day on which a return was made": (
        table("Amount,Return Creation Date", ["12,2025-03-20", "5,"]),
        "'Return Creation Date' says",
        [5, 17],
    ),
    "freight beside a total": (
        table("Order ID,Order Total,Freight Amount", ["A1,100,8"]),
        "includes 'Freight",
        [92, 100],
    ),
    "part of a refund beside a mark": (
        table("Amount,Refunded?,Partial Refund", ["12,true,4", "5,false,0"]),
        "'Partial Refund' may change",
        [13, 5, 5],
    ),
}


@pytest.mark.parametrize(("text", "match", "nets"), ASKED.values(), ids=ASKED)
def test_each_answer_gives_its_own_net(receipt, text, match, nets):
    assert [read.net for read in answered(receipt, text, match)] == nets


def test_a_figure_that_each_line_repeats_is_offered_as_the_orders(receipt):
    text = f"Order,Date,Product,Product Amt,Total Amt\n1,{DAY},Mug,10,11\n1,{DAY},Pot,10,11\n"
    with pytest.raises(Question, match="order_subtotal") as asked:
        receipt(text)
    assert receipt(text, **asked.value.answers["Product Amt: the whole order's goods"]).net == 10


def test_fees_under_a_products_name_are_not_returns(receipt):
    text = f"order-id,posted-date,sku,amount-type,amount\n1,{DAY},K1,ItemPrice,30\n1,{DAY},K1,ItemFees,-4\n"
    with pytest.raises(Question, match="'amount-type' says 'ItemFees'"):
        receipt(text)
    actions = {"ItemPrice": "purchase", "ItemFees": "ignore"}
    assert receipt(text, map={"action": "amount-type"}, actions=actions).net == 30


def test_etsy_buyers_of_one_name_are_asked_about(receipt):
    head = "Sale Date,Order ID,Buyer User ID,Buyer,Order Value,Order Net\n"
    rows = "03/14/25,1,meg1,Meg,5,4\n03/15/25,2,,Jo,5,4\n03/16/25,3,{},Meg,5,4\n"
    assert receipt(head + rows.format("meg1")).customers == 2
    assert [read.customers for read in answered(receipt, head + rows.format("meg2"), "several ids")] == [3, 2]
    gift = head + rows.format("meg1").replace("3,meg1,Meg", "3,meg1,Al")
    assert [read.customers for read in answered(receipt, gift, "several names")] == [2, 3]


def test_quickbooks_writes_days_as_its_country_does(receipt):
    reads = answered(receipt, "Type,Date,Num,Name,Amount\nInvoice,03/11/2025,1,Acme,5\n", "the day or the month")
    assert [read.first_day.month for read in reads] == [11, 3]


def test_a_clock_is_found_beside_its_date(file):
    orders, _ = read_orders(file(f"Date of sale,Time of sale,Buyer,Amount\n{DAY},14:05,ann,5\n"))
    assert orders.sample(1).lines["time"].to_list() == [datetime(2025, 3, 14, 14, 5)]


def test_headers_in_an_unknown_language_leave_no_role_unasked(receipt):
    text = f"Tilaus,Päivä,Tila,Asiakas,Tuote,Määrä,Hinta\n1001,{DAY},valmis,K1,Muki,2,10\n"
    text += f"1001,{DAY},valmis,K1,Pata,1,30\n1002,{DAY},peruttu,K2,Lasi,1,10\n"
    told = {"time": "Päivä", "price": "Hinta"}
    right = {"order": "Tilaus", "customer": "Asiakas", "name": "Tuote", "quantity": "Määrä", "status": "Tila"}
    statuses = {"valmis": "sale", "peruttu": "cancelled"}
    for role in ("order", "customer", "quantity", "status"):
        with pytest.raises(Question) as asked:
            receipt(text, map=told | {other: right[other] for other in right if other != role}, statuses=statuses)
        assert {"map": {role: right[role]}} in asked.value.answers.values()
    read = receipt(text, map=told | right, statuses=statuses)
    assert (read.orders, read.customers, read.net) == (1, 1, 50)


def test_a_general_ledger_is_not_counted_twice(receipt):
    head, bank = "Account,Date,Type,Num,Name,Split,Amount\n", f"Checking,{DAY},Sales Receipt,8,Acme,Income,225\n"
    assert receipt(head + bank).net == 225
    with pytest.raises(InputError, match="several accounts"):
        receipt(head + bank + f"Income,{DAY},Sales Receipt,8,Acme,Checking,225\n")


def test_the_day_of_a_return_is_not_the_orders(receipt):
    read = receipt(f"Shipfast Created At,RTO Date,Seller SKU,Amount\n{DAY},2025-03-20,K1,5\n")
    assert (read.first_day.day, read.items) == (14, 1)
