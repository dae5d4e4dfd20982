"""Files and tables to clean order lines, held as customer shards."""

from regulars.orders.dataset import Orders
from regulars.orders.read import Receipt, Source, read_orders, read_table
from regulars.orders.settings import ReadSettings
from regulars.orders.shard import Shard

__all__ = ["Orders", "ReadSettings", "Receipt", "Shard", "Source", "read_orders", "read_table"]
