"""Wording that the Value and Slipping pages share."""

from regulars.core.blocks import show
from regulars.value.model import ValueModel

METHODS = {
    "boosted": "Pareto/NBD with learned corrections",
    "pareto-nbd": "Plain Pareto/NBD",
    "bg-nbd": "Plain BG/NBD",
    "last-period": "Same as last period",
    "recent-pace": "Recent pace",
}
NAIVE = {
    "spend": "spend is forecast as the same as last period",
    "chance": "the chance of an order depends only on whether there was one last period",
    "day": "the next order is put one average gap after the last",
    "margin": "every customer is given the shop's margin rate",
}


def measure(model: ValueModel) -> str:
    """What is being counted."""
    return "spend" if model.money else "orders"


def amount(model: ValueModel, value: float) -> str:
    """An amount of money, or a number of orders."""
    return show(value, "money") if model.money else f"{value:,.0f} orders"


def people(count: int) -> str:
    """A number of customers."""
    return "1 customer" if count == 1 else f"{count:,} customers"


def caveats(model: ValueModel) -> list[str]:
    """What a reader must know before trusting the forecast."""
    notes = []
    if model.scarce:
        notes.append(f"Forecasts use a simple rule: each customer keeps their recent pace. {model.scarce}")
    elif model.extrapolated:
        notes.append(
            f"The {model.horizon}-day forecast is extrapolated: the history can backtest {model.tried} days at most, "
            "so its corrections, ranges and accuracy come from that shorter horizon."
        )
    if used := [words for name, words in NAIVE.items() if name in model.predictor.naive]:
        notes.append(f"A naive rule clearly won the backtest, so {', and '.join(used)}.")
    return notes
