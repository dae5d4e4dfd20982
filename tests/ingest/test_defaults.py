"""Nothing passes by default: not in a named layout, far down a file, or under an answer given for something else."""

from datetime import date

import pytest
from readings import answered, table

import regulars
from regulars import InputError, Question
from regulars.ingest import ReadSettings
from regulars.pipeline.reading import read

SHOPIFY = "Name,Email,Phone,Billing Phone,Billing Name,Created at,Lineitem quantity,Lineitem name,Lineitem price"


def shopify(rows, more=""):
    lines = (f"#{n},{row[0]},2025-03-{1 + n:02},1,Mug,10{row[1]}\n" for n, row in enumerate(rows))
    return f"{SHOPIFY}{more}\n{''.join(lines)}"


def test_a_layout_does_not_vouch_for_columns_that_were_added(receipt):
    text = shopify([("a@x.example,,,", ",ok"), ("b@x.example,,,", ",Cancelled")], ",Our check")
    assert [read.net for read in answered(receipt, text, "Our check")] == [10, 20]
    text = shopify([("a@x.example,,,", ",0"), ("b@x.example,,,", ",4")], ",Refund given")
    assert [read.net for read in answered(receipt, text, "Refund given")][::2] == [16, 20]


def test_a_layout_without_its_money_takes_the_files_own(receipt):
    assert receipt("Order Number,Email (Billing),Order Date,Net Revenue\n1,a@x.example,2025-03-14,7\n").net == 7


def test_a_billing_phone_says_who_ordered(receipt):
    rows = "a@x.example,,555 010 0001,A", ",,(555) 010-0001,A", ",,555 010 0002,B", ",+15550100003,,C", ",,,"
    read = receipt(shopify([(row, "") for row in rows]))
    assert (read.customers, read.guest_orders) == (3, 1)


def test_buyers_with_only_a_name_are_asked_about(receipt):
    text = shopify([(row, "") for row in ("a@x.example,,,Al", ",,,Bo", ",,,Cy", ",,,Di", ",,,Bo", ",,,Guest")])
    assert [(read.customers, read.guest_orders) for read in answered(receipt, text, "3 buyers")] == [(4, 1), (1, 5)]


def long(head, usual, late):
    return f"Date,{head}\n" + "".join(f"2025-03-14,{row}\n" for row in [usual] * 6000 + late)


def test_columns_that_wake_far_down_the_file_count(receipt):
    assert receipt(long("Price,Qty,Rebate,Tax,Total", "10,1,0,1,11", ["10,2,4,1.6,17.6"] * 40)).net == 60_000 + 640
    text = long("Amount,Order stage", "1,", ["5,Cancelled"])
    assert receipt(text).net == 6000
    with pytest.raises(Question, match="Refund given"):
        receipt(long("Amount,Refund given", "1,0", ["5,2"]))


def test_only_columns_of_days_are_offered_for_the_time(receipt):
    text = "Wann,Versand,Nr,Amount\n14.03.2025,16.03.2025,12345,5\n"
    assert [read.first_day.day for read in answered(receipt, text, "order's time")] == [14, 16]
    with pytest.raises(InputError, match="--map time=") as refused:
        receipt("Item,Amount\nTea 100,5\n")
    assert not isinstance(refused.value, Question)


def test_times_as_dot_net_writes_them(receipt):
    text = "Date,Amount\n/Date(1741995000000+0000)/,5\n"
    assert receipt(text).first_day == date(2025, 3, 14)
    assert receipt(text, timezone="Europe/Paris").first_day == date(2025, 3, 15)


def test_a_count_of_records_under_the_rows_is_a_note(receipt):
    read = receipt(
        "Sales Record Number,User Id,Buyer Fullname,Item Title,Quantity,Sale Price,Total Price,Sale Date\n"
        "101,oak,O Oak,Lamp,2,$5.00,$13.00,Mar-14-16\n\n1, record(s) downloaded,from Mar-01-16 to Mar-31-16\n"
    )
    assert (read.orders, read.customers, read.net) == (1, 1, 10)


def test_a_saved_skip_holds_only_for_like_rows(file, tmp_path):
    def add(month, rows, **how):
        rows = [f"{month}-{n},{row}" for n, row in enumerate(rows)]
        return regulars.build(
            file(table("Order,Qty,Amount", rows, month)), out=tmp_path / "shop", only=["value"], **how
        )

    add(1, ["1,5"] * 27 + ["1,tbc"], unreadable="skip")
    for rows in (["1,5"] * 27 + ["1,5 or 6"], ["1,5"] * 27 + ["few,5"], ["1,5"] * 14 + ["1,tbc"] * 14):
        with pytest.raises(Question, match="--unreadable skip"):
            add(2, rows)
    assert add(2, ["1,5"] * 26 + ["1,ask"] * 2).receipt.net == 5 * 53


def test_an_ignored_total_row_holds_only_for_a_like_gap(file, tmp_path):
    def net(amount, total, **how):
        reading = read(
            file(table("Item,Amount", [f"Tea,{amount}"]) + f"Total,,{total}\n"), ReadSettings(**how), tmp_path
        )
        reading.remember(tmp_path)
        return reading.receipt.net

    assert (net(10, 12, total_row="ignore"), net(50, 60), net(7, 7)) == (10, 50, 7)
    with pytest.raises(Question, match="total row"):
        net(50, 100)


def test_whole_numbers_under_an_unknown_header_may_be_the_money(receipt):
    text = table("Customer,Kwacha", ["a,351", "b,40", "c,641"])
    assert [read.net for read in answered(receipt, text, "what was paid")] == [1032, 1032, 0]
    assert not receipt(table("Customer,Lfd,Plz", ["a,21,10115", "b,22,80331", "c,23,20095"])).has_money


def test_unknown_words_that_come_again_may_be_customers_or_products(receipt):
    text = table("Pembeli,Amount", [f"{name},5" for name in ("Dinna", "Aris", "Oshin", "Sri", "Aris", "Lisza")])
    assert [(read.customers, read.items) for read in answered(receipt, text, "who ordered")] == [(5, 0), (0, 0), (0, 5)]


def test_a_blank_column_of_codes_hides_no_product(receipt):
    assert receipt(table("SKU,Listing Title,Category,Amount", [",Boots,Shoes,5", ",Clogs,Shoes,6"])).items == 2


def test_words_that_divide_a_category_are_products(receipt):
    rows = ["Teh,Minum,1", "Kopi,Minum,2", "Roti,Makan,3", "Bakso,Makan,4", "Teh,Minum,5"]
    assert receipt(table("Barang,Category,Amount", rows)).items == 4


@pytest.mark.parametrize("number", ["K101", ""])
def test_later_lines_may_leave_the_orders_cells_blank(receipt, number):
    read = receipt(
        "Folio,Date,Customer,Item,Price,Qty,Discount,Total\n"
        f"K101,2025-03-14,a,Tea,10,1,3,27\n{number},,,Bun,20,1,,\nK102,2025-03-15,a,Tea,10,1,0,10\n"
    )
    assert (read.orders, read.customers, read.net) == (2, 1, 37)


def test_an_orders_lines_need_not_be_together_to_show_its_id(receipt):
    rows = "".join(f"2025-03-14,a,{100 + n},{name},1\n" for name in ("Tea", "Bun") for n in range(6))
    assert receipt("Date,Customer,Doc,Item,Amount\n" + rows).orders == 6


def test_a_name_that_numbers_the_rows_is_no_product(receipt):
    read = receipt("name,customer,date,total\nINV-0001,a,2025-03-14,5\nINV-0002,a,2025-03-14,6\n")
    assert (read.orders, read.items) == (2, 0)


def test_an_occasional_extra_may_be_in_the_total(receipt):
    text = table("Totaal,Donatie", ["7.50,", "10.00,2.50", "17.50,10.00"])
    assert [read.net for read in answered(receipt, text, "includes 'Donatie'")] == [22.5, 35]


def test_money_may_be_in_cents(receipt):
    text = table("Qty,Amount,Currency", [f"2,{1001 + n},usd" for n in range(8)])
    assert [read.net for read in answered(receipt, text, "in cents")] == [pytest.approx(80.36), 8036]
    assert receipt(text.replace("usd", "jpy")).net == 8036


def test_a_weight_that_multiplies_the_price_is_the_quantity(receipt):
    rows = ["Lomo,2.5,30,75", "Brazo,0.5,18,9", "Brazo,1.5,18,27"]
    assert receipt(table("Item,Kilos,Price,Subtotal", rows)).best_seller == "Lomo"


@pytest.mark.parametrize("form", ["{} (Qty: {}, Variant: Red)", "Producto: {}, cantidad: {}"])
def test_a_baskets_labels_are_no_part_of_its_names(receipt, form):
    tea, bun = form.format("Tea | large", 3), form.format("Bun", 1)
    read = receipt(table("Items,Amount", [f'"{tea}; {bun}",5', f'"{bun}",1']))
    assert (read.items, read.best_seller) == (2, "Tea | large")


def test_lines_rung_up_in_one_second_are_one_order(receipt):
    lines = ["10.1,Tea", "10.2,Bun", "25.7,Tea", "41.3,Jam", "41.4,Tea"]
    assert receipt("Date,Item,Price\n" + "".join(f"2025-03-14 09:30:{line},1\n" for line in lines)).orders == 3
    assert receipt("Date,Item,Price\n" + "".join(f"2025-03-14 09:30:00,{line[5:]},1\n" for line in lines)).orders == 5


def test_a_line_without_an_id_is_not_adopted_where_others_repeat_theirs(receipt):
    with pytest.raises(Question, match="line 4 has no day"):
        receipt("Order,Date,Item,Amount\n1,2025-03-14,Tea,1\n1,2025-03-14,Bun,1\n,,Jam,1\n")


def test_a_price_that_makes_the_total_unmultiplied_is_the_lines(receipt):
    rows = [f"{n},1,20,4,24" for n in range(12)] + ["12,2,38,7,45"]
    assert receipt(table("Order,Qty,Item Price,Buyer Shipping,Order Total", rows)).net == 278


def test_a_note_that_begins_with_cancelled_is_asked_about(receipt):
    text = table("Amount,Notes", ["5,a gift", "7,CANCELED by mistake", "1,do ring the bell"])
    assert [read.net for read in answered(receipt, text, "CANCELED")] == [6, 13]


def test_blank_rows_hide_no_order_id(receipt):
    rows = "".join(f"2025-03-14,a,{100 + n},{name},1\n" for name in ("Tea", "Bun") for n in range(6))
    assert receipt(f"Date,Customer,Doc,Item,Amount\n,,,,\n{rows}\n\n").orders == 6
    assert receipt("id,Date,Customer,Amount\n7,2025-03-14,a,1\n,,,\n8,2025-03-14,a,1\n").orders == 2


def test_an_unreadable_price_does_not_make_the_orders_total_the_lines(receipt):
    with pytest.raises(Question, match="'tbc' in 'Price'"):
        receipt("Order,Date,Item,Price,Total\n1,2025-03-14,Tea,tbc,30\n1,,Bun,20,\n")
