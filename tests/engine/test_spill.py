import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from regulars.engine.spill import gather, parcels_for, spill


@pytest.mark.parametrize("runs", [(), ("order", "who")])
def test_each_destination_gets_its_rows_in_their_order(tmp_path, runs):
    random = np.random.default_rng(0)
    who = pl.Series(random.choice(["", "Ann"], 400, p=[0.8, 0.2])).replace("", None)
    rows = pl.DataFrame({"order": np.arange(400) // 5, "who": who, "line": np.arange(400)})
    to = pl.col("line") // 7 % 3  # which cuts some runs in two
    spills = [spill(some, to, tmp_path, runs) for some in (rows[:1], rows[1:203], rows.clear(), rows[203:])]
    for number in range(3):
        assert_frame_equal(gather(parcels_for(spills, number)), rows.filter(to == number))
