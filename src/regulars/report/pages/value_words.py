"""Wording that the Value and Slipping pages share."""

from regulars.core.money import money, rough_money
from regulars.value.findings import ValueFindings

CHANCE = "Chance of an order", ".0%"
_NAIVE = {
    "spend": "spend is forecast as the same as last period",
    "chance": "the chance of an order depends only on whether there was one last period",
    "day": "the next order is put one average gap after the last",
}


def measure(found: ValueFindings) -> str:
    """What is being counted."""
    return "spend" if found.money else "orders"


def unit(found: ValueFindings, *, rough: bool = False) -> str:
    """The format of what is being counted, which for a forecast is `rough`."""
    return "rough " * rough + "money" if found.money else ",.1f"


def amount(found: ValueFindings, value: float, *, rough: bool = False) -> str:
    """An amount of money, which for a forecast is `rough`, or a number of orders."""
    return (rough_money(value) if rough else money(value)) if found.money else f"{value:,.0f} orders"


def by_naive_rule(found: ValueFindings, what: str) -> bool:
    """Whether a naive rule won the backtest of the `spend`, `chance`, `day` or `margin`."""
    return what in found.expected.caveats.get("naive", {}).get("of", ())


def warnings(found: ValueFindings) -> list[str]:
    """The forecast's caveats, but for one that touches only the margin."""
    notes, caveats = [], found.expected.caveats
    if rule := caveats.get("simple rule"):
        notes.append(f"Forecasts use a simple rule: each customer keeps their recent pace. {rule['reason']}")
    elif short := caveats.get("extrapolated"):
        notes.append(
            f"The {found.horizon}-day forecast is extrapolated: the history can backtest {short['tried']} days at "
            "most, so its corrections, ranges and accuracy come from that shorter horizon."
        )
    if used := ", and ".join(words for name, words in _NAIVE.items() if by_naive_rule(found, name)):
        notes.append(f"A naive rule clearly won the backtest, so {used}.")
    return notes
