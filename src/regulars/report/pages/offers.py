"""Offers: how often each model's offers were bought, and what is bought together."""

import polars as pl

from regulars.core.blocks import MISSING, Block, Chart, Details, Heading, Page, Series, Table, Text
from regulars.offers.backtest import Estimate, OfferBacktest, RankingMetrics, SituationResult
from regulars.offers.fitting import OfferFindings
from regulars.offers.reply import Product
from regulars.report.shell import typed

SITUATIONS = {
    "cart": "A known customer's cart",
    "guest cart": "A guest's cart",
    "again": "A known customer with no cart",
    "discovery": "Only products new to the customer",
    "guest": "A guest with no cart",
}
NOT_REVENUE = (
    "A hit is not extra revenue: these products were bought with no offer shown. Only a live test measures what "
    "offers add, and the command “regulars serve” runs one."
)


def offers_page(findings: OfferFindings, best_seller: Product, *, sampled: bool) -> Page:
    """The page. `sampled` says that the models were fitted on a sample of the customers."""
    comparison = findings.comparison
    blocks: list[Block] = []
    if comparison and comparison.rounds:
        main, *others = comparison.rounds
        lead = _lead(main, comparison.offers)
        blocks += [_chart(main, comparison.offers), Text(text=NOT_REVENUE, tone="note")]
        blocks += [Heading(text=SITUATIONS[main.situation]), *_round(main)]
        blocks += [Details(title=SITUATIONS[other.situation], blocks=_round(other)) for other in others]
    else:
        lead = "Offers are ready but untested: comparing the models needs later orders from at least 20 buyers."
    blocks += [Heading(text="Bought together"), _together(findings, sampled)]
    cart = [f"--cart={best_seller.item}"] if best_seller.item.startswith("-") else ["--cart", best_seller.item]
    blocks += [
        Heading(text="Try it"),
        Text(text=f"What to offer with {best_seller.name}, the product in the most orders:"),
        Text(text=f"regulars recommend {{shop}} {typed(cart)}", tone="command"),
    ]
    return Page(title="Offers", lead=lead, blocks=blocks, method=_method(findings, comparison))


def _used(one: SituationResult) -> RankingMetrics:
    return next(grade for grade in one.grades if grade.model == (one.winner or "blend"))


def _lead(main: SituationResult, offers: int) -> str:
    used, sellers = _used(main).hit_rate, main.grades[-1].hit_rate
    finding = (
        f"With one product hidden from each of your latest orders, it was among the {offers} offers"
        if "cart" in main.situation
        else f"On your latest orders, one of the {offers} offers was bought"
    )
    close = used.low <= sellers.value <= used.high
    doubt = " A gap of that size could be chance." if close else ""
    return f"{finding} {used.value:.0%} of the time, against {sellers.value:.0%} for your best sellers.{doubt}"


def _chart(main: SituationResult, offers: int) -> Chart:
    grades = sorted(main.grades, key=lambda grade: -grade.hit_rate.value)
    values, low, high = zip(*(grade.hit_rate for grade in grades), strict=True)
    return Chart(
        kind="hbar",
        title=f"How often {offers} offers held a product that was bought, with 95% intervals",
        x=[f"{grade.model} (default)" if grade is _used(main) else grade.model for grade in grades],
        series=[Series(name="Hit rate", y=values, low=low, high=high)],
        y_format=".0%",
    )


def _range(estimate: Estimate | None, spec: str = ".1%") -> str:
    if estimate is None:
        return MISSING
    value, low, high = (format(number, spec) for number in estimate)
    return f"{value} ({low.rstrip('%')}–{high.rstrip('%')})"


def _round(one: SituationResult) -> list[Block]:
    words = f"Tested on {one.questions:,} cases, with 95% intervals in brackets."
    if one.repeat_share:
        words += f" The customer had already bought {one.repeat_share:.0%} of the products sought."
    if one.winner:
        words += f" Here “{one.winner}” clearly beat the blend, so it answers in its place."
    rows = [
        {"Model": grade.model, "Hit rate": _range(grade.hit_rate), "NDCG": _range(grade.ndcg, ".3f")}
        | (
            {"Repeats found": _range(grade.repeat_found), "New found": _range(grade.new_found)}
            if one.repeat_share
            else {}
        )
        | {"Coverage": grade.coverage}
        for grade in sorted(one.grades, key=lambda grade: -grade.ndcg.value)
    ]
    return [Text(text=words), Table(data=pl.DataFrame(rows), formats={"Coverage": ".1%"})]


def _together(findings: OfferFindings, sampled: bool) -> Block:
    if findings.together.is_empty():
        return Text(text="No two products are bought together clearly more often than chance would have it.")
    headers = ["Product", "Bought with", "Orders", "Share of its orders", "Times chance"]
    return Table(
        title=f"In a sample of {findings.orders:,} orders" if sampled else "",
        data=findings.together.rename(dict(zip(findings.together.columns, headers, strict=True))),
        formats={"Share of its orders": ".0%", "Times chance": ",.1f"},
    )


def _method(findings: OfferFindings, comparison: OfferBacktest | None) -> list[Block]:
    paragraphs = [
        "The blend gathers candidates from the customer's own orders, the cart, similar customers, their segment and "
        "recent sales, and ranks them with weights learned from your orders. Where those are too few, it uses fixed "
        "weights."
    ]
    if comparison and comparison.rounds:
        paragraphs += [
            f"For this test every model knew the orders up to {comparison.known_until}. The blend's weights were "
            f"learned on the orders that came next, and the cases are a sample of those from "
            f"{comparison.tested_from} on. With a cart, one product of an order is hidden. Without one, the answers "
            "are all that the customer went on to buy. Blocked, pinned and unavailable products play no part. "
            f"Afterwards the models were fitted again on {findings.orders:,} orders, the latest included.",
            "NDCG is 1 when the right products come first and 0 when none is offered. “Repeats found” and “New found” "
            "are the shares offered of the products that the customer had and had not bought before. Coverage is the "
            "share of your products offered to anyone. The intervals allow for one customer placing many orders.",
            "“own favourites”, “bought together”, “EASE” and “recent best sellers” each rank by one of the blend's "
            "signals alone; EASE is a regression of each product on the rest of the order. “item-knn” and “user-knn” "
            "follow the most similar products and customers, and “segment-top” the customer's segment. “popular” is "
            "your best sellers of all time.",
        ]
    blocks: list[Block] = [Text(text=paragraph) for paragraph in paragraphs]
    if findings.neighbours:
        blocks += [
            Heading(text="Accuracy, precision and recall of item-knn and user-knn"),
            *findings.neighbours.blocks(),
        ]
    return blocks
