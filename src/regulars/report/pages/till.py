"""Products and Busy hours: the pages that need no customers."""

from regulars.core.blocks import Block, Chart, Details, Heading, Page, Series, Text
from regulars.core.text import counted
from regulars.report.pages.sales_words import Units, period_words, table
from regulars.sales.hours import BusyHours
from regulars.sales.products import FEWEST_ORDERS, MenuItem, ProductSales, ProductTrend

MOST_DRAWN, MOST_LISTED = 10, 30
FEWEST_FOR_HOURS = 500
"""With fewer orders, the cells of a weekday-by-hour map are mostly chance."""
_KINDS = {
    "star": ("Popular, good margin", "Keep them in sight"),
    "workhorse": ("Popular, low margin", "Try a higher price or a lower cost"),
    "puzzle": ("Seldom bought, good margin", "Try showing them more"),
    "dog": ("Seldom bought, low margin", "Ask whether to keep them"),
}
_PRODUCTS_METHOD = (
    "A product rises or falls when its share of all orders moves by a fifth, and by more than chance explains among so "
    "many products. Seasons count as moves. A pair is listed if it shares more orders than its products' popularity "
    "and the orders' sizes explain, among the 80 most ordered."
)
_MENU_METHOD = (
    "A product is popular if it sells 70% of an even share of the units, and its margin is good if a unit earns at "
    "least the average."
)
_NO_NAMES = "The products have only numbers. For their names, add a catalogue that has them"


def products_page(found: ProductSales) -> Page:
    """Rising and falling products, the menu, and what sells together."""
    units, days, menu = Units(found.money), period_words(found.menu_period), found.menu
    total = sum(one.sales for one in menu) + found.other_sales
    lead = f"No product was sold from {days}."
    if menu:
        share = f", with {menu[0].sales / total:.0%} of sales" if found.money and total > 0 else ""
        lead = f"{menu[0].name} leads the {counted(found.sold, 'product')} sold from {days}{share}."
    moves = [
        f"{some[0].name} is {words}"
        for some, words in (
            (found.rising, "gaining most share of orders"),
            (found.falling, "losing most" + " share of orders" * (not found.rising)),
        )
        if some
    ]
    lead += f" {', and '.join(moves)}." if moves else ""
    blocks: list[Block] = []
    if menu and all(one.name.isdigit() for one in menu):
        how = f"{_NO_NAMES} with --items, or name its column with --map items.name=COLUMN."
        blocks.append(Text(how, "note", in_app=f"{_NO_NAMES}."))
    if found.compared:
        periods = f"{period_words(found.period)}, against {period_words(found.against)}."
        blocks += [
            Heading("Rising and falling"),
            Text(periods if moves else f"None moved by more than chance: {periods}"),
        ]
        for title, some in (("Gaining share", found.rising), ("Losing share", found.falling)):
            blocks += table(title, [_trend(one) for one in some])
        if any((one.now > one.before) != (one.share_now > one.share_before) for one in found.rising + found.falling):
            blocks.append(Text("All orders rose or fell too, so a share can move against its count.", "note"))
    blocks += _menu(found, units, total) if menu else []
    among = f"In {counted(found.baskets, 'recent order')}"
    if found.pairs:
        rows = [
            {
                "Orders with": one.name,
                "Also hold": one.other,
                "How often": one.share,
                "Of all orders": one.usual,
                "Orders": one.orders,
            }
            for one in found.pairs
        ]
        blocks += [Heading("What sells together"), *table(among, rows, {"How often": ".0%", "Of all orders": ".0%"})]
    else:
        blocks.append(Text(f"{among}, no two products clearly sell together.", "note"))
    method: list[Block] = [Text(_PRODUCTS_METHOD), *[Text(_MENU_METHOD)] * any(one.kind for one in menu)]
    return Page("Products", lead, blocks, method)


def _trend(one: ProductTrend) -> dict[str, object]:
    spec = ".1%" if max(one.share_before, one.share_now) >= 0.01 else ".2%"
    shares = f"{one.share_before:{spec}} → {one.share_now:{spec}}"
    return {"Product": one.name, "Share of orders": shares, "Orders": f"{one.before:,} → {one.now:,}"}


def _menu(found: ProductSales, units: Units, total: float) -> list[Block]:
    menu, drawn, costed = found.menu, found.menu[:MOST_DRAWN], [one for one in found.menu if one.kind]
    bars = (
        Series("Sales", [one.sales for one in drawn]) if found.money else Series("Units", [one.units for one in drawn])
    )
    blocks: list[Block] = [Heading("By popularity and margin" if costed else "By popularity")]
    title = f"Best sellers, {period_words(found.menu_period)}"
    blocks.append(Chart("hbar", title, [one.name for one in drawn], [bars], units.spec))
    if costed and sum(one.units for one in costed) >= FEWEST_ORDERS * len(costed):
        kinds = {kind: [one for one in costed if one.kind == kind] for kind in _KINDS}
        rows = [
            {
                "Kind": f"{_KINDS[kind][0]} ({len(some)})",
                "Such as": "; ".join(one.name for one in some[:3]),
                "What to do": _KINDS[kind][1],
            }
            for kind, some in kinds.items()
            if some
        ]
        blocks += table(f"The {len(menu)} best sellers" * (len(menu) < found.sold), rows)
    elif found.money and not costed:
        blocks.append(Text("For margins, add a catalogue that has each product's cost, with --items.", "note"))
    listed = [_item(one, found.money) for one in menu[:MOST_LISTED]]
    if (rest := found.sold - len(listed)) > 0 and found.money:
        others = total - sum(one.sales for one in menu[:MOST_LISTED])
        listed.append(dict.fromkeys(listed[0]) | {"Product": counted(rest, "other"), "Sales": others})
    formats = {"Units": ",.0f"} | dict.fromkeys(["Sales", "Price", "Margin each"], "money")
    return [*blocks, Details("Each product", table("", listed, formats))]


def _item(one: MenuItem, money: bool) -> dict[str, object]:
    sales = {"Sales": one.sales, "Price": one.sales / one.units, "Margin each": one.margin} if money else {}
    return {"Product": one.name, "Units": one.units, **sales}


def _count(average: float) -> str:
    return f"{average:,.{int(average < 10)}f}"


def hours_page(found: BusyHours) -> Page:
    """Weekday by hour, or by weekday alone where the orders have no times or are few."""
    days = [one for one in found.weekdays if one.days]
    if not days:
        return Page("Busy hours", "The history has no trading day to look at.")
    total, best = sum(one.orders for one in days), max(days, key=lambda one: one.orders / one.days)
    lead = f"{best.weekday} is the busiest day, with {_count(best.orders / best.days)} orders on average"
    lead += f", going by only {counted(total, 'order')}." if total < FEWEST_FOR_HOURS else "."
    if close := [one.weekday for one in days if one.about_busiest and one is not best]:
        lead += f" {' and '.join(close)} could be as busy." if len(close) < 3 else " Several others could be as busy."
    blocks: list[Block] = []
    timed = bool(best.orders_by_hour) and total >= FEWEST_FOR_HOURS
    if timed:
        sums = [sum(one.orders_by_hour[hour] for one in days) for hour in range(24)]
        busy = [hour for hour, orders in enumerate(sums) if orders >= 0.002 * sum(sums)]
        hours = range(busy[0], busy[-1] + 1)
        rows = [Series(one.weekday[:3], [one.orders_by_hour[hour] / one.days for hour in hours]) for one in days]
        rate, day, hour = max((one.orders_by_hour[h] / one.days, one.weekday, h) for one in days for h in hours)
        lead += f" The busiest hour is {day} from {hour}:00, with {_count(rate)}."
        blocks.append(
            Chart("heatmap", "Orders in an average hour", [str(hour) for hour in hours], rows, ",.1f", "Hour")
        )
    else:
        bars = [Series("Orders", [one.orders / one.days for one in days])]
        blocks.append(Chart("bar", "Orders on an average day", [one.weekday[:3] for one in days], bars, ",.1f"))
    averages = [
        {
            "Day": one.weekday,
            "Orders": one.orders / one.days,
            "Sales": one.sales / one.days if found.money else None,
            "Average order": one.sales / one.orders if found.money and one.orders else None,
        }
        for one in days
    ]
    blocks += table("An average day", averages, {"Orders": ",.1f", "Sales": "money", "Average order": "money"})
    counted_days = counted(sum(one.days for one in days), "day")
    method = f"From {period_words(found)}: {counted_days}, leaving out gaps and days on which the shop was shut."
    return Page("Busy hours" if timed else "Busy days", lead, blocks, [Text(method)])
