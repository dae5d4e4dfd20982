from types import SimpleNamespace

import pytest

from regulars.history import Orders


@pytest.mark.parametrize(
    ("customers", "bounds", "share"),
    [
        (100, (5000,), 1),
        (100, (500,), 0.5),
        (100, (500, 20), 0.2),
        (100, (100, 80, 30), 0.3),
        (100, (100, 20, 30), 0.2),
        (0, (500,), 0.5),
    ],
)
def test_a_sample_keeps_within_its_bounds(customers, bounds, share):
    assert Orders.sample_share(SimpleNamespace(n_lines=1000, n_customers=customers), *bounds) == share
