"""A worker's copy of what has changed since the build, so that no request reads the ledger."""

import json
from datetime import date, datetime

from regulars.history.ids import customer_key
from regulars.history.marks import NOBODY
from regulars.offers.recommender import Purchase
from regulars.store.ledger.live import Changes, signed

MOST_PURCHASES = 1000  # kept per customer


def ledger_key(customer: str | None) -> int | None:
    """A customer's id as the ledger holds it, which is `customer_key` as a signed number; None for a guest."""
    return signed(customer_key(customer)) if customer else None


class LedgerCache:
    """Purchases from the day `since` on and erasures, both by `ledger_key`, and stock changes.

    One thread applies changes while others read, so values are replaced and never altered.
    """

    def __init__(self, since: date) -> None:
        self.since, self.tick = since, 0
        self.purchases: dict[int, list[Purchase]] = {}
        self.erased = NOBODY
        self.stock: dict[str, dict[str, bool]] = {}
        """Store to product to whether it is available. A new dictionary after each change."""

    def apply(self, changes: Changes) -> None:
        """Add the changes that the ledger has had since `tick`."""
        for key, time, lines in changes.purchases:
            items, when = dict.fromkeys(line["item"] for line in json.loads(lines)), datetime.fromisoformat(time)
            both = [*self.purchases.get(key, ()), *((item, when) for item in items)]
            self.purchases[key] = both[-MOST_PURCHASES:]
        if changes.erased:
            self.erased = changes.erased.union(self.erased.values)
            self.purchases = {key: bought for key, bought in self.purchases.items() if key not in changes.erased}
        if changes.stock:
            changed = {store: dict(self.stock.get(store, {})) for store in {row[0] for row in changes.stock}}
            for store, item, available in changes.stock:
                changed[store][item] = available
            self.stock = self.stock | changed
        self.tick = changes.tick
