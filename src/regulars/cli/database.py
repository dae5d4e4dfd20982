"""`regulars write-customers`."""


def write_customers(shop: str, url: str, /, *, table: str | None = None, replace: bool = False) -> None:
    """Write the customer table to PostgreSQL or SQLite.

    Args:
        shop: The shop folder.
        url: As in postgresql://user@host/shop or sqlite:///shop.db. Put a password in PGPASSWORD or ~/.pgpass.
        table: The table's name, or SCHEMA.NAME.
        replace: Replace the rows of a table that an earlier run wrote.
    """
    from regulars.api.database import write_customers

    print(f"Wrote {write_customers(shop, url, table=table, replace=replace):,} customers.")
