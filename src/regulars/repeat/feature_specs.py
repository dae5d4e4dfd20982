"""Every feature, declared as entity × measure × window. An entity and a measure make one feature group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from regulars.repeat.scope import OWN, SHARED, Scope
from regulars.repeat.view import WINDOWS, TallyView, ratio

EVERY, CUSTOMER, OWN_PAIRS, SHARED_PAIRS = OWN + SHARED, OWN[:1], OWN[1:], SHARED[4:]
PAIR = ("pair",)
"""Stands for the entity that is being predicted."""


@dataclass(frozen=True)
class Measure:
    """A formula over an entity's tallies. In its words, `{left}` and `{right}` are the entity's sides."""

    name: str
    words: str
    entities: Sequence[str]
    formula: Callable[[TallyView], np.ndarray]
    needs: str = ""
    """The roles without which it drops out. `rivals` means a target other than the shop."""
    windows: Sequence[str] = ("all",)
    unit: float | None = 1
    """Models see log(1 + value / unit), so that large counts do not swamp the rest; with None, the value itself."""


def _spread(t: TallyView) -> np.ndarray:
    return np.sqrt(np.maximum(ratio(t.days_squared, t.buyers) - ratio(t.purchase_days, t.buyers) ** 2, 0))


def _price(t: TallyView) -> np.ndarray:
    return ratio(10 * t.cents, t.milliunits)


def _same_gender(t: TallyView) -> np.ndarray:
    share = t.rate("genders", "gendered", 5)
    return t.facts["gender"] * share + (1 - t.facts["gender"]) * (1 - share)


def _demand(t: TallyView) -> np.ndarray:
    share = ratio(t.of("merchant_category").purchase_days, t.of("category").purchase_days)
    return t.of("customer_category").purchase_days * share


def _busy(t: TallyView, seller: str) -> np.ndarray:
    usual = t.of(seller).during("90d").purchase_days / np.minimum(t.facts["history"], 90)
    that_day = t.of(f"{seller}_day").purchase_days
    return np.where(t.purchases > 0, (that_day + 2) / (usual + 2), np.nan)


def _return_rate(t: TallyView, returned: str, watched: str) -> np.ndarray:
    return ratio(t.rate(returned, watched, 1500), t.of("shop").rate(returned, watched, 1500))


# fmt: off
FAMILIES: dict[str, list[Measure]] = {
    "Counts and ratios": [
        Measure("clicks", "clicks", EVERY, lambda t: t.clicks, "action"),
        Measure("carts", "cart additions", EVERY, lambda t: t.carts, "action"),
        Measure("favourites", "favourites", EVERY, lambda t: t.favourites, "action"),
        Measure("purchases", "purchase lines", EVERY, lambda t: t.purchases),
        Measure("active_days", "days with any action", OWN, lambda t: t.active_days, "action"),
        Measure("purchase_days", "days with a purchase", OWN, lambda t: t.purchase_days),
        Measure("orders", "orders", CUSTOMER, lambda t: t.orders, "order"),
        Measure("visitors", "visitors", SHARED, lambda t: t.visitors, "action"),
        Measure("buyers", "buyers", SHARED, lambda t: t.buyers),
        Measure("conversion", "share of actions that are purchases", EVERY, lambda t: ratio(t.purchases, t.actions),
                "action", unit=0.05),
        Measure("spend", "spend", OWN, lambda t: t.cents / 100, "amount"),
        Measure("units", "units bought", PAIR, lambda t: t.milliunits / 1000, "quantity"),
        Measure("items", "different products bought", OWN, lambda t: t.items, "item"),
        Measure("categories", "different categories bought", CUSTOMER, lambda t: t.categories, "category"),
        Measure("targets", "number of {targets} bought from", CUSTOMER, lambda t: t.targets, "rivals"),
        Measure("discount", "share of the price taken off", (*OWN, "merchant", "item"),
                lambda t: ratio(t.discount, t.cents + t.discount), "discount amount", unit=None),
        Measure("refunds", "refunds per purchase line", ("customer", "merchant", "item"),
                lambda t: ratio(t.refunds, t.purchases), "amount", unit=0.05),
        Measure("left_share", "share of the {left}'s purchases", OWN_PAIRS + SHARED_PAIRS,
                lambda t: ratio(t.purchases, t.side(0).purchases), unit=0.01),
        Measure("right_share", "share of the {right}'s purchases", SHARED_PAIRS,
                lambda t: ratio(t.purchases, t.side(1).purchases), unit=0.01),
    ],
    "Aggregates": [
        Measure("daily_lines", "lines per purchase day", EVERY, lambda t: ratio(t.purchases, t.purchase_days)),
        Measure("daily_actions", "actions per active day", OWN, lambda t: ratio(t.actions, t.active_days), "action"),
        Measure("daily_spend", "spend per purchase day", ("customer", "merchant", "category", "item"),
                lambda t: ratio(t.cents / 100, t.purchase_days), "amount"),
        Measure("price", "average unit price", (*OWN, "merchant", "item"), _price, "amount"),
        Measure("price_paid", "price paid against the product's average", PAIR,
                lambda t: ratio(t.facts["price"], _price(t.of("item"))), "amount item"),
        Measure("line_units", "units per line", (*PAIR, "item"), lambda t: ratio(t.milliunits / 1000, t.purchases),
                "quantity"),
        Measure("buyer_days", "purchase days per buyer", SHARED, lambda t: t.rate("purchase_days", "buyers", 5)),
        Measure("buyer_spread", "spread of purchase days among buyers", SHARED, _spread),
        Measure("buyer_items", "different products per buyer", SHARED[:3], lambda t: ratio(t.items, t.buyers), "item"),
        Measure("visitor_actions", "actions per visitor", SHARED, lambda t: ratio(t.actions, t.visitors), "action"),
    ],
    "Recent activity": [
        Measure("actions", "actions", (*OWN, "merchant", "brand"), lambda t: t.actions, "action", ("1d", "7d", "30d")),
        Measure("visits", "purchase days", (*OWN, "merchant", "item"), lambda t: t.purchase_days,
                windows=("7d", "30d", "90d")),
        Measure("outlay", "spend", CUSTOMER, lambda t: t.cents / 100, "amount rivals", ("7d", "30d", "90d")),
        Measure("tried", "new buyers", ("merchant", "brand", "item"), lambda t: t.buyers, windows=("7d", "30d")),
        Measure("rush", "share of all purchases made", ("customer", "merchant", "brand", "item"),
                lambda t: ratio(t.purchases, t.during("all").purchases), windows=("1d", "30d"), unit=0.05),
        Measure("sale_day", "everyone's purchases on the day bought, against a usual day", PAIR,
                lambda t: _busy(t, "shop")),
        Measure("promotion", "the {target}'s purchases on the day bought, against a usual day", PAIR,
                lambda t: _busy(t, t.target), "rivals"),
        Measure("since_first", "days since the first purchase", OWN, lambda t: ratio(t.first_ago, t.buyers)),
        Measure("since_last", "days since the last purchase", OWN, lambda t: ratio(t.last_ago, t.buyers)),
        Measure("browsing", "days of looking before the first purchase", OWN,
                lambda t: ratio(t.seen_ago - t.first_ago, t.buyers), "action"),
        Measure("lapse", "buyers' time since their last purchase over that since their first", SHARED,
                lambda t: t.rate("last_ago", "first_ago", 200), unit=None),
    ],
    "Age and gender": [
        Measure("age", "age", CUSTOMER, lambda t: t.facts["age"], "age", unit=None),
        Measure("gender", "gender is “{gender}”", CUSTOMER, lambda t: t.facts["gender"], "gender", unit=None),
        Measure("buyer_age", "buyers' average age", SHARED[:4], lambda t: t.rate("ages", "aged", 5), "age", unit=None),
        Measure("age_gap", "gap between the customer's age and its buyers'", SHARED[:4],
                lambda t: abs(t.facts["age"] - t.rate("ages", "aged", 5)), "age", unit=None),
        Measure("same_gender", "share of buyers of the customer's gender", SHARED[:4], _same_gender, "gender",
                unit=None),
    ],
    "Trends": [
        Measure("monthly", "purchase lines", ("customer", "merchant", "brand"), lambda t: t.purchases,
                windows=("month2", "month3")),
        Measure("week_trend", "last week's purchases against the month's", ("customer", *SHARED),
                lambda t: t.growth("7d", "30d"), unit=None),
        Measure("month_trend", "last month's purchases against the month before", ("customer", *SHARED),
                lambda t: t.growth("30d", "month2"), unit=None),
        Measure("long_trend", "last month's purchases against the whole history", ("customer", *SHARED),
                lambda t: t.growth("30d", "all"), unit=None),
    ],
    "Repeat rates": [
        Measure("repeaters", "share of buyers who bought again", SHARED, lambda t: t.rate("repeaters", "buyers", 10),
                unit=0.1),
        Measure("loyal", "share of buyers with three purchase days or more", SHARED,
                lambda t: t.rate("loyal", "buyers", 10), unit=0.05),
        Measure("rebuying", "repeat purchases per buyer and month", SHARED,
                lambda t: 30 * t.rate("rebuys", "first_ago", 500), unit=0.02),
        Measure("return_rate", "how often new buyers came back, against the average", SHARED,
                lambda t: _return_rate(t, "returned", "watched"), unit=0.2),
        Measure("late_return_rate", "how often new buyers came back lately, against the average", SHARED,
                lambda t: _return_rate(t, "returned_lately", "watched_lately"), unit=0.2),
        Measure("habit", "how often they went back to a new {target}, against the average", ("customer", OWN[3]),
                lambda t: _return_rate(t, "returned", "watched"), "rivals", unit=0.2),
        Measure("late_habit", "how often they went back to a new {target} lately, against the average", CUSTOMER,
                lambda t: _return_rate(t, "returned_lately", "watched_lately"), "rivals", unit=0.2),
        Measure("breadth", "purchase lines per {target} bought from", ("customer", OWN[3]),
                lambda t: ratio(t.purchases, t.targets), "rivals"),
    ],
    "Similarity": [
        Measure("affinity", "pull from the customer's other {targets}", PAIR, lambda t: t.facts["affinity"], "rivals",
                unit=0.05),
        Measure("likeness", "likeness to the customer's other {targets}", PAIR, lambda t: t.facts["likeness"], "rivals",
                unit=None),
        Measure("demand", "the customer's category purchases times the merchant's share of them", OWN[1:2], _demand,
                "category", windows=("all", "90d"), unit=0.2),
    ],
}
# fmt: on
_ALIKE_AFTER_ONE_ORDER = {
    *("purchase_days", "orders", "daily_lines", "daily_spend", "visits", "rush", "since_last"),
    *(measure.name for measure in FAMILIES["Trends"]),
}
"""Of a customer with one order, these only restate its size or its age."""
_COUNTED = {
    "customer": "over all that this customer did",
    "merchant": "over all customers of the merchant",
    "brand": "over all customers of the brand bought",
    "category": "over all customers of the category bought",
    "item": "over all customers of the product bought",
    "customer_merchant": "for this customer at the merchant",
    "customer_brand": "for this customer and the brand bought",
    "customer_category": "for this customer in the category bought",
    "merchant_brand": "for the brand bought, at the merchant",
    "merchant_category": "for the category bought, at the merchant",
}


def entity_words(entity: str) -> str:
    """An entity as a reader sees it."""
    return entity.replace("item", "product").replace("_", " and ").capitalize()


def plural(target: str) -> str:
    """Merchants, brands or categories."""
    return "categories" if target == "category" else f"{target}s"


@dataclass(frozen=True)
class Feature:
    """One column of the feature table."""

    name: str
    label: str
    description: str
    family: str
    entity: str
    window: str
    measure: Measure


def features_of(scope: Scope) -> list[Feature]:
    """The features that this log supports."""
    has = scope.has | ({"rivals"} if scope.target != "shop" else set())
    return [
        _feature(scope, family, measure, entity, window)
        for family, measures in FAMILIES.items()
        for measure in measures
        if set(measure.needs.split()) <= has and scope.wants(measure.name)
        for entity in dict.fromkeys(scope.pair if entity == "pair" else entity for entity in measure.entities)
        if entity in scope.entities and not (scope.one_order and _restates_one_order(entity, measure.name))
        for window in measure.windows
    ]


def _restates_one_order(entity: str, measure: str) -> bool:
    return entity in OWN_PAIRS if measure == "since_first" else entity in OWN and measure in _ALIKE_AFTER_ONE_ORDER


def _feature(scope: Scope, family: str, measure: Measure, entity: str, window: str) -> Feature:
    left, _, right = entity.partition("_")
    terms = {"target": scope.target, "targets": plural(scope.target), "gender": scope.gender}
    words = f"{measure.words.format(left=left, right=right, **terms)} {WINDOWS[window][2]}".strip()
    name = f"{entity}__{measure.name}" + ("" if window == "all" else f"_{window}")
    description = f"{words[0].upper()}{words[1:]}, {_COUNTED[entity]}."
    return Feature(name, f"{entity_words(entity)}: {words}", description, family, entity, window, measure)
