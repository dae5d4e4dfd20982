"""The day on which a list goes out."""

from datetime import date, timedelta

from regulars.core.errors import InputError

HISTORICAL_DAYS = 90
"""Orders that end longer ago than this are being studied, and not acted on."""
FURTHEST_DAYS = 3650


def today() -> date:
    """The only look at the clock that campaigns take."""
    return date.today()


def sending_day(given: date | None, as_of: date, known: date | None = None) -> date:
    """The day given, or else today; or for plainly historical orders, the day after them.

    Args:
        as_of: The last day of the orders by which people are chosen.
        known: The last day of any later orders that have been seen.
    """
    now, latest = today(), max(as_of, known or as_of)
    current = 0 <= (now - latest).days <= HISTORICAL_DAYS
    return checked_day(given or (now if current else latest + timedelta(days=1)), as_of)


def checked_day(day: date, as_of: date, setting: str = "start") -> date:
    """A list goes out after the orders by which it was chosen, which may include today's."""
    if not (as_of < day <= as_of + timedelta(days=FURTHEST_DAYS) or day == as_of == today()):
        raise InputError(
            f"--{setting} is {day}, and the audience is chosen from orders up to {as_of}. Give the day of sending, "
            "which comes after that.",
            setting=setting,
        )
    return day
