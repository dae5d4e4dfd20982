"""The stock updates that a shop's site or till has sent to the service. They override the settings."""

from collections.abc import Collection, Mapping
from pathlib import Path

from regulars.offers.controls import store_key
from regulars.store.ledger import has_ledger, live, open_ledger

EVERY_STORE = store_key(None)


def stock_of(store: str, stock: Mapping[str, dict[str, bool]]) -> dict[str, bool]:
    """What the updates, by `store_key`, say of one store. A product that is withdrawn everywhere is in none."""
    own = {} if store == EVERY_STORE else stock.get(store, {})
    return own | {item: False for item, available in stock.get(EVERY_STORE, {}).items() if not available}


def updates_for(shop: Path, store: str | None) -> dict[str, bool]:
    """Whether a store has each product that an update has named."""
    if not has_ledger(shop):
        return {}
    with open_ledger(shop) as ledger:
        return stock_of(key := store_key(store), {one: live.read_stock(ledger, one) for one in (key, EVERY_STORE)})


def overrule(shop: Path, store: str, items: Collection[str], *, available: bool) -> None:
    """Turn round a store's earlier updates of those products, which would override a newer mark in the settings."""
    if has_ledger(shop):
        with open_ledger(shop) as ledger:
            said = live.read_stock(ledger, key := store_key(store))
            if outdated := [item for item in items if said.get(item, available) != available]:
                live.set_stock(ledger, key, dict.fromkeys(outdated, available))
