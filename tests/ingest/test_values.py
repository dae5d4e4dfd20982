"""Numbers, days and ids as they are written, and the refusal to guess."""

from datetime import date, datetime

import polars as pl
import pytest

from regulars import InputError
from regulars.core.text import find_column
from regulars.ingest import read_table
from regulars.ingest.values.numbers import read_numbers
from regulars.ingest.values.spelling import Spelling
from regulars.ingest.values.times import read_times


def parsed(reader, cells):
    return reader(pl.Series("x", list(cells)), Spelling(lines=pl.Series(range(len(cells)))))


def test_numbers():
    right = {"1.234,56": 1234.56, "1,234.56": 1234.56, "1 234,5 €": 1234.5, "-$4.50": -4.5, "$-4.50": -4.5}
    right |= {
        "($5.00)": -5,
        "5.00-": -5,
        "−3": -3,
        "'-70": -70,
        "3,-": 3,
        "CHF 1'200.50": 1200.5,
        "1,23,456.00": 123456,
    }
    right |= dict.fromkeys(["10k", "1€50", "1.2.3", "inf", "12 34", "--3", "1e400", "."])
    assert dict(zip(right, parsed(read_numbers, right).values, strict=True)) == right


def test_times():
    evening = ["2025-03-14T17:05:00+01:00", "14.03.2025 17:05 Uhr", "Mar 14, 2025 5:05:00 PM", "14 mars 2025 à 17h05"]
    evening += [
        "Fri, 14 Mar 2025 17:05:00 -0700",
        "1741971900",
        "1741971900000",
        "20250314170500",
        "14/3/25 5:05pm PST",
    ]
    days = ["2025/03/14", "20250314", "45730", "14-Mar-25", "March 14th, 2025", "14. März 2025", "2025年3月14日"]
    right = dict.fromkeys(evening, datetime(2025, 3, 14, 17, 5)) | dict.fromkeys(days, datetime(2025, 3, 14))
    right |= {"2025-03-14 12:10 AM": datetime(2025, 3, 14, 0, 10)}
    right |= dict.fromkeys(["2025-02-30", "2025-03-14 25:00", "soon", "0000-00-00", "March 2025", "17"])
    assert dict(zip(right, parsed(read_times, right), strict=True)) == right


def test_one_telling_value_settles_a_column_whatever_its_separators(receipt):
    assert receipt("date,amount\n03/04/2025,1\n25.04.2025,1\n").first_day == date(2025, 4, 3)
    assert receipt("date;amount\n2025-01-01;1.200\n2025-01-02;3,5\n").net == 1203.5
    assert receipt("date,amount\n2025-01-01,1.200\n2025-01-02,3.5\n").net == 4.7


@pytest.mark.parametrize(
    ("text", "message", "how", "net"),
    [
        ("date;amount\n2025-01-01;1.200\n", "line 2 has '1.200'.*--decimal", {"decimal": "comma"}, 1200),
        ('date,amount,x\n2025-01-01,1,"a\nb"\n2025-01-02,n/a,\n', "line 4 has 'n/a'", {"unreadable": "skip"}, 1),
        ("date,amount\n2025-01-01,1\n,2\n2025-01-03,4\n", "line 3 has no day", {"unreadable": "skip"}, 5),
        ("date,amount\n2025-01-01,€1\n2025-01-02,£2\n", "EUR, GBP.*--rate", {"rate": {"eur": 1, "£": 2}}, 5),
        ("date,amount\n12-24,3\n", "no year.*--year", {"year": 2024}, 3),
        ("date,price,discount\n2025-01-01,10,0.2\n", "money or a share", {"map": {"discount_rate": "discount"}}, 8),
        ("date,Amount (EUR),Amount (USD)\n2025-01-01,1,2\n", "could each", {"map": {"amount": "amount (usd)"}}, 2),
        ("date,amount,action\n2025-01-01,1,7\n", "action '7'", {"actions": {"7": "purchase"}}, 1),
        (
            "order,date,item,Total\n1,2025-01-01,a,9\n1,2025-01-01,b,9\n2,2025-01-01,a,4\n2,2025-01-01,c,4\n",
            "order_total=Total",
            {"map": {"order_total": "Total"}},
            13,
        ),
    ],
)
def test_doubt_is_refused_until_the_flag_settles_it(receipt, text, message, how, net):
    with pytest.raises(InputError, match=message):
        receipt(text)
    assert receipt(text, **how).net == net


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("date,amount\n13/01/2025,1\n01/13/2025,1\n", "day first.*month first"),
        ("date,amount\n2025-01-01,1,50\n2025-01-02,3\n2025-01-03,3\n", "line 2 has 3 cells"),
        ('date,item\n2025-01-01,"Tea\n2025-01-02,Mug\n', "line 2 has a quote"),
        ("order,date\n1.1E+18,2025-01-01\n", "lost digits"),
        ("order,date,status\n1,2025-01-01,Cancelled\n", "no orders"),
        (",".join(f"c{n}" for n in range(5001)), "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_input(receipt, text, message):
    with pytest.raises(InputError, match=message):
        receipt(text)


def test_tables_are_typed_and_codes_stay_text(file):
    path = file(
        """
        Spring mailing

        ID;Arm;Spend;Zip;Opened;Sent;Visits
        1;None;1.234,50 €;01234;TRUE;14.03.2025;3
        2;mail;;99999;false;01.04.2025;NA
        Total;;1.234,50 €;;;;3
        """
    )
    assert read_table(path, text=("id", "arm")).rows() == [
        ("1", "None", 1234.5, "01234", True, date(2025, 3, 14), 3),
        ("2", "mail", None, "99999", False, date(2025, 4, 1), None),
    ]


def test_labels_and_verbatim_cells_are_not_tidied(file):
    path = file("arm,spend\nNA ,20.0\n1.10,NULL\n")
    assert read_table(path, labels=("Arm",)).rows() == [("NA", 20), ("1.10", None)]
    assert read_table(path, verbatim=True).rows() == [("NA ", "20.0"), ("1.10", "NULL")]


def test_columns_are_found_in_any_case_and_spacing():
    assert find_column(["Test Arm", "x"], "test_arm") == "Test Arm"
    with pytest.raises(InputError, match=r"--arm 'y' is not a column.*'Test Arm', 'x'"):
        find_column(["Test Arm", "x"], "y", "--arm")


@pytest.mark.parametrize("plain", ['"{}"', "{}"])
def test_rows_that_a_spreadsheet_saved_as_one_cell_each(receipt, plain):
    rows = [plain.format("date,item,amount"), '"2025-03-01,""Tea, green"",5"', plain.format("2025-03-02,Jam,2")]
    read = receipt("\n".join(rows))
    assert (read.net, read.items) == (7, 2)


def test_a_first_row_of_short_numbers_is_no_header(file):
    assert len(read_table(file("f1;1;1600;3;4800\nf1;2;700;2;1400\n"))) == 2
    assert read_table(file("shop;2023;2024\nnorth;5;7\n")).columns == ["shop", "2023", "2024"]
