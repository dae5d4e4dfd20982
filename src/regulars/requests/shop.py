"""The requests of the verbs that act on a shop folder, such as `serve`, `erase` and `backup`."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from regulars.core.errors import InputError
from regulars.core.settings import ONE_OR_SEVERAL, Flag, Settings
from regulars.offers.request import Request
from regulars.requests.fields import ShopFolder


class DemoRequest(Settings):
    """What `demo` takes."""

    out: Path = Path("regulars-demo")
    """The folder for its exports and report: new, empty, or made by an earlier demo, whose settings are kept."""


class RecommendRequest(Request):
    """What `regulars recommend` takes."""

    shop: ShopFolder
    requests: Path | None = None
    """A file with one JSON request a line, answered a line each. Flags fill in what a line leaves out."""


class DueRequest(Settings):
    """What `due` takes."""

    shop: ShopFolder
    within: int | None = Field(default=None, ge=1, le=365)
    """The days ahead. By default 14."""
    top: int | None = Field(default=None, ge=1, le=10**9)
    """Keep only this many pairs of a customer and a product."""
    least_chance: float | None = Field(default=None, ge=0, le=1)
    """Keep only chances of at least this. By default 0.25, or any with `top`."""
    item: Annotated[list[str], ONE_OR_SEVERAL] = []
    """Only this product, by its id or name, or this category."""
    out: Annotated[Path | None, Flag(form="FILE")] = None
    """A .csv, .parquet or .xlsx file for the pairs. It leaves out those who have refused mail."""


class OpenRequest(Settings):
    """What `open_app` takes."""

    shop: ShopFolder = Path("my-shop")
    """The shop folder. It need not exist yet."""
    port: int = Field(default=0, ge=0, le=65535)
    """By default a free one."""
    no_browser: bool = False
    """Only print the link."""


class ServeRequest(Settings):
    """What `serve` takes."""

    shop: ShopFolder
    port: int = Field(default=8000, ge=0, le=65535)
    """0 picks a free one."""
    host: str = "127.0.0.1"
    """The address to listen on. Any but this machine's own needs keys, in REGULARS_SHOP_KEY, REGULARS_STAFF_KEY or
    REGULARS_KIOSK_KEY."""
    workers: int = Field(default=1, ge=1, le=64)
    """The number of processes. One for each core is enough."""


def _named(ids: list[str]) -> list[str]:
    ids = [one.strip() for one in ids]
    if not ids or not all(ids):
        raise InputError("No customer was named, or an id is blank. Give each as --customer ID.")
    return ids


class EraseRequest(Settings):
    """What `erase` takes."""

    shop: ShopFolder
    customer: Annotated[list[str], ONE_OR_SEVERAL, AfterValidator(_named), Flag("CUSTOMER --customer")]
    """The customer's id, email address or phone number."""
    force: bool = False
    """Also accept one that the shop has not seen yet, or that several customers share."""


class BackupRequest(Settings):
    """What `backup` takes."""

    shop: ShopFolder
    file: Annotated[Path, Flag("FILE")]
    """Where to write it, outside the shop's folder. Only an earlier backup of this shop is overwritten."""


class RestoreRequest(Settings):
    """What `restore` takes."""

    file: Annotated[Path, Flag("FILE")]
    """The backup."""
    shop: ShopFolder
    """A new or empty folder, or the shop's own."""
    replace: bool = False
    """Set the history and settings of a shop that is there back to the backup's."""
    local_ledger: bool = False
    """Keep the ledger in the folder, although the backup is of one in PostgreSQL."""


class AcceptLedgerRequest(Settings):
    """What `accept_ledger` takes."""

    shop: ShopFolder


class WriteCustomersRequest(Settings):
    """What `write_customers` takes."""

    shop: Annotated[Any, Flag("SHOP")]
    """The shop folder."""
    url: Annotated[str, Flag("URL")] = Field(repr=False)
    """As in postgresql://user@host/shop or sqlite:///shop.db. Put a password in PGPASSWORD or ~/.pgpass."""
    table: str | None = None
    """The table's name, or SCHEMA.NAME. It may also end the URL, as ?table=NAME."""
    replace: bool = False
    """Replace the rows of a table that an earlier run wrote."""
