"""Writing the customer table back to a database."""

from pathlib import Path

from regulars.api.shop import Shop
from regulars.ingest import Database
from regulars.store.write_back import replace_rows


def write_customers(shop: Shop | str | Path, url: str, *, table: str | None = None, replace: bool = False) -> int:
    """Write a shop's customer table to PostgreSQL or SQLite in one transaction, and return the number of rows.

    The table is named by `table`, or at the end of the URL as `?table=NAME`. One that exists is refused unless
    `replace` is set; if anything fails, it stays as it was.
    """
    built = shop if isinstance(shop, Shop) else Shop(shop)
    return replace_rows(Database(url, table=table), built.scan_customers(), replace=replace)
