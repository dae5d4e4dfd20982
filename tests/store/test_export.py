import csv
import zipfile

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
