"""One build under one reading of the settings, wholly in memory or mapped, and ready to answer."""

import threading
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from regulars.api.shop import Shop
from regulars.core.days import day_number
from regulars.core.record import once
from regulars.history.ids import customer_keys
from regulars.offers.baskets import DAY
from regulars.offers.request import ModelName, Request
from regulars.store.folder import SETTINGS, Folder
from regulars.store.serve_settings import serve_settings

Purchase = tuple[str, datetime]


def fingerprint(folder: Folder) -> tuple[str | None, bytes]:
    """What an edition is made from. Cheap enough to poll."""
    settings = folder.path / SETTINGS
    return folder.current_id(), settings.read_bytes() if settings.is_file() else b""


class Deployment:
    """It needs nothing more from the folder once made, so it outlasts its build's files."""

    def __init__(self, path: Path) -> None:
        self.fingerprint = fingerprint(Folder(path))
        shop = Shop(path)
        self.build, self.title, self.as_of = shop.build.name, shop.summary.title, shop.summary.as_of
        self.settings = serve_settings(path)
        self.registered = False
        """Whether the ledger has agreed to its live test."""
        self.recommender = shop.recommender
        self.catalogue = self.recommender.catalogue
        self.availability: tuple[object, dict[str, np.ndarray]] = None, {}
        """A state of the stock, and what each store may offer under it."""
        self._customers = pq.ParquetFile(shop.build / "public" / "customers.parquet")
        self._reading = threading.Lock()
        for model in get_args(ModelName):  # opens each model and compiles its loops
            for cart in ([], self.catalogue.ids[:1]):
                self.recommender.recommend(Request.checked({"cart": cart, "model": model}))

    def not_yet_built(self, key: int, purchases: Sequence[Purchase]) -> list[Purchase]:
        """The purchases that this build does not hold.

        It holds all before its last day. That day may have been exported half-way through, and without the hours, so
        its purchases are matched against the customer's in the build.
        """
        if not purchases:
            return []
        recent = [purchase for purchase in purchases if purchase[1].date() >= self.as_of]
        history = self.recommender.history
        if all(time.date() > self.as_of for _, time in recent) or (row := history.row(key)) is None:
            return recent
        known = history.query(row, self.catalogue.canonical, np.empty(0, np.int32), new_only=False)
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
    def _keys(self) -> list[np.ndarray]:
        groups = (self._customers.read_row_group(n, ["customer"]) for n in range(self._customers.num_row_groups))
        return [customer_keys(pl.DataFrame(group).to_series()) for group in groups]

    def scores(self, key: int) -> dict[str, Any] | None:
        """A customer's row of the customer table."""
        with self._reading:
            for group, keys in enumerate(self._keys):
                if len(rows := np.flatnonzero(keys == np.uint64(key))):
                    found = pl.DataFrame(self._customers.read_row_group(group).slice(rows[0], 1))
                    return found.fill_nan(None).row(0, named=True)
        return None
