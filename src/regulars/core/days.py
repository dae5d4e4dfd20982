"""Days and minutes as whole numbers since 1970, which is how Polars and NumPy hold dates."""

from datetime import date, datetime, timedelta

EPOCH = datetime(1970, 1, 1)
YEAR = 364  # whole weeks, so that a window a year back holds the same weekdays


def day_number(day: date) -> int:
    """The days from 1970 to a date, or to the day of a time."""
    return day.toordinal() - EPOCH.toordinal()


def day_of(number: float) -> date:
    """The inverse of `day_number`."""
    return EPOCH.date() + timedelta(days=float(number))


def minute_of(time: datetime) -> int:
    """The whole minutes from 1970 to a local time. Its zone is ignored."""
    return (time.replace(tzinfo=None) - EPOCH) // timedelta(minutes=1)


def time_of(minute: int) -> datetime:
    """The inverse of `minute_of`."""
    return EPOCH + timedelta(minutes=int(minute))
