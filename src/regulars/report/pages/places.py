"""Stores, channels and countries side by side."""

from pathlib import Path
from typing import Any

from regulars.analysis import Figure
from regulars.core.blocks import Block, Chart, Details, Heading, Page, Series, Text
from regulars.core.text import counted
from regulars.report.pages.sales_words import FEWEST_SHOWN, Units, table, worth_caveats
from regulars.sales.places import FEWEST_COMPARED, GUESTS, OF_ORDERS, Place, Places, PlaceTable

MOST_LISTED, MOST_DRAWN, MOST_TOLD = 15, 10, 5
_PLURALS = {"store": "stores", "channel": "channels", "country": "countries"}
_METHOD = (
    "Sales are those of the whole history: each place's own orders. A customer belongs to the store and channel where "
    "they ordered most, and to the country of their first order. The repeat rate and the worth follow newcomers "
    "from where they first ordered; worth is drawn toward the mean in small places. Slipping is a share of the "
    "customers who have not lapsed. Intervals are 95%, and a place is said to stand out only if its difference from "
    "the rest survives the number of comparisons."
)


def places_page(found: Places, shop: Path | None, *, most: int = MOST_LISTED) -> Page:
    """The page, with `most` places of each kind. With a `shop`, it says how to mail one."""
    units = Units(found.money)
    if not found.tables:
        return Page("Places", "There is only one, so there is nothing to compare.")
    people = any(one.worth for kind in found.tables for one in kind.places)
    blocks = worth_caveats(found.caveats) if people else []
    clear = [words for kind in found.tables for words in _differences(kind)] if people else []
    for kind in found.tables:
        heading = [Heading(_PLURALS.get(kind.by, kind.by).capitalize())] if len(found.tables) > 1 else []
        blocks += [*heading, *_kind(kind, units, most, said=clear[:1])]
    first = found.tables[0]
    top, total = next(one for one in first.places if one.name != GUESTS), sum(one.sales for one in first.places)
    count = sum(one.name != GUESTS for one in first.places)
    lead = f"Of {count:,} {_PLURALS.get(first.by, 'groups')}, the largest is {_called(first, top)}"
    lead += f", with {top.sales / total:.0%} of {units.noun}." if total > 0 else "."
    if people:
        none = "No difference between their customers is beyond chance."
        comparable = any(sum(one.customers >= FEWEST_COMPARED for one in kind.places) > 1 for kind in found.tables)
        lead += f" {clear[0] if clear else none if comparable else 'The others have too few customers to compare.'}"
    flags = [f"--{kind.by}" for kind in found.tables if any(one.audience for one in kind.places)]
    if shop and flags:
        blocks.append(
            Text(f"To mail one place's customers, give its name to a campaign's {' or '.join(flags)}.", "note")
        )
    title = " and ".join(_PLURALS.get(kind.by, kind.by) for kind in found.tables[:2]).capitalize()
    return Page(title, lead, blocks, [Text(_METHOD)])


def _called(kind: PlaceTable, place: Place) -> str:
    return f"{kind.by} {place.name}" if place.name.isdigit() else place.name


def _differences(kind: PlaceTable) -> list[str]:
    """A sentence for each clear one, the largest places first."""
    words = {
        "repeat_rate": ("Newcomers of {} order again less often", "Newcomers of {} order again more often"),
        "worth": ("Newcomers of {} are worth less", "Newcomers of {} are worth more"),
        "slipping": ("Fewer customers of {} are slipping", "More customers of {} are slipping"),
    }
    return [
        f"{words[measure][higher].format(_called(kind, one))} than elsewhere."
        for one in kind.places
        for measure, higher in one.stands_out.items()
    ]


def _kind(kind: PlaceTable, units: Units, most: int, said: list[str]) -> list[Block]:
    total, noun = sum(one.sales for one in kind.places), units.noun.capitalize()
    told_of = {one.name for one in [one for one in kind.places if one.stands_out][:MOST_TOLD]}
    places = [one for n, one in enumerate(kind.places) if n < most or one.name in told_of]
    if rest := [one for one in kind.places[most:] if one.name not in told_of]:
        sums: dict[str, Any] = {
            name: sum(getattr(one, name) for one in rest) for name in ("sales", "orders", "customers")
        }
        places = [*places, Place(name=counted(len(rest), "other"), **sums)]
    repeat, worth = f"Order again in {kind.repeat_days} days", f"Worth in {kind.worth_days} days"

    def figure(one: Figure | None, *, share: bool = True) -> str | None:
        if one is None or one.people < FEWEST_SHOWN:
            return None
        ends = f"{one.low:.0%} to {one.high:.0%}" if share else units.span(one.low, one.high)
        return f"{f'{one.value:.0%}' if share else units.rough(one.value)} ({ends})"

    name = kind.by[:1].upper() + kind.by[1:] + " " * (kind.by not in _PLURALS)
    sales = [
        {
            name: one.name,
            noun: one.sales,
            "Share": one.sales / total if total > 0 else None,
            "Average order": one.sales / one.orders if units.money and one.orders else None,
            "Customers": one.customers or None,
        }
        for one in places
    ]
    figures = [
        {
            name: one.name,
            repeat: figure(one.repeat_rate),
            worth: figure(one.worth, share=False),
            "Slipping": figure(one.slipping),
        }
        for one in places
    ]
    counts = [
        {name: one.name}
        | {
            words: f.people if f else None
            for words, f in ((repeat, one.repeat_rate), (worth, one.worth), ("Slipping", one.slipping))
        }
        for one in places
    ]
    told = [n for n, row in enumerate(figures) if any(list(row.values())[1:])]
    drawn = kind.places[:MOST_DRAWN]
    found = [words for words in _differences(kind) if words not in said]
    blocks: list[Block] = [Text(" ".join(found[: MOST_TOLD - len(said)]))] if found else []
    blocks += [
        Chart("hbar", noun, [one.name for one in drawn], [Series(noun, [one.sales for one in drawn])], units.spec)
    ]
    if not kind.of_orders and kind.by not in OF_ORDERS:
        whose = f"Each customer counts under one {kind.by}: that of their first order, or of the table of customers."
        blocks.append(Text(f"{whose} All of their orders go with them, wherever those were sent.", "note"))
    blocks += table("", sales, {noun: units.spec, "Share": ".1%", "Average order": "money"})
    blocks += table("Their customers, with intervals", [figures[n] for n in told])
    return blocks + (
        [Details("How many people each figure rests on", table("", [counts[n] for n in told]))] if told else []
    )
