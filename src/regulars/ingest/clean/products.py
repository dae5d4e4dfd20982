"""The products: which lines are one, and each one's code, name, price and cost."""

from collections.abc import Iterable

import polars as pl

from regulars.history.orders import ITEMS
from regulars.ingest.clean.assemble import add_up
from regulars.ingest.settings import ReadSettings
from regulars.ingest.values.meaning import line_kind, local_kinds


def known_kinds(catalogue: pl.DataFrame | None, settings: ReadSettings, headers: Iterable[str]) -> dict[str, str]:
    """What the catalogue, the settings and the language of the orders' headers say about which lines are products."""
    local = local_kinds(headers)
    kinds = dict(local)
    if catalogue is not None and "name" in catalogue:
        kind = line_kind(pl.col("name")).fill_null(pl.col("name").replace_strict(local, default="product"))
        named = catalogue.drop_nulls("name").select("item", kind)
        kinds |= dict(named.iter_rows())
    return kinds | dict.fromkeys(settings.fees, "fee") | dict.fromkeys(settings.products, "product")


def goods_in(catalogue: pl.DataFrame | None, settings: ReadSettings) -> pl.DataFrame | None:
    """The catalogue without its postage, fees and the like."""
    if catalogue is None:
        return None
    label = pl.coalesce(name for name in ("name", "item") if name in catalogue)

    def among(names: list[str]) -> pl.Expr:
        return label.is_in(names) | pl.col("item").is_in(names) if names else pl.lit(False)

    return catalogue.filter(among(settings.products) | (line_kind(label).is_null() & ~among(settings.fees)))


def fee_codes(labels: pl.DataFrame, left_out: pl.DataFrame) -> dict[str, str]:
    """The codes that are postage or the like wherever they are described, but have lines without a description."""
    if "name" not in labels or left_out.is_empty():
        return {}
    nameless = labels.group_by("item").agg(pl.col("name").count()).filter(name=0)
    return dict(left_out.join(nameless, on="item", how="semi").select("item", "reason").sort("reason").iter_rows())


def missing_codes(labels: pl.DataFrame) -> dict[str, str]:
    """For each name that stood in for a blank code, the one code that it has on other lines.

    Where products are known only by name, the names that differ only in case stand for one, in mixed case if any is.
    """
    if "name" not in labels:
        item = pl.col("item")
        names = labels.select(item.filter(item.str.contains(r"\p{L}{3}") & item.str.contains(r" |^\p{L}+$")).unique())
        one_case = (item == item.str.to_lowercase()) | (item == item.str.to_uppercase())
        usual = names.sort(one_case, item).with_columns(usual=item.first().over(item.str.to_lowercase()))
        return dict(usual.filter(item != pl.col("usual")).iter_rows())
    stand_ins = labels.filter(pl.col("item") == pl.col("name"))
    coded = labels.filter(pl.col("item") != pl.col("name")).join(stand_ins, on="name", how="semi")
    return dict(coded.select("name", "item").unique().unique("name", keep="none").iter_rows())


def name_products(labels: pl.DataFrame, catalogue: pl.DataFrame | None) -> pl.DataFrame:
    """A row per product, sorted. `bought` counts lines, and `current` says whether the latest catalogue has it.

    The catalogue describes it, unless the orders have renamed it since. Otherwise its latest sale does.
    """
    products = labels.group_by("item").agg(pl.col("seen", "bought", "units").sum()).filter(pl.col("seen") > 0)
    for column in (column for column in ("name", "category") if column in labels):
        uses = add_up([labels.filter(pl.col("seen") > 0).select("item", column, "seen", "last")], "item", column)
        ranked = uses.drop_nulls(column).sort("last", "seen", column, descending=[True, True, False])
        products = products.join(ranked.unique("item", keep="first").select("item", column), on="item", how="left")
    if catalogue is not None:
        if "name" in catalogue and not catalogue["item"].is_in(products["item"].implode()).any():
            by_name = catalogue.sort("item").with_columns(item=pl.col("name")).drop_nulls("item")
            if by_name["item"].is_in(products["item"].implode()).any():  # the orders give names, not ids
                catalogue = by_name.unique("item", keep="first")
        products = products.join(catalogue, on="item", how="full", coalesce=True, suffix=" listed")
        products = products.filter(pl.col("current") | pl.col("seen").is_not_null())
        for column in (column for column in ("name", "category") if f"{column} listed" in products):
            before = pl.col(f"{column} sold") if f"{column} sold" in products else pl.lit(None, pl.List(pl.String))
            outdated = (pl.col(column).is_not_null() & ~before.list.contains(pl.col(column))).fill_null(False)
            products = products.with_columns(
                pl.coalesce(pl.when(~outdated).then(f"{column} listed"), column).alias(column)
            )
    absent = {column: pl.lit(None, dtype) for column, dtype in ITEMS.items() if column not in products}
    products = products.with_columns(**absent).with_columns(
        name=pl.coalesce("name", "item"), units=pl.col("units").fill_null(0) / 1e6, bought=pl.col("bought").fill_null(0)
    )
    return products.select(*ITEMS, "bought", *(["current"] if catalogue is not None else [])).sort("item")


def with_names_sold(catalogue: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """Note the names and categories under which each product has sold, unless that was done since it was listed."""
    for column in (column for column in ("name", "category") if column in labels and column in catalogue):
        sold = labels.drop_nulls(column).group_by("item").agg(now=pl.col(column).unique().sort())
        noted = [f"{column} sold"] if f"{column} sold" in catalogue else []
        catalogue = catalogue.join(sold, on="item", how="left", maintain_order="left")
        catalogue = catalogue.with_columns(pl.coalesce(*noted, "now").alias(f"{column} sold")).drop("now")
    return catalogue


def price_products(products: pl.DataFrame, sales: pl.DataFrame, prices: pl.DataFrame) -> pl.DataFrame:
    """The products as `ITEMS`. Where the catalogue is silent, the price is the median paid and the cost the mean."""
    half = pl.col("lines").cum_sum().over("item") * 2 >= pl.col("lines").sum().over("item")
    usual = prices.sort("item", "paid").filter(half).group_by("item").agg(pl.col("paid").min())
    found = sales.join(usual, on="item", how="left").rename({"item": "code"})
    rows = products.drop("orders", "revenue").with_columns(code=pl.int_range(pl.len(), dtype=pl.Int32))
    rows = rows.join(found, on="code", how="left", maintain_order="left")
    cost = pl.when(pl.col("costed") > 0).then(pl.col("costs") / pl.col("costed")) if "costs" in rows else pl.lit(None)
    return rows.with_columns(
        price=pl.coalesce("price", "paid"),
        cost=pl.coalesce("cost", cost).round(4),
        orders=pl.col("orders").fill_null(0),
        revenue=(pl.col("revenue").fill_null(0) / 1e6).round(4),
    ).select(ITEMS.names()).cast(ITEMS)  # fmt: skip
