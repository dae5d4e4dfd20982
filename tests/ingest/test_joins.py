"""Orders, lines, products and customers in tables of their own."""

import zipfile
from datetime import date
from io import StringIO

import polars as pl
import pytest
from xlsxwriter import Workbook

import regulars
from regulars.ingest.sources import delimited

ORDERS = "id,created_at,customer_id,status\n1,2025-03-01 10:00,7,paid\n2,2025-03-02 11:00,8,paid\n"
ORDERS += "3,2025-03-03 12:00,7,cancelled\n"
LINES = "id,order_id,cake_id,quantity\n1,1,A,2\n2,1,B,1\n3,2,A,1\n4,3,B,9\n"
PRODUCTS = "cake_id,name,category_id,price,quantity,created_at\nA,Bun,1,3,500,2020-01-01\nB,Pie,2,5,40,2020-01-01\n"
CATEGORIES = "id,name\n1,Sweet\n2,Savoury\n"
PEOPLE = "id,name,email,created_at,total_spent\n7,Ann,ann@x.example,2021-01-01,90\n8,Bo,bo@x.example,2021-01-01,9\n"
DUMP = {"orders": ORDERS, "order_items": LINES, "cakes": PRODUCTS, "categories": CATEGORIES, "customers": PEOPLE}
APRIL = {
    "orders": "id,created_at,customer_id,status\n4,2025-04-01 10:00,8,paid\n",
    "order_items": "id,order_id,cake_id,quantity\n5,4,A,10\n",
}


@pytest.fixture
def dump(tmp_path):
    """Writes tables to a new folder."""

    def write(tables):
        folder = tmp_path / f"dump{len(list(tmp_path.iterdir()))}"
        for name, text in tables.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / f"{name}.csv").write_text(text)
        return folder

    return write


def figures(receipt):
    return receipt.orders, receipt.customers, receipt.net


@pytest.mark.parametrize("form", ["folder", "files", "zip", "sheets", "frames", "flags", "pieces"])
def test_however_the_tables_come(dump, tmp_path, monkeypatch, form):
    source, beside = dump(DUMP), {}
    files, frames = sorted(source.iterdir()), {name: pl.read_csv(StringIO(text)) for name, text in DUMP.items()}
    if form == "zip":
        with zipfile.ZipFile(source := tmp_path / "dump.zip", "w") as archive:
            for file in files:
                archive.write(file, file.name)
    elif form == "sheets":
        with Workbook(source := tmp_path / "dump.xlsx") as book:
            for name, frame in frames.items():
                frame.write_excel(book, name)
    elif form == "frames":
        source = [frames["cakes"].drop("created_at"), frames["order_items"], frames["orders"]]
    elif form == "flags":
        beside = {"items": [source / "cakes.csv", source / "categories.csv"], "customers": source / "customers.csv"}
    elif form == "pieces":
        monkeypatch.setattr(delimited, "PIECE_BYTES", 8)
    receipt = regulars.inspect(files[::-1] if form == "files" else source, **beside)
    assert (*figures(receipt), receipt.best_seller, receipt.first_day) == (2, 2, 14, "Bun", date(2025, 3, 1))
    assert receipt.warnings == []


def test_an_orders_money_counts_once(dump):
    orders = "order_id,date,discount,shipping,total,quantity\n1,2025-03-01,2,4,13,3\n2,2025-03-02,0,0,3,1\n"
    lines = "order_id,product,quantity,price\n1,Bun,2,3\n1,Pie,1,5\n2,Bun,1,3\n"
    receipt = regulars.inspect(dump({"a": orders, "b": lines}))
    assert (receipt.net, [check.agrees for check in receipt.checks]) == (12, [True])
    unpriced = {"a": "order_id,date,amount\n1,2025-03-01,10\n", "b": "order_id,sku,quantity\n1,A,2\n1,B,1\n"}
    assert regulars.inspect(dump(unpriced)).net == 10
    assert regulars.inspect(dump(unpriced | {"products": "sku,price\nA,3\nB,5\n"})).net == 10


@pytest.mark.parametrize("subtotal", [11, 9])
def test_an_orders_subtotal_may_be_before_its_discount_or_after(dump, subtotal):
    orders = f"order_id,date,subtotal,discount,tax,total\n1,2025-03-01,{subtotal},2,1,10\n"
    assert regulars.inspect(dump({"a": orders, "b": "order_id,sku,quantity,price\n1,A,2,3\n1,B,1,5\n"})).net == 9


def test_lines_whose_orders_have_no_id_are_refused_for_that(dump):
    with pytest.raises(regulars.InputError, match=r"order_items\.csv has no time.*same header in both"):
        regulars.inspect(dump({"orders": "date,total\n2025-03-01,5\n", "order_items": LINES}))


@pytest.mark.parametrize(("header", "how"), [("valor_total_venda", {}), ("Kassa", {"map": {"amount": "Kassa"}})])
def test_an_orders_money_under_any_header_is_not_multiplied(dump, header, how):
    tables = {"a": f"order_id,date,{header}\n1,2025-03-01,10\n", "b": "order_id,sku,quantity\n1,A,2\n1,B,1\n"}
    assert regulars.inspect(dump(tables), **how).net == 10


def test_other_tables_of_the_orders_add_nothing_and_are_named(dump):
    payments = "order_id,payment_date,amount\n1,2025-03-01,6\n1,2025-03-02,5\n2,2025-03-02,3\n"
    returns = "order_id,cake_id,quantity\n1,A,1\n"
    receipt = regulars.inspect(dump(DUMP | {"payments": payments, "returns": returns, "notes": "field,meaning\na,b\n"}))
    assert figures(receipt) == (2, 2, 14)
    assert "'notes.csv', 'payments.csv', 'returns.csv'" in receipt.warnings[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"order_items": LINES + "5,9,A,1\n"},
            r"order_items.csv, line 6 has '9' in 'order_id'.*not an order in orders.csv",
        ),
        ({"order_items": LINES + "5,2,Z,1\n"}, r"line 6 has 'Z' in 'cake_id'.*no price"),
        ({"order_items": LINES + "5,,A,1\n"}, r"line 6 has no day"),
    ],
)
def test_a_line_that_finds_nothing_is_never_lost_unasked(dump, change, message):
    with pytest.raises(regulars.InputError, match=message):
        regulars.inspect(folder := dump(DUMP | change))
    receipt = regulars.inspect(folder, unreadable="skip")
    assert (receipt.net, receipt.excluded_rows) == (14, 2)


def test_a_repeated_row_multiplies_nothing_and_a_contradiction_is_refused(dump):
    twice = {"orders": ORDERS + "1,2025-03-01 10:00,7,paid\n", "cakes": PRODUCTS + "A,Bun,1,3,1,2020-01-01\n"}
    assert figures(regulars.inspect(dump(DUMP | twice))) == (2, 2, 14)
    with pytest.raises(regulars.InputError, match=r"orders.csv, line 2 and line 5 differ"):
        regulars.inspect(dump(DUMP | {"orders": ORDERS + "1,2025-03-09 10:00,8,paid\n"}))
    with pytest.raises(regulars.InputError, match="no price, or several"):
        regulars.inspect(dump(DUMP | {"cakes": PRODUCTS + "A,Bun,1,4,1,2020-01-01\n"}))


def test_a_lines_own_id_is_not_its_product(dump):
    lines = "item_id,pedido_id,produto_id,preco\n1,1,4,2\n2,1,4,2\n"
    assert regulars.inspect(dump({"pedidos": "pedido_id,data\n1,2025-03-01\n", "itens": lines})).items == 1


def test_orders_without_lines_are_counted_in_a_warning(dump):
    receipt = regulars.inspect(dump(DUMP | {"orders": ORDERS + "4,2025-03-04 10:00,8,paid\n"}))
    assert "1 order of 4 with no lines" in receipt.warnings[0]


@pytest.mark.parametrize("name", ["{}/{}", "{}_{}"])
def test_two_months_may_use_the_same_numbers(dump, name):
    tables = {}
    for month, day, paid in (("march", "2025-03-01", 2), ("april", "2025-04-01", 30)):
        tables[name.format(month, "orders")] = f"order_id,date\n1,{day}\n"
        tables[name.format(month, "lines")] = f"order_id,sku,amount\n1,A,{paid}\n"
    assert regulars.inspect(dump(tables)).net_by_month == {"2025-03": 2, "2025-04": 30}


def test_a_line_does_not_take_another_stores_order_but_does_take_the_next_files(dump):
    def orders(*numbers):
        return "order_id,date\n" + "".join(f"{n},2025-03-0{n}\n" for n in numbers)

    lines = {"north_lines": "order_id,sku,amount\n1,A,2\n2,A,2\n3,A,2\n"}
    with pytest.raises(regulars.InputError, match=r"'3'.*not an order in north_orders"):
        regulars.inspect(dump(lines | {"north_orders": orders(1, 2), "south_orders": orders(1, 2, 3)}))
    assert regulars.inspect(dump(lines | {"orders_1": orders(1, 2), "orders_2": orders(3)})).net == 6


def test_two_stores_in_one_table_may_use_the_same_numbers(dump):
    orders = "store,order_id,date\nN,1,2025-03-01\nS,1,2025-04-01\n"
    lines = "store,order_id,sku,amount\nS,1,A,30\nN,1,A,2\n"
    assert regulars.inspect(dump({"orders": orders, "lines": lines})).net_by_month == {"2025-03": 2, "2025-04": 30}


def test_status_codes_are_looked_up_and_cannot_go_missing(dump, tmp_path):
    orders = ORDERS.replace("status", "status_id").replace("paid", "1").replace("cancelled", "2")
    tables = DUMP | {"orders": orders, "order_status": "status_id,status_value\n1,Delivered\n2,Cancelled\n"}
    assert build(dump(tables), tmp_path).receipt.net == 14
    with pytest.raises(regulars.InputError, match="Add that table too"):
        build(dump(APRIL | {"orders": APRIL["orders"].replace("status", "status_id").replace("paid", "2")}), tmp_path)


def build(source, home, **how):
    return regulars.build(source, home / "shop", only="segments", segments=1, **how)


def test_the_second_month_needs_only_its_orders_and_lines(dump, tmp_path):
    build(march := dump(DUMP), tmp_path)
    shop = build(dump(APRIL), tmp_path)
    assert shop.receipt.net_by_month == {"2025-03": 14, "2025-04": 30}
    assert shop.orders.select("name", "category").unique().sort("name").collect().rows() == [
        ("Bun", "Sweet"),
        ("Pie", "Savoury"),
    ]
    build(march, tmp_path)
    log = regulars.imports(tmp_path / "shop")
    assert (len(log.imports), len(log.sources)) == (2, 1)
    with pytest.raises(regulars.InputError, match="give that file too"):
        build(dump({"order_items": APRIL["order_items"]}), tmp_path)


def test_files_that_are_only_measured_are_priced_from_the_shop_too(dump, tmp_path):
    def everyone(*days):
        orders = [(f"{day}/{n}", day, n) for day in days for n in range(8)]
        return {
            "orders": "id,created_at,customer_id\n" + "".join(f"{order},{day},{n}\n" for order, day, n in orders),
            "order_items": "order_id,cake_id,quantity\n" + "".join(f"{order},A,1\n" for order, _, _ in orders),
        }

    build(dump(everyone("2025-03-01") | {"cakes": PRODUCTS}), tmp_path)
    how = {"assume_consent": True, "holdout": 0.5, "days": 2, "start": date(2025, 3, 2)}
    regulars.plan_campaign(tmp_path / "shop", "spring", **how)
    measured = regulars.measure_campaign(tmp_path / "shop", dump(everyone("2025-03-02", "2025-03-03")))
    assert measured.result.extra_spend.value == 0  # without money there would be none


def test_a_new_price_is_not_put_on_old_orders(dump, tmp_path):
    build(dump(DUMP), tmp_path)
    whole = {name: DUMP[name] + text.partition("\n")[2] for name, text in APRIL.items()}
    later = dump(DUMP | whole | {"cakes": PRODUCTS.replace("Bun,1,3", "Bun,1,4")})
    assert build(later, tmp_path).receipt.net_by_month == {"2025-03": 14, "2025-04": 40}
    assert build(later, tmp_path, overlap="correct").receipt.net_by_month == {"2025-03": 17, "2025-04": 40}


def test_one_table_of_sales_takes_its_prices_from_the_products_now_and_later(dump, tmp_path):
    header = "sale_id,date,product_id,units\n"
    products = "product_id,product_name,product_price\n1,Kite,$4.50\n"
    stock = "store_id,product_id,stock_on_hand\n1,1,5\n2,1,6\n"
    build(dump({"sales": header + "1,2025-03-01,1,2\n", "products": products, "inventory": stock}), tmp_path)
    assert build(dump({"sales": header + "2,2025-03-02,1,1\n"}), tmp_path).receipt.net == 13.5


def test_the_pizza_place_reads_as_it_is(data):
    receipt = regulars.inspect(data / "pizza_place")
    assert (receipt.orders, receipt.items, receipt.net) == (21_350, 91, 817_860.05)


def test_squares_customer_directory(file):
    directory = file("""
        Reference ID,First Name,Email Address,Square Customer ID,Last Visit,Transaction Count,Email Subscription Status
        5,Ann,ann@x.example,Q1,2025-03-01,4,subscribed
        6,Bo,bo@x.example,Q2,2025-03-01,2,unsubscribed
        ,Cy,cy@x.example,Q3,2025-03-01,1,unknown
    """)
    rows = "".join(f"2025-03-0{n},T{n},Tea,$2.00,$2.00,Q{n}\n" for n in (1, 2, 3))
    sales = file("Date,Transaction ID,Item,Gross Sales,Net Sales,Customer ID\n" + rows)
    for source, beside in (([sales, directory], None), (sales, directory)):
        orders, _ = regulars.ingest.read_orders(source, customers=beside)
        assert orders.people.sort("customer").collect().rows() == [
            ("Q1", "ann@x.example", True),
            ("Q2", "bo@x.example", False),
            ("Q3", "cy@x.example", None),
        ]


@pytest.mark.parametrize("cell", ["XFD1048576", "Z1048576"])
def test_a_stray_cell_far_from_a_sheets_table_is_named(tmp_path, cell):
    with Workbook(path := tmp_path / "orders.xlsx") as book:
        pl.DataFrame({"date": ["2025-03-01"], "amount": [5]}).write_excel(book, "Sales")
        book.get_worksheet_by_name("Sales").write(cell, "x")
    with pytest.raises(regulars.InputError, match=cell):
        regulars.inspect(path)
