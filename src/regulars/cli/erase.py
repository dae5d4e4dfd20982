"""`regulars erase`."""

from pathlib import Path

from regulars.cli.common import Json, print_json, print_result


def erase(shop: Path, /, customer: list[str], *, force: bool = False, as_json: Json = False) -> None:
    """Remove a customer from the shop folder and the ledger, and keep them out of later builds. It cannot be undone.

    Parameters
    ----------
    shop
        The folder that `regulars build` wrote.
    customer
        The customer's id. May be repeated.
    force
        Also accept an id that the shop has not seen yet.
    """
    from regulars.api.erase import erase

    result = erase(shop, customer, force=force)
    print_json(result.model_dump()) if as_json else print_result(result)
