"""Products by id, name and category. Everywhere else in this package a product is its row number here."""

import unicodedata
from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from regulars.core.record import once
from regulars.core.text import plain
from regulars.offers.reply import Product


def _folded(name: str) -> str:
    """The name in a form that is equal however its case, spaces and accents were typed."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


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

    @once
    def namesake(self) -> np.ndarray:
        """For each row, the row of the best seller of that name."""
        return np.array([self._named[_folded(name)] for name in self.names], np.int32)

    @once
    def _shared(self) -> dict[int, list[int]]:
        """From a `namesake` to the other rows of its name, where there are any."""
        others: dict[int, list[int]] = {}
        for row in np.flatnonzero(self.namesake != np.arange(len(self))).tolist():
            others.setdefault(self.namesake.item(row), []).append(row)
        return others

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
        rows, unknown, known = dict[int, None](), dict[str, None](), self._canonical_rows
        for item in items:
            if (row := known.get(item)) is None and (row := self.find(item)) is None:
                unknown[item] = None
            else:
                rows[row] = None
        return np.fromiter(rows, np.int32, len(rows)), list(unknown)

    def find_every(self, text: str) -> list[int]:
        """The canonical rows of the product with this id, and of every product with this name."""
        rows = [] if (row := self._row(text)) is None else [row]
        if (named := self._named.get(_folded(text))) is not None:
            rows += [named, *self._shared.get(named, ())]
        return list(dict.fromkeys(map(self.canonical.item, rows)))

    def find_scanned(self, code: str) -> int | None:
        """The canonical row of the product with this id, in any case if only one fits; or None."""
        if (row := self._rows.get(code := code.strip())) is not None:
            return self.canonical.item(row)
        return alike[0] if len(alike := self._with_id(code)) == 1 else None

    def _with_id(self, code: str) -> list[int]:
        """The canonical rows of the products with this id in any case, first that in this very case."""
        rows = (self._searched["id"] == code.casefold()).arg_true().to_list()
        return list(dict.fromkeys(self.canonical.item(row) for row in sorted(rows, key=lambda n: self.ids[n] != code)))

    @once
    def _canonical_rows(self) -> dict[str, int]:
        return dict(zip(self.ids, self.canonical.tolist(), strict=True))

    def product(self, row: int) -> Product:
        """The id, name, category, price and picture in a row."""
        values = self.table.row(row, named=True)
        return Product(**{name: values[name] for name in Product.model_fields})

    @once
    def _searched(self) -> pl.DataFrame:
        texts = self.table.select("name", pl.col("category").fill_null(""))
        words = {column.name: [" ".join(map(plain, text.split())) for text in column] for column in texts}
        return pl.DataFrame({"id": [item.casefold() for item in self.ids], **words, "orders": self.table["orders"]})

    def search(self, text: str, n: int, among: np.ndarray, by_id: np.ndarray | None = None) -> list[Product]:
        """Up to n products: those with this id, then the best sellers whose name, or else whose name and category,
        hold every word of the text. Case, accents and punctuation do not matter.

        `among` marks the products that may be found by words, and `by_id` those by their id: by default all.
        """
        words = [word for word in map(plain, text.split()) if word] or text.split()

        def holds(where: pl.Expr) -> pl.Expr:
            allowed = pl.lit(pl.Series(among[self.canonical]))
            return pl.all_horizontal(allowed, *(where.str.contains(word, literal=True) for word in words))

        name = pl.col("name")
        table = self._searched.with_row_index().with_columns(named=holds(name))
        matches = table.filter(holds(name + " " + pl.col("category")))
        rows = matches.sort("named", "orders", descending=True, maintain_order=True)["index"].to_numpy()
        first = [row for row in self._with_id(text.strip()) if by_id is None or by_id[row]]
        found = dict.fromkeys([*first, *self.canonical[rows].tolist()])
        return [self.product(row) for row in list(found)[:n]]
