import csv
import zipfile
from datetime import date, datetime

import fastexcel
import polars as pl
import pytest

from regulars.core.errors import InputError
from regulars.store.export import write_table

TEXTS = ["=1+1", "@SUM(A1)", "-2+3", "{=A1}", "+44 20 7946 0000", "0017", "Käse", "http://example.com"]
TABLE = pl.DataFrame({"=name": TEXTS, "label": pl.Series(TEXTS, dtype=pl.Enum(TEXTS)), "spend": [-1.5] * len(TEXTS)})


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(tmp_path):
    write_table(TABLE, path := tmp_path / "out.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    header, *rows = csv.reader(path.read_text(encoding="utf-8-sig").splitlines())
    assert header == ["'=name", "label", "spend"]
    assert rows == [[text, text, "-1.5"] for text in ["'=1+1", "'@SUM(A1)", "'-2+3", *TEXTS[3:]]]


def test_a_workbook_holds_no_formula_or_link(tmp_path):
    write_table(TABLE, path := tmp_path / "out.xlsx")
    sheet = zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet
    assert pl.read_excel(path).rows() == TABLE.rows()


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.parquet"):
        write_table(TABLE, tmp_path / "out.doc")


def test_a_workbook_holds_every_row_whatever_its_headers_and_types(tmp_path):
    columns = {"Email": ["a@x.example", "b@x.example"], "email": ["c", None], "^n.*$": [1.5, 2.5], "ok": [True, False]}
    table = pl.DataFrame(columns | {"day": [date(2024, 2, 29)] * 2, "card": [2**62 + 1, 7], "tags": [["a"], []]})
    write_table(table, path := tmp_path / "out.xlsx")
    read = fastexcel.read_excel(path).load_sheet(0).to_polars()
    assert read.columns == table.columns
    assert read.rows() == [
        ("a@x.example", "c", 1.5, True, datetime(2024, 2, 29), str(2**62 + 1), "['a']"),
        ("b@x.example", None, 2.5, False, datetime(2024, 2, 29), "7", "[]"),
    ]


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"note": ["", "x" * 32_768]}, "'note' has more in row 2"), ({str(n): [1] for n in range(16_385)}, "columns")],
)
def test_what_a_sheet_would_cut_off_is_refused(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        write_table(pl.DataFrame(columns), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())
