import pytest
from pulls import waits as waits
from standins import VENDORS, SimulatedShop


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
