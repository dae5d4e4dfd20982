"""A simulated pizza chain, exported and built as a real one would be."""

from pathlib import Path

import polars as pl

from regulars.api.build import build
from regulars.api.demo_campaign import run_demo_campaign
from regulars.api.shop import Shop
from regulars.core.blocks import Block, Heading, Text
from regulars.core.errors import InputError
from regulars.offers.settings import DODO_RULES, OfferSettings
from regulars.report.shell import quoted
from regulars.simulate.chain import Chain, pizza_chain
from regulars.store.files import write_text
from regulars.store.folder import SETTINGS, Folder
from regulars.store.settings import write_settings

TITLE = "Demo pizza chain (simulated)"
_HEADERS = {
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


class Demo(Shop):
    """A shop that also says it is simulated, and what to try next."""

    def blocks(self) -> list[Block]:
        """The shop's findings, then some commands."""
        shop, regular = quoted(self.folder.path), self.customers["customer"][0]
        commands = [
            f"regulars recommend {shop} --customer {regular} --cart Pepperoni -n 3",
            f"regulars recommend {shop} --cart Margherita --cart Cola --model rules -n 3",
            f"regulars campaign list {shop}",
            f"regulars serve {shop}",
            "regulars build YOUR-ORDERS.csv --out my-shop",
        ]
        return [
            Text(text="This pizza chain is simulated: none of its customers or orders are real.\n", tone="warning"),
            *super().blocks(),
            Heading(text="Open the report in a browser, then try"),
            *(Text(text=command, tone="command") for command in commands),
        ]


def demo(out: str | Path = "regulars-demo") -> Demo:
    """Simulate two years of a pizza chain, write its exports into `out`, build them there and run a campaign.

    `out` must be new, empty or an earlier demo, whose settings are kept.
    """
    folder, chain = Folder(out), pizza_chain(customers=3000, days=731)
    tables = {"orders.csv": chain.orders.rename(_HEADERS), "items.csv": chain.items, "people.csv": chain.people}
    exports = {
        folder.path / name: table.write_csv(datetime_format="%Y-%m-%d %H:%M:%S", float_precision=2)
        for name, table in tables.items()
    }
    folder.check_writable()
    if own := _someones_own(folder, exports, chain):
        raise InputError(f"{folder.path} holds {own} that the demo did not make. Give --out a new or empty folder.")
    folder.claim()
    with folder.locked():
        for path, text in exports.items():
            write_text(path, text)
        if not (folder.path / SETTINGS).exists():
            write_settings(folder.path, "offers", OfferSettings(rules=DODO_RULES))
    orders, items, people = exports
    build(orders, folder.path, items=items, customers=people, title=TITLE)
    run_demo_campaign(folder.path)
    return Demo(folder.path)


def _someones_own(folder: Folder, exports: dict[Path, str], chain: Chain) -> str | None:
    """What the demo would overwrite or take over, if anything. An earlier demo may since have become a real shop."""
    for path, text in exports.items():
        if path.exists() and path.read_bytes() != text.encode():
            return f"a version of {path.name}"
    was_demo = any(path.exists() for path in exports)
    if folder.current_id():
        products = pl.read_parquet(folder.current() / "items.parquet", columns=["item", "name"], glob=False)
        if not (was_demo and set(products.rows()) == set(chain.items.select("item", "name").rows())):
            return "a build"
    return SETTINGS if (folder.path / SETTINGS).exists() and not was_demo else None
