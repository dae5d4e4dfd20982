"""One build with one version of the settings, loaded and ready to serve."""

import threading
import weakref
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
import polars as pl

from regulars.api.shop import Shop
from regulars.core.days import day_number
from regulars.core.record import once
from regulars.history.ids import customer_keys
from regulars.offers.baskets import DAY, NOTHING
from regulars.offers.controls import store_key
from regulars.offers.recommender import Purchase
from regulars.offers.request import ModelName, Request
from regulars.pipeline.builds import CUSTOMERS
from regulars.pipeline.live import LiveResult
from regulars.pipeline.stock import EVERY_STORE, stock_of
from regulars.service.assignments import Assignments
from regulars.store.folder import SETTINGS, Folder
from regulars.store.serve_settings import serve_settings

MOST_CACHED_STORES = 2000


def fingerprint(folder: Folder) -> tuple[str | None, bytes]:
    """The current build's id and the settings file's bytes. When either changes, a new deployment is due."""
    settings = folder.path / SETTINGS
    return folder.current_id(), settings.read_bytes() if settings.is_file() else b""


class Deployment:
    """The current build of the shop at `path`. Everything is read, mapped or opened here, so its files may then go."""

    def __init__(self, path: Path) -> None:
        self.fingerprint = fingerprint(Folder(path))
        shop = Shop(path)
        self.build, self.title, self.as_of = shop.build.name, shop.summary.title, shop.summary.as_of
        self.settings, self.currency, self._stores = serve_settings(path), shop.currency, shop.stores
        self.assignments = Assignments(self.settings.test.name if self.settings.test else None)
        self.registered = False
        """Whether its live test has been registered in the ledger."""
        self.results: tuple[float, list[LiveResult]] = 0.0, []
        """Live results that the staff page may show until a time."""
        self.working_out = threading.Lock()
        """Held while it works them out, so that reloads do not add up in memory."""
        self.recommender = shop.recommender
        self.catalogue = self.recommender.catalogue
        self._available: tuple[object, dict[str, np.ndarray]] = None, {}
        self._customers = pl.scan_parquet(file := (shop.build / CUSTOMERS).open("rb"))
        weakref.finalize(self, file.close)
        self._reading = threading.Lock()
        for model in get_args(ModelName):  # warm-up: loads each model and compiles its kernels
            for cart in ([], self.catalogue.ids[:1]):
                self.recommender.recommend(Request.checked({"cart": cart, "model": model}))

    def available(self, store: str | None, stock: dict[str, dict[str, bool]]) -> np.ndarray:
        """A mask of the products that a store may offer, given `LedgerCache.stock`. Cached until that is replaced."""
        store, (cached_for, masks) = store_key(store), self._available
        if cached_for is not stock or len(masks) > MOST_CACHED_STORES:
            self._available = stock, (masks := {})
        if store not in masks:
            masks[store] = self.recommender.controls.available(store, stock_of(store, stock))
        return masks[store]

    def in_stock(self, store: str | None, stock: dict[str, dict[str, bool]]) -> np.ndarray:
        """A mask of the products that a store has, blocked or not."""
        return self.recommender.controls.in_stock(store, stock_of(store_key(store), stock))

    def stores(self, stock: dict[str, dict[str, bool]]) -> dict[str, str]:
        """From `store_key` to name, for the stores that stock updates, the settings or the orders have named."""
        settings = self.recommender.settings
        names = [*stock, *settings.stocked, *settings.unavailable, *self._stores]
        return {store_key(name): name for name in names if store_key(name) != EVERY_STORE}

    def unavailable(self, stock: dict[str, dict[str, bool]]) -> pl.DataFrame:
        """The `store` (null for all), `item` and `name` of what the settings or stock updates mark as unavailable."""
        catalogue, names, marked = self.catalogue, self.stores(stock), dict[str, dict[str, bool]]()
        for store, items in self.recommender.settings.unavailable.items():
            rows = (row for item in items for row in catalogue.find_every(item))
            marked.setdefault(store_key(store), {}).update((catalogue.ids[row], False) for row in rows)
        for store, changes in stock.items():
            marked.setdefault(store, {}).update(changes)
        lacking = [(names.get(store), item) for store, own in marked.items() for item, has in own.items() if not has]
        table = pl.DataFrame(lacking, {"store": pl.String, "item": pl.String}, orient="row")
        return table.join(catalogue.table["item", "name"], on="item", how="left").sort("store", "name", "item")

    def not_yet_built(self, key: int, purchases: Sequence[Purchase]) -> list[Purchase]:
        """Those of a customer's purchases, from events, that this build does not hold.

        It holds all before its last day. That day may have been exported half-way through, and without the hours, so
        its purchases are matched against the customer's in the build.
        """
        recent = [purchase for purchase in purchases if purchase[1].date() >= self.as_of]
        history = self.recommender.history
        if all(time.date() > self.as_of for _, time in recent) or (row := history.row(key)) is None:
            return recent
        known = history.query(row, self.catalogue.canonical, NOTHING, new_only=False)
        last_day = day_number(self.as_of)
        built = Counter[int | None](known.items[known.minutes // DAY == last_day].tolist())
        fresh = []
        for item, time in recent:
            if time.date() == self.as_of and built[product := self.catalogue.find(item)]:
                built[product] -= 1
            else:
                fresh.append((item, time))
        return fresh

    @once
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        """The customers' keys, sorted, and the row of each."""
        batches = self._customers.select("customer").collect_batches(chunk_size=100_000)
        keys = np.concatenate([np.empty(0, np.uint64), *(customer_keys(batch.to_series()) for batch in batches)])
        return keys[rows := keys.argsort().astype(np.uint32)], rows

    def scores(self, key: int) -> dict[str, Any] | None:
        """The customer table's row for a `customer_key`, or None."""
        with self._reading:
            keys, rows = self._index
            if (place := keys.searchsorted(np.uint64(key))) == len(keys) or keys[place] != key:
                return None
            return self._customers.slice(int(rows[place]), 1).collect().fill_nan(None).row(0, named=True)
