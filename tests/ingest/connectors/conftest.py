import pytest
from standins import VENDORS, SimulatedShop

from regulars.ingest.connectors import client, folder


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that would have been waited."""
    waited = []
    monkeypatch.setattr(client, "sleep", waited.append)
    monkeypatch.setattr(folder, "QUIET", 0)
    return waited


@pytest.fixture
def shop():
    return SimulatedShop()


@pytest.fixture(params=VENDORS)
def vendor(request, shop):
    with VENDORS[request.param](shop) as server:
        yield server


@pytest.fixture
def home(vendor, tmp_path):
    return vendor.connect(tmp_path / "shop")
