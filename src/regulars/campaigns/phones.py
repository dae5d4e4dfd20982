"""Phone numbers as Meta matches them: digits that start with the country code."""

from functools import partial

import polars as pl

from regulars.core.errors import InputError


def international(country_code: str | None) -> pl.Expr:
    """Each `phone` in that form; null if its country is not known. `country_code` is for those that state none."""
    text = (
        pl.col("phone").str.replace(r"\(0\)", "").str.replace(r"(?i)\s*(x|ext).*$", "").str.replace_all(r"[^\d+]", "")
    )
    digits = text.str.replace_all(r"\D", "")
    number: pl.Expr = pl.when(text.str.contains(r"^(\+|00)")).then(digits.str.strip_chars_start("0"))
    if country_code is not None:
        dialled = pl.when(number.is_null()).then(digits)
        number = number.fill_null(dialled.map_batches(partial(_with_code, country_code.lstrip("+")), pl.String))
    return pl.when(number.str.len_bytes().is_between(8, 15)).then(number)


def _with_code(code: str, dialled: pl.Series) -> pl.Series:
    """Numbers as they are written within a country, with or without its code, by that country's numbering plan."""
    import phonenumbers

    region = phonenumbers.region_code_for_country_code(int(code))
    if (plan := phonenumbers.PhoneMetadata.metadata_for_region(region)) is None:
        message = f"--country-code is {code}, which no country has. Give one such as 44."
        raise InputError(message, setting="country_code")

    def parsed(digits: str) -> str | None:
        try:
            number = phonenumbers.parse(digits, region)
            if digits.startswith(code) and phonenumbers.is_valid_number(whole := phonenumbers.parse(f"+{digits}")):
                number = whole if plan.national_prefix or not phonenumbers.is_valid_number(number) else number
        except phonenumbers.NumberParseException:
            return None
        return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164).removeprefix("+")

    # Only a number that may start with a prefix needs the library, which takes them one at a time.
    simple = plan.national_prefix_for_parsing == plan.national_prefix
    national = dialled.str.strip_prefix("0") if plan.national_prefix == "0" else dialled
    prefixed = national.str.contains(f"^(?:{code}|0|{plan.national_prefix or 0})") | (not simple)
    doubtful = dialled.filter(prefixed).unique().drop_nulls()
    exact = dialled.replace_strict(doubtful, pl.Series(map(parsed, doubtful), dtype=pl.String), default=None)
    return pl.select(pl.when(prefixed).then(exact).otherwise(code + national)).to_series()
