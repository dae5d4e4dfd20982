"""Segments: who buys what, and how far to trust the grouping."""

from pathlib import Path

from regulars.core.blocks import Advice, Block, Chart, Details, Facts, Heading, Page, Series, Table, Text, show
from regulars.report.shell import command
from regulars.segments.findings import SegmentFindings

_PROFILE = {
    "name": ("Product", ""),
    "orders": ("Orders", ",.0f"),
    "orders_per_customer": ("Orders per customer", ",.2f"),
    "units": ("Units", ",.0f"),
    "units_per_customer": ("Units per customer", ",.2f"),
    "share_of_customers": ("Bought by", ".0%"),
    "lift": ("Times the shop's share", ".1f"),
}
_FIRMNESS = {
    "firm": "These segments are firm.",
    "overlapping": "The themes recur, but many customers lie between two segments.",
    "rough": "Tastes shade into each other here, so take the borders as rough.",
    "not real": "These segments are not shown to be real.",
}
_FOLLOWS = (
    "These segments are really your customers' {attribute}, since different products are sold in each. They are named "
    "after that, and say little about taste."
)
_CAVEATS = {
    "fewer than asked": "You asked for {asked}, but only {found} could be told apart.",
    "unplaced": "Customers who bought nothing that places them ({people:,}) are counted in “{segment}”, the segment "
    "most like your shop as a whole.",
}
_LABELLING = {
    "polished": " Each customer then joins the group likeliest to have bought what they did.",
    "sample-boost": " Gradient boosting learned those groups and labelled everyone.",
}


def pages(found: SegmentFindings, shop: Path) -> list[Page]:
    """The Segments page."""
    details = []
    for number, name, favourites in found.segments["segment", "segment_name", "favourites"].rows():
        apart = [Text(f"What sets it apart: {'; '.join(favourites)}.")] if favourites else []
        ordered = Table.of(found.products.filter(segment=number), "Most ordered", **_PROFILE)
        details.append(Details(f"{number}. {name}", [*apart, ordered]))
    blocks: list[Block] = [ordered]
    if len(details) > 1:
        blocks = [*_sizes(found), *_notes(found)]
        if found.firmness == "not real":
            blocks = [Details("The groups, which could be chance", blocks)]
        else:
            blocks += [Heading("What each segment buys"), *details]
            number, name = found.segments["segment", "segment_name"].row(found.top)
            rename = command("build --out", shop, "--name-segment", f"{number}={name}")
            blocks.append(
                Details("Give a segment your own name", [Text("Put it after the id. It is kept.", in_app=""), rename])
            )
    advice = Advice(
        f"Test a mailing to “{found.segments['segment_name'][found.top]}”",
        f"No segment brings more {found.measure}. Write about its favourites, and let a holdout show the effect. "
        + _FIRMNESS[found.firmness] * (found.firmness != "firm"),
    )
    return [Page("Segments", _lead(found), blocks, _method(found), advice={one.name: advice for one in found.actions})]


def _lead(found: SegmentFindings) -> str:
    top, count = found.segments.row(found.top, named=True), len(found.segments)
    if "do not recur" in found.top_share.caveats:
        return (
            f"No lasting segments were found. Customers can be sorted into {count} groups, but two halves of them do "
            "not give the same groups, so take these as chance until there are more orders."
        )
    if "no structure" not in found.top_share.caveats:
        return (
            f"Your customers fall into {count} segments by what they buy. “{top['segment_name']}” brings the most: "
            f"{found.top_share.value:.0%} of their {found.measure} from {top['customer_share']:.0%} of them "
            f"({top['customers']:,}). {_follows(found)}"
        ).rstrip()
    if found.settings.count == 1:
        return "All customers are in one segment, as you asked."
    made = f"These {count} segments were made as you asked, and may mean nothing."
    return (
        "No real structure was found: grouping customers predicts their other purchases no better than your best "
        "sellers do. Either they share one taste, or there are too few orders to tell. "
    ) + (made if count > 1 else "All are in one segment.")


def _follows(found: SegmentFindings) -> str:
    return _FOLLOWS.format(**facts) if (facts := found.top_share.caveats.get("follows")) else ""


def _sizes(found: SegmentFindings) -> list[Block]:
    rows, whole = found.segments.cast({"segment": str}), found.measure.capitalize()
    title = f"Each segment's share of customers and of {found.measure}"
    shares = [Series("Customers", rows["customer_share"]), Series(whole, rows["business_share"])]
    money = found.measure == "revenue"
    each = f"{whole} per customer", "money" if money else ",.1f"
    names = {"segment": "Id", "segment_name": "Segment", "customers": "Customers"}
    table = Table.of(rows, **names, business=(whole, "money" if money else ",.0f"), business_each=each)
    return [Chart("hbar", title, rows["segment_name"], shares, ".0%"), table]


def _notes(found: SegmentFindings) -> list[Block]:
    notes, caveats = [], found.top_share.caveats
    if found.stability is not None:
        notes.append(
            f"Stability is {found.stability:z.2f}: that is how well two separate samples of customers agree on the "
            f"segments, from 0 (chance) to 1 (exactly). {_FIRMNESS[found.firmness]}"
        )
    notes += [words.format(**caveats[name]) for name, words in _CAVEATS.items() if name in caveats]
    if found.new is not None:
        new = ", ".join(map(str, found.new))
        notes.append(f"New since the last build: {new}." if new else "Every segment carries on from the last build.")
    return [Text(note, "note") for note in notes]


def _method(found: SegmentFindings) -> list[Block]:
    rows = "the products they ordered, with rare products counting more and repeats less"
    if found.settings.weighting == "plain":
        rows = "the units of each product that they bought"
    clustering = "k-means on Euclidean distance"
    if found.settings.distance == "cosine":
        clustering = f"spectral clustering on cosine similarity ({found.settings.variant.title()})"
    text = (
        f"Customers are described by {rows}, and grouped by {clustering}, fitted on {found.fitted_on:,} of them."
        f"{_LABELLING.get(found.method, '')} Guests' orders are left out of this page."
    )
    facts = {"Agreement between samples (adjusted Rand index)": show(found.stability, "z.2f")}
    if found.accuracy:
        facts["Classifier's holdout accuracy"] = show(found.accuracy[0], ".1%")
        facts["Always naming the largest group"] = show(found.accuracy[1], ".1%")
    if (gain := found.gain) and gain.high is not None:
        facts["Gain over best sellers"] = f"{gain.value:z.3f} ± {gain.high - gain.value:.3f}"
    test = (
        f"As a test, {found.hidden:.0%} of customers' products were hidden and the rest clustered. Gain is how much "
        "better a segment's best sellers predict the hidden products than the shop's do, in nats of log-likelihood a "
        f"product. A gain under {found.least_gain}, or within the reach of luck, means no real structure."
    )
    title, gains = "Segments are added while they raise the gain enough", Series("Gain", [*found.gains.values()])
    chart = Chart("line", title, [*found.gains], [gains], ".3f", "Segments", y_title="Gain over best sellers")
    return [Text(text), Facts(facts), Text(test), *([chart] if len(found.gains) > 1 else [])]
