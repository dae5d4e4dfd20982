import polars as pl

from regulars.history.margin import line_margins

LINES = pl.DataFrame({"amount": 10.0, "quantity": 2.0, "item": [0, 0, 0, 1, None]})


def test_a_line_takes_the_best_source_that_it_has():
    lines = LINES.with_columns(
        profit=pl.Series([1.0, None, None, None, None]), cost=pl.Series([8.0, 8.0, None, None, None])
    )
    assert line_margins(lines, pl.Series([3.5, None])).to_list() == [1, 2, 3, None, None]


def test_without_any_cost_there_is_no_margin():
    assert line_margins(LINES, None) is None
    assert line_margins(LINES, pl.Series([], dtype=pl.Float64)) is None
