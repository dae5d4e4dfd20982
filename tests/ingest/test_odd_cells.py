"""Words where money is usual, counts in names, rows that lost a cell, and figures that may mean something else."""

import pytest
from readings import answered, table

from regulars import Question
from regulars.ingest.sources.delimited import delimited_table

EBAY = "Type,Order number,Buyer username,Item title,Item subtotal,Gross transaction amount,Transaction date\n"


@pytest.mark.parametrize(
    ("header", "cells", "net"),
    [
        ("Shipping", ["Standard post", "Express"], 20),
        ("Shipping", ["Free", "4.99"], 20),
        ("Discount", ["SAVE10", "No"], 20),
        ("Refund", ["Not refunded", "Full refund"], 10),
        ("Refund", ["No", "No", "4.00"], 26),
    ],
)
def test_words_in_a_column_of_money(receipt, header, cells, net):
    assert receipt(table(f"Item,Amount,{header}", [f"Mug,10,{cell}" for cell in cells])).net == net


def test_an_unknown_word_in_a_column_of_refunds_is_asked_about(receipt):
    text = table("Item,Amount,Refund", ["Mug,10,None", "Mug,20,Approved", "Mug,40,Full"])
    assert [read.net for read in answered(receipt, text, "'Approved' on 1 row worth 20")] == [30, 10, 10, 70]


def test_a_discount_on_shipping_is_none_on_the_goods(receipt):
    assert receipt(table("Item,Price,Seller Shipping Discount", ["Mug,10.50,1.80", "Hat,7.25,0"])).net == 17.75


@pytest.mark.parametrize("names", [("Mug", "2x Mug", "Tea", "3x Tea"), ("Mug", "Mug x2", "Tea", "Tea (x3)")])
def test_a_count_is_no_part_of_a_name_that_is_also_sold_without_one(receipt, names):
    read = receipt(table("Product,Amount", [f"{name},5" for name in names]))
    assert (read.items, read.best_seller, read.net) == (2, "Tea", 20)


def test_a_size_stays_in_its_name(receipt):
    assert receipt(table("Product,Amount", ["2 x 4 beam,5", "2 x 4 beam,5", "Nail,1"])).best_seller == "2 x 4 beam"


def test_domains_are_not_people(receipt):
    read = receipt(table("Name,Product,Amount", [f"{site}.com,Renewal,9" for site in ("oak", "elm", "ash", "fir")]))
    assert (read.customers, read.net) == (0, 36)


@pytest.mark.parametrize("row", ["2025-03-20,a,Mu", "2025-03-20,a,1,10", "a,Mug,1,10"])
def test_a_row_that_lost_a_cell_is_named(receipt, row):
    text = table("Customer,Item,Quantity,Amount", ["a,Mug,1,10"] * 8) + row
    assert [read.net for read in answered(receipt, text, r"line 10 has only \d cells under 5 headers")] == [80]


def test_a_row_may_leave_out_an_empty_note(receipt):
    assert receipt(table("Item,Amount,Note", ["Mug,10,gift", "Mug,10", "Mug,,"])).net == 20


def test_whole_numbers_without_a_currency_may_be_cents(receipt):
    text = table("amount", [1299 + 350 * n for n in range(9)])
    with pytest.raises(Question, match=r"--amounts cents if that is 12\.99"):
        receipt(text)
    assert receipt(text, amounts="cents").net == pytest.approx(242.91)
    assert not receipt(text, amounts="whole").warnings and not receipt(text.replace("amount", "amount JPY")).warnings
    with pytest.raises(Question, match="may be in cents"):
        receipt(table("amount,currency", [f"{1299 + 350 * n},usd" for n in range(9)]))


def test_an_address_with_several_ids_is_pointed_out(receipt):
    text = table("Customer ID,Email,Amount", ["c1,a@x.com,5", "c2,A@x.com,5", "c3,b@x.com,5"])
    assert "--map 'customer=Email'" in receipt(text).warnings[0]
    read = receipt(text, map={"customer": "Email"})
    assert (read.customers, read.warnings) == (2, [])


@pytest.mark.parametrize(("back", "net"), [(120.25, 30), (4, 136)])
def test_a_refund_with_its_shipping_takes_off_no_more_than_the_goods(receipt, back, net):
    rows = ["Order,1,ann,Film,110,120.25", f"Refund,1,ann,Film,--,-{back}", "Order,2,bob,Film,30,35"]
    assert receipt(EBAY + "".join(f"{row},2024-01-{13 + n}\n" for n, row in enumerate(rows))).net == net


def test_bare_counts_in_a_basket(receipt):
    read = receipt(table("Items,Total", ['"3 Mug, 1 Tea",35', '"1 Hat, 2 Mug",27', "1 Tea,5"]))
    assert (read.items, read.best_seller, read.net) == (3, "Mug", 67)
    sizes = receipt(table("Items,Total", ['"1 kg Rice, 500 g Tea",9', '"1 kg Rice, 1 l Oil",8', "500 g Tea,5"] * 2))
    assert (sizes.items, sizes.best_seller) == (3, "1 kg Rice")


def test_small_numbers_that_count_up_within_days_are_orders(receipt):
    def text(number):
        rows = (f"{number(n)},2025-03-{1 + n // 4:02},{('Mug', 'Tea', 'Hat')[n % 3]},5\n" for n in range(24))
        return "Lfd,Date,Product,Amount\n" + "".join(rows)

    assert receipt(text(lambda n: n // 2)).orders == 12
    assert receipt(text(lambda n: n // 4)).orders == 24  # it only counts the days


@pytest.mark.parametrize("counts", ["Delivered Quantity,Invoiced Quantity", "Versandte Menge,Gekaufte Menge"])
def test_units_sold_count_before_units_sent(receipt, counts):
    read = receipt(table(f"Product,{counts},Amount", ["Mug,0,7,70", "Tea,1,1,5", "Tea,1,1,5"]))
    assert (read.best_seller, read.net) == ("Mug", 80)


def test_percentages_are_not_offered_as_money(receipt):
    assert receipt(table("Customer,Kupon", ["a,15%", "b,", "a,40%", "c,22%"])).orders == 4


@pytest.mark.parametrize("long", [0, 30])
def test_the_first_rows_of_a_piece_are_those_of_the_whole(tmp_path, long):
    rows = (f'{n},"two\nlines{"!" * 900 * (n < long)}"\n' for n in range(400))
    (path := tmp_path / "notes.csv").write_text("id,note\n" + "".join(rows))
    (piece,) = delimited_table(path, path.name, "UTF-8", {"id", "note"}).pieces
    assert piece.head(20, ["id", "note"]).equals(piece.load(["id", "note"]).head(20))
