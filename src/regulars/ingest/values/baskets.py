"""A whole basket in one cell, such as `2× Mug, 1× Coaster`: noticing it, and making a line of each product."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl
import polars.selectors as cs

from regulars.core.text import plain
from regulars.engine import stable_hash
from regulars.history.records import Export
from regulars.ingest.sources.tables import LINE
from regulars.ingest.values.text import as_text, spread, tidy

_SEPARATORS = ("\n", "|", ";", ",", "+")
_COUNT = r"-?(\d+(?:\.\d+)?)"
_COUNTS = {
    "before": rf"{_COUNT} ?(?:[xX*] |× ?)",
    "after": rf"(?: [xX*] ?| ?× ?| ?\((?:[xX×]|(?i:qty|quantity):?)? ?){_COUNT}\)?",
}
_PLURAL = re.compile(r"items|products|basket|cart|dishes|articles|produits|productos|produtos|prodotti|produkte")


class Basket(NamedTuple):
    """How a column lists products."""

    separator: str
    counts: str
    """Whether a number of units stands `before` or `after` a name."""
    always: bool
    """Whether every product has one. A name may then hold the separator."""

    @property
    def pattern(self) -> str:
        """The pattern of a part's count."""
        return f"^{_COUNTS['before']}" if self.counts == "before" else f"{_COUNTS['after']}$"

    def parts(self, cells: pl.Expr) -> pl.Expr:
        """Each cell's list of products, with their counts. Nothing is split inside brackets or a list's quotes."""
        mark, count = re.escape(self.separator).replace("\\\n", r"\n"), _COUNTS[self.counts]
        cells = cells.str.normalize("NFC").str.replace_all(r"[\t\r\x{a0} ]+", " ").str.strip_chars()
        inside = cells.str.replace(r"(?s)^\[([^\[\]]*)\]$|^\{([^{}]*)\}$", "${1}${2}")
        if self.always:
            joint = rf"{mark}\s*(?P<b>{count})" if self.counts == "before" else rf"(?P<a>{count})\s*{mark}"
            parts = inside.str.replace_all(joint, "${a}\x1f${b}").str.split("\x1f")
        else:
            quoted = rf"""\s*(?:'[^']*'|"[^"]*")\s*(?:{mark}|$)"""
            parts = inside.str.extract_all(rf"{quoted}|(?:\([^()]*\)|\[[^\[\]]*\]|\d,\d|[^{mark}])+")
        part = pl.element().str.strip_chars(f" \n{self.separator}").str.replace(r"""^'(.*)'$|^"(.*)"$""", "${1}${2}")
        return parts.list.eval(part).list.eval(pl.element().filter(pl.element() != ""))

    def name(self, part: pl.Expr) -> pl.Expr:
        """A part without its count."""
        return part.str.replace(self.pattern, "").str.replace_all(r"\s+", " ").str.strip_chars()

    def units(self, part: pl.Expr) -> pl.Expr:
        """A part's count, if it has one."""
        return part.str.extract(self.pattern).cast(pl.Float64)


def find_basket(
    sample: pl.DataFrame, columns: Mapping[str, str], told: str | None, precedents: Sequence[Export]
) -> tuple[str, Basket] | None:
    """The column that lists an order's products, if there is one, and how it does.

    Args:
        sample: A table's first rows.
        columns: Role to column.
        told: The user's word on which it is. A blank says that there is none.
        precedents: Earlier exports like this one. They decide, so that a product has one name in all of them.
    """
    column = columns.get("basket") or columns.get("name") or columns.get("item")
    if told == "" or not column:
        return None
    cells = as_text(sample.get_column(column)).drop_nulls()
    if known := next((export.basket for export in reversed(precedents) if export.basket), None):
        return column, max([Basket(*known), *filter(None, [_counted(cells)])], key=lambda one: _sizes(one, cells).sum())
    code = columns.get("item", column)
    if not told and code != column and not as_text(sample.get_column(code)).str.contains("[\n|;,]").any():
        return None
    if (counted := _counted(cells)) and (told or "quantity" not in columns or _sizes(counted, cells).gt(1).any()):
        return column, counted
    orders = tidy(sample.get_column(columns["order"])).drop_nulls() if "order" in columns else None
    if not told and orders is not None and orders.n_unique() < 0.9 * len(orders):
        return None
    kinds = [
        Basket(mark, _side(cells, mark), False) for mark in _SEPARATORS if cells.str.contains(mark, literal=True).any()
    ]
    plural = bool(_PLURAL.search(plain(column))) and "price" not in columns
    found = next((kind for kind in kinds if _is_list(kind, cells, plural)), None)
    found = found or (next(iter(kinds), Basket(",", "before", False)) if told else None)
    return (column, found) if found else None


def _split(basket: Basket, cells: pl.Series) -> pl.Series:
    return cells.to_frame("cell").select(basket.parts(pl.col("cell"))).to_series()


def _sizes(basket: Basket, cells: pl.Series) -> pl.Series:
    return _split(basket, cells).list.len()


def _counted(cells: pl.Series) -> Basket | None:
    """The style of cells that count every product. A single unit is counted too, which no `2 x 4 beam` would be."""
    for side in _COUNTS:
        if cells.str.strip_chars(" \r\n,;|[]'\"").str.contains(Basket(",", side, True).pattern).sum() <= 0.9 * len(
            cells
        ):
            continue
        basket = max(
            (Basket(mark, side, True) for mark in (",", *_SEPARATORS)), key=lambda one: _sizes(one, cells).sum()
        )
        units = _split(basket, cells).list.eval(basket.units(pl.element()))
        if units.list.contains(1.0).any() or units.list.len().gt(1).any():
            return basket
    return None


def _side(cells: pl.Series, separator: str) -> str:
    """Where the counts stand, if some products have one. Only `x2` is a count after a name, as `(12)` may be a pack."""
    parts = _split(Basket(separator, "before", False), cells).explode()
    after = parts.str.contains(r"(?i)(?:[ (]x|×|qty:?) ?\d+\)?$").sum()
    return "after" if after > parts.str.contains(f"^{_COUNTS['before']}").sum() else "before"


def _is_list(basket: Basket, cells: pl.Series, plural: bool) -> bool:
    """Whether the later parts of cells are products in their own right, unlike the `large` of `Tea, large`."""
    names = _split(basket, cells).list.eval(basket.name(pl.element()))
    later = names.list.slice(1).explode().drop_nulls()
    if later.is_empty() or cells.str.contains(r"\{[^{}]*:").any():
        return False
    if cells.str.contains(r"""^\s*\[\s*['"].*\]\s*$""").all():
        return True
    leading = later.is_in(names.list.first().drop_nulls().implode())
    if plural:
        return leading.sum() > 0.1 * len(later) or names.list.len().n_unique() > 2
    return leading.sum() > 0.5 * len(later) and later.filter(leading).n_unique() > 1


def split_baskets(rows: pl.DataFrame, raw: pl.DataFrame, columns: Mapping[str, str], basket: Basket) -> pl.DataFrame:
    """A row for each product of each of the typed `rows`, whose money is shared among them by their units.

    `raw` holds the cells of the table's `columns`. Codes and categories are split too, if they are listed alike.
    """
    raw = raw.filter(raw[LINE].is_in(rows["line"].implode()))

    def listed(role: str, how: Basket) -> pl.Series:
        cells = as_text(raw.get_column(columns[role])).set(tidy(raw.get_column(columns[role])).is_null(), None)
        values = cells.drop_nulls().unique()
        places = spread(cells, values, pl.int_range(len(values), dtype=pl.UInt32, eager=True))
        return _split(how, values).gather(places)

    rows = rows.with_columns(part=listed("basket", basket))
    size = pl.col("part").list.len()
    rows = rows.with_columns(part=pl.when(size > 0).then("part"), number=_numbers(rows))
    beside = [role for role in ("item", "category") if columns.get(role, columns["basket"]) != columns["basket"]]
    for role in beside:
        own = pl.lit(listed(role, basket._replace(always=False)))
        kept = pl.when((size.fill_null(1) == 1) | ((own.list.len() == 1) & (role == "category"))).then(role)
        rows = rows.with_columns(
            pl.when(own.list.len() == size).then(own).otherwise(kept.repeat_by(size.fill_null(1))).alias(role)
        )
    rows = rows.with_columns(pl.when(size > 0).then(pl.col(beside))) if beside else rows
    lines = rows.with_columns(alone=size.fill_null(1) == 1).explode("part", *beside)

    whole, name = pl.col("quantity"), basket.name(pl.col("part"))
    units = pl.coalesce(basket.units(pl.col("part")), pl.when("alone").then(whole.abs()), 1.0)
    lines = lines.with_columns(units=units, item=pl.coalesce("item", name) if "item" in beside else name)
    lines = lines.with_columns(name=name) if "name" in lines else lines
    upto = (pl.col("units").cum_sum() / pl.col("units").sum()).over("line").fill_nan(1.0)
    lines = lines.with_columns(upto=upto).with_columns(since=pl.col("upto").shift(fill_value=0.0).over("line"))
    money = (
        cs.float()
        - cs.starts_with("order_")
        - cs.by_name("quantity", "rating", "units", "upto", "since", require_all=False)
    )
    return lines.with_columns(
        ((money * pl.col("upto")).round(6) - (money * pl.col("since")).round(6)).round(6),
        cs.by_name("vague", require_all=False).as_expr() & False,
        quantity=pl.when(whole < 0).then(-pl.col("units")).otherwise("units"),
    ).drop("part", "alone", "units", "upto", "since")


def _numbers(rows: pl.DataFrame) -> pl.Series:
    """A basket is an order. One with no number gets one from what it says, which another export of it gets too."""
    if not rows["number"].has_nulls():
        return rows["number"]
    minute = pl.col("time").dt.truncate("1m") - pl.duration(
        minutes=pl.col("offset").fill_null(0) if "offset" in rows else 0
    )
    said = pl.concat_str(minute, "customer", pl.col("part").list.join(","), separator="\x1f", ignore_nulls=True)
    copies = rows.select(said=said).select(pl.format("{}\x1f{}", "said", pl.int_range(pl.len()).over("said")))
    made = "basket " + pl.Series(stable_hash(copies.to_series()) >> 16).cast(pl.String)
    return rows["number"].fill_null(made.set(rows["time"].is_null(), None))
