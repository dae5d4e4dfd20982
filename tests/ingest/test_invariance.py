"""How a table is saved, ordered or cut into pieces changes nothing."""

import gzip
import zipfile
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from regulars import InputError
from regulars.api.inspect import inspect
from regulars.ingest import intake, read_orders
from regulars.ingest.sources import delimited, opening


def shop(seed, orders=40):
    rng = np.random.default_rng(seed)
    order = np.repeat(np.arange(orders), rng.integers(1, 4, orders))
    customers = ["007", "7", "Zoë", "a@x.example", "A@X.example", None, "k1", "k2"]
    items = ["Käse", 'Pizza 12"', "Mug, large; blue", "Tea", "Postage"]
    quantity = rng.integers(1, 4, len(order)) * rng.choice([1, -1], orders, p=[0.9, 0.1])[order]
    return pl.DataFrame(
        {
            "customer": pl.Series(customers)[rng.integers(8, size=orders)[order]],
            "order": order + 100,
            "time": [datetime(2025, 1, 10, 9, 30) + timedelta(hours=13 * int(n)) for n in order],
            "item": pl.Series(items)[rng.integers(5, size=len(order))],
            "quantity": quantity,
            "amount": (quantity * rng.uniform(1, 900, len(order))).round(2),
            "status": rng.choice(["paid", "paid", "paid", "cancelled", "refunded"], orders)[order],
        }
    )


def figures(receipt):
    return receipt.model_dump(exclude={"files", "assumptions"})


def save(table, path, form, separator, encoding, days, comma, title):
    if form == "xlsx":
        table.write_excel(path := path.with_suffix(".xlsx"), position="A3" if title else "A1")
    elif form in ("parquet", "ndjson", "json", "ipc"):
        getattr(table, f"write_{form}")(path)
    else:
        text = table.write_csv(separator=separator, datetime_format=days, decimal_comma=comma, line_terminator="\r\n")
        data = (("Orders für März\r\n\r\n" if title else "") + text).encode(encoding)
        if form == "zip":
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("export/orders.csv", data)
                archive.writestr("__MACOSX/._orders.csv", b"\0")
        else:
            path.write_bytes(gzip.compress(data) if form == "gzip" else data)
    return path


@settings(max_examples=30)
@given(
    seed=st.integers(0, 1000),
    form=st.sampled_from(["csv", "csv", "csv", "gzip", "zip", "xlsx", "parquet", "ndjson", "json", "ipc"]),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    days=st.sampled_from(["%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M", "%m/%d/%y %I:%M %p", "%d %b %Y %H:%M", "%FT%T-07:00"]),
    comma=st.booleans(),
    title=st.booleans(),
    header=st.sampled_from([str, str.upper, " {} ".format]),
)
def test_saving_a_table_another_way_leaves_the_receipt_unchanged(tmp_path_factory, seed, header, **way):
    table = shop(seed)
    saved = save(table.rename(header).reverse(), tmp_path_factory.mktemp("saved") / "orders", **way)
    assert figures(inspect(saved)) == figures(inspect(table))


def test_net_agrees_with_a_plain_sum_for_every_kind_of_frame():
    table = shop(1).filter(pl.col("status") != "refunded")
    goods = table.filter(pl.col("status") == "paid", pl.col("item") != "Postage")
    for frame in (table, table.lazy(), table.to_pandas(), table.to_arrow()):
        receipt = inspect(frame)
        assert receipt.net == pytest.approx(goods["amount"].sum())
        assert receipt.orders == goods.filter(pl.col("quantity") > 0)["order"].n_unique()


def assert_same_orders(one, other):
    assert_frame_equal(one.sample(1).lines, other.sample(1).lines, check_exact=True)
    assert_frame_equal(one.items, other.items, check_exact=True)


@pytest.mark.parametrize("arrangement", ["together", "shuffled", "one stray"])
def test_pieces_shards_and_row_order_change_nothing(tmp_path, monkeypatch, arrangement):
    table = shop(2, 200).with_columns(note=pl.lit("two\nlines"))
    whole, receipt = read_orders(table)
    stray = table["order"].is_duplicated().arg_true()[9]
    moved = {
        "together": table,
        "shuffled": table.sample(fraction=1, shuffle=True, seed=0),
        "one stray": pl.concat([table[:stray], table[stray + 1 : 300], table[stray : stray + 1], table[300:]]),
    }[arrangement]
    moved.write_csv(path := tmp_path / "orders.csv", datetime_format="%m/%d/%Y %H:%M")
    monkeypatch.setattr(delimited, "PIECE_BYTES", 2000)  # some pieces hold only ambiguous days
    monkeypatch.setattr(intake, "SHARD_LINES", 150)
    split, again = read_orders(path, shards=5)
    assert_same_orders(whole, split)
    assert figures(again) == figures(receipt)


@pytest.mark.parametrize(("number", "orders"), [("1", 1), ("", 300)])
def test_pieces_with_no_order_of_their_own(file, monkeypatch, number, orders):
    monkeypatch.setattr(delimited, "PIECE_BYTES", 1000)
    receipt = inspect(file("order,date,item,amount,status\n" + f"{number},2025-01-01,Tea,2,paid\n" * 300))
    assert (receipt.orders, receipt.net) == (orders, 600)


def test_rows_after_the_as_of_day_change_nothing():
    table, day = shop(3), date(2025, 1, 20)
    later = pl.col("time").dt.date() > day
    table = table.with_columns(
        name=pl.when(later).then(pl.lit("Renamed")),
        item=pl.when(later & (pl.col("quantity") > 2)).then(pl.lit("AAA")).otherwise("item"),
    )
    assert_same_orders(read_orders(table, as_of=day)[0], read_orders(table.filter(~later), as_of=day)[0])


def test_a_failed_formula_is_not_a_blank(tmp_path):
    from xlsxwriter import Workbook

    with Workbook(path := tmp_path / "orders.xlsx") as book:
        book.add_worksheet("Notes").write("A1", "Exported by the till")
        sheet = book.add_worksheet("Sales")
        sheet.write_row("B3", ["date", "amount"])
        sheet.write_row("B4", ["2025-01-01", 1.234])
        sheet.write("B5", "2025-01-02")
        sheet.write_formula("C5", "=1/0", None, "#DIV/0!")
    with pytest.raises(InputError, match=r"Sales\), row 5 has '#ERROR!' in 'amount'"):
        inspect(path)
    assert inspect(path, unreadable="skip").net == 1.234


def test_a_failed_formula_in_an_old_workbook_is_not_a_blank(tmp_path):
    import xlwt

    book = xlwt.Workbook()
    book.add_sheet("Notes").write(0, 0, "Exported by the till")
    sheet = book.add_sheet("Sales")
    for row, cells in enumerate([["date", "amount"], ["2025-01-01", 1.234], ["2025-01-02"]], 2):
        for column, cell in enumerate(cells, 1):
            sheet.write(row, column, cell)
    sheet.row(4).set_cell_error(2, "#DIV/0!")
    book.save(path := tmp_path / "orders.xls")
    with pytest.raises(InputError, match=r"Sales\), row 5 has '#ERROR!' in 'amount'"):
        inspect(path)
    assert inspect(path, unreadable="skip").net == 1.234


def test_a_folder_of_parts_is_one_table(tmp_path):
    table = shop(4)
    for n in range(2):
        table[n::2].write_parquet(tmp_path / f"part-{n}.parquet")
    assert figures(inspect(tmp_path)) == figures(inspect(table))


def test_archives_that_unpack_too_far_and_damaged_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "FREE_EXPANSION", 1000)
    packed = gzip.compress(b"date\n" * 1_000_000)
    cases = [(packed, "times its size"), (packed[:20], "damaged"), (b"PAR1 cut short", "damaged")]
    for data, message in [*cases, (b"PK\x03\x04 cut short", "damaged"), (bytes(range(256)), "not a table")]:
        (path := tmp_path / "orders").write_bytes(data)
        with pytest.raises(InputError, match=message):
            inspect(path)
