"""Offers: how often each model's offers were bought."""

from pathlib import Path

import polars as pl

from regulars.core.audience import flag
from regulars.core.blocks import MISSING, Block, Chart, Details, Heading, Page, Series, Table, Text
from regulars.offers.findings import OfferBacktest, OfferFindings, SituationResult
from regulars.report.shell import command
from regulars.stats.intervals import Estimate

SITUATIONS = {
    "cart": "A known customer's cart",
    "guest cart": "A guest's cart",
    "again": "A known customer with no cart",
    "discovery": "Only products new to the customer",
    "guest": "A guest with no cart",
}
NOT_REVENUE = (
    "A hit is not extra revenue: these products were bought with no offer shown. Only a live test measures what "
    "offers add"
)


def pages(found: OfferFindings, shop: Path) -> list[Page]:
    """The Offers page."""
    lead = "Offers are ready but untested: comparing the models needs later orders from at least 20 buyers."
    blocks: list[Block] = []
    models: list[Block] = []
    if (comparison := found.comparison) and (used := found.hit_rate):
        main, offers = comparison.situations[0], comparison.offers
        spec = ".0%" if used.value >= 0.05 else ".1%"
        lead = (
            f"With one product hidden from each of your latest orders, it was among the {offers} offers"
            if "cart" in main.situation
            else f"On your latest orders, one of the {offers} offers was bought"
        )
        lead += f" {used.value:{spec}} of the time, against {found.baseline:{spec}} for your best sellers."
        lead += " Any difference could be chance." * ("could be chance" in used.caveats)
        blocks += [
            _against_best_sellers(comparison),
            Text(f"{NOT_REVENUE}, and the command “regulars serve” runs one.", "note", in_app=f"{NOT_REVENUE}."),
        ]
        compared: list[Block] = [_chart(main, offers, found.default)]
        for one in comparison.situations:
            compared += [Heading(SITUATIONS[one.situation]), *_situation(one)]
        models = [Details("Every model, compared", compared, technical=True)]
    item, name = found.best_seller
    blocks += [Heading("Try it"), Text(f"What to offer with {name}, the product in the most orders:")]
    return [Page("Offers", lead, [*blocks, command("recommend", shop, *flag("cart", item)), *models], _method(found))]


def _against_best_sellers(comparison: OfferBacktest) -> Chart:
    situations, series = comparison.situations, []
    used = [next(row for row in one.metrics if row.model == (one.winner or "blend")) for one in situations]
    for name, rows in ("Offers", used), ("Best sellers", [one.metrics[-1] for one in situations]):
        values, low, high = zip(*(row.hit_rate for row in rows), strict=True)
        series.append(Series(name, values, low, high, reference=rows is not used))
    title = f"How often {comparison.offers} offers held a product that was bought, with 95% intervals"
    return Chart("hbar", title, [f"{SITUATIONS[one.situation]} ({one.cases:,})" for one in situations], series, ".0%")


def _chart(main: SituationResult, offers: int, default: str | None) -> Chart:
    ranked = sorted(main.metrics, key=lambda row: -row.hit_rate.value)
    values, low, high = zip(*(row.hit_rate for row in ranked), strict=True)
    title = f"How often {offers} offers held a product that was bought, with 95% intervals"
    models = [row.model + " (default)" * (row.model == default) for row in ranked]
    return Chart("hbar", title, models, [Series("Hit rate", values, low, high)], ".0%")


def _range(estimate: Estimate | None, spec: str = ".1%") -> str:
    if estimate is None:
        return MISSING
    value, low, high = (format(number, spec) for number in estimate)
    return f"{value} ({low.rstrip('%')}–{high.rstrip('%')})"


def _situation(one: SituationResult) -> list[Block]:
    words = f"Tested on {one.cases:,} cases, with 95% intervals in brackets."
    if one.repeat_share:
        words += f" The customer had already bought {one.repeat_share:.0%} of the products sought."
    if one.winner:
        words += f" Here “{one.winner}” clearly beat the blend, so it answers in its place."
    rows = [
        {"Model": row.model, "Hit rate": _range(row.hit_rate), "NDCG": _range(row.ndcg, ".3f")}
        | ({"Repeats found": _range(row.repeat_found), "New found": _range(row.new_found)} if one.repeat_share else {})
        | {"Coverage": row.coverage}
        for row in sorted(one.metrics, key=lambda row: -row.ndcg.value)
    ]
    return [Text(words), Table(pl.DataFrame(rows), formats={"Coverage": ".1%"})]


def _method(found: OfferFindings) -> list[Block]:
    paragraphs = [
        "The blend gathers candidates from the customer's own orders, the cart, similar customers, their segment and "
        "recent sales, and ranks them with weights learned from your orders. Where those are too few, it uses fixed "
        "weights."
    ]
    if (comparison := found.comparison) and comparison.situations:
        paragraphs += [
            f"For this test every model knew the orders up to {comparison.known_until}. The blend's weights were "
            f"learned on the orders that came next, and the cases are a sample of those from "
            f"{comparison.tested_from} on. With a cart, one product of an order is hidden. Without one, the answers "
            "are all that the customer went on to buy. Blocked, pinned and unavailable products play no part. "
            f"Afterwards the models were fitted again on {'a sample of ' * found.sampled}{found.orders:,} orders, "
            "the latest included.",
            "NDCG is 1 when the right products come first and 0 when none is offered. “Repeats found” and “New found” "
            "are the shares offered of the products that the customer had and had not bought before. Coverage is the "
            "share of your products offered to anyone. The intervals allow for one customer placing many orders.",
            "“own favourites”, “bought together”, “EASE” and “recent best sellers” each rank by one of the blend's "
            "signals alone; EASE is a regression of each product on the rest of the order. “segment-top” follows the "
            "customer's segment, and “popular” is your best sellers of all time.",
        ]
    blocks: list[Block] = [Text(paragraph) for paragraph in paragraphs]
    if found.neighbours:
        blocks += [
            Heading("Accuracy, precision and recall of item-knn and user-knn"),
            Text("They follow the most similar products and the most similar customers."),
            *found.neighbours.blocks(),
        ]
    return blocks
