"""Sorting the tables that were given into lines, orders, products and customers, and joining them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from regulars.core.errors import InputError
from regulars.core.text import bare, listed, matching, plain
from regulars.history.records import Export, History
from regulars.ingest.catalogue import catalogue_rows, descriptions
from regulars.ingest.columns.vocabulary import LINE_MONEY, MONEY
from regulars.ingest.joins.links import Kind, Link, keys, kinds_of, links, lookups, named_by, thing_in
from regulars.ingest.joins.orders import OrderTables, lists_products, order_links, without_lines
from regulars.ingest.joins.prices import PRICE
from regulars.ingest.joins.rows import Lookup, held_lookup, joined
from regulars.ingest.settings import ReadSettings
from regulars.ingest.sources.opening import Source
from regulars.ingest.sources.tables import InputTable
from regulars.ingest.typed import opened, typed
from regulars.ingest.values.text import as_text

_MONEY_WORD = re.compile(r"price|amount|total|revenue|preis|betrag|prix|montant|precio|importe|prezzo|preco|valor")
_DAY = r"\d{4}-\d\d-\d\d|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d? \p{L}{3,}\.? \d{4}|\p{L}{3,} \d\d?, \d{4}"
_PERSON = "customeruniqueid"


@dataclass(frozen=True)
class Related:
    """Tables of order lines, and the catalogue and the customers that were given or found beside them."""

    tables: list[InputTable]
    items: Source = None
    customers: Source = None


@dataclass
class _Sales:
    """A kind of table that holds sales, and its links."""

    kind: Kind
    orders: list[Link]
    precedent: Export | None = None
    product: Link | None = None
    customer: Link | None = None
    labels: list[Link] = field(default_factory=list)
    """To the words for a status's codes."""
    order_tables: OrderTables | None = None

    @property
    def links(self) -> list[Link]:
        return [*self.orders, *filter(None, (self.product, self.customer)), *self.labels]

    @property
    def priced(self) -> bool:
        """Whether its own rows have money."""
        return bool(self.kind.having(*LINE_MONEY)) or any(_MONEY_WORD.search(bare(name)) for name in self.kind.columns)


def relate(given: Related, settings: ReadSettings, history: History | None, scratch: Path) -> Related:
    """Join lines to their orders and prices, and tell products and customers from orders.

    Tables that have nothing to do with each other come back as they are, less any workbook's other sheets.
    """
    kinds, stored = kinds_of(given.tables, settings.map), history.exports if history else []
    sales = _find_sales(kinds, stored)
    if given.items is not None and any(one.orders or one.precedent for one in sales):
        with opened(given.items, settings) as tables:
            for one in sales:
                one.product = _product_link(one.kind, kinds_of(tables, {}))
    if not any(one.links or one.precedent for one in sales):
        _check_placed([kind for kind in kinds if not kind.tables[0].spare], [one.kind for one in sales])
        return replace(given, tables=[table for table in given.tables if not table.spare])

    products = _side_tables([one.product for one in sales], "item", kinds) if given.items is None else []
    people = _side_tables([one.customer for one in sales], "customer", []) if given.customers is None else []
    found = Related([], products or given.items, people or given.customers)
    tables = [table for one in sales for table in _joined(one, found.items, settings, history, scratch)]
    used = {*(one.kind for one in sales), *(link.parent for one in sales for link in one.links)}
    unread = [kind.name for kind in kinds if kind not in used and not any(kind.name == one.name for one in products)]
    warnings = without_lines([one.order_tables for one in sales if one.order_tables])
    warnings += [f"These tables were not read, and change no figure: {listed(unread)}."] if unread else []
    return replace(found, tables=[replace(tables[0], warnings=warnings), *tables[1:]])


def _find_sales(kinds: list[Kind], stored: Sequence[Export]) -> list[_Sales]:
    to_orders = order_links(kinds) if len(kinds) > 1 else {}
    parents = {link.parent for own in to_orders.values() for link in own}
    candidates = [_Sales(kind, to_orders.get(kind, [])) for kind in kinds if kind not in parents]
    candidates = [one for one in candidates if one.orders or _has_days(one.kind)]
    for one in candidates:
        one.precedent = next((export for export in reversed(stored) if _follows(one.kind, export)), None)
        others = [kind for kind in kinds if kind not in {one.kind, *to_orders, *parents}]
        holders = [*(link.parent for link in one.orders[:1]), one.kind]
        one.product = _product_link(one.kind, others)
        one.customer = next(filter(None, (_customer_link(kind, others) for kind in holders)), None)
        one.labels = [link for kind in holders for link in lookups(kind, others) if _is_status(link)][:1]
    described = {link.parent for one in candidates for link in one.links}
    sales = [one for one in candidates if one.kind not in described]
    sales = [
        one for one in sales if one.orders or not one.kind.tables[0].spare or (one.links and not _sheet_sells(sales))
    ]
    if not any(one.links for one in sales):
        return sales
    main = max(
        sales, key=lambda one: (bool(one.orders), len(one.links), len(one.kind.having(*MONEY, "quantity", "order")))
    )
    return [one for one in sales if one.orders or one.kind.like(main.kind) or _sells_too(one.kind, main)]


def _check_placed(kinds: list[Kind], dated: list[Kind]) -> None:
    for kind in (kind for kind in kinds if dated and kind not in dated and lists_products(kind)):
        for column in kind.having("order")[:1]:
            raise InputError(
                f"{kind.name} has no time, and its {column!r} is not known to be the id of any other table's rows. "
                f"Give the orders' id the same header in both, or leave {kind.name} out."
            )


def _sheet_sells(sales: list[_Sales]) -> bool:
    return any(not one.kind.tables[0].spare for one in sales)


def _has_days(kind: Kind) -> bool:
    sample = kind.tables[0].sample.head(20)
    return bool(kind.having("time", "day")) or any(
        2 * as_text(cells).str.contains(_DAY).sum() > len(cells) for cells in sample
    )


def _sells_too(kind: Kind, main: _Sales) -> bool:
    """Whether a table is another export of sales, and not their payments, reviews, returns, stock or staff."""
    if re.search("return|refund|stock|inventor|target|budget", kind.title) or not kind.having(*MONEY, "quantity"):
        return False
    about = [link for link in links(kind, [main.kind]) if link.role == "order" and link.share >= 0.5]
    return bool(kind.having("order", "customer", "item", "name")) and not (about and not lists_products(kind))


def _follows(kind: Kind, export: Export) -> bool:
    """Whether that export was joined from lines like these."""
    headers = set(kind.tables[0].headers)
    own = export.columns.get("item") or export.columns.get("name") or export.columns.get("order") or ""
    return export.joined and plain(own) in headers and 3 * len(headers & set(export.headers)) >= 2 * len(headers)


def _product_link(lines: Kind, kinds: Sequence[Kind]) -> Link | None:
    def fits(link: Link) -> bool:
        table, says = link.parent, link.parent.thing == "item"
        if link.role not in ("item", "name", None) or table.having("order", "customer") or table.thing == "customer":
            return False
        describes = table.having("name", "category", "price", "cost", "unit_cost")
        priced = any("price" in bare(column) for column in table.columns) or table.having("price")
        known = priced or (link.role is not None and set(describes) - {link.key})
        sells = table.having("time") and table.having("quantity", "amount") and table.columns[0] != link.key
        return says or (bool(known) and not sells)

    found = [link for link in links(lines, kinds) if link.likeness > 1 and fits(link)]
    found = [link for link in found if link.parent.is_keyed_by(link.key) and (link.share > 0 or link.likeness > 2)]
    return max(found, key=lambda link: (link.role != "name", link.likeness, link.share), default=None)


def _customer_link(orders: Kind, kinds: Sequence[Kind]) -> Link | None:
    def fits(link: Link) -> bool:
        table = link.parent
        if table.having("order", "item") or table.thing in ("item", "order"):
            return False
        if table.thing == "customer":
            return link.role == "customer" or (link.role is None and not orders.having("customer"))
        reachable = any(re.search("mail|phone", bare(column)) for column in table.columns)
        return link.role == "customer" and reachable and not (table.having("time") and table.having(*MONEY))

    ours = orders.having("customer")[:1]
    found = [
        link
        for link in links(orders, kinds)
        if link.likeness > 1 and fits(link) and link.column in (ours or orders.columns)
    ]
    found = [link for link in found if link.parent.is_keyed_by(link.key) and link.share > 0]
    return max(found, key=lambda link: (link.likeness, link.share), default=None)


def _is_status(link: Link) -> bool:
    return (named_by(link.column) or "").endswith("status") and len(link.parent.columns) > 1


def _side_tables(found: list[Link | None], role: str, kinds: Sequence[Kind]) -> list[InputTable]:
    """The tables that the links lead to, each knowing its key, and those among `kinds` that describe them."""
    parents = {link.parent: {role: link.key} for link in found if link}
    queue = list(parents)
    for kind in queue:
        queue += [link.parent for link in descriptions(kind, kinds) if link.parent not in queue]
    return [replace(table, roles=parents.get(kind, {}), spare=False) for kind in queue for table in kind.tables]


def _joined(
    sales: _Sales, items: Source, settings: ReadSettings, history: History | None, scratch: Path
) -> list[InputTable]:
    roles, more, notes = _shown_roles(sales), [], []
    for link, role, column in _brought(sales):
        rows = pl.concat(typed(table, settings, table.columns) for table in link.parent.tables)
        roles[role] = f"{role} ({column})"
        cells = pl.DataFrame([keys(rows.get_column(link.key)), rows.get_column(column).alias(roles[role])])
        more.append(held_lookup(cells, link.column, f"which is not in {link.parent.name}", scratch))
        notes.append(f"The {role} is {column!r} in {link.parent.name}.")
    if prices := _prices(sales, roles, items, settings, history, scratch):
        more.append(prices)
        notes.append("The lines have no price, so each has the catalogue's, as it was when the line was first added.")
    if sales.orders:
        sales.order_tables = OrderTables(sales.orders, scratch, priced=sales.priced or not prices)
    tables = []
    for table in sales.kind.tables:
        own, lookups, said = table.columns, more, notes
        if sales.order_tables:
            own, lookup, name = sales.order_tables.lookup(table)
            table = replace(table, of_orders=lookup.columns)
            lookups, said = (
                [lookup, *more],
                [f"{table.name} takes its orders from {name}, by {listed(lookup.by)}.", *notes],
            )
        table = joined(table, own, lookups) if lookups else replace(table, spare=False)
        tables.append(
            replace(table, roles={role: name for role, name in roles.items() if name in table.columns}, joined=said)
        )
        _check_whole(tables[-1], sales.precedent)
    return tables


def _shown_roles(sales: _Sales) -> dict[str, str]:
    """The columns that link this table to others, now or when its like was added before."""
    before = sales.precedent.columns if sales.precedent else {}
    columns = [*sales.kind.columns, *(column for link in sales.orders for column in link.parent.columns)]
    roles = {role: same[0] for role in ("item", "customer") if (same := matching(columns, before.get(role, "")))}
    linked = {"order": next(iter(sales.orders), None), "item": sales.product, "customer": sales.customer}
    shown = {role: link.column for role, link in linked.items() if link and link.child.roles.get(link.column) != "name"}
    if sales.orders:  # beside `product_id`, an `item_id` is the line's own
        named = [name for name in sales.kind.columns[1:] if thing_in(named_by(name) or "") == "item"]
        named = [name for name in named if not re.match("order|line|item", bare(name))]
        roles = {"item": named[0]} | roles if len(named) == 1 else roles
    return {} if sales.kind.has_layout else roles | shown


def _brought(sales: _Sales) -> list[tuple[Link, str, str]]:
    """The columns of other tables that decide whose an order is, and whether it is a sale, with their roles."""
    brought = [
        (link, "status", next(name for name in link.parent.columns if name != link.key)) for link in sales.labels
    ]
    if link := sales.customer:
        brought += [
            (link, "customer", name) for name in link.parent.columns if bare(name) == _PERSON and name != link.key
        ]
    return brought


def _prices(
    sales: _Sales, roles: dict[str, str], items: Source, settings: ReadSettings, history: History | None, scratch: Path
) -> Lookup | None:
    """The price of each product, for lines without money: from the catalogue that came with them, or the stored one."""
    column = (
        sales.product.column
        if sales.product
        else roles.get("item") or next(iter(sales.kind.having("item", "name")), None)
    )
    before = bool(sales.precedent and PRICE in sales.precedent.columns.values())
    if sales.priced or not column or sales.kind.has_layout or not (before or sales.orders or sales.product):
        return None
    if sales.precedent and not before:
        return None
    now = None if items is None else catalogue_rows(items, settings, column)
    by = ["item", "name"] if sales.kind.roles.get(column) == "name" else ["item"]
    prices = []
    for catalogue in (now, history.catalogue if history else None):
        if catalogue is not None and "price" in catalogue:
            for key in (key for key in by if key in catalogue):
                listed_prices = catalogue.select(key=key, price="price").drop_nulls().unique()
                prices.append(listed_prices.group_by("key").agg(pl.when(pl.len() == 1).then(pl.first("price"))))
    if not prices:
        return None
    known = pl.concat(prices).unique("key", keep="first", maintain_order=True).drop_nulls()
    lacking = "for which the catalogue has no price, or several (give it with --items)"
    return held_lookup(known.rename({"price": PRICE}), column, lacking, scratch)


def _check_whole(table: InputTable, precedent: Export | None) -> None:
    for role in ("customer", "status"):
        column = precedent.columns.get(role, "") if precedent else ""
        if column.startswith(f"{role} (") and column not in table.columns:
            raise InputError(
                f"Earlier exports like {table.name} took their {column} from another table. Add that table too."
            )
