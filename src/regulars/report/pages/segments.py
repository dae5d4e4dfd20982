"""Segments: who buys what, and how far to trust the grouping."""

from datetime import date

import polars as pl

from regulars.core.blocks import Action, Block, Chart, Details, Facts, Heading, Page, Series, Table, Text, show
from regulars.segments.boosted import ClusterClassifier
from regulars.segments.checks import HIDDEN, LEAST_GAIN
from regulars.segments.grouping import Grouping
from regulars.segments.model import Segment, Segments
from regulars.segments.spectral import PolishedClusters

PRODUCTS_SHOWN = 10
_PROFILE = {
    "name": ("Product", ""),
    "orders": ("Orders", ",.0f"),
    "orders_per_customer": ("Orders per customer", ",.2f"),
    "units": ("Units", ",.0f"),
    "units_per_customer": ("Units per customer", ",.2f"),
    "share_of_customers": ("Bought by", ".0%"),
    "lift": ("Times the shop's share", ".1f"),
}


def segments_page(
    model: Segments, sizes: pl.DataFrame, profile: pl.DataFrame, as_of: date, *, unplaced: int, money: bool
) -> Page:
    """The page, from `segment_sizes` and `profile_table`. Without money, orders stand in for revenue."""
    grouping, segments = model.grouping, {segment.id: segment for segment in model.segments}
    measure = "revenue" if money and sizes.select(pl.col("revenue").sum() > 0).item() else "orders"
    sizes = sizes.with_columns(
        customer_share=pl.col("customers") / pl.col("customers").sum(),
        business=measure,
        business_share=pl.col(measure) / pl.col(measure).sum(),
    )
    top = sizes.sort("business", descending=True, maintain_order=True).row(0, named=True)
    real = len(sizes) > 1 and grouping.gain is not None and grouping.gain.real
    details = [_profile(segments[number], profile.filter(segment=number)) for number in sizes["segment"]]
    blocks: list[Block] = [details[0].blocks[-1]]
    if len(sizes) > 1:
        blocks = [_chart(sizes, measure), _sizes(sizes, measure), *_notes(model, unplaced, real)]
        blocks += [Heading(text="What each segment buys"), *details]
    lead = (
        f"Your customers fall into {len(sizes)} segments by what they buy. “{top['segment_name']}” brings the most: "
        f"{top['business_share']:.0%} of {measure} from {top['customer_share']:.0%} of customers."
    )
    return Page(
        title="Segments",
        lead=lead if real else _no_structure(grouping, len(sizes)),
        blocks=blocks,
        method=_method(grouping),
        actions=[_action(segments[top["segment"]], top["customers"], measure, as_of)] if real else [],
    )


def _no_structure(grouping: Grouping, count: int) -> str:
    if grouping.settings.count == 1:
        return "All customers are in one segment, as you asked."
    finding = (
        "No real structure was found: grouping customers predicts their other purchases no better than your best "
        "sellers do. Either they share one taste, or there are too few orders to tell."
    )
    if count > 1:
        return f"{finding} These {count} segments were made as you asked, and may mean nothing."
    return f"{finding} All are in one segment."


def _chart(sizes: pl.DataFrame, measure: str) -> Chart:
    return Chart(
        kind="hbar",
        title=f"Each segment's share of customers and of {measure}",
        x=sizes["segment_name"].to_list(),
        series=[
            Series(name="Customers", y=sizes["customer_share"].to_list()),
            Series(name=measure.capitalize(), y=sizes["business_share"].to_list()),
        ],
        y_format=".0%",
    )


def _sizes(sizes: pl.DataFrame, measure: str) -> Table:
    whole, each = measure.capitalize(), f"{measure.capitalize()} per customer"
    table = sizes.select(
        pl.col("segment").cast(pl.String).alias("Id"),
        pl.col("segment_name").alias("Segment"),
        pl.col("customers").alias("Customers"),
        pl.col("business").alias(whole),
        (pl.col("business") / pl.col("customers")).alias(each),
    )
    return Table(data=table, formats={whole: ",.0f", each: ",.0f" if table[each].ge(1000).any() else ",.2f"})


def _notes(model: Segments, unplaced: int, real: bool) -> list[Text]:
    grouping, notes = model.grouping, []
    if grouping.stability is not None:
        if not real:
            reading = "Agreement alone does not make segments real."
        elif grouping.stability >= 0.75:
            reading = "These segments are firm."
        elif grouping.stability >= 0.3:
            reading = "The themes recur, but many customers lie between two segments."
        else:
            reading = "Tastes shade into each other here, so take the borders as rough."
        notes.append(
            f"Stability is {grouping.stability:z.2f}: that is how well two separate samples of customers agree on the "
            f"segments, from 0 (chance) to 1 (exactly). {reading}"
        )
    if (grouping.settings.count or 0) > len(model.segments):
        notes.append(f"You asked for {grouping.settings.count}, but only {len(model.segments)} could be told apart.")
    if unplaced:
        notes.append(
            f"Customers who bought nothing that places them ({unplaced:,}) are counted in "
            f"“{model.segments[grouping.mainstream].name}”, the segment most like your shop as a whole."
        )
    if model.last_id > len(model.segments) or any(segment.carried_over for segment in model.segments):
        new = ", ".join(str(number) for number in sorted(s.id for s in model.segments if not s.carried_over))
        notes.append(f"New since the last build: {new}." if new else "Every segment carries on from the last build.")
    return [Text(text=note, tone="note") for note in notes]


def _profile(segment: Segment, products: pl.DataFrame) -> Details:
    table = products.head(PRODUCTS_SHOWN).select(pl.col(name).alias(header) for name, (header, _) in _PROFILE.items())
    apart = [Text(text=f"What sets it apart: {'; '.join(segment.favourites)}.")] if segment.favourites else []
    ordered = Table(title="Most ordered", data=table, formats=dict(_PROFILE.values()))
    return Details(title=f"{segment.id}. {segment.name}", blocks=[*apart, ordered])


def _action(segment: Segment, people: int, measure: str, as_of: date) -> Action:
    return Action(
        title=f"Test a mailing to “{segment.name}”",
        why=f"No segment brings more {measure}. Write about its favourites, and let a holdout show the effect.",
        people=people,
        at_stake=None,
        stake="",
        command=f"regulars campaign plan {{shop}} --name segment-{segment.id}-{as_of} --segment {segment.id}",
    )


def _method(grouping: Grouping) -> list[Block]:
    settings, model = grouping.settings, grouping.model
    rows = (
        "the units of each product that they bought"
        if settings.weighting == "plain"
        else "the products they ordered, with rare products counting more and repeats less"
    )
    clustering = (
        f"spectral clustering on cosine similarity ({settings.variant.title()})"
        if settings.distance == "cosine"
        else "k-means on Euclidean distance"
    )
    text = f"Customers are described by {rows}, and grouped by {clustering}, fitted on {grouping.fitted_on:,} of them."
    facts = {"Agreement between samples (adjusted Rand index)": show(grouping.stability, "z.2f")}
    if isinstance(model, PolishedClusters):
        text += " Each customer then joins the group likeliest to have bought what they did."
    if isinstance(model, ClusterClassifier):
        text += " Gradient boosting learned those groups and labelled everyone."
        facts["Classifier's holdout accuracy"] = show(model.accuracy, ".1%")
        facts["Always naming the largest group"] = show(model.naive_accuracy, ".1%")
    text += " Guests' orders are left out of this page."
    if grouping.gain:
        facts["Gain over best sellers"] = f"{grouping.gain.nats:z.3f} ± {1.96 * grouping.gain.error:.3f}"
    test = (
        f"As a test, {HIDDEN:.0%} of customers' products were hidden and the rest clustered. Gain is how much better "
        "a segment's best sellers predict the hidden products than the shop's do, in nats of log-likelihood a "
        f"product. A gain under {LEAST_GAIN}, or within the reach of luck, means no real structure."
    )
    blocks: list[Block] = [Text(text=text), Facts(values=facts), Text(text=test)]
    if len(grouping.gains) > 1:
        chart = Chart(
            kind="line",
            title="Segments are added while they raise the gain enough",
            x=[gain.count for gain in grouping.gains],
            series=[Series(name="Gain", y=[gain.nats for gain in grouping.gains])],
            x_title="Segments",
            y_title="Gain over best sellers",
            y_format=".2f",
        )
        blocks.append(chart)
    return blocks
