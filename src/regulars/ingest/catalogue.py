"""The catalogue (`--items`): one table of products, or several that refer to each other."""

import re
from collections.abc import Sequence

import polars as pl

from regulars.core.errors import InputError
from regulars.core.text import bare, listed
from regulars.ingest.columns.vocabulary import HEADERS
from regulars.ingest.joins.links import Kind, Link, kinds_of, lookups, named_by
from regulars.ingest.settings import ReadSettings
from regulars.ingest.side_tables import side_roles
from regulars.ingest.sources.opening import Source
from regulars.ingest.sources.tables import InputTable
from regulars.ingest.typed import opened, typed

_HEADERS = {
    "item": [*HEADERS["item"], "id", "code", "handle"],
    "name": [*HEADERS["name"][: HEADERS["name"].index("name")], "nombre", "nome", "nom", "naam", *HEADERS["name"]],
    "category": [*HEADERS["category"], "categories", "type", "group"],
    "price": [*HEADERS["price"], "variantprice", "regularprice", "retailprice", "listprice"],
    "cost": [*HEADERS["unit_cost"], *HEADERS["cost"], "productcost", "standardcost", "buyprice", "purchaseprice"],
    "image": ["image", "imageurl", "imagesrc", "imagelink", "picture", "photo", "bild"],
}
_GROUPING = re.compile(r"[ck]ateg|department|type|group|famil|genre|productline")
_NOT_PRODUCTS = re.compile(r"supplier|vendor|brand|seller|store|shop|manufact|order|customer")
_VARIANTS = {"size", "variant", "variation", "color", "colour", "grosse", "taille", "talla"}


def read_catalogue(source: Source, settings: ReadSettings, header: str | None) -> pl.DataFrame:
    """A row per product, with whichever of name, category, price, cost and image are given."""
    rows = catalogue_rows(source, settings, header)
    return rows.sort(rows.columns, nulls_last=True).group_by("item").agg(pl.all().first(ignore_nulls=True))


def catalogue_rows(source: Source, settings: ReadSettings, header: str | None) -> pl.DataFrame:
    """The same, with as many rows for a product as it is listed in. `header` is that of the id in the order files."""
    with opened(source, settings, spare=True) as tables:
        kinds = kinds_of(tables, {})
        parents = {link.parent for kind in kinds for link in descriptions(kind, kinds)}
        sheets = [kind for kind in kinds if not kind.tables[0].spare]
        roots = [kind for kind in sheets if kind not in parents] or [max(kinds, key=lambda kind: kind.tables[0].rows)]
        frames = [_described(table, kind, kinds, settings, header) for kind in roots for table in kind.tables]
    return pl.concat(frames, how="diagonal_relaxed").drop_nulls("item")


def descriptions(products: Kind, kinds: Sequence[Kind]) -> list[Link]:
    """The links from a table of products to those that describe them: their types, categories and the like."""
    others = [kind for kind in kinds if not kind.like(products) and not kind.having("order", "customer")]
    found = (link for link in lookups(products, others) if not _NOT_PRODUCTS.search(bare(link.column)))
    found = (link for link in found if link.column != products.columns[0] and link.role != "name")
    return list({link.parent: link for link in reversed(list(found))}.values())[::-1]


def _described(
    table: InputTable, kind: Kind, kinds: Sequence[Kind], settings: ReadSettings, header: str | None
) -> pl.DataFrame:
    roles = side_roles(table, _HEADERS, "items", settings, ("item", header))
    if not roles.keys() & {"item", "name"}:
        raise InputError(
            f"{table.name} has no column that is known to name the product, among {listed(table.columns)}. "
            "Name it with --map items.item=COLUMN.",
            setting="map",
        )
    thing = named_by(roles.get("item", ""))
    for role, words in {"name": "name|title|nombre|nom|nome", "price": "price|precio|prix|preco|preis"}.items():
        own = [
            column for column in table.columns if re.fullmatch(f"{thing}(?:{words})|(?:{words}){thing}", bare(column))
        ]
        roles = dict.fromkeys([role] if own else [], "".join(own[:1])) | roles
    named = (column for column in table.columns if bare(column).endswith("name") and column not in roles.values())
    roles = dict(zip(["name"], (one for one in named if not _NOT_PRODUCTS.search(bare(one))), strict=False)) | roles
    numbers = {roles[role] for role in ("price", "cost") if role in roles}
    rows = typed(table, settings, set(table.columns) - numbers, numbers)
    frame = pl.DataFrame({role: rows.get_column(column) for role, column in roles.items()})
    for link in descriptions(kind, kinds):
        frame = _inherited(frame, rows, link, [other for other in kinds if other is not kind], settings, roles)
    return frame.with_columns(item=pl.coalesce(role for role in ("item", "name") if role in frame))


def _inherited(
    frame: pl.DataFrame,
    rows: pl.DataFrame,
    link: Link,
    kinds: list[Kind],
    settings: ReadSettings,
    roles: dict[str, str],
) -> pl.DataFrame:
    """Products with what they lack from another table: the name of their category, or all that their type has."""
    theirs = pl.concat(
        (_described(table, link.parent, kinds, settings.changed(map={}), link.key) for table in link.parent.tables),
        how="diagonal_relaxed",
    ).unique("item", keep="first", maintain_order=True)
    found = rows.get_column(link.column).to_frame("item").join(theirs, on="item", how="left", maintain_order="left")
    label = next((found[role] for role in ("name", "category") if role in found), None)
    is_product = {"name", "category"} <= set(found.columns) or not _GROUPING.search(bare(link.column))
    if "name" not in frame and "name" in found and is_product:
        frame = frame.with_columns(column for column in found if column.name not in frame)
        variants = [rows.get_column(column) for column in rows.columns if bare(column) in _VARIANTS]
        if variants:
            variant = pl.concat_str(*variants, separator=", ", ignore_nulls=True).replace("", None)
            told_apart = pl.when(pl.col("name").is_duplicated()).then(pl.format("{} ({})", "name", variant))
            frame = frame.with_columns(name=pl.coalesce(told_apart, "name"))
    elif (
        label is not None and _GROUPING.search(bare(link.column)) and roles.get("category", link.column) == link.column
    ):
        frame = frame.with_columns(category=label.fill_null(rows.get_column(link.column)))
    return frame
