"""Rising and falling products, the menu by popularity and margin, and what sells together. None needs customers."""

from datetime import timedelta
from typing import Literal

import numpy as np
import polars as pl

from regulars.core.days import day_number
from regulars.core.record import Record
from regulars.core.runs import run_starts
from regulars.history.margin import line_margins
from regulars.history.records import Period
from regulars.sales.days import KnownDays
from regulars.sales.order_table import OrderTable
from regulars.sales.periods import Pairing, earlier
from regulars.stats.intervals import clearly_beats

TREND_DAYS, MENU_DAYS, PAIR_DAYS = 28, 91, 364
MOST_LISTED, MOST_PAIRS, MOST_ON_MENU, MOST_PAIRED, MOST_BASKETS = 8, 15, 200, 80, 50_000
LEAST_TREND, LEAST_LIFT, FEWEST_ORDERS = 1.2, 1.2, 10
POPULAR = 0.7
"""Of an even share of the units: Kasavana and Smith's line between popular and not."""
Kind = Literal["star", "workhorse", "puzzle", "dog"]
_KINDS: list[list[Kind]] = [["dog", "puzzle"], ["workhorse", "star"]]
COLUMNS = ("item", "quantity", "cost", "profit")


class ProductTrend(Record):
    """The orders that held a product in each period, and the `growth` of their share of all orders."""

    name: str
    before: int
    now: int
    share_before: float
    share_now: float
    growth: float | None
    """None if no order held it before."""


class MenuItem(Record):
    """A product's recent sales."""

    name: str
    units: float
    sales: float
    margin: float | None
    """Per unit, where its cost is known."""
    kind: Kind | None
    """Popular and earning above the average unit; only popular; only earning; neither. None without a margin."""


class ProductPair(Record):
    """Two products that share orders more often than chance and the sizes of the orders explain."""

    name: str
    other: str
    orders: int
    share: float
    """Of the orders with the first, those with the other too."""
    usual: float
    """Of all orders, those with the other."""


class ProductSales(Record):
    """What sells. Products that share a name count as one."""

    money: bool
    period: Period
    against: Period
    compared: bool
    """Whether the history has enough of both periods for `rising` and `falling`."""
    rising: list[ProductTrend]
    falling: list[ProductTrend]
    menu_period: Period
    menu: list[MenuItem]
    """The best sellers first. With `other_sales`, their sales add up to the shop's in the `menu_period`."""
    other_sales: float
    sold: int
    """How many products were sold in it."""
    pairs: list[ProductPair]
    baskets: int
    """The number of orders in which pairs were looked for."""


def trend_pairing(known: KnownDays) -> Pairing:
    """The last four weeks and the four before, or fewer if the history is short."""
    days = min(TREND_DAYS, max(known.span // 14, 1) * 7)
    period = Period(first=known.last - timedelta(days - 1), last=known.last)
    return Pairing.of(known, earlier(period), period)


def menu_period(known: KnownDays) -> Period:
    """The last thirteen weeks."""
    return Period(first=max(known.last - timedelta(MENU_DAYS - 1), known.first), last=known.last)


def name_codes(items: pl.DataFrame) -> np.ndarray:
    """For each product, the first row that has its name."""
    return items.with_row_index().select(pl.min("index").over("name")).to_series().to_numpy().astype(np.intp)


def _held(table: OrderTable, rows: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each different pair of a place in `rows` and a product bought in that order."""
    lines = table.lines_of(rows)
    items = table.items[lines]
    bought = table.lines["purchase"].to_numpy()[lines] & (items >= 0)
    places = np.repeat(np.arange(len(rows)), table.size[rows])[bought]
    cells = np.sort(places * len(codes) + codes[items[bought]], kind="stable")
    return np.divmod(cells[run_starts(cells)], len(codes))


def tally_products(known: KnownDays, codes: np.ndarray, costs: pl.Series | None, table: OrderTable) -> np.ndarray:
    """One shard's sums by product, and in a last column for the shop.

    The rows are the orders before and now, then the menu's units, sales, margin, and units whose margin is known.
    """
    n, period, sums = len(codes), menu_period(known), []
    for rows, kept in (side.rows(table) for side in trend_pairing(known)):
        rows = rows[kept & table.bought[rows]]
        sums.append(np.r_[np.bincount(_held(table, rows, codes)[1], minlength=n), len(rows)])
    rows = np.flatnonzero((table.day >= day_number(period.first)) & (table.day <= day_number(period.last)))
    lines = table.lines.select(name for name in ("amount", "purchase", *COLUMNS) if name in table.lines)
    lines = lines[table.lines_of(rows)]
    item, earned = np.r_[codes, n][lines["item"].fill_null(n).to_numpy()], line_margins(lines, costs)
    units = lines["quantity"] * (lines["purchase"] | (lines["quantity"] < 0))
    earned = lines["amount"].clear(len(lines)) if earned is None else earned
    for values in (units, lines["amount"], earned.fill_null(0), units * earned.is_not_null()):
        sums.append(np.bincount(item, values.to_numpy(), n + 1))
    return np.array(sums, float)


def describe_products(
    sums: np.ndarray, items: pl.DataFrame, codes: np.ndarray, known: KnownDays, sample: OrderTable
) -> ProductSales:
    """From the whole shop's `tally_products`, and a sample in which to look for pairs."""
    names, pairing = items["name"], trend_pairing(known)
    compared = pairing.share >= 0.5 and bool(sums[:2, -1].all())
    trends = _trends(sums[0], sums[1], names) if compared else []
    menu = _menu(sums[2:, :-1].round(4), names, money=sample.money)
    recent = np.flatnonzero(sample.bought & (sample.day > day_number(known.last) - PAIR_DAYS))
    if len(recent) > MOST_BASKETS:  # the latest, in an order that shards do not affect
        recent = np.sort(recent[np.argsort(sample.time[recent], kind="stable")[-MOST_BASKETS:]])
    return ProductSales(
        money=sample.money,
        period=pairing.now.period,
        against=pairing.before.period,
        compared=compared,
        rising=[one for one in trends if one.growth is None or one.growth > 0][:MOST_LISTED],
        falling=[one for one in trends if one.growth is not None and one.growth < 0][:MOST_LISTED],
        menu_period=menu_period(known),
        menu=menu,
        other_sales=round(sums[3].sum() - sum(one.sales for one in menu), 4) + 0.0,
        sold=(sums[2, :-1] > 0).sum(),
        pairs=_pairs(*_held(sample, recent, codes), len(recent), names),
        baskets=len(recent),
    )


def _trends(before: np.ndarray, now: np.ndarray, names: pl.Series) -> list[ProductTrend]:
    """The products whose share of the orders moved by more than chance, those that gained or lost most orders first."""
    both, later = (before + now)[:-1], now[-1] / (before[-1] + now[-1])
    gained, tried = now[:-1] - both * later, np.flatnonzero(both >= FEWEST_ORDERS)
    found = []
    for item in tried[np.argsort(-abs(gained[tried]), kind="stable")][:500].tolist():
        ratio = now[item] / now[-1] / (before[item] / before[-1]) if before[item] else None
        large = ratio is None or not 1 / LEAST_TREND < ratio < LEAST_TREND
        if large and clearly_beats(abs(gained[item]) - 0.5, np.sqrt(both[item] * later * (1 - later)), len(tried)):
            growth = None if ratio is None else round(ratio - 1, 4)
            shares = {"share_before": round(before[item] / before[-1], 6), "share_now": round(now[item] / now[-1], 6)}
            found.append(ProductTrend(name=names[item], before=before[item], now=now[item], growth=growth, **shares))
    return found


def _menu(sums: np.ndarray, names: pl.Series, *, money: bool) -> list[MenuItem]:
    units, sales, earned, costed = sums
    sold = np.flatnonzero(units > 0)
    priced = money & (costed > 0)
    average = earned[priced].sum() / costed[priced].sum() if priced.any() else 0
    menu = []
    for item in sold[np.argsort(-(sales if money else units)[sold], kind="stable")][:MOST_ON_MENU].tolist():
        margin = round(earned[item] / costed[item], 4) if priced[item] else None
        popular = bool(units[item] >= POPULAR * units[sold].mean())
        kind = None if margin is None else _KINDS[popular][bool(margin >= average)]
        menu.append(MenuItem(name=names[item], units=units[item], sales=sales[item], margin=margin, kind=kind))
    return menu


def _pairs(order: np.ndarray, item: np.ndarray, orders: int, names: pl.Series) -> list[ProductPair]:
    """Large orders hold many pairs by chance, so a pair must also beat what their sizes alone would give it."""
    counts, sizes = np.bincount(item, minlength=len(names)), np.bincount(order, minlength=orders)
    top = np.argsort(-counts, kind="stable")[:MOST_PAIRED]
    if len(top := top[counts[top] >= FEWEST_ORDERS]) < 2:
        return []
    column = np.full(len(names), len(top))
    column[top] = np.arange(len(top))
    held = np.zeros((orders, len(top) + 1), np.float32)
    held[order, column[item]] = 1
    both, own = (held.T @ held)[:-1, :-1].astype(float), counts[top].astype(float)
    expected = np.outer(own, own) * max(1 / orders, (sizes * (sizes - 1.0)).sum() / sizes.sum() ** 2)
    common, rare = np.nonzero(np.triu((both >= FEWEST_ORDERS) & (both >= LEAST_LIFT * expected), 1))
    found, excess = list[ProductPair](), (both - expected)[common, rare]
    for n in np.argsort(-excess, kind="stable"):
        a, b = rare[n], common[n]
        deviance = 2 * (both[a, b] * np.log(both[a, b] / expected[a, b]) - excess[n])  # of a Poisson count
        if len(found) < MOST_PAIRS and clearly_beats(np.sqrt(deviance), 1, len(top) * (len(top) - 1) // 2):
            shares = {"share": round(both[a, b] / own[a], 4), "usual": round(own[b] / orders, 4)}
            found.append(ProductPair(name=names[int(top[a])], other=names[int(top[b])], orders=both[a, b], **shares))
    return found
