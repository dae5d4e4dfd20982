"""The Dodo paper's models. A model scores products for a question, or declines it and says why."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from regulars.core.progress import log
from regulars.offers.baskets import NO_SEGMENT, History, Question
from regulars.offers.catalogue import Catalogue
from regulars.offers.controls import Sieve
from regulars.offers.sellers import Sellers
from regulars.offers.settings import Rule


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


Model = Callable[[Question], Scored | Declined]


@runtime_checkable
class BatchModel(Protocol):
    """A model with a faster way to serve many customers than asking about each."""

    def choose_for_each(self, history: History, new_only: bool, sieve: Sieve, chosen: np.ndarray) -> None:
        """Write each customer's offers for an empty cart into their row of `chosen`."""


def or_else(model: Model, fallback: Callable[[Question], Scored], question: Question) -> Scored | None:
    """The model's answer, or the fallback's if it declines; None where nothing is to be shown."""
    answer = model(question)
    if isinstance(answer, Scored):
        return answer
    return None if answer.show_nothing else fallback(question)


def because(reason: str) -> Callable[[np.ndarray], Sequence[str]]:
    """The same reason for every product."""
    return lambda places: [reason] * len(places)


def popular(sellers: Sellers) -> Callable[[Question], Scored]:
    """Products by the share of orders that held them."""
    scored = Scored(
        sellers.ranking,
        sellers.overall[sellers.ranking],
        lambda places: list(map(sellers.standing, sellers.ranking[places])),
    )
    return lambda question: scored


def segment_top(sellers: Sellers) -> Model:
    """The top products of the customer's segment (Filipyev 2018, steps 2 and 3; the filter step is step 4)."""
    tops = [
        Scored(sellers.ranking, shares[sellers.ranking], because(f"a favourite in the segment {name}"))
        for shares, name in zip(sellers.by_segment, sellers.segment_names, strict=True)
    ]
    declined = Declined("A guest or new customer has no segment" if tops else "This build has no segments")
    return lambda question: declined if question.segment == NO_SEGMENT else tops[question.segment]


def by_rules(rules: list[Rule], catalogue: Catalogue, *rankers: Model) -> Model:
    """A rule chooses the category, and the first of the rankers that answers chooses the products in it."""
    if not rules:
        return lambda question: Declined("regulars.toml has no [[offers.rules]]")
    numbers = catalogue.categories
    if unknown := [
        name for rule in rules for name in [*rule.cart, rule.show] if name and name.casefold() not in numbers
    ]:
        known = ", ".join(list(numbers)[:10]) or "none, until --items gives them"
        log.warning("[[offers.rules]] names %r, which is no product's category. Those are: %s.", unknown[0], known)
    table = {frozenset(map(numbers.get, rule.condition)): rule for rule in rules}

    def answer(question: Question) -> Scored | Declined:
        rule = table.get(frozenset(catalogue.category[question.cart].tolist()))
        if rule is None:
            return Declined("No rule matches this cart")
        if not rule.show:
            return Declined("The rule for this cart shows nothing", show_nothing=True)
        if rule.show.casefold() not in numbers:
            return Declined(f"No product is in the rule's category, {rule.show}")
        ranked = next(scored for ranker in rankers if isinstance(scored := ranker(question), Scored))
        inside = catalogue.category[ranked.items] == numbers[rule.show.casefold()]
        reason = f"{rule.show} goes with {' and '.join(rule.cart) or 'any order'}"
        return Scored(ranked.items[inside], np.maximum(ranked.scores[inside], np.float32(1e-9)), because(reason))

    return answer
