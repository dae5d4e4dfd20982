"""Files and tables to clean order lines, with a receipt."""

from regulars.ingest.read import read_orders
from regulars.ingest.receipt.receipt import Receipt
from regulars.ingest.settings import ReadSettings
from regulars.ingest.side_tables import read_people
from regulars.ingest.sources.database import Database
from regulars.ingest.sources.opening import Source
from regulars.ingest.typed import read_table

__all__ = ["Database", "ReadSettings", "Receipt", "Source", "read_orders", "read_people", "read_table"]
