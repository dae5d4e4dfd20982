"""Finding a column of the table of people, whose attributes keep the headers that the exports gave them."""

from collections.abc import Iterable

from regulars.core.text import plain

_COUNTRY = "country billingcountry countrycodebilling countrycode shipcountry shippingcountry defaultaddresscountrycode"
_COUNTRY += " land pays pais paese"


def country_column(columns: Iterable[str]) -> str | None:
    """The column that holds the country, if one does."""
    found = {plain(column): column for column in columns}
    return next((found[header] for header in _COUNTRY.split() if header in found), None)
