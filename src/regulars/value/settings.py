"""The `[value]` table of `regulars.toml`."""

from typing import Literal

from pydantic import Field

from regulars.core.settings import Settings

Method = Literal["boosted", "pareto-nbd", "bg-nbd", "last-period", "recent-pace"]
"""What can make a forecast of spend."""


class ValueSettings(Settings):
    """What to forecast, and how."""

    horizon: int | None = Field(None, ge=1, le=3650)
    """The days to forecast. By default the longest of 30, 90, 180 and 365 that the history can backtest."""
    method: Literal["auto", "boosted", "pareto-nbd", "bg-nbd", "last-period", "paper"] = "auto"
    """`auto` is `boosted` unless a naive rule clearly wins the backtest. `paper` takes the classes from its forest."""
    classes: int = Field(2, ge=2, le=5)
    years: float | None = Field(None, gt=0, le=30)
    """Adds `lifetime_value`: discounted spend over this many years."""
    discount_rate: float = Field(0.1, ge=0, le=1)
    """Per year."""
    paper_target: Literal["formula", "spend"] = "formula"
    """What the paper's classes divide."""
    paper_searches: int = Field(10, ge=1, le=200)
    """The settings that the paper's random search tries."""
