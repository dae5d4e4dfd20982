"""What changed: a period against the one before and against last year."""

from pathlib import Path

from regulars.core.blocks import Block, Chart, Details, Facts, Heading, Page, Series, Text
from regulars.core.text import counted
from regulars.history.coverage import SERIOUS_SHARE
from regulars.report.pages.sales_words import Units, day_words, moved, period_words, table
from regulars.report.shell import command
from regulars.sales.changes import ChangePart, Mover, SalesChange, SalesChanges
from regulars.sales.periods import is_month, length

TITLE = "What changed"
FEW_ORDERS = 100
_PARTS = {
    "trading days": "Trading days",
    "new": "New customers",
    "returning": "Returning customers",
    "won back": "Won-back customers",
    "guests": "Guests",
    "refunds": "Refunds of earlier orders",
}
_PER_DAY = "People are compared per trading day, so their number can rise and yet count as a fall, or the reverse."
_DAYS_METHOD = (
    "Days that the history lacks in either period are left out of both. Trading days is what the earlier period would "
    "have gained or lost with the later one's weekdays, less any days on which the shop was evidently shut. Products, "
    "stores and accounts are not adjusted for trading days."
)
_CUSTOMERS_METHOD = (
    "A customer is new in the period of their first order, won back if they had been away over {} days, and otherwise "
    "returning. Each group's change is shared among the number of customers, their orders each and the size of an "
    "order, so that the three add up."
)


def changes_page(found: SalesChanges, shop: Path | None) -> Page:
    """The page. With a `shop`, it gives the command that says more."""
    units, year = Units(found.money), found.last_year
    facts = {period_words(found.period) + _so_far(found): units.exact(found.now)}
    if found.growth is not None:
        facts[f"Against {period_words(found.against)}"] = f"{found.growth:+z,.0%}"
    if year and year.growth is not None:
        facts[f"Against {period_words(year.against)}"] = f"{year.growth:+z,.0%}"
    blocks: list[Block] = [*_caveats(found), Facts(facts)]
    if found.growth is not None:
        blocks += _causes(found, units)
    if (since := found.so_far) and since.growth_per_day is not None:
        words = f"{period_words(since.period)} has brought {units.exact(since.now)}"
        if found.money and since.orders and since.orders < FEW_ORDERS:
            words += f", from only {counted(since.orders, 'order')}"
        words += f": {moved(since.growth_per_day)} per trading day on the same days a month before."
        blocks += [Heading("Since then"), Text(words)]
    if year and year.growth is not None:
        own = [block for block in _caveats(year) if block not in blocks]
        blocks.append(Details(f"Against {period_words(year.against)}", [*own, *_causes(year, units)]))
    if shop:
        period = found.period
        month = ["--month", f"{period.first:%Y-%m}"] if is_month(period) else None
        blocks += [Text(f"To see any other period{' and name the accounts' * bool(found.accounts)}:", "note", "")]
        blocks += [command("changes", shop, *(month or ["--start", str(period.first), "--end", str(period.last)]))]
    method: list[Block] = [Text(_DAYS_METHOD)]
    method += [Text(_CUSTOMERS_METHOD.format(found.lapse_days))] * _has_customers(found)
    if (surprise := found.surprise) and surprise.verdict != "cannot tell":
        by = f"chance and the {counted(surprise.earlier, 'earlier change')}" if surprise.earlier > 3 else "chance alone"
        method += [Text(f"By {by}, {surprise.low:+z,.0%} to {surprise.high:+z,.0%} per trading day is no surprise.")]
    return Page(TITLE, _lead(found, units), blocks, method)


def _has_customers(found: SalesChange) -> bool:
    kinds = ("new", "returning", "won back")
    return any(part.part in kinds and (part.before or abs(part.change) >= 0.005) for part in found.parts)


def _so_far(found: SalesChange) -> str:
    return " so far" * ("part period" in found.caveats)


def _has_other_days(found: SalesChange) -> bool:
    """Whether anything was sold on the days that cannot be compared."""
    return abs(found.before - found.compared_before) + abs(found.now - found.compared_now) >= 0.005


def _lead(found: SalesChanges, units: Units) -> str:
    lead, before = f"{period_words(found.period)}{_so_far(found)} brought {units.exact(found.now)}", found.against
    if found.growth is None or found.growth_per_day is None:
        return f"{lead}. The history has too little of {period_words(before)} to compare it with."
    same = "the same days of " * _has_other_days(found)
    lead += f", {moved(found.growth)} {'with' if moved(found.growth) == 'level' else 'on'} {same}{period_words(before)}"
    if abs(found.growth_per_day - found.growth) >= 0.02:
        lead += f" ({moved(found.growth_per_day)} per trading day)"
    if found.money and min(found.orders) < FEW_ORDERS:
        lead += f", from {counted(found.orders[1], 'order')} against {found.orders[0]:,}"
    assert found.surprise
    verdict, then = found.surprise.verdict, found.surprise.year_before or 0
    verdicts = {
        "usual": "That is within the shop's usual ups and downs.",
        "chance": "That could be chance.",
        "seasonal": f"That looks like the season: a year before, it was {moved(then)}.",
        "unusual": "That is unusual for the shop"
        + (f": a year before, it was {moved(then)}." if found.surprise.year_before is not None else "."),
        "cannot tell": "That is more than chance, but the history is too short to say whether it is unusual.",
    }
    return f"{lead}. {verdicts[verdict]}"


def _caveats(found: SalesChange) -> list[Block]:
    notes, caveats = [], found.caveats
    if gap := caveats.get("gap"):
        days = day_words(gap["first"]) + f" to {day_words(gap['last'])}" * (gap["last"] != gap["first"])
        whose = f" from “{gap['place']}”" if gap["place"] else ""
        more = f", and has {counted(gap['others'], 'more gap')}" if gap["others"] else ""
        left_out = "Its orders of those days" if gap["place"] else "Those days"
        notes.append(f"The history has no orders{whose} for {days}{more}. {left_out} are left out of both periods.")
    if (start := caveats.get("history starts")) and found.compared_days:
        notes.append(
            f"The history starts on {day_words(start['first'])}, so only {found.compared_days} of "
            f"{length(found.period)} days are compared."
        )
    if begun := caveats.get("new source"):
        notes.append(
            f"The source {begun['source']} starts on {day_words(begun['first'])}. If it was selling before that, add "
            "its earlier exports: until then it counts as growth."
        )
    minor = gap and gap["share"] < SERIOUS_SHARE
    return [Text(note, "note" if minor and not n else "warning") for n, note in enumerate(notes)]


def _causes(found: SalesChange, units: Units) -> list[Block]:
    """The chart, the split, and who and what is behind it."""
    parts = [part for part in found.parts if part.part in _PARTS and (part.before or abs(part.change) >= 0.005)]
    named = _has_customers(found)
    causes = [cause for part in parts for cause in _split(part, named=named) if abs(cause[1]) >= 0.005]
    bars = [(_PARTS[part.part], part.change) for part in parts] if named else causes
    blocks: list[Block] = []
    if causes:
        total = found.compared_now - found.compared_before
        words, change = max(bars, key=lambda bar: bar[1] * total if total else abs(bar[1]))
        words = (
            f"The largest part of the {'fall' if total < 0 else 'rise'} was {words.lower()} ({units.signed(change)})"
        )
        own = [cause for part in parts if named and part.change == change for cause in _split(part, named=True)]
        if len(own) > 1:
            words += f", mainly {max(own, key=lambda cause: cause[1] * change)[0].lower()}"
        series = [Series("Change", [change for _, change in bars])]
        title = f"What made {units.signed(total)}"
        blocks += [Text(f"{words}.")]
        blocks += [Chart("hbar", title, [words for words, _ in bars], series, units.spec)]
    spec = "whole money" if units.money and max(found.before, found.now) >= 1000 else units.spec
    amounts = dict.fromkeys(["Change", "Before", "Now", "From their number", "From how often", "From order size"], spec)
    if named:
        rows = [_row(part, units) for part in parts]
        blocks += table("By kind of customer, allowing for trading days", rows, amounts)
        if any(_looks_reversed(part) for part in parts):
            blocks.append(Text(_PER_DAY, "note"))
        if "not known new" in found.caveats:
            unseen = "Some “new” customers may be old ones, whose earlier orders lie before the history or in a gap."
            blocks.append(Text(unseen, "note"))
    for part in (part for part in found.parts if part.part == "unmatched days" and _has_other_days(found)):
        words = f"On the days compared, {units.exact(found.compared_before)} became {units.exact(found.compared_now)}."
        totals = f"With the other days ({units.signed(part.change)}), the totals are {units.exact(found.before)}"
        blocks.append(Text(f"{words} {totals} and {units.exact(found.now)}.", "note"))
    movers = {"Product": found.products, "Store": found.stores, "Channel": found.channels, "Account": found.accounts}
    tables = [block for noun, some in movers.items() for block in table("", _movers(noun, some, found), amounts)]
    return blocks + ([Heading("What rose and fell most"), *tables] if tables else [])


def _looks_reversed(part: ChangePart) -> bool:
    """Whether its number of people moved one way, and what is put down to that the other."""
    return bool(part.before and part.now and (part.now.customers - part.before.customers) * (part.customers or 0) < 0)


def _split(part: ChangePart, *, named: bool) -> list[tuple[str, float]]:
    """A part's causes, in words."""
    if part.customers is None or part.frequency is None or part.size is None:
        days = "More or better trading days" if part.change > 0 else "Fewer or weaker trading days"
        return [(days if part.part == "trading days" else _PARTS[part.part], part.change)]
    many = "More" if part.customers > 0 else "Fewer"
    counted_as = ("orders" if named else "orders a trading day") if part.part == "guests" else "of them"
    return [
        (f"{many} {counted_as}", part.customers),
        (f"{'More' if part.frequency > 0 else 'Fewer'} orders each", part.frequency),
        (f"{'Larger' if part.size > 0 else 'Smaller'} orders", part.size),
    ]


def _row(part: ChangePart, units: Units) -> dict[str, object]:
    people = ""
    if part.before and part.now and part.part != "refunds":
        people = f"{part.before.customers:,}\u00a0→\u00a0{part.now.customers:,}" + " orders" * (part.part == "guests")
    return {
        "Part": _PARTS[part.part],
        "Change": part.change,
        "People": people,
        "From their number": part.customers,
        "From how often": None if part.part == "guests" else part.frequency,
        "From order size": part.size if units.money else None,
    }


def _movers(noun: str, movers: list[Mover], found: SalesChange) -> list[dict[str, object]]:
    """Less those that are tiny beside the largest. Accounts that go unnamed are listed only if they move the shop."""
    movers = [one for one in movers if abs(one.change) >= 0.05 * abs(movers[0].change)]
    if movers and movers[0].name is None:
        movers = [one for one in movers if abs(one.change) >= 0.02 * max(found.compared_before, found.compared_now)][:5]
    return [
        {noun: one.name or f"Unnamed customer {n}", "Change": one.change, "Before": one.before, "Now": one.now}
        for n, one in enumerate(sorted(movers, key=lambda one: -one.change), 1)
    ]
