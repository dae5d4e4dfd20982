import pytest
from shopkeeping import SmallShop


@pytest.fixture(autouse=True)
def _without_the_charts_script(monkeypatch):
    monkeypatch.setattr("regulars.report.document._plotly", str)


@pytest.fixture
def shop(tmp_path):
    return SmallShop(tmp_path)
