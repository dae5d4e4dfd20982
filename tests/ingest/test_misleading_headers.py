"""A known header may hold something else, and the cells or the other columns show it."""

import pytest
from readings import answered, table

from regulars import Question


def test_a_column_of_zeros_is_not_the_total_before_refunds(receipt):
    text = table("Sale no.,Refunds,Net sales,Amount due", ["1,0,30,0", "2,0,45,0", "3,-30,-30,0"])
    assert receipt(text).net == 45


def test_money_that_is_called_net_may_be_after_fees(receipt):
    text = table(
        "Sub total,Transaction fee,Revenue share,Net amount", ["20,1.3,2.2,21.7", "25,1.55,2.9,25.95", "9,1,1,7"]
    )
    assert [read.net for read in answered(receipt, text, "left after fees")] == [54, 54.65]


def test_a_blank_column_does_not_keep_shipping_in_a_total(receipt):
    assert receipt(table("Order ID,Total,Shipping,Taxed amount", ["1,33.5,4.5,", "2,20,5,"])).net == 44


def test_an_orders_total_may_hold_one_of_several_kinds_of_shipping(receipt):
    text = table("Order ID,Order Total,Shipping paid,Postage paid", ["1,33.5,4.5,6.1", "2,20,5.5,6.1"])
    assert answered(receipt, text, "includes 'Shipping paid'")[0].net == 43.5


def test_a_payment_holds_its_tax_if_that_is_a_round_share_of_the_rest(receipt):
    assert receipt(table("Amount,Tax Amount", ["15.12,1.12", "17.82,1.32", "25.92,1.92", "43.2,3.2"])).net == 94.5


def test_a_discount_that_repeats_on_an_orders_lines_comes_off_once(receipt):
    lines = "".join(f"2025-03-14,{row}\n" for row in ("1,Tea,40,2,80,11", "1,Bun,30,1,30,11", "2,Tea,40,1,40,4"))
    text = f"date,invoice_no,item_name,item_price,item_quantity,item_total,discount\n{lines}"
    assert [read.net for read in answered(receipt, text, "yet to come off")] == [135, 150]


def test_a_discount_beside_money_that_may_be_gross_is_asked_about(receipt):
    text = table("Order ID,Sales,Shop's promo", ["1,19.5,1.95", "2,71,0"])
    assert [read.net for read in answered(receipt, text, "promo")] == [88.55, 90.5]


def test_a_figure_that_a_few_orders_repeat_among_many_different_ones_is_asked_about(receipt):
    singles = "".join(f"2025-03-14,{n},Tea,{10 + n}\n" for n in range(20))
    pairs = "".join(f"2025-03-15,{n},{name},{n}\n" for n in (50, 60) for name in ("Tea", "Bun"))
    text = f"Date,Order ID,Product,Amount\n{singles}{pairs}"
    assert [read.net for read in answered(receipt, text, "repeats on every line")] == [500, 610]


def test_a_formatted_twin_shows_cents(receipt):
    text = table("subtotal,tax,total,total_formatted", ["4500,300,4800,$48.00", "1900,150,2050,$20.50"])
    assert [read.net for read in answered(receipt, text, "cents")] == [64, 6400]


def test_money_whose_header_also_speaks_of_a_discount_is_not_passed_over(receipt):
    assert answered(receipt, table("Сумма со скидкой", ["450", "1200"]), "what was paid")[0].net == 1650


def test_a_products_code_is_no_store(receipt):
    lines = "".join(f"2025-03-14 10:0{n},{n},{code},8500{code},5\n" for n in range(3) for code in (11, 12))
    assert receipt(f"Time,Receipt Number,Store Code,UPC,Amount\n{lines}").orders == 3


def test_an_id_for_each_line_gives_way_to_the_orders_name(receipt):
    lines = "".join(f"2025-03-14,27{n}{m},#1{n},Tea {m},5\n" for n in range(3) for m in range(2))
    read = receipt(f"Day,Sale ID,Order name,Product title at time of sale,Net sales\n{lines}")
    assert (read.orders, read.items) == (3, 2)


def test_an_address_on_every_row_may_be_the_shops_own(receipt):
    text = table("Email,Amount", ["shop@x.example,5"] * 12)
    assert [read.customers for read in answered(receipt, text, "the shop's")] == [1, 0]


def test_a_masked_phone_gives_way_to_a_username(receipt):
    assert receipt(table("Buyer Username,Phone #,Amount", ["al,503*****22,5", "bo,503*****22,5"])).customers == 2


def test_the_fullest_column_of_addresses_stands_in_for_ids(receipt):
    rows = ["7,a@x.example,a@x.example,5", "0,,b@x.example,5", "0,,c@x.example,5"]
    assert receipt(table("customer_id,customer_email,billing_email,amount", rows)).customers == 3


def test_another_processor_with_stripes_headers_keeps_its_buyers(receipt):
    rows = ["tr_1,5,0,Eva Bakker", "tr_2,5,0,Sanne Dekker"]
    assert receipt(table("ID,Amount,Amount refunded,Consumer name", rows)).customers == 2


def test_numbered_columns_of_products_are_not_read_as_one(receipt):
    rows = ["1,9,Tea,Bun,items:Tea × 1|Bun × 1", "2,4,Tea,,items:Tea × 1"]
    (read,) = answered(receipt, table("order_id,amount,line_item_1,line_item_2,shipping_items", rows), "are numbered")
    assert (read.items, read.net) == (0, 13)


@pytest.mark.parametrize("status", ["Não pago", "Refund in transit"])
def test_a_word_of_a_sale_does_not_outweigh_a_denial_or_a_refund(receipt, status):
    with pytest.raises(Question, match=status):
        receipt(table("Status,Amount", ["Shipped,5", f"{status},7"]))


@pytest.mark.parametrize("status", ["Refund Sent", "En attente de virement bancaire", "Aguardando pagamento"])
def test_money_that_went_back_or_never_came_is_left_out(receipt, status):
    assert receipt(table("Status,Amount", ["Shipped,5", f"{status},7"])).net == 5


def test_a_tills_sale_lines_and_tenders_count_once_and_a_return_is_no_order(receipt):
    rows = [
        f"2025-03-14 10:0{n},{n},{sku},{money}\n"
        for n, sale in enumerate((5.5, 22.4, -5.5))
        for sku, money in (("", sale), ("A1", sale), ("", ""))
    ]
    read = receipt("Date,Receipt Number,Sku,Subtotal\n" + "".join(rows))
    assert (read.orders, read.net) == (2, 22.4)


def test_a_payout_with_no_order_product_or_price_is_no_order(receipt):
    assert receipt(table("Order ID,Product,Amount,Payout", ["1,Tea,5,", "2,Jam,6,", ",,,11"])).orders == 2


@pytest.mark.parametrize("header", ["Montant hors taxes", "Importe sin impuestos", "Zorb"])
def test_a_figure_without_tax_is_offered_beside_the_total(receipt, header):
    text = table(f"{header},Total", ["103,123.6", "49,58.8", "20.5,24.6"])
    assert [read.net for read in answered(receipt, text, header)] == [172.5, 207]


def test_gross_may_mean_with_tax(receipt):
    assert receipt(table("Quantity,Unit Price,Tax,Gross", ["2,10,4,24", "1,35,7,42"])).net == 55


def test_a_statements_total_is_after_its_fees_though_a_transfer_repeats_it(receipt):
    sales = [f"Order,{n}.5,0,-2.1,-3.2,0,{n - 4.8:.1f}" for n in range(20, 30)]
    text = table("Type,Umsätze,Rabatte,Verkaufsgebühren,Zorb,Andere,Gesamt", [*sales, "Payout,0,0,0,0,-90,-90"])
    assert answered(receipt, text, "left after fees")[0].net == 250


def test_a_sum_with_a_fee_does_not_show_that_shipping_is_out(receipt):
    rows = ["53.9,-1.56,52.34,4.9", "20,-1,19,4.9"]
    text = table("Avant commission,Commission,Net,Frais d'expédition", rows)
    assert answered(receipt, text, "includes")[0].net == 64.1


def test_a_time_in_hours(receipt):
    assert str(receipt("Date,Amount\n19 de mayo de 2025 15:21 hs.,5\n").first_day) == "2025-05-19"


def test_an_id_that_is_named_as_the_tills_own_is_nobodys(receipt):
    read = receipt(table("CustID,CustName,Amount", ["1,Walk-in Customer,5", "2,Unknown,5", "3,,5", "4,Johnny Cash,5"]))
    assert (read.customers, read.guest_orders) == (3, 1)


def test_a_price_that_is_highest_for_several_units_may_be_the_lines(receipt):
    rows = [f"Sticker,1,{price}" for price in (1.4, 2.1, 2.2, 2.3)] + [f"Sticker,2,{price}" for price in (2.8, 4.6, 5)]
    assert [read.net for read in answered(receipt, table("Product,Qty,Price", rows), "line's total")] == [32.8, 20.4]


def test_words_much_finer_than_the_category_may_be_the_product(receipt):
    lines = "".join(f"2025-03-14,{n // 2},Sticker,Design {'abcdef'[n]},2\n" for n in range(6))
    text = f"Date,Order ID,Product Type,Work,Amount\n{lines}"
    assert [read.items for read in answered(receipt, text, "'Work' may")] == [6, 1]


def test_masked_addresses_that_several_names_share_are_asked_about(receipt):
    rows = ["a****@x.example,Al Bo,Student,Talk", "a****@x.example,Ann Cy,,Talk", "b****@x.example,Bo Di,,Talk"]
    reads = answered(receipt, table("Email,Paid by (name),Title,Ticket title", rows), "is masked")
    assert [read.customers for read in reads] == [3, 2, 0] and reads[0].files[0].mapping["name"] == "Ticket title"


def test_the_shops_own_address_is_not_the_fullest_of_its_buyers(receipt):
    rows = ["7,a@x.example,shop@x.example,5", "8,b@x.example,shop@x.example,5", ",,shop@x.example,5"]
    read = receipt(table("customer_id,customer_email,receipt_copy_email,amount", rows))
    assert (read.customers, read.files[0].mapping["email"]) == (2, "customer_email")
