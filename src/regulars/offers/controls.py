"""The merchant's controls: the filter step that turns any model's scores into the products to show."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
import polars as pl

from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.offers.baskets import Query
from regulars.offers.catalogue import Catalogue
from regulars.offers.request import RankBy, Request
from regulars.offers.settings import OfferSettings


def store_key(store: str | None) -> str:
    """A store's name without its case and outer spaces; empty for no store."""
    return store.strip().casefold() if store else ""


class Filters(NamedTuple):
    """The controls as they apply to one request."""

    allowed: np.ndarray
    worth: np.ndarray
    """What each product's score is multiplied by."""
    category: np.ndarray
    cap: int
    """The most from one category; 0 for no limit."""
    pinned: np.ndarray
    fillers: np.ndarray
    """Every product, best seller first. They fill the list when a model scores too few."""

    def choose(self, items: np.ndarray, scores: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The n products to show, each one's place in `items` (negative unless chosen by score) and its value."""
        from regulars.offers.selection import choose  # loads Numba

        return choose(items, scores, tuple(self), n)


class Controls:
    """The merchant's settings, resolved against the catalogue."""

    def __init__(self, catalogue: Catalogue, settings: OfferSettings, popularity: np.ndarray) -> None:
        self.catalogue, self.settings, self._popularity = catalogue, settings, popularity
        self._listed([*settings.aliases, *settings.aliases.values()], "aliases")
        self._pinned = self._listed(settings.pinned, "pinned")
        self._anywhere = catalogue.canonical == np.arange(len(catalogue))
        self._anywhere[self._listed(settings.blocked, "blocked")] = False
        self._stores: dict[str, np.ndarray] = {}
        for store, items in settings.stocked.items():
            self._store(store)[:] = np.isin(catalogue.canonical, self._listed(items, "stocked"))
        for store, items in settings.unavailable.items():
            self._store(store)[self._listed(items, "unavailable")] = False
        self._rankings: dict[RankBy, tuple[np.ndarray, np.ndarray]] = {}

    def _store(self, store: str) -> np.ndarray:
        return self._stores.setdefault(store_key(store), np.ones(len(self.catalogue), bool))

    def _listed(self, items: list[str], setting: str) -> np.ndarray:
        rows, unknown = self.catalogue.find_all(items)
        if unknown:
            log.warning("[offers] %s names %r, which is not a product of this build.", setting, unknown[0])
        return rows

    def available(self, store: str | None = None, stock: Mapping[str, bool] | None = None) -> np.ndarray:
        """A mask of the products that a store may offer. `stock` overrides the settings, but unblocks nothing."""
        has = self._stores.get(store_key(store)) if store else None
        allowed = self._anywhere.copy() if has is None else self._anywhere & has
        for item, available in (stock or {}).items():
            if (row := self.catalogue.find(item)) is not None:
                allowed[row] = available and self._anywhere[row]
        return allowed

    def filters(self, request: Request, query: Query, available: np.ndarray | None = None) -> Filters:
        """The filters for one request. `available` is a mask of what its store has; by default from the settings."""
        allowed = self.available(request.store) if available is None else available.copy()
        if request.categories:
            allowed &= np.isin(self.catalogue.category, [self._category(name) for name in request.categories])
        if request.exclude:
            allowed[self.catalogue.find_all(request.exclude)[0]] = False
        allowed.put(query.cart, False)
        if query.new_only:
            allowed[query.items] = False
        worth, fillers = self._ranking(request.rank_by or self.settings.rank_by)
        cap = request.per_category or self.settings.per_category or 0
        return Filters(allowed, worth, self.catalogue.category, cap, self._pinned, fillers)

    def _category(self, name: str) -> int:
        known = self.catalogue.categories
        if name.casefold() in known:
            return known[name.casefold()]
        if not known:
            raise InputError(
                "The products have no categories. Build again with --items and a category column.", setting="categories"
            )
        closest = ", ".join(get_close_matches(name.casefold(), known, 5, 0))
        raise InputError(f"No product is in the category {name!r}. The closest are {closest}.", setting="categories")

    def _ranking(self, rank_by: RankBy) -> tuple[np.ndarray, np.ndarray]:
        if rank_by not in self._rankings:
            price = pl.col("price")
            worth = {"chance": pl.lit(1.0), "revenue": price, "margin": price - pl.col("cost")}[rank_by]
            values = self.catalogue.table.with_columns(worth=worth)["worth"].fill_nan(None)
            if values.null_count() == len(values):
                raise InputError(
                    f"Ranking by {rank_by} needs {'prices' if rank_by == 'revenue' else 'prices and costs'}, and this "
                    "build has none. Build again with --items and a catalogue that gives them.",
                    setting="rank_by",
                )
            worths = values.fill_null(0).cast(pl.Float32).to_numpy(writable=True)
            self._rankings[rank_by] = worths, np.argsort(-self._popularity * worths, kind="stable").astype(np.int32)
        return self._rankings[rank_by]
