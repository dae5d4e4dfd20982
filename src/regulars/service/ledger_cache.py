"""A worker's copy of what has changed since the build, so that no request reads the ledger."""

import json
from datetime import date, datetime

from regulars.service.deployment import Purchase
from regulars.store.ledger.live import Changes

EVERY_STORE = ""
MOST_PURCHASES = 1000  # kept per customer


def store_key(store: str | None) -> str:
    """A store's name as stock is held under it."""
    return store.strip().casefold() if store else EVERY_STORE


class LedgerCache:
    """One thread applies changes while others read, so values are replaced and never altered."""

    def __init__(self, since: date) -> None:
        self.since, self.tick = since, 0
        self.purchases: dict[int, list[Purchase]] = {}
        self.erased: set[int] = set()
        self.stock: dict[str, dict[str, bool]] = {}
        """A new dictionary after each change."""

    def apply(self, changes: Changes) -> None:
        """Take in what the ledger reported."""
        for key, time, lines in changes.purchases:
            items, when = dict.fromkeys(line["item"] for line in json.loads(lines)), datetime.fromisoformat(time)
            both = [*self.purchases.get(key, ()), *((item, when) for item in items)]
            self.purchases[key] = both[-MOST_PURCHASES:]
        for key in changes.erased:
            self.erased.add(key)
            self.purchases.pop(key, None)
        if changes.stock:
            changed = {store: dict(self.stock.get(store, {})) for store in {row[0] for row in changes.stock}}
            for store, item, available in changes.stock:
                changed[store][item] = available
            self.stock = self.stock | changed
        self.tick = changes.tick

    def stock_of(self, store: str) -> dict[str, bool]:
        """A store's own changes, and whatever is withdrawn everywhere."""
        withdrawn = {item: False for item, available in self.stock.get(EVERY_STORE, {}).items() if not available}
        return withdrawn if store == EVERY_STORE else self.stock.get(store, {}) | withdrawn
