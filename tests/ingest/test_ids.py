import polars as pl
import pytest

from regulars.history.ids import customer_key, customer_keys


@pytest.mark.parametrize(
    ("typed", "held", "same"),
    [
        ("17850.0", "17850", True),
        (" A@Example.com", "a@example.com", True),
        ("0017", "17", False),
        ("1.50", "1.5", False),
        ("ab", "AB", False),
    ],
)
def test_an_id_finds_its_customer_however_it_is_typed(typed, held, same):
    keys = customer_keys(pl.Series([typed, held])).tolist()
    assert keys == [customer_key(typed), customer_key(held)]
    assert (keys[0] == keys[1]) == same
