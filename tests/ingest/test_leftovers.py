"""Columns that no header explains are placed by their cells or asked about, and the reading lasts."""

import json

import pytest
from readings import answered, table

import regulars
from regulars import InputError, Question

MENU = {"Mocha": 4, "Latte": 3, "Chai": 2}


@pytest.mark.parametrize("header", ["coffee_type", "Nom", "Xyzzy"])
def test_the_product_is_the_column_that_fixes_the_price(receipt, header):
    rows = [f"{'red' if n % 2 else 'blue'},{name},{MENU[name]}" for n, name in enumerate([*MENU] * 3 + ["Chai"])]
    read = receipt(table(f"Wibble,{header},Amount", rows))
    assert (read.items, read.best_seller) == (3, "Chai")


def test_a_bare_code_tells_products_of_one_name_apart(receipt):
    assert receipt(table("Produto,CODIGO,Valor", ["Vela,A1,5", "Vela,B2,5", "Vela,A1,5"])).items == 2
    assert receipt(table("Produto,CODIGO,Valor", ["Vela,A1,5", "Vela,B2,5", "Vela,C3,5"])).items == 1


def test_codes_that_hold_lines_together_are_orders(receipt):
    rows = "".join(f"2025-03-14,K{100 + n},{name},1\n" for n in range(6) for name in MENU)
    assert receipt("Date,Folio,Item,Amount\n" + rows).orders == 6


def test_codes_that_come_again_may_be_customers(receipt):
    text = table("Card,Item,Amount", [f"ANON-000{n % 4},{[*MENU][n % 3]},1" for n in range(12)])
    assert [read.customers for read in answered(receipt, text, "who ordered")] == [4, 0]


def test_names_beside_products_may_be_customers(receipt):
    text = table("Product,Name,Price", ["Tea,carolina,1", "Tea,betina,1", "Tea,gouya,1"])
    assert [read.customers for read in answered(receipt, text, "who ordered")] == [3, 0]


def test_a_column_for_each_product_is_asked_about(receipt):
    text = table("Total,bun,jam,tea,pie", ["5,2,,,", "5,,1,,", "5,,,1,", "5,,,,3"])
    assert [read.net for read in answered(receipt, text, "column of its own")] == [20]


def test_a_lesser_figure_that_nothing_explains_is_asked_about(receipt):
    text = table("Amount,Zaplaceno", ["10,10", "20,18", "30,30", "40,35"])
    assert [read.net for read in answered(receipt, text, "is below")] == [93, 100]


def test_a_tip_that_may_be_in_the_total_is_asked_about(receipt):
    text = table("Item,Total,Tip", ["Tea,11,1", "Bun,22,2"])
    assert [read.net for read in answered(receipt, text, "includes 'Tip'")] == [30, 33]


def test_a_price_is_not_the_money_where_units_are_counted(receipt):
    rows = ["A1X,187,2.61,489.75", "B2Y,165.8,2.61,434.23", "A1X,30,2.33,70.08"]
    assert receipt(table("Item,QtyInPackages,Price,ExtPrice", rows)).net == pytest.approx(994.06)
    text = table("Item,Qty per box,Price", ["Tea,3,2", "Bun,2,1"])
    assert [read.net for read in answered(receipt, text, "count the units")] == [8, 3]


def test_lines_of_nothing_are_asked_about(receipt):
    text = table("PNUM,UP,Qty,Price", ["HS,BULK,1,2", "LS,BULK,1,3", "MS,TANK,1,4"])
    assert [read.items for read in answered(receipt, text, "name the product")] == [3, 2, 0]


def test_one_of_several_ids_of_an_order_is_found_or_asked_for(receipt):
    head, rows = "Date,Customer,Amount,Order Ref/Order Ref,Order Ref/", "2025-03-14,a,1,S1,{}\n2025-03-14,a,1,S2,{}\n"
    assert receipt(f"{head}Total\n{rows.format(1, 1)}").orders == 2
    assert [read.orders for read in answered(receipt, f"{head}Web\n{rows.format(7, 7)}", "order's id")] == [2, 1, 1]


def test_a_cost_above_the_only_total_may_be_the_money(receipt):
    text = table("Gross Purchase Cost,Amount Purchased", ["75.7,66", "124.9,93"])
    assert [read.net for read in answered(receipt, text, "what was paid")][:2] == [159, pytest.approx(200.6)]


def test_names_that_are_numbers_are_orders(receipt):
    read = receipt("Name,Date,Item,Billed To\n#4071,2025-03-14,Tea,a\n#4071,2025-03-14,Bun,a\n#4072,2025-03-14,Tea,a\n")
    assert (read.orders, read.customers) == (2, 1)


def test_returned_units_come_off(receipt):
    read = receipt(table("Item,Qty,Price,Qty Returned", ["Tea,5,2,4", "Bun,2,3,0"]))
    assert (read.net, read.best_seller) == (8, "Bun")
    text = table("Item,Qty,Amount,Qty Returned", ["Tea,5,10,4", "Bun,2,6,0"])
    assert [read.net for read in answered(receipt, text, "Qty Returned")] == [8, 16]


def test_a_blank_price_never_brings_in_tax(receipt):
    rows = [f"{price},1,{price / 10},{price * 1.1:.2f}" for price in range(10, 30)]
    assert receipt(table("Price,Qty,Tax,Total", [*rows, ",1,1.2,13.2"])).net == pytest.approx(390 + 12)
    rows = [f"{price},1,{price / 10},3,{price * 1.1 + 3:.2f}" for price in range(10, 30)]
    with pytest.raises(Question, match="line 22"):
        receipt(table("Price,Qty,Tax,Delivery,Total", [*rows, ",1,1.2,3,16.2"]))


def test_no_units_and_no_money_is_an_order_only_if_the_file_says_whose(receipt):
    assert receipt(table("Order,Item,Qty,Amount", ["1,Tea,1,2", "2,Bun,0,0"])).orders == 2
    read = receipt(table("Item,Qty,Amount", ["Tea,1,2", "Bun,0,0"]))
    assert (read.orders, [step.step for step in read.breakdown]) == (1, ["gross", "empty"])


def test_blank_rows_are_refused(receipt):
    with pytest.raises(InputError, match="no orders"):
        receipt("Order,Zip\n,\n,\n,", map={"time": "Order"})


def test_json_holds_the_question(cli, file):
    run = cli("inspect", file(table("Amount,Status", ["5,paid", "7,Layaway"])), "--json")
    question = json.loads(run.out)["question"]
    assert (run.code, question["setting"]) == (2, "statuses") and "Layaway" in str(question["rows"])


def test_answers_last_and_new_oddities_are_still_seen(file, tmp_path):
    def add(month, rows, **how):
        rows = [f"{month}-{n},c{n % 5},{row}" for n, row in enumerate(rows)]
        path = file(table("Order,Customer,Price,Qty,Rebate,Tax,Total,Status", rows, month))
        return regulars.build(path, out=tmp_path / "shop", only=["value"], **how).receipt.net

    assert add(1, ["10,1,0,1,11,Layaway"] * 28, statuses={"Layaway": "sale"}) == 280
    assert add(2, ["10,1,0,1,11,Layaway", "10,2,4,1.6,17.6,paid"] * 13) == 280 + 13 * 26
    with pytest.raises(Question, match="Limbo"):
        add(3, ["10,1,0,1,11,Layaway", "10,1,0,1,11,Limbo"])


def test_a_twin_in_the_base_currency_is_asked_about(receipt):
    text = table("SubTotal,Tax,Total,BCSubTotal", ["10,1,11,10", "20,2,22,45", "30,3,33,30"])
    assert [read.net for read in answered(receipt, text, "several currencies")] == [85, 60]
    assert receipt(table("SubTotal,Tax,Total,BCSubTotal", ["10,1,11,10", "20,2,22,20"])).net == 30


@pytest.mark.parametrize("mark", [",", ".", " ", "'"])
def test_an_order_id_may_have_thousands_separators(receipt, mark):
    rows = "".join(f'2025-03-14,"12{mark}{140 + n}",{name},1\n' for n in range(6) for name in MENU)
    assert receipt("Date,Folio,Item,Amount\n" + rows).orders == 6


def test_words_in_a_short_file_without_headers_may_be_customers(receipt):
    text = "kit.9,Kit,48,2025-03-06\nnat,Nat,54,2025-03-07\nlu,Lu,20,2025-03-08\n"
    told = {"time": "4", "amount": "3"}
    with pytest.raises(Question, match="who ordered") as asked:
        receipt(text, map=told)
    reads = [receipt(text, map=told | answer["map"]) for answer in list(asked.value.answers.values())[:3]]
    assert [read.customers for read in reads] == [3, 3, 0]


def test_bare_decimal_commas_without_headers_have_an_answer(receipt):
    text = "2025-03-06,1,50,CASH\n2025-03-07,7,05,CASH\n2025-03-08,2,00,CASH\n"
    with pytest.raises(Question, match="decimal comma") as asked:
        receipt(text, map={"time": "1"})
    answer = asked.value.answers["2: the line's total, with its decimals in 3"]
    assert receipt(text, map={"time": "1"} | answer["map"]).net == pytest.approx(10.55)


@pytest.mark.parametrize(("head", "cells"), [("Type,Num", "Invoice,{}"), ("id,Amount Refunded", "ch_{},0")])
def test_a_billed_amount_in_a_known_layout_is_tried_against_added_columns(receipt, head, cells):
    def export(more, rows):
        return table(f"{head},Amount,{more}", [f"{cells.format(n)},{row}" for n, row in enumerate(rows)])

    read = receipt(export("Subtotal,Tax", ["11,10,1", "22,20,2", "36,30,6"]))
    assert read.files[0].layout != "generic" and read.net == 60
    assert [read.net for read in answered(receipt, export("Tip", ["11,1", "22,2"]), "includes 'Tip'")] == [30, 33]
    assert [read.net for read in answered(receipt, export("Tax Amount", ["11,1", "22,2"]), "includes")] == [30, 33]
    assert receipt(export("Converted Amount,Fee,Tax", ["10,9,0.55,0.05", "20,18,0.77,0.07"])).net == 30


@pytest.mark.parametrize("header", ["Salesperson", "Sold By", "Waiter", "Town"])
def test_staff_and_places_are_not_asked_about_as_customers(receipt, header):
    names = ["York", "Bath", "Hull", "Ely"] if header == "Town" else ["John Ek", "Mary Fox", "Tom Lee", "Sara Wu"]
    rows = [f"{names[n % 4]},{[*MENU][n % 3]},1" for n in range(12)]
    assert receipt(table(f"{header},Item,Amount", rows)).customers == 0


def test_numbers_of_tables_are_not_asked_about_as_money(receipt):
    assert receipt(table("Item,Table", ["Tea,14", "Bun,3", "Tea,27"])).orders == 3


def test_the_finest_column_of_goods_is_the_product_and_a_dozen_named_firms_are_asked_about(receipt):
    rows = [
        f"2025-03-{1 + n // 6:02},{n // 2 + 100},{['Steel', 'Carbon'][n % 2]},Roadster {n % 7},"
        f"Cycles {'ABCDEFGHIJKL'[n // 2 % 12]},9"
        for n in range(120)
    ]
    text = "\n".join(["date,order_id,frame_material,model,dealership_name,amount", *rows])
    read = answered(receipt, text, "'dealership_name' come again")[0]
    assert (read.customers, read.items, read.orders) == (12, 7, 60)


def test_shopifys_abandoned_checkouts_are_not_taken_for_sales(receipt):
    text = "Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price\n"
    text += "#38539795693818,a@b.co,,2026-03-29 10:26,1,Coat,279.20\n"
    assert [read.net for read in answered(receipt, text, "abandoned checkouts")] == [279.2]
