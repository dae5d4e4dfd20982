from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from regulars.core.blocks import Table, Text, show
from regulars.core.display import Shown
from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.stats import boosting


class Inner(Record):
    weights: np.ndarray


class Model(Record):
    day: date
    inner: list[Inner]
    table: pl.DataFrame
    matrix: sparse.csr_array


def model(weights):
    table, matrix = pl.DataFrame({"id": ["007"]}), sparse.csr_array(np.eye(2))
    return Model(day=date(2025, 3, 1), inner=[Inner(weights=weights)], table=table, matrix=matrix)


def test_a_record_comes_back_as_it_was(tmp_path):
    model(np.arange(3, dtype=np.float32)).save(tmp_path)
    back = Model.load(tmp_path)
    assert back.day == date(2025, 3, 1)
    np.testing.assert_array_equal(back.inner[0].weights, np.arange(3, dtype=np.float32), strict=True)
    assert back.table.rows() == [("007",)]
    assert back.matrix.toarray().tolist() == [[1, 0], [0, 1]]


def test_nothing_is_pickled(tmp_path):
    with pytest.raises(ValueError, match="allow_pickle"):
        model(np.array([object()])).save(tmp_path)


@pytest.mark.parametrize(
    ("value", "spec", "text"),
    [
        (1234567, None, "1,234,567"),
        (999.7, None, "1,000"),
        (0.12345, ".1%", "12.3%"),
        (-0.001, "money", "0.00"),
        (12345.6, "money", "12,346"),
        (float("nan"), None, "–"),
    ],
)
def test_values_are_shown_for_people(value, spec, text):
    assert show(value, spec) == text


def test_users_text_stays_text_in_the_terminal_and_the_notebook():
    name = "[red]<img src=x>\x1b[2J"

    class Result(Shown):
        def blocks(self):
            return [Text(text=name), Table(data=pl.DataFrame({name: [name]}))]

    assert repr(Result()).count("[red]<img src=x>") == 3
    assert "\x1b" not in repr(Result())
    html = Result()._repr_html_()
    assert html.count("&lt;img src=x&gt;") == 4 and "<img" not in html  # a cell carries its header too


def test_a_missing_openmp_names_the_package(monkeypatch):
    def refuse(*_):
        raise OSError("libgomp.so.1: cannot open shared object file")

    with pytest.raises(InputError, match="apt install libgomp1"), monkeypatch.context() as patch:
        patch.setattr("builtins.__import__", refuse)
        boosting.lightgbm()
