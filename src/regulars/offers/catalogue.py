"""Products by id, name and category. Everywhere else in this package a product is its row number here."""

import unicodedata
from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from regulars.core.record import once
from regulars.offers.reply import Product


def _folded(name: str) -> str:
    """The name in a form that is equal however its case and accents were typed."""
    return unicodedata.normalize("NFC", name).casefold()


class Catalogue:
    """`Orders.items`, with each alias pointing at the product that it stands for."""

    def __init__(self, items: pl.DataFrame, aliases: Mapping[str, str]) -> None:
        self.table = items
        self.ids: list[str] = items["item"].to_list()
        self.names: list[str] = items["name"].to_list()
        self._rows = {item: row for row, item in enumerate(self.ids)}
        self.canonical = np.arange(len(items), dtype=np.int32)
        """For each row, the row under which it is counted and offered."""
        rows = [(self._row(alias), self._row(item)) for alias, item in aliases.items()]
        for alias, item in rows:
            if alias is not None and item is not None:
                self.canonical[alias] = self.canonical[item]
                self.canonical[self.canonical == alias] = self.canonical[item]
        folded = [category and category.casefold() for category in items["category"]]
        self.categories = {name: number for number, name in enumerate(sorted(set(filter(None, folded))))}
        self.category = np.array([self.categories.get(name, -1) for name in folded], np.int32)
        """For each row, its number in `categories`, or -1."""

    def __len__(self) -> int:
        return len(self.ids)

    @once
    def _named(self) -> dict[str, int]:
        """Of products that share a name, the best seller has it."""
        rising = np.argsort(self.table["orders"].to_numpy(), kind="stable")
        return {_folded(self.names[row]): row for row in rising.tolist()}

    def _row(self, item: str) -> int | None:
        row = self._rows.get(item)
        if row is None:
            row = self._named.get(_folded(item))
        if row is None and (whole := item.removesuffix(".0")).isdecimal():  # as pandas writes ids, and the reader trims
            row = self._rows.get(whole)
        return row

    def find(self, item: str) -> int | None:
        """The canonical row of the product with this id or, failing that, this name; or None."""
        row = self._row(item)
        return None if row is None else self.canonical.item(row)

    def find_all(self, items: Iterable[str]) -> tuple[np.ndarray, list[str]]:
        """The distinct canonical rows of these ids or names, in the order given, and the texts that match none."""
        found = {item: self.find(item) for item in items}
        rows = dict.fromkeys(row for row in found.values() if row is not None)
        return np.fromiter(rows, np.int32, len(rows)), [item for item, row in found.items() if row is None]

    def product(self, row: int) -> Product:
        """The id, name, category, price and picture in a row."""
        values = self.table.row(row, named=True)
        return Product(**{name: values[name] for name in Product.model_fields})

    def search(self, text: str, n: int, among: np.ndarray) -> list[Product]:
        """Up to n products: the one with this id, then the best sellers whose name holds every word of the text.

        `among` marks the products that may be found by name.
        """
        exact = pl.col("item") == text.strip()
        named = [pl.col("name").str.to_lowercase().str.contains(word, literal=True) for word in text.lower().split()]
        allowed = pl.lit(pl.Series(among[self.canonical]))
        matches = self.table.with_row_index().filter(exact | pl.all_horizontal(allowed, *named))
        rows = matches.sort(exact, "orders", descending=True, maintain_order=True)["index"].to_numpy()
        return [self.product(row) for row in list(dict.fromkeys(self.canonical[rows].tolist()))[:n]]
