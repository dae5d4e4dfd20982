"""Where orders come from: the `[connect]` tables of `regulars.toml`. No secret is ever among them."""

import re
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from regulars.core.errors import InputError
from regulars.core.settings import ONE_OR_SEVERAL, Settings
from regulars.history.settings import SourceName
from regulars.ingest.settings import ReadOptions

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def _safe_address(text: str) -> str:
    """The faults are worded here, since Pydantic's would quote an address that may hold a password."""
    parts = urlsplit(text.strip() if "://" in text else f"https://{text.strip()}")
    if "@" in parts.netloc or parts.query or parts.fragment or not parts.hostname:
        raise InputError("Write an address in [connect] as https://example.com, with no key, password or ? in it.")
    if parts.scheme != "https" and not (parts.scheme == "http" and parts.hostname in LOOPBACK):
        raise InputError(f"The address of {parts.hostname} in [connect] must start with https://, to protect its key.")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def _shopify_address(text: Any) -> Any:
    name = re.fullmatch(r"(?:(?:https://)?admin\.shopify\.com/store/([\w-]+).*|([\w-]+))", str(text).strip())
    return f"{name[1] or name[2]}.myshopify.com" if name else re.sub(r"/admin(/.*)?$", "", str(text))


Address = Annotated[str, AfterValidator(_safe_address)]
"""Of a service that is sent a key: HTTPS, unless it is on this machine."""


class SourceSettings(Settings):
    """What every source of orders has."""

    stale_days: int = Field(default=8, ge=1)
    """It is stale if its latest order is more days old than this."""
    source: SourceName | None = None
    """The source of the history that it adds to, as with --source. By default that is known by the layout."""
    answers: ReadOptions = Field(default_factory=ReadOptions)
    """Answers to questions about its rows, as under [input]."""


class FolderSettings(SourceSettings):
    """A folder into which exports are put."""

    path: Path
    """From the shop's folder, unless it is absolute."""

    def place(self, shop: Path) -> Path:
        """Where it is, for that shop."""
        return shop / self.path.expanduser()


class DatabaseSettings(SourceSettings):
    """A table or query in the database at REGULARS_DATABASE_URL."""

    table: str | None = None
    query: str | None = None
    updated: str | None = None
    """A column that rises whenever a row is added or changed. Without one, every row is read each time."""
    order: str | None = None
    """The column of the order's id, so that all of an order is read when one of its rows has changed."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.table) == bool(self.query):
            raise InputError("Give [connect.database] either a table or a query.", setting="table")
        if self.updated and not self.order:
            raise InputError("[connect.database] has updated, so it needs order too: the column of the order's id.")
        return self


class VendorSettings(SourceSettings):
    """What every shop system has."""

    catalogue: bool = True
    """Whether its products are read too. Turn it off to keep a catalogue of your own."""


class ShopifySettings(VendorSettings):
    """A Shopify store."""

    shop: Annotated[Address, BeforeValidator(_shopify_address)]
    """Its NAME.myshopify.com."""
    recent_only: bool = False
    """Go on although the key shows only 60 days, and the history lacks the orders before them."""


class WooCommerceSettings(VendorSettings):
    """A WooCommerce site."""

    url: Address
    """That of its home page."""


class SquareSettings(VendorSettings):
    """A Square account."""

    locations: Annotated[list[str], ONE_OR_SEVERAL] = []
    """Names or ids. By default all."""
    url: Address = "https://connect.squareup.com"
    """The sandbox is at https://connect.squareupsandbox.com."""


class KlaviyoSettings(Settings):
    """A Klaviyo account, to which scores and lists go."""

    push: bool = False
    """Until this is set, a run only reads consent and shows what it would push."""
    prefix: str = Field(default="regulars", pattern=r"^[a-z][a-z0-9]{0,19}$")
    """What the names of its properties and lists begin with. Shops that share an account need one each."""
    url: Address = "https://a.klaviyo.com"


class ConnectSettings(Settings):
    """The shop's connections."""

    folder: FolderSettings | None = None
    database: DatabaseSettings | None = None
    shopify: ShopifySettings | None = None
    woocommerce: WooCommerceSettings | None = None
    square: SquareSettings | None = None
    klaviyo: KlaviyoSettings | None = None

    def sources(self) -> dict[str, SourceSettings]:
        """Those that bring orders, by name."""
        return {name: one for name, one in self if isinstance(one, SourceSettings)}
