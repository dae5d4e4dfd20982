"""One customer's page. It names them, so it is no part of a shop's report."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from regulars.core.blocks import Block, Details, Facts, Heading, Page, Text, show
from regulars.core.text import counted, told_apart
from regulars.report.pages.sales_words import Units, day_words, table
from regulars.sales.customer import CustomerOrder, DueProduct, Favourite, latest_orders, orders_in

if TYPE_CHECKING:
    from regulars.pipeline.customer import CustomerProfile

MOST_ORDERS, MOST_NAMED, MOST_DUE = 20, 3, 10
_CONSENT = {True: "yes", False: "no, so they are left off every list", None: "not known"}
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
    blocks += _due(found)

    favourites = [
        {
            "Product": name,
            "Orders": one.orders,
            "Units": one.units,
            "Spend": one.spend if found.money else None,
            "Last bought": day_words(one.last_bought),
        }
        for name, one in zip(_names(found.favourites), found.favourites, strict=True)
    ]
    blocks += table("Favourites", favourites, {"Spend": "money", "Units": ",.10g"})
    blocks += _orders(found)
    blocks += _mailings(found)
    others = [{"Column": name, "Value": show(value)} for name, value in scores.items() if value is not None]
    return Page("Customer", lead.rstrip(), blocks, [Details("Their row of the customer table", table("", others))])


def _expected(found: "CustomerProfile", units: Units) -> Iterator[Block]:
    scores, days, facts = found.scores, found.horizon, {}
    if scores.get("predicted_spend") is not None:
        facts[f"Expected in {days} days"] = units.rough(scores["predicted_spend"])
        facts["80% range"] = units.span(scores["spend_low"], scores["spend_high"])
        facts[f"Chance of an order in {days} days"] = _chance(scores["p_order"])
        facts["Value class"] = scores["value_class"]
    if scores.get("p_second_order") is not None:
        facts["Chance of a second order"] = _chance(scores["p_second_order"])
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


def _chance(value: float) -> str:
    return "over 99%" if value > 0.99 else "under 1%" if value < 0.01 else f"{value:.0%}"


def _names(products: Sequence[DueProduct | Favourite]) -> list[str]:
    return told_apart([one.name for one in products], [one.item for one in products])


def _due(found: "CustomerProfile") -> list[Block]:
    if found.due_within is None:
        return []
    due, when = found.due[:MOST_DUE], f"in {counted(found.due_within, 'day')}"
    rows = [
        {"Product": name, "Chance": one.chance, "Last bought": day_words(one.last_bought)}
        for name, one in zip(_names(due), due, strict=True)
    ]
    title = f"Due to buy again {when}" + f": the likeliest {len(due)} of {len(found.due):,}" * (due != found.due)
    return table(title, rows, {"Chance": ".0%"}) or [Text(f"No product of theirs is due {when}.")]


def _orders(found: "CustomerProfile") -> list[Block]:
    if found.lines is None:
        return []
    lines, count = latest_orders(found.lines, MOST_ORDERS)
    both = [(one, kind) for kind in ("", "Refund: ") for one in orders_in(lines, bought=not kind)]
    rows = [_order(one, kind, found.money) for one, kind in sorted(both, key=lambda pair: pair[0].time, reverse=True)]
    title = "Orders" if count <= MOST_ORDERS else f"The last {MOST_ORDERS} of {count:,} orders and refunds"
    return table(title, rows, {"Amount": "exact money"})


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
