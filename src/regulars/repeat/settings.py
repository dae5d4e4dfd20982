"""The question that is asked, and the days on which it can be asked of the past."""

from typing import Literal

from pydantic import PositiveInt

from regulars.core.days import YEAR
from regulars.core.errors import UnsupportedError
from regulars.core.settings import Settings

Target = Literal["shop", "merchant", "brand", "category"]
ModelName = Literal["blend", "logistic", "network", "lightgbm", "naive"]
HORIZONS = (90, 60, 30, 14, 7)
MOST_CUTOFFS = 16


class RepeatSettings(Settings):
    """The `[repeat]` table of `regulars.toml`."""

    recent: PositiveInt | None = None
    """A buyer is new, and scored, for this many days. By default the horizon; for `regulars repeat`, at most 30."""
    horizon: PositiveInt | None = None
    """The days in which to come back. By default the longest of 90, 60, 30, 14 and 7 in a third of the history."""


def default_horizon(history: int) -> int:
    """The longest usual horizon that leaves room to learn and then to test."""
    return next((days for days in HORIZONS if 3 * days <= history), HORIZONS[-1])


def follow_up(horizon: int) -> int:
    """The fewest days for which a cut-off's buyers must have been watched to be worth learning from."""
    return max(1, horizon // 4)


def past_cutoffs(first_day: int, as_of: int, recent: int, horizon: int) -> list[int]:
    """Earlier days to learn from, oldest first: a regular run that holds the day a horizon back, which is tested on,
    and the days a year before that day and `as_of`, which show the season.
    """
    history, tested = as_of - first_day + 1, as_of - horizon
    if history < recent + horizon:
        raise UnsupportedError(
            f"The history is {history:,} days long, and learning who comes back takes at least {recent + horizon:,}: "
            f"{recent:,} in which buyers are new and {horizon:,} in which they return. Export more, or choose a "
            "shorter recent period or horizon."
        )
    step = max(1, min(recent, horizon // 3), horizon // 8)
    latest = tested + (horizon - follow_up(horizon)) // step * step
    days = {*range(latest, latest - MOST_CUTOFFS * step, -step), tested - YEAR, as_of - YEAR}
    return sorted(day for day in days if first_day + recent - 1 <= day <= latest)
