"""A table of lines takes the time, the customer and the rest from the table of its orders."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from regulars.core.text import bare, counted, matching, plain
from regulars.ingest.columns.clues import is_rate, kind_of, says
from regulars.ingest.joins.links import Kind, Link, links
from regulars.ingest.joins.rows import KEY, Lookup, Staged, first_id, key_of, stage
from regulars.ingest.sources.tables import InputTable
from regulars.ingest.values.text import TOTAL, as_text

_OF_THE_ORDER = {
    **dict.fromkeys(["amount", "price"], "total"),
    **{role: role for role in ("discount", "shipping")},
    **dict.fromkeys(["gross", "quantity", "cost", "unit_cost", "profit", "name", "category"]),
}
"""A line's roles, and what each becomes where an order has it. On every line, it would count once for each."""
_TAX = re.compile(r"(?:total|sales)?(?:tax|vat|iva|tva|mwst|btw)(?:es|amount|amt|total)?")
_WORD = r"[^\W_]+"
_NOT_SALES = re.compile(r"return|refund|review|rating|payment|shipment|deliver|cancel|devolu|retour")


def lists_products(kind: Kind) -> bool:
    """Whether its rows say what was bought, or how many."""
    named = [column for column in kind.having("name") if bare(column) not in ("name", "description", "title")]
    return bool(named or kind.having("item", "quantity", "price", "category"))


def order_links(kinds: Sequence[Kind]) -> dict[Kind, list[Link]]:
    """Each kind of table that holds lines, and its links to the tables of their orders."""
    plain_kinds = [kind for kind in kinds if not kind.has_layout]
    found = {kind: own for kind in plain_kinds if (own := _to_orders(kind, plain_kinds))}
    chosen: dict[Kind, list[Link]] = {}
    for kind in sorted(found, key=lambda kind: (-len(kind.having("quantity", "amount", "price")), kind.name)):
        rivals = [other for other in chosen if chosen[other][0].parent is found[kind][0].parent]
        if all(map(kind.like, rivals)):
            chosen[kind] = found[kind]
    return {
        kind: own for kind, own in chosen.items() if not any(link.parent is kind for o in chosen.values() for link in o)
    }


def _to_orders(lines: Kind, kinds: Sequence[Kind]) -> list[Link]:
    if _NOT_SALES.search(lines.title) or not (lists_products(lines) or re.search("line|detail|item", lines.title)):
        return []
    fitting = [link for link in links(lines, kinds) if _holds_orders(link)]

    def rank(link: Link) -> tuple[bool, bool, int, bool]:
        return bool(link.parent.having("time")), link.parent.thing == "order", link.likeness, link.role == "order"

    fitting.sort(key=rank, reverse=True)
    alike = [link for link in fitting if link.column == fitting[0].column and link.parent.like(fitting[0].parent)]
    return list({link.parent: link for link in reversed(alike)}.values())[::-1]


def _holds_orders(link: Link) -> bool:
    lines, orders = link.child, link.parent
    if orders.having("item") or orders.thing in ("item", "customer") or link.role not in ("order", None):
        return False
    if link.role is None and not (orders.thing == "order" or (orders.having("time") and link.key == orders.columns[0])):
        return False
    if not orders.is_keyed_by(link.key, *_shared(link)):
        return False
    if not lines.having("time"):
        return bool(orders.having("time")) or orders.thing == "order"
    adds = orders.thing == "order" or (orders.having("customer") and not lines.having("customer"))
    return bool(adds and orders.having("time") and not lists_products(orders)) and link.share >= 0.5


def _shared(link: Link) -> list[str]:
    """The columns of both tables that may tell apart orders of one number."""
    return [column for column in link.parent.having("store", "time") if column in link.child.columns]


class OrderTables:
    """The tables of orders that one kind of lines belongs to, written once to `folder` for the tasks to look into."""

    def __init__(self, found: Sequence[Link], folder: Path, *, priced: bool) -> None:
        extra = [] if all(map(_is_unique, found)) else _shared(found[0])
        self.by = [found[0].column, *extra]
        self.times = found[0].child.having("time", "clock") if found[0].parent.having("time") else []
        """The lines' own, which their orders' replace."""
        names = [_names(link, extra, priced) for link in found]
        self.staged = [
            stage(table, [link.key, *extra], own, folder)
            for link, own in zip(found, names, strict=True)
            for table in link.parent.tables
        ]
        self.index = pl.concat(one.hashes.to_frame("hash").with_columns(n=n) for n, one in enumerate(self.staged))
        self.claimed: list[pl.Series] = []
        """The hashes of the keys that lines have."""

    def lookup(self, lines: InputTable) -> tuple[list[str], Lookup, str]:
        """The columns that a table of lines keeps, the lookup of its orders, and the likeliest such table's name."""
        pieces = (key_of(piece.load(self.by), self.by).drop_nulls().hash().unique() for piece in lines.pieces)
        self.claimed.append(pl.concat(pieces).unique())
        used = self._partners(lines, self.claimed[-1])
        columns, name = list(dict.fromkeys(column for one in used for column in one.columns)), used[0].table.name
        replaced = set(map(plain, [*columns, *self.times]))
        own = [column for column in lines.columns if plain(column) not in replaced or column in self.by]
        paths, digest = [path for one in used for path in one.paths], " ".join(one.digest for one in used)
        return own, Lookup(self.by, paths, columns, digest, f"which is not an order in {name}"), name

    def _partners(self, lines: InputTable, ours: pl.Series) -> list[Staged]:
        """The table that goes with the lines by its folder, ids and name, and those that carry on its numbers.

        One that uses the same numbers again may be another store's or month's, and is not looked into.
        """
        met = self.index.filter(pl.col("hash").is_in(ours.implode()))

        def fit(n: int, common: int) -> tuple[bool, float, int, str]:
            table, either = self.staged[n].table, len(ours) + len(self.staged[n].hashes) - common
            shared_words = set(re.findall(_WORD, table.name)) & set(re.findall(_WORD, lines.name))
            return _home(table) == _home(lines), len(shared_words), round(100 * common / either), table.name

        counts = dict(met["n"].value_counts().iter_rows())
        best = max(counts, key=lambda n: fit(n, counts[n]), default=0)
        if counts.get(best, 0) == len(ours):
            return [self.staged[best]]
        again = dict(
            met.filter(pl.col("hash").is_in(self.staged[best].hashes.implode()))["n"].value_counts().iter_rows()
        )
        others = [n for n in sorted(counts) if n != best and 2 * again.get(n, 0) <= min(counts[n], counts[best])]
        return [self.staged[n] for n in (best, *others)]


def without_lines(orders: Sequence[OrderTables]) -> list[str]:
    """A warning for each table that has orders which no line belongs to."""
    claimed = [hashes.to_frame("hash") for some in orders for hashes in some.claimed]
    warnings = {}
    for some in orders:
        for (n,), idle in sorted(
            some.index.join(pl.concat(claimed), on="hash", how="anti").partition_by("n", as_dict=True).items()
        ):
            staged = some.staged[n]
            ids = staged.having(idle["hash"]).select(KEY).unique().collect().to_series()
            if len(ids := ids.filter(~ids.str.contains(TOTAL) & ~ids.is_in(staged.table.columns)).sort()):
                warnings[staged.table.name] = (
                    f"{staged.table.name} has {counted(len(ids), 'order')} of {len(staged.hashes):,} with no lines in "
                    f"these files (such as {first_id(ids[0])!r:.40}). Those were left out."
                )
    return list(warnings.values())


def _is_unique(link: Link) -> bool:
    return not _shared(link) or all(
        (ids := pl.concat(key_of(piece.load([link.key]), [link.key]) for piece in table.pieces).drop_nulls()).n_unique()
        == len(ids)
        for table in link.parent.tables
    )


def _home(table: InputTable) -> str:
    """The folder, archive or workbook that a table came from."""
    return re.sub(r" \([^()]*\)$|/?[^/]*$", "", table.name, count=1)


def _names(link: Link, extra: Sequence[str], priced: bool) -> dict[str, str]:
    """The columns that the orders bring, and their headers beside the lines'. These say whose each figure is.

    Where lines are not `priced` but by the catalogue, a total with nothing on top of it is what they come to.
    """
    orders, lines = link.parent, link.child
    names, taken = {}, {role.removeprefix("order_") for role in orders.roles.values() if role.startswith("order_")}
    ranked = list(dict.fromkeys([*orders.having(*_OF_THE_ORDER), *orders.columns]))
    for column in (column for column in ranked if column not in (link.key, *extra)):
        role, header = orders.roles.get(column), bare(column)
        figure = "subtotal" if header.startswith(("subtotal", "soustotal")) else _OF_THE_ORDER.get(role or "")
        figure = "tax" if _TAX.fullmatch(header) else figure
        if not (role or figure) and kind_of(column) == "total" and says(column, r"\btotale?\b") and not is_rate(column):
            figure = "total"
        if (
            role == "discount"
            and not as_text(orders.tables[0].sample[column]).str.contains(r"^\D*0*[1-9]\d*(?:[.,]\d*)?[^%\d]*$").any()
        ):
            figure = role = None  # a share, which is the same of each line
        if role and matching([column], orders.told.get(role, "")) and not matching(lines.columns, column):
            figure = role = None  # it keeps the header by which the user named it
        if figure and figure not in taken:
            names[column] = f"order {figure} ({re.sub(r'[][()%]', '', column)})"
            taken.add(figure)
        elif (
            figure
            or role in _OF_THE_ORDER
            or (matching(lines.columns, column) and role not in ("time", "clock", "customer", "store"))
        ):
            names[column] = f"order status ({column})" if role == "status" else f"{column} of the order"
        else:
            names[column] = column
    if {"subtotal", "discount"} <= taken and ("total" in taken or not priced or lines.having("price", "amount")):
        # It may be before the discount or after it, and the other figures say all that it could.
        names = {column: name for column, name in names.items() if bare(name) != "ordersubtotal"}
    if not priced and not taken & {"subtotal", "tax", "shipping"}:
        totals = [column for column, name in names.items() if name.startswith("order total (")] or orders.having(
            "order_total"
        )
        names |= {column: f"order subtotal ({column})" for column in totals[:1] if "order_total" not in orders.told}
    return {column: names[column] for column in orders.columns if column in names}
