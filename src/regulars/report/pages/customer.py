"""One customer's page. It names them, so it is no part of a shop's report."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from regulars.core.blocks import Block, Details, Facts, Heading, Page, Text, show
from regulars.core.text import counted
from regulars.report.pages.sales_words import Units, day_words, table
from regulars.sales.customer import CustomerOrder

if TYPE_CHECKING:
    from regulars.pipeline.customer import CustomerProfile

MOST_ORDERS, MOST_NAMED = 20, 3
_CONSENT = {True: "yes", False: "no: they are on no list", None: "not known"}
_STAGES = {
    "new": "They are new.",
    "active": "They are active.",
    "slipping": "They are slipping.",
    "lapsed": "They have lapsed.",
}


def customer_page(found: "CustomerProfile") -> Page:
    """Who they are, what is expected of them and why, what they buy, and what they were sent."""
    units, scores = Units(found.money), found.scores
    spent = f" for {units.exact(scores['spend'])}" * found.money
    lead = f"{found.customer} has placed {counted(scores['order_count'], 'order')}{spent}"
    lead += f" since {day_words(scores['first_order'])}, the last" if scores["order_count"] > 1 else ","
    lead += f" on {day_words(scores['last_order'])}. {_STAGES.get(scores.get('stage', ''), '')}"
    facts = {"Email": found.email, "Phone": found.phone, "May be mailed": _CONSENT[found.consent]}
    facts |= {"Usual store": scores.get("store"), "Usual channel": scores.get("channel")}
    details = [(name, str(value)) for name, value in [*facts.items(), *found.attributes.items()] if value is not None]
    blocks: list[Block] = [*_expected(found, units), *table("", [{"Detail": a, " ": b} for a, b in details])]

    favourites = [
        {
            "Product": one.name,
            "Orders": one.orders,
            "Units": one.units,
            "Spend": one.spend if found.money else None,
            "Last bought": day_words(one.last_bought),
        }
        for one in found.favourites
    ]
    blocks += table("Favourites", favourites, {"Spend": "money", "Units": ",g"})
    both = [*((one, "") for one in found.orders), *((one, "Refund: ") for one in found.refunds)]
    rows = [_order(one, kind, found.money) for one, kind in sorted(both, key=lambda pair: pair[0].time, reverse=True)]
    title = "Orders" if len(rows) <= MOST_ORDERS else f"The last {MOST_ORDERS} of {len(rows):,} orders and refunds"
    blocks += table(title, rows[:MOST_ORDERS], {"Amount": "money"})
    blocks += _mailings(found)
    others = [{"Column": name, "Value": show(value)} for name, value in scores.items() if value is not None]
    return Page("Customer", lead.rstrip(), blocks, [Details("Their row of the customer table", table("", others))])


def _expected(found: "CustomerProfile", units: Units) -> Iterator[Block]:
    scores, days, facts = found.scores, found.horizon, {}
    if scores.get("predicted_spend") is not None:
        facts[f"Expected in {days} days"] = units.rough(scores["predicted_spend"])
        facts["80% range"] = units.span(scores["spend_low"], scores["spend_high"])
        facts[f"Chance of an order in {days} days"] = f"{scores['p_order']:.0%}"
        facts["Value class"] = scores["value_class"]
    if scores.get("p_second_order") is not None:
        facts["Chance of a second order"] = f"{scores['p_second_order']:.0%}"
    if scores.get("segment_name"):
        facts["Segment"] = scores["segment_name"]
    if facts:
        yield Facts(facts)
    if reasons := [scores[name] for name in ("reason_1", "reason_2") if scores.get(name)]:
        yield Text(f"Why: {'. '.join(reasons)}.")
    if offers := [
        name for column, name in scores.items() if column.startswith("offer_") and column.endswith("_name") and name
    ]:
        yield Text(f"To offer them: {'; '.join(offers)}.")


def _order(one: CustomerOrder, kind: str, money: bool) -> dict[str, object]:
    names = list(
        dict.fromkeys(line.name for line in sorted(one.lines, key=lambda line: -abs(line.amount)) if line.name)
    )
    more = f" and {len(names) - MOST_NAMED:,} more" * (len(names) > MOST_NAMED)
    return {
        "Day": day_words(one.time.date()),
        "Amount": one.amount if money else None,
        "What": (kind + ", ".join(names[:MOST_NAMED]) + more).removesuffix(": ") or None,
        "Order": one.order,
        "Store": one.store,
    }


def _mailings(found: "CustomerProfile") -> list[Block]:
    if found.mailings is None:
        return [Text("The ledger could not be read, so their mailings and later refusals are not known.", "warning")]
    rows = [
        {
            "Day": day_words(one.day),
            "Mailing": one.name,
            "They were": "held out" if one.held_out else "on the list",
            "Status": one.status,
            "Why": one.reason,
        }
        for one in found.mailings[::-1]
    ]
    return table("Mailings", rows) or [Heading("Mailings"), Text("They have been on no list.")]
