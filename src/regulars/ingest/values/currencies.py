"""Currencies are added up only at rates that the user gave."""

import re
from collections.abc import Mapping

import polars as pl

from regulars.core.shell import argument
from regulars.ingest.settings import Question
from regulars.ingest.values.numbers import currency_code

_SHARED_SIGNS = {"$": {"USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN"}, "KR": {"DKK", "NOK", "SEK", "ISK"}}


def rates_for(found: set[str], given: Mapping[str, float]) -> dict[str | None, float]:
    """The factor for each currency found; empty if nothing is converted. None stands for rows that name no currency."""
    rates = _by_code(given)
    meant = {code: code for code in found}
    for sign, codes in _SHARED_SIGNS.items():
        if sign in found and sign not in rates and len(named := (found & codes) or (rates.keys() & codes)) == 1:
            meant[sign] = min(named)
    currencies = sorted(set(meant.values()))
    if not (missing := [code for code in currencies if code not in rates]) and currencies:
        factors: dict[str | None, float] = {code: rates[currency] for code, currency in meant.items()}
        return factors | ({None: rates[currencies[0]]} if len(currencies) == 1 else {})
    if len(currencies) < 2:
        return {}
    flags = " ".join("--rate " + argument(f"{code:.40}=FACTOR") for code in missing[:12])
    raise Question(
        f"The orders are in several currencies ({', '.join(currencies[:12]):.150}), which cannot be added up.",
        f"Give each a factor, with 1 for the one to report in: {flags}",
        {},
        tuple(missing),
        setting="rate",
    )


def reported_currency(found: set[str], given: Mapping[str, float], named: str | None) -> str | None:
    """The currency of the amounts after any conversion; else the one that the user `named`; else None."""
    codes, named = found - {"$"}, named and named.upper()
    if factors := rates_for(found, given):
        codes = {code for code, rate in _by_code(given).items() if rate == 1} or {
            code for code, factor in factors.items() if code and factor == 1
        }
    if len(codes) == 1 and re.fullmatch("[A-Z]{3}", code := min(codes)):
        return code
    unconverted = codes if factors else found
    return named or (min(unconverted)[:8] if len(unconverted) == 1 else None)


def _by_code(given: Mapping[str, float]) -> dict[str, float]:
    codes = pl.select(currency_code(pl.lit(pl.Series([code.strip() for code in given], dtype=pl.String)))).to_series()
    return dict(zip(codes, given.values(), strict=True))
