"""A shop's orders: the clean lines that every analysis reads, held as customer shards."""

from regulars.history.orders import Orders
from regulars.history.shard import Shard

__all__ = ["Orders", "Shard"]
