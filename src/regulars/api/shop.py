"""A built shop, as Python sees it."""

from functools import cached_property
from pathlib import Path

import polars as pl

from regulars.api.saved import Summary
from regulars.core.blocks import Block, Table, Text
from regulars.core.display import Shown
from regulars.core.errors import InputError
from regulars.orders import Receipt
from regulars.shop.folder import Folder


class Shop(Shown):
    """The build that was current in a shop folder when it was opened."""

    def __init__(self, path: str | Path) -> None:
        self.folder = Folder(path)
        self.build = self.folder.current()
        self.summary = Summary.load(self.build / "summary")

    @property
    def report(self) -> Path:
        """Where the report is."""
        return self.folder.path / "report.html"

    @cached_property
    def receipt(self) -> Receipt:
        """How the orders were read."""
        return Receipt.load(self.build / "receipt")

    @cached_property
    def customers(self) -> pl.DataFrame:
        """A row per identified customer."""
        return self.scan_customers().collect()

    def scan_customers(self) -> pl.LazyFrame:
        """The customer table, read only as far as a query needs."""
        return pl.scan_parquet(self.build / "public" / "customers.parquet", glob=False)

    def part(self, name: str) -> Path:
        """The folder of one part of the build, or an error that says why it is absent."""
        if name not in self.summary.parts:
            raise InputError(f"This build has no {name}. {self.summary.skipped[name]}")
        return self.build / name

    def blocks(self) -> list[Block]:
        """Each page's first sentence, and where the files are."""
        pages = self.summary.pages
        leads = pl.DataFrame({"Page": [page.title for page in pages], "Finding": [page.lead for page in pages]})
        return [
            Table(data=leads),
            Text(text=f"\nReport:    {self.report}\nCustomers: {self.folder.path / 'customers.csv'}"),
        ]


def load(path: str | Path) -> Shop:
    """Open a shop folder that `build` wrote."""
    return Shop(path)
