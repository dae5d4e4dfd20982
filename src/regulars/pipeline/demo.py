"""The demo's files: a simulated chain's exports, and the weeks that follow its campaign."""

from pathlib import Path

import polars as pl

from regulars.campaigns.learning import campaign_table
from regulars.campaigns.store import Store
from regulars.core.errors import InputError
from regulars.offers.settings import DODO_RULES, OfferSettings
from regulars.pipeline.cautions import SIMULATED
from regulars.pipeline.demo_files import ANSWERS, CAMPAIGN, LATER_ORDERS, ORDERS, PEOPLE
from regulars.simulate.campaigns import later_orders
from regulars.simulate.chain import Chain, pizza_chain
from regulars.store.files import write_text
from regulars.store.folder import SETTINGS, Folder
from regulars.store.history import load_history
from regulars.store.ledger import open_ledger
from regulars.store.settings import write_settings

HEADERS = {
    "order": "Order ID",
    "time": "Order Date",
    "customer": "Customer ID",
    "item": "SKU",
    "name": "Product Name",
    "category": "Category",
    "quantity": "Quantity",
    "price": "Unit Price",
    "amount": "Line Total",
    "store": "Store",
    "channel": "Channel",
}


def demo_chain() -> Chain:
    """Two years of a pizza chain."""
    return pizza_chain(customers=3000, days=731)


def as_csv(table: pl.DataFrame) -> str:
    """A table as the chain's till would export it."""
    return table.write_csv(datetime_format="%Y-%m-%d %H:%M:%S", float_precision=2)


def write_exports(out: Path) -> list[Path]:
    """Write the chain's orders, items and people, in that order, into a new or empty folder or an earlier demo."""
    folder, chain = Folder(out), demo_chain()
    tables = {ORDERS: chain.orders.rename(HEADERS), "items.csv": chain.items, PEOPLE: chain.people}
    exports = {folder.path / name: as_csv(table) for name, table in tables.items()}
    folder.check_writable()
    if own := _someones_own(folder, exports, chain):
        message = f"{folder.path} holds {own} that the demo did not make. Give --out a new or empty folder."
        raise InputError(message, setting="out")
    folder.claim()
    with folder.locked():
        for path, text in exports.items():
            write_text(path, text)
        if not (folder.path / SETTINGS).exists():
            write_settings(folder.path, "offers", OfferSettings(rules=DODO_RULES, test_neighbours=True))
    return list(exports)


def write_later_orders(shop: Path, name: str) -> Path:
    """Simulate the window of a planned campaign, with a planted effect, as `later_orders.csv`."""
    with open_ledger(shop) as ledger:
        store = Store(ledger, shop)
        number, campaign = store.find(name)
        orders = later_orders(store.table(number, "features"), demo_chain().orders, campaign.start, campaign.days)
    write_text(path := shop / LATER_ORDERS, as_csv(orders.rename(HEADERS)))
    return path


def write_campaign(shop: Path, name: str) -> None:
    """Write a measured campaign as `campaign.csv`, with a row per person."""
    with open_ledger(shop) as ledger:
        store = Store(ledger, shop)
        write_text(shop / CAMPAIGN, campaign_table(store, store.find(name)[0]).sort("customer").write_csv())


def _someones_own(folder: Folder, exports: dict[Path, str], chain: Chain) -> str | None:
    """What the demo would overwrite or take over, if anything. An earlier demo may since have become a real shop."""
    for path, text in exports.items():
        if path.exists() and path.read_bytes() != text.encode():
            return f"a version of {path.name}"
    was_demo = any(path.exists() for path in exports)
    exported = {(export.source, export.name) for export in load_history(folder, ()).exports}
    if exported - {(SIMULATED, name) for name in (*(path.name for path in exports), ANSWERS, LATER_ORDERS)}:
        return "orders"
    if folder.current_id():
        products = pl.read_parquet(folder.current() / "items.parquet", columns=["item", "name"], glob=False)
        if not (was_demo and set(products.rows()) == set(chain.items.select("item", "name").rows())):
            return "a build"
    return SETTINGS if (folder.path / SETTINGS).exists() and not was_demo else None
