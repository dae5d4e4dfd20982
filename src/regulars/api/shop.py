"""A built shop as Python sees it, and writing its customers to a database."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from regulars.core.blocks import Block, Table, Text
from regulars.core.display import Shown
from regulars.core.errors import InputError
from regulars.ingest import Database, Receipt
from regulars.offers.reply import Reply
from regulars.offers.request import Request
from regulars.pipeline.builds import BuildFindings, open_build, scan_customers, scan_orders
from regulars.requests.options import verb
from regulars.requests.shop import WriteCustomersRequest
from regulars.store.builds import Summary
from regulars.store.erased import erased_in
from regulars.store.folder import Folder
from regulars.store.settings import read_settings
from regulars.store.write_back import replace_rows

if TYPE_CHECKING:
    from regulars.offers.recommender import Recommender


class Shop(Shown):
    """The build that was current in a shop folder when it was opened."""

    def __init__(self, path: str | Path) -> None:
        self.folder = Folder(path)
        self.build = open_build(self.folder)
        self.summary = Summary.load(self.build / "summary")

    def __fspath__(self) -> str:
        return str(self.folder.path)

    @property
    def report(self) -> Path:
        """Where the report is."""
        return self.folder.path / "report.html"

    @cached_property
    def receipt(self) -> Receipt:
        """How the orders were read."""
        return Receipt.load(self.build / "receipt")

    @property
    def currency(self) -> str | None:
        """That of its amounts, if it is known."""
        return self.receipt.currency

    @cached_property
    def stores(self) -> list[str]:
        """The stores that the orders name."""
        covered = self.receipt.coverage
        return sorted({store for source in covered.sources for store in source.stores}) if covered else []

    @cached_property
    def customers(self) -> pl.DataFrame:
        """A row per identified customer."""
        return self.scan_customers().collect()

    @cached_property
    def segments(self) -> pl.DataFrame:
        """A row per segment, with its `customers`, `orders` and `revenue`, net of returns and without guests."""
        return pl.read_parquet(self.part("segments") / "sizes.parquet", glob=False)

    @cached_property
    def segment_profile(self) -> pl.DataFrame:
        """What each segment buys: a row per segment and product.

        `orders` held the product and `units` are before returns; each is also given `_per_customer` of the segment.
        `share_of_customers` bought it, and `lift` is that share over the same share of all customers.
        """
        return pl.read_parquet(self.part("segments") / "profile.parquet", glob=False)

    @cached_property
    def orders(self) -> pl.LazyFrame:
        """A row per clean line of the shop's history, up to the as-of day. It is read only as far as a query needs.

        `customer`, `order` and `item` are the shop's own ids, as text, or null where there is none. `order_key` is the
        same for an order's lines. `name` and `category` are the product's as they are now. `time` is the order's local
        time, and `quantity` and `amount` are negative for a return. `purchase` is false for a return, a refund or a
        logged action other than buying. `undated` marks a refund that is held at its order's time. `source` is always
        there, and `store`, `channel`, `cost`, `discount` and others where the exports have them.
        """
        return scan_orders(self.build)

    def scan_customers(self) -> pl.LazyFrame:
        """The customer table, read only as far as a query needs."""
        return scan_customers(self.build)

    def part(self, name: str) -> Path:
        """The folder of one part of the build, or an error that says why it is absent."""
        if name not in self.summary.parts:
            raise InputError(f"This build has no {name}. {self.summary.why_absent(name)}")
        return self.build / name

    @cached_property
    def recommender(self) -> "Recommender":
        """The offer models, under the controls that `regulars.toml` holds when this is first used."""
        from regulars.offers.loading import open_recommender
        from regulars.offers.settings import OfferSettings

        settings = read_settings(self.folder.path, "offers", OfferSettings)
        return open_recommender(self.part("offers"), settings, self.stores)

    @verb(Request, "customer", "cart")
    def recommend(self, request: Request) -> Reply:
        """What to offer a customer, a cart or both. What is left out takes the shop's `[offers]` settings."""
        return self.recommender.recommend(request)

    def as_json(self) -> dict[str, Any]:
        """Where the build is, what it holds, and how its orders were read."""
        summary = self.summary
        return {
            "folder": str(self.folder.path),
            "report": str(self.report),
            "as_of": summary.as_of.isoformat(),
            "parts": summary.parts,
            "skipped": {name: dict(skip) for name, skip in sorted(summary.skipped.items())},
            "receipt": self.receipt.as_json(),
        }

    def blocks(self) -> list[Block]:
        """Each page's first sentence, and where the files are."""
        from regulars.report.pages.sales import opening_pages
        from regulars.report.shop import build_pages

        found = BuildFindings.load(self.build)
        pages = [*opening_pages(found.sales, self.folder.path), *build_pages(found, self.folder.path)]
        leads = pl.DataFrame({"Page": [page.title for page in pages], "Finding": [page.lead for page in pages]})
        files = f"\nReport:    {self.report}"
        if "customer" in self.summary.roles:
            files += f"\nCustomers: {self.folder.path / 'customers.csv'}"
        return [Table(leads), Text(files)]


def load(path: str | Path) -> Shop:
    """Open a shop's current build.

    Args:
        path: The folder that `build` wrote.
    """
    return Shop(path)


@verb(WriteCustomersRequest, "shop", "url")
def write_customers(request: WriteCustomersRequest) -> int:
    """Write a shop's customer table to PostgreSQL or SQLite in one transaction, and return the number of rows.

    A table that exists is refused unless `replace` is set; if anything fails, it stays as it was.
    """
    shop = request.shop if isinstance(request.shop, Shop) else Shop(request.shop)
    erased = erased_in(shop.scan_customers(), shop.folder.path)["customer"]
    rows = shop.scan_customers().remove(pl.col("customer").is_in(erased.implode()))
    return replace_rows(Database(request.url, table=request.table), rows, replace=request.replace)
