from .orders import Orders as Orders
from .shard import Shard as Shard
