"""A whole basket in one cell."""

import json

import polars as pl
import pytest
from shopkeeping import SmallShop

import regulars
from regulars.ingest import ReadSettings, read_orders

BASKETS = [{"Mug": 2, "Coaster": 1}, {"Mug": 1}, {"Coaster": 4, "Tea (green, loose)": 1, "Mug": 1}, {"Coaster": 1}]
UNITS = {"Mug": 4, "Coaster": 6, "Tea (green, loose)": 1}


def table(cells, header="Product", **more):
    days = [f"2025-03-{n + 1:02}" for n in range(len(cells))]
    return pl.DataFrame({"date": days, header: cells, "total": [10.0] * len(cells), **more})


def units(rows, **how):
    orders, receipt = read_orders(rows, ReadSettings(**how))
    assert (receipt.orders, receipt.net) == (len(rows), 10 * len(rows))
    lines = pl.read_parquet(orders.paths).drop_nulls("item")
    sold = lines.select(item=orders.items["item"].gather(lines["item"].to_physical()), units="quantity")
    return dict(sold.group_by("item").sum().iter_rows())


def each(basket):
    return [name for name, count in basket.items() for _ in range(count)]


@pytest.mark.parametrize(
    "write",
    [
        lambda basket: ", ".join(f"{count}× {name}" for name, count in basket.items()),
        lambda basket: "\r\n".join(f"{count} x {name}" for name, count in basket.items()),
        lambda basket: "; ".join(f"{name} x{count}" for name, count in basket.items()),
        lambda basket: "|".join(f"{name} ({count})" for name, count in basket.items()),
        lambda basket: ", ".join(f"{count} x {name}" if count > 1 else name for name, count in basket.items()),
        lambda basket: ", ".join(f"{name} x{count}" if count > 1 else name for name, count in basket.items()),
        lambda basket: ",".join(each(basket)),
        lambda basket: str(each(basket)),
        lambda basket: "; ".join(f"{name} (R$ 7.00)" for name in each(basket)),
        lambda basket: ", ".join(f"{name} x{count} @ 2.50" for name, count in basket.items()),
        lambda basket: ";".join(f"{name}:{count}" for name, count in basket.items()),
        lambda basket: str([f"{name} x{count}" for name, count in basket.items()]),
        lambda basket: str(list(basket.items())),
        lambda basket: json.dumps([{"id": 1, "name": name, "qty": count} for name, count in basket.items()]),
        str,
    ],
)
@pytest.mark.parametrize(
    "more", [{"order": [1, 2, 3, 4]}, {"header": "Items ordered", "customer": ["a", "b", None, "a"]}]
)
def test_every_way_of_listing_gives_the_same_units_orders_and_money(write, more):
    assert units(table(list(map(write, BASKETS)), **more)) == UNITS


@pytest.mark.parametrize(
    "names",
    [
        ["Tea, large", "Tea, small", "Coffee, large", "Tea", "Coffee"],
        ["2 x 4 beam", "2 x 6 beam", "12 x 330ml cola"],
        ["Screws M4 x 20", "Screws M5 x 30"],
        ["Milk 3,2%", "Milk", "Fish + chips", "Eggs (12)"],
    ],
)
@pytest.mark.parametrize("header", ["Product", "Item"])
def test_a_name_is_not_split(names, header):
    assert units(table(names, header)) == dict.fromkeys(names, 1)


def test_a_counted_name_keeps_its_comma_and_a_blank_basket_its_money():
    assert units(table(["1× Mug, blue, 2× Coaster", None, "1× Mug, blue"])) == {"Mug, blue": 2, "Coaster": 2}


def test_codes_that_are_listed_alike_are_the_ids():
    rows = table(["1× Mug, 2× Coaster", "1× Mug", None], "Product name", sku=["M, C", "M", None])
    assert units(rows) == {"M": 2, "C": 2}


def test_orders_in_json_share_their_money_by_the_prices_in_them(tmp_path):
    items = [{"title": "Mug", "quantity": 2, "price": 12.0}, {"title": "Coaster", "quantity": 1, "price": 6.0}]
    (path := tmp_path / "orders.json").write_text(
        json.dumps([{"date": "2025-03-01", "total": 15, "line_items": items}])
    )
    assert read_orders(path)[0].items.select("name", "revenue").rows() == [("Coaster", 3), ("Mug", 12)]


def test_counted_products_are_found_under_any_header():
    assert units(table(["Beer x4 + Tea x2", "Beer x1"], "Getränke")) == {"Beer": 5, "Tea": 2}


def test_the_user_has_the_last_word():
    assert units(table(["Jam, Tea"], "Stuff"), map={"basket": "Stuff"}) == {"Jam": 1, "Tea": 1}
    assert units(table(["1× Jam, 1× Tea"]), map={"basket": ""}) == {"1× Jam, 1× Tea": 1}


def test_a_later_export_is_split_as_the_first_was_and_an_overlap_counts_once(tmp_path):
    shop, first = SmallShop(tmp_path), table(["Jam, Tea", "Tea, Pot", "Pot", "Tea"], customer=["a", None, "b", None])
    shop.add(first)
    later = pl.concat([first.tail(3), table(["Bun, Pie"], customer=["a"]).with_columns(date=pl.lit("2025-03-05"))])
    receipt = shop.add(later).receipt
    assert (receipt.orders, receipt.items, receipt.net) == (5, 5, 50)
    assert regulars.load(shop.path).orders.filter(item="Pie").collect()["amount"].to_list() == [5]
