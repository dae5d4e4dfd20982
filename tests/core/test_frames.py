from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from regulars.core.frames import from_pandas

NOON = datetime(2025, 3, 1, 12)


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (1.5, float),
        (1.5, "Float64"),
        (2**60 + 1, "Int64"),
        (True, "boolean"),
        ("007", object),
        ("007", "string[python]"),
        ("007", "string[pyarrow]"),
        ("007", "category"),
        (7, "category"),
        (Decimal("1.10"), object),
        (date(2025, 3, 1), object),
        (NOON, "datetime64[s]"),
        (NOON, "datetime64[ns]"),
        (timedelta(days=2), "timedelta64[s]"),
    ],
)
def test_a_value_is_kept_and_a_missing_one_is_null(value, kind):
    table = pd.DataFrame({"a": pd.Series([None, value, np.nan], index=[7, 3, 3], dtype=object).astype(kind)})
    assert from_pandas(table)["a"].to_list() == [None, value, None]


@pytest.mark.parametrize(
    ("zone", "hours"),
    [("Asia/Seoul", 9), ("UTC", 0), (timezone(timedelta(hours=-5)), -5), (timezone(timedelta(hours=5.5)), None)],
)
def test_a_time_stays_on_its_own_clock(zone, hours):
    [time] = from_pandas(pd.DataFrame({"a": pd.Series([NOON]).dt.tz_localize(zone)}))["a"]
    assert time.replace(tzinfo=None) == NOON
    assert time.utcoffset() == (None if hours is None else timedelta(hours=hours))
