"""The ways of writing a basket in one cell, and the products that such a cell holds."""

import ast
import json
import re
from typing import Any, NamedTuple

import polars as pl

from regulars.core.text import plain
from regulars.ingest.columns.vocabulary import HEADERS

SEPARATORS = ("\n", "|", ";", ",", "+")
RECORDS = r"""^\s*(?:\[\s*[{(\[]|\{\s*['"][^'"]*['"]\s*:)"""
"""How a cell begins that holds JSON objects or pairs, or the same as Python prints them."""
PARTS = pl.List(pl.Struct({"part": pl.String, "units": pl.Float64, "each": pl.Float64}))
"""A cell's products: the name, and the count and unit price where they are given."""
_COUNT = r"-?(\d+(?:\.\d+)?)"
COUNTS = {
    "before": rf"{_COUNT} ?(?:[xX*] |× ?)",
    "after": rf"(?: [xX*] ?|(?: ?, \p{{L}}+)? ?[×:] ?| ?\((?:[xX×]|(?i:qty|quantity):?)? ?){_COUNT}[xX]?\)?",
    "bare": r"(\d{1,3}) ",
}
_SIGN = r"(?:R?\p{Sc}|Rs\.?|Rp\.?)"
_MONEY = rf"(?:{_SIGN} ?\d+(?:[.,]\d+)*|\d+(?:[.,]\d+)* ?{_SIGN})"
_PRICE = rf" ?\((?:@ ?)?{_MONEY}(?: each)?\)| ?[@=] ?(?:{_MONEY}|\d+(?:\.\d+)?)(?: each)?|(?: -|:) ?{_MONEY}"
_LABEL = r"(?i)^(?:produ\p{L}+|item|artikel): "
_LONGEST_RECORDS = 100_000


class Basket(NamedTuple):
    """How a column lists products."""

    separator: str
    """Blank for `RECORDS`."""
    counts: str = "before"
    """Whether a number of units stands `before` or `after` a name, or before it and `bare` of any `x`."""
    always: bool = False
    """Whether every product has one. A name may then hold the separator."""

    @property
    def pattern(self) -> str:
        """That of a part's count."""
        return f"{COUNTS['after']}$" if self.counts == "after" else f"^{COUNTS[self.counts]}"

    def split(self, cells: pl.Series) -> pl.Series:
        """Each cell's `PARTS`."""
        if not self.separator:
            return pl.Series(cells.name, [_records(cell) for cell in cells], PARTS)
        text = pl.element()
        part = pl.struct(
            part=text.str.replace(self.pattern, "")
            .str.replace(_LABEL, "")
            .str.replace_all(r"\s+", " ")
            .str.strip_chars(),
            units=text.str.extract(self.pattern).cast(pl.Float64),
            each=pl.lit(None, pl.Float64),
        )
        return self.texts(cells).list.eval(part)

    def texts(self, cells: pl.Series) -> pl.Series:
        """Each cell's parts with their counts, and without prices. Nothing is split inside brackets or quotes."""
        mark, count = r"\n" if self.separator == "\n" else re.escape(self.separator), COUNTS[self.counts]
        cells = spaced(cells.str.normalize("NFC")).str.replace_all(r"[\t\r\x{a0} ]+", " ").str.replace_all(_PRICE, "")
        cells = cells.str.replace_all(r"(\((?i:qty|quantity):? ?\d+), \p{L}+:[^()]*\)", "${1})")
        inside = cells.str.strip_chars().str.replace(r"(?s)^\[([^\[\]]*)\]$|^\{([^{}]*)\}$", "${1}${2}")
        if self.always:
            joint = (
                rf"""['"]?{mark}\s*['"]?(?P<b>{count})"""
                if self.counts != "after"
                else rf"""(?P<a>{count})['"]?\s*{mark}"""
            )
            parts = inside.str.replace_all(joint, "${a}\x1f${b}").str.split("\x1f")
        else:
            whole = r"\([^()]*\)|\[[^\[\]]*\]|\d,\d\d? ?(?:%|(?i:[cd]?l|kg)\b)"
            parts = inside.str.extract_all(rf"""\s*(?:'[^']*'|"[^"]*")\s*(?:{mark}|$)|(?:{whole}|[^{mark}])+""")
        part = pl.element().str.strip_chars(f" \n{self.separator}")
        listed = cells.str.contains(r"""^\s*\[\s*['"]""").any()
        parts = parts.list.eval(part.str.strip_chars("'\"") if listed else part)
        return parts.list.eval(pl.element().filter(pl.element() != ""))


def spaced(cells: pl.Series) -> pl.Series:
    """Cells with `2x Mug` for `2xMug`. A size such as `2xL` or `2x4` stays as it is."""
    return cells.str.replace_all(r"((?:^|[\n|;,+])\s*\d+x)(\p{Lu}\p{Ll}|\p{Lu}{3})", "${1} ${2}")


def _records(cell: str | None) -> list[dict[str, Any]] | None:
    """The products in `[{"name": "Mug", "qty": 2}]`, `[("Mug", 2)]` or `{"Mug": 2}`; None if it is none of those."""
    if cell is None or len(cell) > _LONGEST_RECORDS:
        return None
    try:
        value = json.loads(cell) if re.match(r'\W*?"', cell) else ast.literal_eval(cell.strip())
        records = value.items() if isinstance(value, dict) else value
        return [_product(record) for record in records]
    except (ValueError, TypeError, SyntaxError, LookupError, RecursionError, MemoryError):
        return None


def _product(record: Any) -> dict[str, Any]:
    if not isinstance(record, dict):
        name, more = record[:2]
        record = {
            "name": name,
            **(more if isinstance(more, dict) else {"quantity": more if isinstance(more, int) else None}),
        }
    fields = {plain(str(key)): value for key, value in record.items() if isinstance(value, str | int | float)}

    def field(*headers: str) -> Any:
        return next((fields[header] for header in headers if header in fields), None)

    name = field(*HEADERS["name"], "nombre", "nome", "nom", *HEADERS["item"], "id")
    if name is None:
        raise LookupError("no product")
    units, each = field(*HEADERS["quantity"], "count"), str(field(*HEADERS["price"]))
    return {
        "part": " ".join(str(name).split()),
        "units": None if units is None else abs(float(units)),
        "each": float(each) if re.fullmatch(r"\d+(\.\d+)?", each) else None,
    }
