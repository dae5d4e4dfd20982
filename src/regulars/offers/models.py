"""The Dodo paper's models. A model scores products for a query, or declines it and says why."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from regulars.offers.baskets import NO_SEGMENT, Query
from regulars.offers.best_sellers import BestSellers
from regulars.offers.catalogue import Catalogue
from regulars.offers.settings import Rule


class Personal(str):
    """A reason that tells something of the customer, such as their purchases or their segment."""

    __slots__ = ()


class Scored(NamedTuple):
    """Products and their scores, of which only the positive count."""

    items: np.ndarray
    scores: np.ndarray
    reasons: Callable[[np.ndarray], Sequence[str]]
    """Given places in `items`, why each scored well."""


class Declined(NamedTuple):
    """The model has no answer. Unless it says to `show_nothing`, best sellers stand in."""

    why: str
    show_nothing: bool = False


Model = Callable[[Query], Scored | Declined]


def fixed_reason(reason: str) -> Callable[[np.ndarray], Sequence[str]]:
    """A `Scored.reasons` that gives the same reason for every product."""
    return lambda places: [reason] * len(places)


def segment_reason(name: str) -> str:
    """The reason for an offer that the customer's segment often buys."""
    return Personal(f"a favourite in the segment {name}")


def popular(sellers: BestSellers) -> Callable[[Query], Scored]:
    """Products by the share of orders that held them."""
    scored = Scored(
        sellers.ranking,
        sellers.overall[sellers.ranking],
        lambda places: list(map(sellers.sales_reason, sellers.ranking[places])),
    )
    return lambda query: scored


def segment_top(sellers: BestSellers) -> Model:
    """The top products of the customer's segment (Filipyev 2018, steps 2 and 3; the filter step is step 4)."""
    tops = [
        Scored(sellers.ranking, shares[sellers.ranking], fixed_reason(segment_reason(name)))
        for shares, name in zip(sellers.by_segment, sellers.segment_names, strict=True)
    ]
    declined = Declined("A guest or new customer has no segment" if tops else "This build has no segments")
    return lambda query: declined if query.segment == NO_SEGMENT else tops[query.segment]


def by_rules(rules: list[Rule], catalogue: Catalogue, *rankers: Model) -> Model:
    """A rule chooses the category, and the first of the rankers that answers chooses the products in it."""
    if not rules:
        return lambda query: Declined("regulars.toml has no [[offers.rules]]")
    numbers = catalogue.categories
    table = {frozenset(map(numbers.get, rule.condition)): rule for rule in rules}

    def answer(query: Query) -> Scored | Declined:
        rule = table.get(frozenset(catalogue.category[query.cart].tolist()))
        if rule is None:
            return Declined("No rule matches this cart")
        if not rule.show:
            return Declined("The rule for this cart shows nothing", show_nothing=True)
        if rule.show.casefold() not in numbers:
            return Declined(f"No product is in the rule's category, {rule.show}")
        ranked = next(scored for ranker in rankers if isinstance(scored := ranker(query), Scored))
        inside = catalogue.category[ranked.items] == numbers[rule.show.casefold()]
        reason = f"{rule.show} goes with {' and '.join(rule.cart) or 'any order'}"
        return Scored(ranked.items[inside], np.maximum(ranked.scores[inside], np.float32(1e-9)), fixed_reason(reason))

    return answer
