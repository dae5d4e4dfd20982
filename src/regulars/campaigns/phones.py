"""Phone numbers as Meta matches them: digits that start with the country code.

The library takes half a minute for a million numbers, so it is given only those that may start with a prefix.
"""

from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from regulars.core.errors import InputError

if TYPE_CHECKING:
    from phonenumbers import PhoneMetadata

_WRITTEN = pl.col("phone").str.replace(r"\(0\)", "")


def international(country_code: str | None) -> pl.Expr:
    """Each `phone` in that form; null if its country is not known. `country_code` is for those that state none."""
    text = _WRITTEN.str.replace(r"(?i)(\d)\W*(x|ext|#).*$", "$1")
    text = text.str.replace(r"^(\d+)\.0$", "$1").str.replace(r"(?i)^\d[.,]\d+e\+?\d+$", "")  # a spreadsheet's numbers
    text = text.str.replace_all(r"[^\d+]", "")
    digits = text.str.replace_all(r"\D", "")
    stated = pl.when(text.str.contains(r"^(\+|00)")).then(digits.str.replace(r"^(0011|0+)", ""))
    number: pl.Expr = stated.map_batches(_less_trunk_zero, pl.String)
    if country_code is not None:
        code = country_code.lstrip("+")
        number = text.map_batches(partial(_dialled_abroad, code), pl.String).fill_null(number)
        dialled = pl.when(number.is_null()).then(digits)
        number = number.fill_null(dialled.map_batches(partial(_with_code, code), pl.String))
    return pl.when(number.str.len_bytes().is_between(8, 15)).then(number)


def older_forms(country_code: str | None) -> dict[str, pl.Expr]:
    """What lists of format 1 may hold for each `phone`. They knew no numbering plan, and cut at any x."""
    digits = _WRITTEN.str.replace(r"(?i)x.*$", "").str.replace_all(r"\D", "")
    code, bare = (country_code or "").lstrip("+"), digits.str.strip_chars_start("0")
    return {"bare": bare, "with_code": code + (digits if code == "39" else bare)}


def _less_trunk_zero(numbers: pl.Series) -> pl.Series:
    """Without the 0 that is dialled only within a country, as in +44 07911. Italy's, for one, is part of the number."""
    import phonenumbers

    codes = "|".join(map(str, phonenumbers.COUNTRY_CODE_TO_REGION_CODE))
    doubtful = numbers.filter(numbers.str.contains(f"^(?:{codes})0")).unique()
    exact = pl.Series((_parsed(f"+{digits}") for digits in doubtful), dtype=pl.String)
    return numbers.replace(doubtful, exact)


def _parsed(text: str, region: str | None = None, *, valid: bool = False) -> str | None:
    """None if it has a length that no number there has or, with `valid`, if it is in no range in use."""
    import phonenumbers

    try:
        number = phonenumbers.parse(text, region)
    except phonenumbers.NumberParseException:
        return None
    possible = phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE
    sound = phonenumbers.is_valid_number(number) if valid else possible
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164).removeprefix("+") if sound else None


def _plan(code: str) -> "PhoneMetadata":
    import phonenumbers

    region = phonenumbers.region_code_for_country_code(int(code))
    if (plan := phonenumbers.PhoneMetadata.metadata_for_region(region)) is None:
        message = f"--country-code is {code}, which no country has. Give one such as 44."
        raise InputError(message, setting="country_code")
    return plan


def _dialled_abroad(code: str, texts: pl.Series) -> pl.Series:
    """The numbers that start with a country's own prefix for calls abroad, if that is not the usual 00."""
    plan = _plan(code)
    doubtful = texts.filter(
        texts.str.contains(f"^(?:{plan.international_prefix})") & (plan.international_prefix != "00")
    )
    exact = {text: _parsed(text, plan.id, valid=True) for text in doubtful.unique()}
    return texts.replace_strict(exact, default=None, return_dtype=pl.String)


def _with_code(code: str, dialled: pl.Series) -> pl.Series:
    """Numbers as they are written within a country, with or without its code, by that country's numbering plan."""
    plan = _plan(code)

    def parsed(digits: str) -> str | None:
        whole = _parsed(f"+{digits}", valid=True) if digits.startswith(code) else None
        national = None if whole and plan.national_prefix else _parsed(digits, plan.id, valid=bool(whole))
        return national or whole

    simple = plan.national_prefix_for_parsing == plan.national_prefix
    national = dialled.str.strip_prefix("0") if plan.national_prefix == "0" else dialled
    prefixed = national.str.contains(f"^(?:{code}|0|{plan.national_prefix or 0})") | (not simple)
    doubtful = dialled.filter(prefixed).unique().drop_nulls()
    exact = dialled.replace_strict(doubtful, pl.Series(map(parsed, doubtful), dtype=pl.String), default=None)
    possible = national.str.len_bytes().is_in(plan.general_desc.possible_length if plan.general_desc else [])
    return pl.select(pl.when(prefixed).then(exact).when(possible).then(code + national)).to_series()
