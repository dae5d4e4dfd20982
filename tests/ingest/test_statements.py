"""Platforms' statements list adjustments, summaries and charges among the sales."""

import pytest
from readings import answered, table

import regulars
from regulars import Question


@pytest.mark.parametrize(
    ("header", "sale", "other"),
    [("Type", "Marketplace Sale", "Account Adjustment"), ("TRANSACTION_TYPE", "DELIVERY", "ERROR_CHARGE")],
)
def test_a_type_with_no_known_word_is_still_asked_about(receipt, header, sale, other):
    text = table(f"{header},Subtotal", [f"{sale},10", f"{sale},12", f"{other},5"])
    with pytest.raises(Question, match=other):
        receipt(text)
    read = receipt(text, actions={sale: "purchase", other: "ignore"})
    assert (read.orders, read.net) == (2, 22)


def test_a_cancelled_row_with_money_but_no_units_is_asked_about(receipt):
    text = table("Zorb,Qty,Amount", ["Sent on - signed for,1,10", "Cancelled,0,7"])
    assert [read.net for read in answered(receipt, text, "'Cancelled'")] == [10, 17]


@pytest.mark.parametrize("word", ["Pesanan Dibatalkan", "Pedido cancelado", "已取消", "Отменен"])
def test_a_cancellation_is_noticed_in_any_column(receipt, word):
    text = table("Zorb,Amount", ["xyz,10", f"{word},7"])
    assert [read.net for read in answered(receipt, text, word)] == [10, 17]


DELIVERIES = """
    Order ID,Workflow ID,Item Name,Order Date,Sales,Offers on items
    ,,,2025-03-14,0,0
    #A1,aa-1,,2025-03-14,30,{}
    ,aa-1,Burger,2025-03-14,20,
    ,aa-1,Fries,2025-03-14,10,
    #B2,bb-2,,2025-03-15,20,0
    ,bb-2,Burger,2025-03-15,20,
"""


def test_an_orders_summary_and_its_lines_count_once(receipt):
    read = receipt(DELIVERIES.format(0))
    assert (read.orders, read.items, read.net) == (2, 2, 50)


def test_a_discount_below_zero_may_have_yet_to_come_off(receipt):
    assert [read.net for read in answered(receipt, DELIVERIES.format(-6), "Offers on items")] == [44, 50]


def test_one_unnamed_line_that_equals_the_rest_is_no_summary(receipt):
    assert receipt(table("Order ID,Product,Amount", ["1,Tea,5"]) + "2025-03-01,1,,5\n").net == 10


def test_money_with_no_order_and_no_product_is_asked_about(receipt):
    text = table("Order ID,Product,Amount", ["1,Tea,5", "2,Jam,6", ",,-9"])
    assert [(read.orders, read.net) for read in answered(receipt, text, "may be no sales")] == [(2, 11), (2, 2)]


def test_a_statements_own_total_is_not_the_rows_money(receipt):
    text = """
        total-amount,order-id,posted-date,sku,price-type,price-amount
        29.5,,,,,
        ,701,2025-03-14,A,,
        ,701,2025-03-14,A,Principal,35
        ,702,2025-03-15,B,,
    """
    read = receipt(text, map={"action": "price-type"}, actions={"Principal": "purchase"})
    assert (read.orders, read.net) == (1, 35)


def test_a_total_above_the_price_is_asked_about_without_a_quantity(receipt):
    rows = ["24,6,1.68,31.68", "17,6,0.0625,23", "12,6,0.0625,18", "10,6,0.79,16.79"]
    text = table("Item price,Shipping cost,Sales tax,Total", rows)
    assert answered(receipt, text, "more than 'Item price'")[1].net == 63


def test_an_orders_discount_on_lines_of_one_product_comes_off_once(receipt):
    usual = "".join(f"2025-03-01,{n},Talk,30,0,30,30\n" for n in range(20))
    shared = "2025-03-02,50,Show,25,10,20,40\n" * 2
    assert receipt(f"Date,Order ID,Product,Price,Ticket Discount,Ticket Total,Order Total\n{usual}{shared}").net == 640


def test_a_delivery_that_is_rung_up_by_its_district_is_no_product(receipt):
    rows = ["Envios,Envío centro,25", "Delivery,Burger,70", "Gifts,Delivery van toy,9"]
    assert receipt(table("Category,Product,Amount", rows)).net == 79


WOO = "Order Number,Order Date,Phone (Billing),Item Name,Item Cost,Order Total Amount\n"


def test_a_layout_without_addresses_goes_by_phones_and_whole_prices_are_no_cents(receipt):
    read = receipt(f"{WOO}1,2025-03-14,785550101,Soap,160,160\n2,2025-03-15,785550102,Oil,150,150\n")
    assert (read.customers, read.net) == (2, 310)


def test_a_layout_whose_order_ids_were_blanked_is_asked_about(receipt):
    with pytest.raises(Question, match="blank throughout"):
        receipt(f"{WOO},2025-03-14,,Soap,16,31\n,2025-03-14,,Oil,15,31\n")


def test_odoo_names_products_and_not_their_ids(receipt):
    text = """
        Order Reference,Creation Date,Order Lines/Product/ID,Order Lines/Product,Order Lines/Unit Price
        S1,2025-03-14,__export__.product_1,Motor,40
        ,,__export__.product_2,Shipping,7
    """
    assert receipt(text).net == 40


def test_a_charge_is_noticed_when_the_money_is_found_late(receipt):
    text = table("order-id,sku,price-type,price-amount", ["1,A,Principal,60", "2,A,Shipping,3.5"])
    with pytest.raises(Question, match="would count as goods"):
        receipt(text)


def test_a_second_status_may_be_the_one_that_marks_quotations(receipt):
    rows = ["Cotización,Nada que facturar,7", "Orden de venta,Facturado por completo,5"]
    assert [read.net for read in answered(receipt, table("Estado,Estado de la factura,Total", rows), "Cotiz")] == [
        5,
        12,
    ]


def test_a_few_unnamed_lines_that_equal_the_rest_are_no_summaries(receipt):
    usual = "".join(f"2025-03-14,{n},Tea,5\n" for n in range(10))
    assert receipt(f"Date,Order ID,Product,Amount\n{usual}2025-03-14,1,,5\n2025-03-14,2,,5\n").net == 60


def test_rows_without_a_number_are_left_out_only_if_they_name_no_product(receipt):
    text = "Date,Order ID,Product,Amount\n2025-03-01,1,Tea,5\n,,Jam,1\n2025-03-02,2,Jam,6\n2025-03-03,,,-9\n"
    read = answered(receipt, f"{text}2025-03-04,,Bun,2\n", "may be no sales")[0]
    assert (read.orders, read.net) == (3, 14)


def test_a_quiet_days_file_is_read_as_the_first_was(file, tmp_path):
    shop, head = tmp_path / "shop", "Date,Order ID,Type,Product,Amount\n"
    sales = [f"2025-03-0{n},{n},Marketplace Sale,{name},10\n" for n in range(1, 5) for name in ("", "Tea")]
    actions = {"Marketplace Sale": "purchase", "Deposit": "ignore"}
    regulars.build(file(head + "".join(sales[:6]) + "2025-03-03,9,Deposit,,50\n"), shop, actions=actions)
    assert regulars.build(file(head + "".join(sales[6:])), shop).receipt.net == 40
    assert regulars.build(file(head + "2025-03-05,10,Deposit,,50\n"), shop).receipt.net == 40


@pytest.mark.parametrize("kinds", [("Cash", "Bank Deposit"), ("Terror", "Drama"), ("Reversible coat", "Hat")])
def test_kinds_of_tender_or_of_goods_are_no_types_of_row(receipt, kinds):
    assert receipt(table("Type,Amount", [f"{kind},5" for kind in kinds])).net == 10
