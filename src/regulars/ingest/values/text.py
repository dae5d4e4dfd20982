"""Cells as tidy text: ids, names and yes-or-no answers."""

from collections.abc import Callable

import polars as pl

BLANKS = r"null|nan|n/?a|#n/a|<na>|(?-i:NaT)|none|nil|undefined|\\n|\(blank\)|-+|–|—|\?"
WALK_INS = (
    r"walk[- ]?in(?: customer)?|cash(?: sales?| customer)?|counter(?: sales?)?|(?:retail|general|default) customer"
    r"|laufkunde|laufkundschaft|client (?:de passage|comptoir)|consumidor final|cliente (?:contado|occasionale|general)"
    r"|mostrador|balc[aã]o|p[uú]blico (?:en )?general|pelanggan umum|розничный покупатель|khách lẻ|散客"
)
"""The names of a till's account for everyone else, whatever its id."""
GUESTS = (
    rf"\(?(?:{WALK_INS}|guest(?: customer| checkout| user)?|anonymous|anonyme?|unknown|no customer|not logged in"
    r"|(?:unknown|anonymous|deleted) (?:user|customer|client|buyer|email)|gast|unbekannt|invité|invitado|ospite"
    r"|an[oó]nimo|anoniem|g[äæ]st|gość|аноним|гость)\)?"
)
_MARKETPLACES = "amazon|ebay|etsy|walmart|faire|doordash|ubereats|uber|grubhub|deliveroo|just-?eat|lieferando|wolt"
SHARED_ADDRESSES = (
    r"(?:no[-_.]?reply|do[-_.]?not[-_.]?reply|no[-_.]?e?mail|none|guest|walk-?in|marketplace)@.*"
    rf"|(?:orders?|sales|info|support|customers?|buyers?)@(?:[\w-]+\.)*(?:{_MARKETPLACES}|marketplace)\.[a-z.]+"
)
TOTAL = (
    r"(?i)^\W*(?:(?:grand|sub|net|report|day|daily|bill|week|weekly|month|monthly|page)[- ]?)?"
    r"(?:totals?|totale|(?:eind)?totaal|sum|summ[ea]|gesamt(?:summe)?|somme"
    r"|totalt|i alt|razem|suma|итого|合计)(?:\s.*|\W*)$"
)
DITTO = r"""(?i)^\s*(?:["“”〃]|''|,,|-? ?do ?-|ditto|idem)\s*$"""
NOTHING = r"(?:free|not?)(?: \p{L}+){0,2}|false|gratis|gratuite?|kostenlos"
"""Words for a charge, a discount or a refund that is 0."""
_YES = r"(?i)^(?:y|yes|true|t|1|x|on|ja|j|oui|s[ií]|sim|wahr|vrai|subscribed|opt(?:ed)?[-_ ]?in|granted|accepted)$"
_NO = r"(?i)^(?:n|no|false|f|0|off|nein|non|nee|não|falsch|faux|falso)$"


def as_text(cells: pl.Series) -> pl.Series:
    """Any column as text. A whole float loses its `.0`."""
    if cells.dtype == pl.String:
        return cells
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
        whole = cells.cast(pl.Int64, strict=False)
        return whole.cast(pl.String).zip_with((whole == cells) & (cells.abs() < 2**53), cells.cast(pl.String))
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(cells.name, [None if cell is None else str(cell) for cell in cells.to_list()], pl.String)
    return cells.cast(pl.String)


def values_in(cells: pl.Series) -> pl.Series:
    """The different cells that are not blank. Their hashes show those twice as fast as their text."""
    return cells.gather(cells.hash().arg_unique()).drop_nulls()


def per_value(cells: pl.Series, rule: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    """Apply a costly rule once to each distinct value."""
    values = values_in(cells)
    return spread(cells, values, values.to_frame("value").select(rule(pl.col("value"))).to_series())


def spread(cells: pl.Series, values: pl.Series, results: pl.Series) -> pl.Series:
    """For each cell, the result for its value."""
    if results.null_count() == len(results):
        return results.clear(len(cells)).alias(cells.name)
    return cells.replace_strict(values, results, default=None, return_dtype=results.dtype)


def tidy(cells: pl.Series, blanks: str = BLANKS, *, ids: bool = False, many: bool = False) -> pl.Series:
    """Text without outer spaces, and null in place of blanks and placeholders.

    `ids` also lose the marks that spreadsheets add: `12347.0`, `="0017"` and `'0017`. Only untidy values are rewritten;
    where there are `many` different ones, neighbours are compared in place of finding every distinct value.
    """
    if cells.dtype.is_integer():
        return cells.cast(pl.String)
    cells = as_text(cells)
    values = cells.filter(cells.ne_missing(cells.shift())) if many else values_in(cells)
    marks = r"""|\.0+$|^=|^'\d""" if ids else ""
    untidy = values.filter(values.str.contains(rf"^$|^ | $|[^ -~]{marks}|(?i:^(?:{blanks})$)")).unique()
    if untidy.is_empty():
        return cells
    text = untidy.str.normalize("NFC").str.replace_all(r"[\x{feff}\x{200b}\x00]", "").str.strip_chars()
    text = text.str.replace_all(r"[\t\r\n\x{a0}]+", " ")
    if ids:
        text = text.str.replace(r"""^="(.*)"$|^'(\d+)$|^(\d+)\.0+$""", "${1}${2}${3}")
    return cells.replace(untidy, text.set(text.str.contains(rf"(?i)^(?:{blanks}|)$"), None))


def either(first: pl.Series, second: pl.Series) -> pl.Series:
    """The first column's cells, and the second's where those are blank."""
    return tidy(first, ids=True, many=True).fill_null(tidy(second, ids=True, many=True))


def phones(cells: pl.Series) -> pl.Series:
    """Phone numbers as `tel:` and their digits; null for what is typed only to fill the box."""
    digits = tidy(cells, ids=True).str.replace_all(r"\D", "")
    filler = "|".join(["0?123456789?0?", *(f"{digit}+" for digit in range(10))])
    return ("tel:" + digits).set(digits.str.contains(rf"^(?:\d{{0,6}}|{filler})$").fill_null(True), None)


def is_yes(cells: pl.Series) -> pl.Series:
    """Whether each cell clearly says yes; null where it is blank."""
    return per_value(tidy(cells, BLANKS + "|unknown", ids=True), lambda value: value.str.contains(_YES))


def is_set(cells: pl.Series) -> pl.Series:
    """Whether each cell holds anything but a blank or a no, as a cancellation's date does."""
    return per_value(tidy(cells, ids=True), lambda value: ~value.str.contains(_NO)).fill_null(False)
