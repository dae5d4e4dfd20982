"""A folder of exports usually holds other things too."""

from datetime import date, timedelta

import pytest

import regulars
from regulars.api.inspect import inspect
from regulars.core.errors import InputError
from regulars.store.folder import MARKER

ORDERS = "order,date,customer,sku,amount\n1,2025-03-01,k,A,5\n"
PEOPLE = "customer,created at,email\nk,2024-01-01,k@x.example\nj,2024-01-02,j@x.example\n"


def test_the_catalogue_and_customers_are_not_orders(tmp_path):
    for name, text in {"march.csv": ORDERS, "items.csv": "sku,name\nA,Tea\n", "people.csv": PEOPLE}.items():
        (tmp_path / name).write_text(text)
    read = inspect(tmp_path, items=tmp_path / "items.csv", customers=str(tmp_path / "people.csv"))
    assert (read.orders, read.customers, read.best_seller) == (1, 1, "Tea")
    found = inspect(tmp_path)
    assert (found.orders, found.customers, found.best_seller, found.gaps) == (1, 1, "Tea", read.gaps)
    (tmp_path / "people.csv").write_text(PEOPLE.replace("k,", "stranger,"))
    with pytest.raises(InputError, match=r"people\.csv.*--customers"):
        inspect(tmp_path, items=tmp_path / "items.csv")


def test_a_shop_folder_inside_is_passed_over(tmp_path):
    (tmp_path / "march.csv").write_text(ORDERS)
    (shop := tmp_path / "shop").mkdir()
    (shop / MARKER).write_text("{}")
    (shop / "excluded.csv").write_text("order,time,amount\n9,2025-03-01,70\n")
    assert inspect(tmp_path).net == 5
    with pytest.raises(InputError, match="written by Regulars"):
        inspect(shop)


def test_saved_excluded_rows_are_not_read_again(tmp_path):
    (tmp_path / "march.csv").write_text("order,date,amount,status\n1,2025-03-01,5,\n2,2025-03-01,70,cancelled\n")
    inspect(tmp_path / "march.csv", excluded=tmp_path / "left_out.csv")
    assert inspect(tmp_path).net == 5


def days(folder, numbers):
    folder.mkdir(exist_ok=True)
    for n in numbers:
        rows = (f"{n}-{k},{date(2025, 1, 1) + timedelta(n)} 1{k}:00,c{(n + k) % 9},Tea,2,paid\n" for k in range(3))
        (folder / f"day{n:03}.csv").write_text("order,date,customer,item,amount,status\n" + "".join(rows))
    return folder


def test_many_daily_files_are_one_export_that_still_names_each(tmp_path):
    folder = days(tmp_path / "days", range(120))
    text = (folder / "day007.csv").read_text()
    (folder / "day007 again.csv").write_text(text)
    (late := folder / "day100.csv").write_text(late.read_text().replace("paid", "cancelled", 1))
    receipt = inspect(folder, excluded=tmp_path / "left_out.csv")
    assert (receipt.orders, receipt.net, len(receipt.files)) == (359, 718, 3)
    assert "day100.csv,2,Cancelled" in (tmp_path / "left_out.csv").read_text().replace('"', "")
    late.write_text(late.read_text().replace(",2,paid", ",two,paid"))
    with pytest.raises(InputError, match=r"day100\.csv, line 3 has 'two'"):
        inspect(folder)


def test_a_day_that_is_missing_from_many_files_removes_no_stored_order(tmp_path):
    how = {"out": tmp_path / "shop", "only": "segments", "segments": 1}
    regulars.build(days(tmp_path / "first", range(110)), **how)
    assert regulars.build(days(tmp_path / "later", set(range(120)) - {50}), **how).receipt.orders == 360
