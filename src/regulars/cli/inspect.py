"""`regulars inspect`."""

from regulars.cli.common import NO_FLAGS, Json, ReadFlags, print_json, print_result


def inspect(
    *files: str,
    items: str | None = None,
    customers: str | None = None,
    as_of: str | None = None,
    excluded: str | None = None,
    json: Json = False,
    reading: ReadFlags = NO_FLAGS,
) -> None:
    """Show how an export is read, from gross to net.

    Args:
        files: Order exports, folders of them, or a database URL that ends in ?table=NAME or ?query=SQL.
        items: A catalogue with item, name, category, price and cost.
        customers: A table of customers' addresses, consent and attributes.
        as_of: Ignore rows after this day, written as YYYY-MM-DD.
        excluded: Write each row that is left out, with its reason, to this .csv, .xlsx or .parquet file.
    """
    from regulars.api.inspect import inspect

    receipt = inspect(
        list(files), items=items, customers=customers, as_of=as_of, excluded=excluded, **reading.keywords()
    )
    if json:
        print_json(receipt.model_dump(mode="json"))
    else:
        print_result(receipt)
