"""Currencies are added up only at rates that the user gave."""

from collections.abc import Mapping

import polars as pl

from regulars.ingest.settings import Question
from regulars.ingest.values.numbers import currency_code

_DOLLARS = {"USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN"}


def rates_for(found: set[str], given: Mapping[str, float]) -> dict[str | None, float]:
    """The factor for each currency found; empty if nothing is converted. None stands for rows that name no currency."""
    codes = pl.select(currency_code(pl.lit(pl.Series([code.strip() for code in given], dtype=pl.String)))).to_series()
    rates = dict(zip(codes, given.values(), strict=True))
    dollars = (found & _DOLLARS) or (rates.keys() & _DOLLARS)
    meant = {code: code for code in found}
    if "$" in found and "$" not in rates and len(dollars) == 1:
        meant["$"] = min(dollars)
    currencies = sorted(set(meant.values()))
    if not (missing := [code for code in currencies if code not in rates]) and currencies:
        factors: dict[str | None, float] = {code: rates[currency] for code, currency in meant.items()}
        return factors | ({None: rates[currencies[0]]} if len(currencies) == 1 else {})
    if len(currencies) < 2:
        return {}
    flags = " ".join(f"--rate '{code:.12}=FACTOR'" for code in missing[:12])
    raise Question(
        f"The orders are in several currencies ({', '.join(currencies[:12]):.150}), which cannot be added up.",
        f"Give each a factor, with 1 for the one to report in: {flags}",
        {},
        tuple(missing),
        setting="rate",
    )
