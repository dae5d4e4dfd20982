"""Files and tables to clean order lines, held as customer shards."""

from regulars.orders.database import Database
from regulars.orders.dataset import Orders
from regulars.orders.header import find_column
from regulars.orders.read import read_orders
from regulars.orders.receipt import Receipt
from regulars.orders.settings import ReadSettings
from regulars.orders.shard import Shard
from regulars.orders.side_tables import read_people
from regulars.orders.sources import Source
from regulars.orders.typed import read_table

__all__ = [
    "Database",
    "Orders",
    "ReadSettings",
    "Receipt",
    "Shard",
    "Source",
    "find_column",
    "read_orders",
    "read_people",
    "read_table",
]
