"""Writing the customer table back to a database."""

from regulars.api.shop import Shop
from regulars.ingest import Database
from regulars.requests.options import verb
from regulars.requests.shop import WriteCustomersRequest
from regulars.store.write_back import replace_rows


@verb(WriteCustomersRequest, "shop", "url")
def write_customers(request: WriteCustomersRequest) -> int:
    """Write a shop's customer table to PostgreSQL or SQLite in one transaction, and return the number of rows.

    A table that exists is refused unless `replace` is set; if anything fails, it stays as it was.
    """
    shop = request.shop if isinstance(request.shop, Shop) else Shop(request.shop)
    return replace_rows(Database(request.url, table=request.table), shop.scan_customers(), replace=request.replace)
