import pytest
from planted_sales import CHAIN

import regulars


@pytest.fixture(scope="session")
def chain(tmp_path_factory):
    """The pizza chain, whose orders end on 9 June 2025."""
    out = tmp_path_factory.mktemp("sales") / "shop"
    return regulars.build(CHAIN.orders, out, items=CHAIN.items, customers=CHAIN.people, only="value")
