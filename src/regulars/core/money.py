"""Amounts as a reader sees them, in the currency of the shop that is being shown."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_SIGNS = {"USD": "$", "$": "$", "GBP": "£", "EUR": "€", "JPY": "¥", "¥": "¥", "INR": "₹", "KRW": "₩", "₩": "₩"}
_currency = ContextVar[str | None]("currency", default=None)


@contextmanager
def in_currency(code: str | None) -> Iterator[None]:
    """Within this, amounts carry that currency. With None they are plain numbers."""
    token = _currency.set(code)
    try:
        yield
    finally:
        _currency.reset(token)


def affixes() -> tuple[str, str]:
    """What stands before an amount, and after it."""
    code = _currency.get()
    return ("", "") if code is None else (_SIGNS[code], "") if code in _SIGNS else ("", f"\u00a0{code}")


def money(value: float, digits: int | None = None) -> str:
    """An amount with so many decimals: by default two, or none from 1,000 up."""
    text = f"{value:z,.{(0 if abs(value) >= 1000 else 2) if digits is None else digits}f}"
    before, after = affixes()
    return f"{'-' * text.startswith('-')}{before}{text.lstrip('-')}{after}"


def rough_money(value: float) -> str:
    """An estimate, to three significant digits."""
    return money(float(f"{value:.3g}"), 0 if abs(value) >= 10 else 2)
