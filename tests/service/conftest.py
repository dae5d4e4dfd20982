import pytest
from ledgers import ledger_url
from serving import built, shop

__all__ = ["built", "ledger_url", "shop"]


@pytest.fixture(scope="module")
def browser(chromium):
    with chromium() as browser:
        yield browser
