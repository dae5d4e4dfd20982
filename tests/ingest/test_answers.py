"""Questions at a terminal, saved answers, and the file of excluded rows."""

import io
import sys
from datetime import date

import polars as pl
import pytest

from regulars import InputError
from regulars.ingest import ReadSettings
from regulars.pipeline.reading import read

DOUBTFUL = "Who,date,amount,currency\nk,03/04/2025,10,EUR\nj,05/06/2025,100,SEK\n"


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_answers_are_asked_saved_and_reused_for_the_same_headers(file, tmp_path, monkeypatch, caplog):
    with monkeypatch.context() as terminal:
        terminal.setattr(sys, "stdin", Terminal("2\n1\n0.1\n"))
        terminal.setattr(sys, "stderr", Terminal())
        reading = read(file(DOUBTFUL), ReadSettings(map={"customer": "who"}), tmp_path)
    assert (reading.receipt.net, reading.receipt.first_day) == (20, date(2025, 3, 4))
    reading.remember(tmp_path)

    again = read(file(DOUBTFUL), ReadSettings(), tmp_path).receipt
    assert (again.net, again.customers, again.first_day) == (20, 2, date(2025, 3, 4))
    assert "SEK=0.1" in caplog.text
    with pytest.raises(InputError, match="--date-order"):
        read(file("client,date,amount\nk,03/04/2025,10\n"), ReadSettings(), tmp_path)


def test_excluded_rows_are_listed_with_their_reasons(file, tmp_path):
    path = file(
        """
        customer,order,date,item,amount,status
        k,1,2025-01-01,Tea,8,paid
        k,1,2025-01-01,Tip,1,paid
        =j,2,2025-01-02,Tea,8,failed
        Total,3,,,17,
        """
    )
    reading = read(path, ReadSettings())
    reading.save(tmp_path)
    listed = tmp_path / "public" / "excluded.csv"
    assert pl.read_csv(listed).select("line", "reason", "amount").rows() == [
        (3, "Tips", 1),
        (4, "Cancelled, void or failed", 8),
        (5, "A total, not a sale", 17),
    ]
    assert [(check.stated, check.agrees) for check in reading.receipt.checks] == [(17, True)]


def test_inspect_never_writes_over_its_input(cli, file):
    path = file("date,amount\n2025-01-01,1\n")
    assert cli("inspect", path, "--excluded", path).code == 2
    assert cli("inspect", path, "--as-of", "tomorrow").code == 2
    assert "1 order," in cli("inspect", path).out
