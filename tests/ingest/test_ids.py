import numpy as np
import polars as pl
import pytest

from regulars.history.ids import customer_key, customer_keys, nearly_sorting


@pytest.mark.parametrize(
    ("typed", "held", "same"),
    [
        ("17850.0", "17850", True),
        (" A@Example.com", "a@example.com", True),
        ("C17\t", "C17", True),
        ("\u00a0C17", "C17", True),
        ("0017", "17", False),
        ("1.50", "1.5", False),
        ("ab", "AB", False),
    ],
)
def test_an_id_finds_its_customer_however_it_is_typed(typed, held, same):
    keys = customer_keys(pl.Series([typed, held])).tolist()
    assert keys == [customer_key(typed), customer_key(held)]
    assert (keys[0] == keys[1]) == same


@pytest.mark.parametrize("size", [0, 1, 1024, 3000])
def test_hashes_that_differ_in_their_higher_bits_are_sorted_stably(size):
    random = np.random.default_rng(0)
    keys = random.choice(random.integers(2**64, size=200, dtype=np.uint64), size)
    assert nearly_sorting(keys).tolist() == np.argsort(keys, kind="stable").tolist()
