"""A whole basket in one cell, such as `2× Mug, 1× Coaster`: noticing it, and making a line of each product."""

import re
from collections.abc import Mapping, Sequence

import polars as pl
import polars.selectors as cs

from regulars.core.text import plain
from regulars.engine import stable_hash
from regulars.history.records import Export
from regulars.ingest.columns.clues import EXTRAS, kind_of
from regulars.ingest.sources.tables import LINE
from regulars.ingest.values.basket_cells import COUNTS, PARTS, RECORDS, SEPARATORS, Basket, spaced
from regulars.ingest.values.text import as_text, spread, tidy

_PLURAL = re.compile(
    r"items|itens|products|basket|cart|dishes|articles|articoli|produits|productos|produtos|prodotti|produkte|panier"
    r"|warenkorb|carrito|platos"
)
_MEASURE = r"(?i)^(?:k?g|gr|grams?|[cdm]?l|lit(?:re|er)s?|oz|lbs?|[cm]?m|in|inch|ft|pack|pk|pcs?|x)\b"
_CONTENTS = re.compile(
    r"item|produ|artikel|detail|detalle|order|pedido|bestellung|commande|menu|food|purchase|description"
)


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
    if told == "":
        return None
    for export in (export for export in reversed(precedents) if export.basket and not told):
        for column in (column for column in sample.columns if plain(column) == plain(export.columns["basket"])):
            cells = _cells(sample, column)
            styles = [Basket(*export.basket or ()), *filter(None, [_counted(cells)])]
            return column, max(styles, key=lambda style: style.split(cells).list.len().sum())
    own = columns.get("basket") or columns.get("name") or columns.get("item")
    code = columns.get("item", own)
    if not told and code and code != own and not _cells(sample, code).str.contains("[\n|;,]").any():
        return None
    free = [name for name in sample.columns if name not in columns.values() and kind_of(name) not in EXTRAS]
    for column in (
        [own] if own else (name for name in free if _PLURAL.search(plain(name)) or _CONTENTS.search(plain(name)))
    ):
        if basket := _style(sample, column, columns, bool(told)):
            return column, basket
    for column in () if own else free:
        cells = _cells(sample, column)
        if cells.str.contains(r"\d ?[x×] ?\p{L}|\p{L} [x×] ?\d").any() and (basket := _counted(cells)):
            return column, basket  # under any header, nothing else is written so
    return None


def _cells(sample: pl.DataFrame, column: str) -> pl.Series:
    cells = as_text(sample.get_column(column))
    return spaced(cells.filter(tidy(cells).is_not_null() & (cells != column)))


def _style(sample: pl.DataFrame, column: str, columns: Mapping[str, str], told: bool) -> Basket | None:
    cells = _cells(sample, column)
    if cells.str.contains(RECORDS).any():
        return Basket("") if told or Basket("").split(cells).count() > 0.9 * len(cells) else None
    counted = _counted(cells)
    if counted and (told or "quantity" not in columns or counted.texts(cells).list.len().gt(1).any()):
        return counted
    alone = None if "quantity" in columns else _counted_alone(cells)
    if not told and "order" in columns and (orders := _cells(sample, columns["order"])).n_unique() < 0.9 * len(orders):
        return alone
    marks = (mark for mark in SEPARATORS if cells.str.contains(mark, literal=True).any())
    styles = [Basket(mark, _side(cells, mark)) for mark in marks]
    plural = bool(_PLURAL.search(plain(column))) and not columns.keys() >= {"price", "quantity"}
    found = next((style for style in styles if _is_list(style, cells, plural)), None)
    return found or alone or (next(iter(styles), Basket(",")) if told else None)


def _counted(cells: pl.Series) -> Basket | None:
    """The style of cells that count every product. A single unit is counted too, which no `2 x 4 beam` would be."""
    for side, count in COUNTS.items():
        if cells.str.contains(count).sum() <= 0.9 * len(cells):
            continue
        styles = (Basket(mark, side, True) for mark in (",", *SEPARATORS))
        basket = max(styles, key=lambda style: style.texts(cells).list.len().sum())
        parts = basket.split(cells).explode().struct.unnest()
        named = parts["part"].str.contains(r"\p{L}{2}").any()  # a clock's minutes are no count
        signs = 1.0 in parts["units"], len(parts) > len(cells)
        telling = all(signs) and not parts["part"].str.contains(_MEASURE).any() if side == "bare" else any(signs)
        if named and parts["units"].count() > 0.9 * len(parts) and telling:
            return basket
    return None


def _counted_alone(cells: pl.Series) -> Basket | None:
    """The style of `2x Mug`, where most names with a count are also sold without one."""
    basket = Basket("\n", _side(cells, "\n"))
    has_count = cells.str.contains(basket.pattern) & cells.str.contains(r"(?i)\d ?[x×] |[ (][x×] ?\d")
    names = cells.filter(has_count).unique().str.replace(basket.pattern, "").str.strip_chars()
    return basket if 2 * names.is_in(cells.filter(~has_count).implode()).sum() > len(names) else None


def _side(cells: pl.Series, separator: str) -> str:
    """Where the counts stand, if some products have one. Only `x2` is a count after a name, as `(12)` may be a pack."""
    parts = Basket(separator).texts(cells).explode()
    after = parts.str.contains(r"(?i)(?:[ (]x|×|qty:?) ?\d+\)?$").sum()
    return "after" if after > parts.str.contains(Basket(separator).pattern).sum() else "before"


def _is_list(basket: Basket, cells: pl.Series, plural: bool) -> bool:
    """Whether the later parts of cells are products in their own right, unlike the `large` of `Tea, large`."""
    names = basket.split(cells).list.eval(pl.element().struct["part"])
    later = names.list.slice(1).explode().drop_nulls()
    if later.is_empty():
        return False
    if cells.str.contains(r"""^\s*\[\s*['"\]]""").all():
        return True
    leading = later.is_in(names.list.first().drop_nulls().implode())
    if plural:
        return leading.sum() > 0.1 * len(later) or names.list.len().gt(2).any() or basket.separator in "\n|;"
    return leading.sum() > 0.5 * len(later) and later.filter(leading).n_unique() > 1


def split_baskets(rows: pl.DataFrame, raw: pl.DataFrame, columns: Mapping[str, str], basket: Basket) -> pl.DataFrame:
    """A row for each product of each of the typed `rows`, whose money is shared among them by price, or else units.

    `raw` holds the cells of the table's `columns`. Codes and categories are split too, if they are listed alike.
    """
    raw = raw.filter(raw[LINE].is_in(rows["line"].implode()))

    def listed(role: str, how: Basket) -> pl.Series:
        cells = as_text(raw.get_column(columns[role])).set(tidy(raw.get_column(columns[role])).is_null(), None)
        values = cells.drop_nulls().unique()
        return how.split(values).gather(spread(cells, values, pl.int_range(len(values), eager=True)))

    size, names = pl.col("parts").list.len(), pl.element().struct["part"]
    nothing = pl.lit(pl.Series([[{"part": None}]], dtype=PARTS)).first()
    rows = rows.with_columns(parts=listed("basket", basket))
    rows = rows.with_columns(pl.when(size > 0).then("parts").otherwise(nothing), number=_numbers(rows))
    beside = [role for role in ("item", "category") if columns.get(role, columns["basket"]) != columns["basket"]]
    for role in beside:
        own = pl.lit(listed(role, Basket(basket.separator or ","))).list.eval(names)
        kept = pl.when((size == 1) | ((own.list.len() == 1) & (role == "category"))).then(role)
        rows = rows.with_columns(pl.when(own.list.len() == size).then(own).otherwise(kept.repeat_by(size)).alias(role))
    lines = rows.with_columns(alone=size == 1).explode("parts", *beside).unnest("parts")

    whole, units = pl.col("quantity"), pl.col("units")
    lines = lines.with_columns(
        pl.coalesce(units, pl.when("alone").then(whole.abs()), 1.0),
        item=pl.coalesce("item", "part") if "item" in beside else "part",
        **{"name": "part"} if "name" in lines else {},
    )
    worth = units * pl.col("each")
    weight = (
        pl.when(worth.is_not_null().all().over("line") & (worth.sum().over("line") > 0)).then(worth).otherwise(units)
    )
    lines = lines.with_columns(each=weight).with_columns(
        upto=(pl.col("each").cum_sum() / pl.col("each").sum()).over("line").fill_nan(1.0)
    )
    lines = lines.with_columns(since=pl.col("upto").shift(fill_value=0.0).over("line"))
    working = ["part", "alone", "units", "each", "upto", "since"]
    money = cs.float() - cs.starts_with("order_") - cs.by_name("quantity", "rating", *working, require_all=False)
    return lines.with_columns(
        ((money * pl.col("upto")).round(6) - (money * pl.col("since")).round(6)).round(6),
        cs.by_name("vague", require_all=False).as_expr() & False,
        quantity=pl.when(whole < 0).then(-units).otherwise(units),
    ).drop(working)


def _numbers(rows: pl.DataFrame) -> pl.Series:
    """A basket is an order. One with no number gets one from what it says, which another export of it gets too."""
    if not rows["number"].has_nulls():
        return rows["number"]
    offset = pl.col("offset").fill_null(0) if "offset" in rows else 0
    minute = pl.col("time").dt.truncate("1m") - pl.duration(minutes=offset)
    names = pl.col("parts").list.eval(pl.element().struct["part"]).list.join(",")
    said = rows.select(said=pl.concat_str(minute, "customer", names, separator="\x1f", ignore_nulls=True))
    copies = said.select(pl.format("{}\x1f{}", "said", pl.int_range(pl.len()).over("said"))).to_series()
    made = "basket " + pl.Series(stable_hash(copies) >> 16).cast(pl.String)
    return rows["number"].fill_null(made.set(rows["time"].is_null(), None))
