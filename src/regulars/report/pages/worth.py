"""New customers: what one is worth, by group, and when they pay back."""

from pathlib import Path

from regulars.core.blocks import Block, Chart, Details, Facts, Heading, Page, Series, Text
from regulars.core.money import money
from regulars.core.text import counted
from regulars.report.pages.sales_words import FEWEST_SHOWN, Units, day_words, table, worth_caveats
from regulars.report.shell import command
from regulars.sales.payback import GroupPayback, Worth

TITLE = "New customers"
MOST_LISTED, MOST_DRAWN = 15, 8
_BY = {"first-product": "first product", "first-category": "first category", "discount": "discount on the first order"}
_METHOD = (
    "Worth is net spend from the day of the first order. Customers who have not had the whole time are completed from "
    "how older newcomers' spend built up, at their own group's level. Each group is drawn toward the mean as far as "
    "chance could explain its difference. The intervals are 95%. An order's first product is the one on its largest "
    "line. A difference between groups shows whom a product or channel attracts, and not that it caused their spend."
)


def worth_page(studies: list[Worth], shop: Path | None) -> Page:
    """The page, for one shop's worth by one or more groupings. With a `shop`, it gives the command that says more."""
    found = studies[0]
    units, overall = Units(found.money), found.overall
    blocks: list[Block] = worth_caveats(found.caveats)
    if overall.value is None:
        lead = f"The history is too short to say what a new customer is worth in {found.days} days."
    else:
        lead = (
            f"A new customer {'spends' if found.money else 'places'} about {units.rough(overall.value)} in their first "
            f"{found.days} days ({units.span(overall.low, overall.high)}), going by "
            f"{counted(overall.newcomers, 'newcomer')}."
        )
        blocks += [*_over_time(found, units), *_payback(found)]
    for n, study in enumerate(one for one in studies if one.by):
        title, own = f"By {_BY.get(study.by or '', study.by)}", _groups(study, units)
        blocks += [Details(title, own)] if n else [Heading(title), *own]
    if shop and found.money:
        hint = "For payback, add --ad-spend and a table of advertising spend to this"
        hint += ":" if found.payback else ", with your own margin:"
        words = ["--by", found.by] if found.by else []
        blocks += [Text(hint, "note"), command("worth", shop, *words, *([] if found.payback else ["--margin", "0.4"]))]
    return Page(TITLE, lead, [*blocks, *_backtest(found, units)], [Text(_METHOD)])


def _over_time(found: Worth, units: Units) -> list[Block]:
    overall = found.overall
    facts = {"On their first day": units.rough(overall.first_day or 0)}
    for one in found.horizons:
        if one.value is not None and one.days > found.reach:
            facts[f"In {one.days} days, extrapolated"] = units.span(one.low, one.high)
        elif one.value is not None:
            facts[f"In {one.days} days"] = units.rough(one.value)
    blocks: list[Block] = [Facts(facts)]
    if early := overall.customers - overall.newcomers:
        blocks.append(
            Text(
                f"Left out: {counted(early, 'customer')} who may have ordered before the history shows, such as those "
                f"first seen before {day_words(found.new_from)}.",
                "note",
            )
        )
    if len(curve := found.by_month[: min(max(found.reach, found.days) // 30, 12) + 1]) > 2:
        lines, spec = [Series("Each so far", curve)], "money" if found.money else ".1f"
        blocks.append(
            Chart("line", "A newcomer's total so far", range(len(curve)), lines, spec, "Months as a customer")
        )
    return blocks


def _month(paid: GroupPayback, months: int) -> str | None:
    if paid.cost is None:
        return None
    return (
        f"not within {counted(months, 'month')}"
        if paid.month is None
        else f"in month {paid.month}"
        if paid.month
        else "on the first day"
    )


def _payback(found: Worth) -> list[Block]:
    if not (payback := found.payback):
        return []
    paid, units, ads = payback.overall, Units(True), payback.advertising
    margin = f"At a margin of {payback.margin:.0%}" + ", from your costs" * (payback.margin_from == "costs")
    words = f"{margin}, nothing that you pay for a customer comes back."
    if payback.margin > 0:
        words = (
            f"{margin}, you can pay up to {units.rough(paid.most)} for a customer "
            f"({units.span(paid.most_low, paid.most_high)}) and break even in {found.days} days."
        )
    if paid.cost is not None:
        words += f" One costs {money(paid.cost)}, which is earned back {_month(paid, payback.months)}."
    blocks: list[Block] = [Text(words.replace("is earned back not", "is not earned back"))]
    if ads:
        note = (
            f"That cost is {money(ads.spend)} of advertising from {day_words(ads.first)} to {day_words(ads.last)}, "
            f"over all {counted(ads.newcomers, 'newcomer')} of those days, including any who would have come anyway."
        )
        if ads.unmatched:
            note += f" No newcomer belongs to {', '.join(ads.unmatched[:5])}, whose spend counts only in that total."
        blocks.append(Text(note, "note"))
    return blocks


def _groups(found: Worth, units: Units) -> list[Block]:
    payback, spec = found.payback, "money" if found.money else ".2f"
    paid = {one.group: one for one in payback.groups} if payback else {}
    large = [one for one in found.groups if one.newcomers >= FEWEST_SHOWN][:MOST_LISTED]
    if not large:
        return [Text(f"No group has {FEWEST_SHOWN} newcomers yet, which is too few to tell them apart.")]
    rows = [
        {
            "Group": one.group,
            "Worth": None if one.value is None else units.rough(one.value),
            "Interval": None if one.value is None else units.span(one.low, one.high),
            "Newcomers": one.newcomers,
            f"Had {found.days} days": one.grown,
            "Their mean": one.newcomers_observed if one.grown >= FEWEST_SHOWN else None,
            "Most to pay": units.rough(max(paid[one.group].most, 0)) if paid else None,
            "Cost": paid[one.group].cost if payback and payback.advertising else None,
            "Paid back": _month(paid[one.group], payback.months) if payback else None,
        }
        for one in sorted(large, key=lambda one: -(one.value or 0))
    ]
    blocks: list[Block] = []
    if len(drawn := [one for one in large[:MOST_DRAWN] if one.value is not None]) > 1:
        drawn.sort(key=lambda one: -(one.value or 0))
        bars = Series("Worth", [one.value for one in drawn], [one.low for one in drawn], [one.high for one in drawn])
        title = f"Worth in {found.days} days" + " of the largest groups" * (len(drawn) < len(found.groups))
        blocks.append(Chart("hbar", title, [one.group for one in drawn], [bars], spec))
    blocks += table("", rows, {"Their mean": "rough money" if found.money else spec, "Cost": "money"})
    if rest := found.overall.newcomers - sum(one.newcomers for one in large):
        blocks.append(Text(f"Smaller groups hold the other {counted(rest, 'newcomer')}.", "note"))
    if len(drawn) > 1 and max(one.low or 0 for one in large) <= min(one.high or 0 for one in large):
        return [Text("No large group is clearly worth more than another."), Details("The groups", blocks)]
    return blocks


def _backtest(found: Worth, units: Units) -> list[Block]:
    if not (test := found.backtest):
        return [Text("There are too few newcomers with enough history to backtest this.", "note")]
    words = (
        f"Backtest: on {day_words(test.day)}, this would have said {units.rough(test.forecast)} for the first "
        f"{test.days} days of the {counted(test.customers, 'newest customer')}, and they came to "
        f"{units.rough(test.actual)}. The mean of older newcomers said {units.rough(test.naive)}."
    )
    return [Text(words, "note")]
