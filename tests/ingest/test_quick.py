"""A large export's receipt takes one pass. Falling back on the long way would only show as twice the time."""

from regulars.engine import LocalEngine
from regulars.ingest import ReadSettings
from regulars.ingest.quick import quick_intake
from regulars.ingest.read import open_orders


def test_an_ordinary_export_is_read_in_one_pass(file, monkeypatch):
    monkeypatch.setattr("regulars.ingest.sources.delimited.PIECE_BYTES", 4_000)
    rows = (f"{n // 2},c{n // 2 % 50},2025-03-{1 + n // 20:02},P{n % 7},2,France\n" for n in range(560))
    engine = LocalEngine()
    (table,) = open_orders(file("Order,Customer,Date,Item,Amount,Country\n" + "".join(rows)), None, engine)
    assert quick_intake(table, ReadSettings(), engine, None).counts["orders"] == 280
