"""The merchant's controls: the filter step that turns any model's scores into the products to show."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
import polars as pl

from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.core.text import listed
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
    namesake: np.ndarray
    """Equal for products of one name, of which only one is shown."""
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


class Unmatched(NamedTuple):
    """Entries of one `[offers]` setting that are not `among` what it takes."""

    setting: str
    among: str
    entries: list[str]

    def __str__(self) -> str:
        return f"[offers] {self.setting} has no effect for {listed(self.entries)}: not among the {self.among}."


class Controls:
    """The merchant's settings, resolved against the catalogue and, if the orders name any, their `stores`."""

    def __init__(
        self, catalogue: Catalogue, settings: OfferSettings, popularity: np.ndarray, stores: Collection[str] = ()
    ) -> None:
        self.catalogue, self.settings, self._popularity = catalogue, settings, popularity
        self.unmatched: list[Unmatched] = []
        """The entries of the settings that have no effect."""
        self._products([*settings.aliases, *settings.aliases.values()], "aliases")
        self._anywhere = catalogue.canonical == np.arange(len(catalogue))
        self._anywhere[self._products(settings.blocked, "blocked")] = False
        self._anywhere &= ~np.isin(
            catalogue.category, self._categories(settings.blocked_categories, "blocked_categories")
        )
        self._products(settings.pinned, "pinned")
        self._pinned = catalogue.find_all(settings.pinned)[0]
        barred = [catalogue.ids[row] for row in self._pinned if not self._anywhere[row]]
        self._report("pinned", "products that may be offered", barred)
        self._categories([name for rule in settings.rules for name in [*rule.cart, rule.show] if name], "rules")
        self._stores: dict[str, np.ndarray] = {}
        for store, items in settings.stocked.items():
            self._store(store)[:] = np.isin(catalogue.canonical, self._products(items, "stocked"))
        for store, items in settings.unavailable.items():
            self._store(store)[self._products(items, "unavailable")] = False
        if known := set(map(store_key, stores)):
            for setting, named in ("stocked", settings.stocked), ("unavailable", settings.unavailable):
                self._report(setting, "stores in the orders", [name for name in named if store_key(name) not in known])
        self._rankings: dict[RankBy, tuple[np.ndarray, np.ndarray]] = {}

    def _store(self, store: str) -> np.ndarray:
        return self._stores.setdefault(store_key(store), np.ones(len(self.catalogue), bool))

    def _products(self, items: list[str], setting: str) -> list[int]:
        found = {item: self.catalogue.find_every(item) for item in items}
        self._report(setting, "products of this build", [item for item, rows in found.items() if not rows])
        return [row for rows in found.values() for row in rows]

    def _categories(self, names: list[str], setting: str) -> list[int]:
        found = {name: self.catalogue.categories.get(name.casefold()) for name in names}
        self._report(setting, "categories of this build", [name for name, number in found.items() if number is None])
        return [number for number in found.values() if number is not None]

    def _report(self, setting: str, among: str, entries: list[str]) -> None:
        if entries:
            self.unmatched.append(unmatched := Unmatched(setting, among, entries))
            category = setting == "blocked" and any(name.casefold() in self.catalogue.categories for name in entries)
            log.warning("%s%s", unmatched, " A category goes in blocked_categories." * category)

    def in_stock(self, store: str | None = None, stock: Mapping[str, bool] | None = None) -> np.ndarray:
        """A mask of the products that a store has. `stock` overrides the settings."""
        listed = self._stores.get(store_key(store)) if store else None
        has = np.ones(len(self.catalogue), bool) if listed is None else listed.copy()
        for item, available in (stock or {}).items():
            has.put(self.catalogue.find_every(item), available)
        return has

    def available(self, store: str | None = None, stock: Mapping[str, bool] | None = None) -> np.ndarray:
        """A mask of the products that a store may offer: those `in_stock` that are not blocked."""
        return self._anywhere & self.in_stock(store, stock)

    def filters(self, request: Request, query: Query, available: np.ndarray | None = None) -> Filters:
        """The filters for one request. `available` is a mask of what its store has; by default from the settings."""
        allowed = self.available(request.store) if available is None else available.copy()
        if request.categories:
            allowed &= np.isin(self.catalogue.category, [self._category(name) for name in request.categories])
        for item in request.exclude:
            allowed.put(self.catalogue.find_every(item), False)
        allowed.put(query.cart, False)
        if query.new_only:
            allowed[query.items] = False
        worth, fillers = self._ranking(request.rank_by or self.settings.rank_by)
        cap = request.per_category or self.settings.per_category or 0
        return Filters(allowed, worth, self.catalogue.namesake, self.catalogue.category, cap, self._pinned, fillers)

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
