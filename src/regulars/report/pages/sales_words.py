"""Wording that the pages on sales share. Where the orders have no money, orders are counted in its place."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import polars as pl

from regulars.analysis import Caveats
from regulars.core.blocks import Block, Page, Table, Text
from regulars.core.money import money, rough_money
from regulars.history.records import Period
from regulars.sales.periods import is_month

FEWEST_SHOWN = 10
"""A figure that rests on fewer people is left out of a page."""


class Units:
    """Writes amounts of money, or numbers of orders."""

    def __init__(self, has_money: bool) -> None:
        self.money = has_money
        self.noun, self.spec = ("sales", "money") if has_money else ("orders", ",.0f")

    def exact(self, value: float) -> str:
        """A total."""
        return money(value) if self.money else f"{value:z,.0f} orders"

    def rough(self, value: float) -> str:
        """An estimate."""
        return rough_money(value) if self.money else f"{float(f'{value:.3g}'):z,g} orders"

    def signed(self, value: float) -> str:
        """A change."""
        return "+" * (round(value, 2) > 0) + self.exact(value)

    def span(self, low: float | None, high: float | None) -> str:
        """An interval."""
        assert low is not None and high is not None
        return f"{self.rough(low).removesuffix(' orders')} to {self.rough(high).removesuffix(' orders')}"


def day_words(day: date | str) -> str:
    """As in 5 Jun 2025."""
    day = date.fromisoformat(day) if isinstance(day, str) else day
    return f"{day.day} {day:%b %Y}"


def period_words(period: Period) -> str:
    """A month's name, or the first day and the last."""
    if is_month(period):
        return f"{period.first:%B %Y}"
    first = day_words(period.first).removesuffix(f" {period.last.year}")
    return day_words(period.last) if period.first == period.last else f"{first} to {day_words(period.last)}"


def moved(growth: float) -> str:
    """A change as a share, in words."""
    return "level" if abs(growth) < 0.005 else f"{'up' if growth > 0 else 'down'} {abs(growth):,.0%}"


def table(title: str, rows: Sequence[Mapping[str, Any]], formats: Mapping[str, str] | None = None) -> list[Block]:
    """A table of those columns that have any value; nothing if there are no rows."""
    if not rows:
        return []
    columns = {name: [row[name] for row in rows] for name in rows[0] if any(row[name] is not None for row in rows)}
    return [Table(pl.DataFrame(columns, strict=False), title, dict(formats or {}))]


def worth_caveats(caveats: Caveats) -> list[Block]:
    """Those of any figure about newcomers."""
    words = {
        "too short": "The history can estimate a customer's first {longest} days at most.",
        "extrapolated": "Too few newcomers have been customers for long, so their worth is partly extrapolated.",
        "not known new": "Too few customers arrived after the history's first months, so the earlier ones count as "
        "new too. If the shop is older than the history, newcomers are probably worth less than this.",
        "naive": "The plain mean of those who have had the time clearly won the backtest, so it is used.",
        "sampled": "The newcomers' figures and counts are of a {share:.1%} sample. The command reads everyone.",
    }
    return [
        Text(words[name].format(**facts), "warning" if name != "sampled" else "note") for name, facts in caveats.items()
    ]


def shown(page: Page) -> list[Block]:
    """A page as a command prints it."""
    return [Text(page.lead), *page.blocks]
