"""A refusal names its true cause, and the command in it can be pasted."""

import os
import re
import shlex

import pytest
from readings import answered, table

from regulars import InputError, Question
from regulars.app.messages import in_words
from regulars.ingest import read_table

SALES = table("Item,Quantity,Amount", ["Mug,1,10", "Hat,2,30", "Mug,1,10"])


def test_a_table_without_days_below_the_orders_is_named(receipt):
    moves = "When,Way,What\n19 June 2026,OUT,Fan\n20 June 2026,OUT,Lamp\n"
    with pytest.raises(InputError, match="several tables, one below another"):
        receipt(f"== Stock ==\n{moves}\n== Profit ==\nMonth,Sales,Purchases,Profit,Status\nJan,70,120,-50,Loss\n")
    with pytest.raises(InputError, match="line 6 heads a second table"):
        receipt(SALES + "Sums\nOne,Two,Three,Four,Five\nJan,1,2,3,4\n")


@pytest.mark.parametrize(
    "below", ["Date,Supplier,Units,Cost\n2025-03-02,Acme,9,90\n", "Bulan,Masuk,Keluar,Laba\nJan,5,9,4\n"]
)
def test_the_rows_of_a_second_table_are_no_sales(receipt, below):
    assert [read.net for read in answered(receipt, f"{SALES}\n{below}", "line 7 has .* a second table")] == [50]


def test_a_repeated_header_or_a_groups_title_starts_no_second_table(receipt):
    later = table("Item,Quantity,Amount", ["Tea,1,4"], month=4)
    assert receipt(f"{SALES}\n{later}").net == 54
    assert receipt(f"{SALES}\nNorth,Leeds,Upstairs,\n2025-03-04,Tea,1,4\n").net == 54


def test_a_table_above_the_one_that_is_read_is_mentioned(receipt):
    read = receipt(f"Day,Guests,Takings\n2025-03-01,1,10\n2025-03-02,2,30\n\n{SALES}")
    assert read.net == 50 and any("Another table, of 2 dated rows" in words for words in read.warnings)


def test_ragged_rows_without_a_header_keep_their_separator_and_first_row(receipt):
    text = (
        "2026-01-08,13:39:39,Eve,Ann,Al,Town,[Cap:2; ],60,10.0,Eve\n"
        "2026-01-08,15:39:11,Eve,Bo,Al,Mall,[Cap:2; ],60,10.0,Eve\n"
        "2026-01-11,02:37:45,D6,Cy,Bob,Town,[Cap:1; Cap:1; ],60.00,Card\n"
        "2026-01-11,12:00:47,7E,Di,Bob,Town,[Cap:1; ],30.00,Cash\n"
    )
    with pytest.raises(Question, match="order's time, but '1'"):
        receipt(text)
    read = receipt(text, map={"time": "1", "amount": "8", "customer": "4", "name": ""})
    assert (read.orders, read.net) == (4, 210)


def test_a_long_row_without_a_header_is_not_said_to_lie_under_one(receipt):
    text = "2025-03-01,7,1.50\n" * 300 + "2025-03-02,7,1,50\n"
    with pytest.raises(InputError, match="line 301 has 4 cells where others have 3, and no header"):
        receipt(text, map={"time": "1", "customer": "2", "amount": "3"})


@pytest.mark.parametrize("title", ["Our members\n", "Members, as of May 2025\n\n", "Acme Ltd\nExported 2025-05-01\n"])
def test_titles_above_a_list_of_one_column_are_passed_over(file, title):
    assert read_table(file(f"{title}Email\na@b.co\nc@d.co\n")).to_dict(as_series=False) == {
        "Email": ["a@b.co", "c@d.co"]
    }


@pytest.mark.skipif(os.name == "nt", reason="splits as a POSIX shell does")
def test_flags_with_the_shops_own_words_can_be_pasted(receipt):
    with pytest.raises(Question) as asked:
        receipt(table("Item,Amount,Status", ["Mug,10,Paid", "Hat,20,Bob's $tab"]))
    assert shlex.split(re.search(r"as in (.*)\. If", asked.value.remedy)[1]) == ["--status", "Bob's $tab=sale"]
    with pytest.raises(Question) as asked:
        receipt(table("Item,Amount,Driver's tip", ["Mug,10,1", "Hat,20,2"]).replace("Amount", "Total"))
    words = shlex.split(asked.value.remedy)
    assert {"included_tax=Driver's tip", "Driver's tip"} <= set(words)
    assert "s tip'" not in in_words(asked.value.remedy).partition(" to take")[0]
