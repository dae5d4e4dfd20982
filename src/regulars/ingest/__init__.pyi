from .read import read_orders as read_orders
from .receipt.receipt import Receipt as Receipt
from .settings import ReadSettings as ReadSettings
from .side_tables import read_people as read_people
from .sources.database import Database as Database
from .sources.opening import Source as Source
from .typed import read_table as read_table
