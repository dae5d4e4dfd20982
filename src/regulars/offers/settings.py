"""The `[offers]` table of `regulars.toml`."""

from typing import Self

from pydantic import Field, model_validator

from regulars.core.settings import Settings
from regulars.offers.neighbours.settings import NeighbourSettings
from regulars.offers.request import MOST_OFFERS, Id, ModelName, RankBy, Repeats


class Rule(Settings):
    """When the cart holds these categories and no other, show that one."""

    cart: list[Id]
    show: Id = ""
    """Left out or empty, the rule shows nothing."""

    @property
    def condition(self) -> frozenset[str]:
        """The cart's categories, whatever their order and case."""
        return frozenset(category.casefold() for category in self.cart)


DODO_RULES = [
    Rule(cart=cart.split(), show=show)
    for cart, show in {
        "pizza": "drink",
        "snack": "drink",
        "dessert": "drink",
        "pizza snack": "drink",
        "pizza dessert": "drink",
        "pizza drink": "snack",
        "pizza snack dessert": "drink",
        "pizza snack drink": "dessert",
        "pizza snack drink dessert": "",
        "drink dessert": "snack",
        "dessert snack": "drink",
        "drink snack": "dessert",
    }.items()
]
"""Table 1 of Filipyev (2018)."""


class OfferSettings(Settings):
    """The merchant's controls. They are read whenever the shop is opened, so a change needs no new build."""

    model: ModelName = "blend"
    repeats: Repeats = "allow"
    rank_by: RankBy = "chance"
    per_category: int | None = Field(default=None, ge=1, le=MOST_OFFERS)
    blocked: list[Id] = []
    """Never offered. A name stands for every product that has it."""
    blocked_categories: list[Id] = []
    pinned: list[Id] = []
    """Offered first, in this order, wherever the other controls allow."""
    unavailable: dict[str, list[Id]] = {}
    """Store to the products that it lacks."""
    stocked: dict[str, list[Id]] = {}
    """Store to the only products that it has."""
    aliases: dict[str, Id] = {}
    """Another id of a product, to the id under which it is offered. The next build also pools their sales."""
    rules: list[Rule] = []
    neighbours: NeighbourSettings = NeighbourSettings()
    """Of `item-knn` and `user-knn`. Unlike the rest, these take effect at the next build."""
    test_neighbours: bool = False
    """Whether a build also backtests those two, which is slow. It always does if one of them is the `model`."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if both := sorted(set(self.blocked) & set(self.pinned)):
            raise ValueError(f"{both[0]!r} is both blocked and pinned; remove it from one list")
        if chained := sorted(set(self.aliases.values()) & set(self.aliases)):
            raise ValueError(f"{chained[0]!r} is on both sides of aliases; point each old id at the one in use")
        seen: dict[frozenset[str], str] = {}
        for rule in self.rules:
            if seen.setdefault(rule.condition, rule.show) != rule.show:
                raise ValueError(f"two rules for a cart of {rule.cart} disagree; remove one")
        return self
