import numpy as np
import pandas as pd
import pytest

from regulars.core.numbering import number


@pytest.mark.parametrize(("rows", "most"), [(0, 9), (1, 9), (5000, 300), (5000, 2**64)])
def test_numbers_are_those_of_pandas(rows, most):
    random = np.random.default_rng(0)
    hashes = random.choice(random.integers(0, most, 3000, np.uint64), rows)  # small ones all want one slot
    codes, firsts = number(hashes)
    assert codes.tolist() == pd.factorize(hashes)[0].tolist()
    assert firsts.tolist() == np.flatnonzero(~pd.Series(hashes).duplicated()).tolist()
