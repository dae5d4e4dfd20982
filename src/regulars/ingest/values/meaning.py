"""What the words in a row mean: lines that are not products."""

import re
from collections.abc import Iterable, Mapping

import polars as pl

from regulars.ingest.values.text import spread, values_in

_VALUE = r"(?:[$€£]?\d+(?:[.,]\d+)? ?[$€£%]?)"
_CHARGED_FOR = (
    "(?:delivery|shipping|service|handling|packing|packaging|processing|transaction|payment|card|credit|debit|bank|cod"
    "|booking|convenience|platform|admin|administration|bag|order|late|restocking|cancell?ation|rush|fuel|holiday|cruk"
    "|amazon|ebay|etsy|paypal|stripe|square|merchant|listing|seller|referral|customs|import|finance|other|weekend)"
)
"""What makes a fee the shop's overhead. Any other, such as a class's, is what the shop sells."""
_STATIONERY = r"birthday|christmas|xmas|greeting|wedding|floral|thank|blank|mini|handmade|\b(?:set|pack|box)\b"
_KINDS = {
    "shipping": r"(?:(?:standard|express|next day|free|flat rate|local|international|dotcom|priority) )?"
    r"(?:shipping|postage|carriage|delivery|freight)(?: (?:fees?|charges?|costs?|protection|insurance))?"
    r"|(?:[\w.-]+ ){0,3}(?:package|parcel|shipping|shipment|delivery|order) (?:protection|insurance)(?: by \w+)?"
    r"|post|p ?& ?p|(?:shipping|postage) (?:&|and) (?:handling|packing|packaging)"
    r"|versand(?:kosten)?|portokosten|porto (?:&|und) verpackung"
    r"|lieferkosten|(?:frais de )?livraison|frais d(?:e port|.exp[ée]dition|.envoi)"
    r"|(?:gastos de )?env[ií]o|(?:spese di )?spedizione"
    r"|(?:verzend|bezorg)kosten|frete|portes|fra[kg]t(?:kostnad)?|dostawa|wysyłka"
    r"|(?:shipping|postage|delivery)(?::| \().*",
    "tip": r"tips?(?: \((?:card|cash)\))?|dricks|(?:auto[- ]?|driver )?gratuity|(?:driver|staff) tip"
    r"|trinkgeld|pourboire|propina|mancia|fooi|gorjeta",
    "gift card": r"(?:[\w'’&.-]+ ){0,4}(?:e-? ?)?gift[ _]?(?:card|voucher|certificate)s?"
    r"(?: (?:reload|top[- ]?up))?|gift_\d+_\d+|(?:geschenk)?gutschein|(?:carte|chèque|bon)[- ]cadeau"
    r"|tarjeta (?:de )?regalo|buono regalo|cadeaubon|cadeaukaart|presentkort|gavekort|carta regalo",
    "fee": rf"(?:(?:[\w-]+ )?{_CHARGED_FOR} )?(?:fees?|commission)|(?:[\w-]+ ){{0,2}}surcharge|amazonfee"
    r"|(?:bank|service|packing|handling|cover|bag|card) charges?"
    r"|(?:sales )?tax|vat|mwst|tva|iva|gebühr(?:en)?|rounding|adjust(?:ment)?\d?(?: by .*| bad debt)?"
    r"|this is a test product\.?",
    "discount": r"(?:(?:order|staff|loyalty|member|employee) )?discount|coupon|promo(?: code)?|rabatt|remise|descuento"
    r"|sconto|korting|desconto|rabat|réduction",
    "unnamed": r"custom amount|custom sale|manual|open item|samples|refund",
}
STATUSES = ("status", "payment_status", "cancelled")
NOT_GOODS = ("shipping", "tip", "gift card", "fee")
"""Kinds of line that are left out. Discounts and unnamed sales are money for goods, though they name no product."""

_OF_DELIVERY = r"(?i)^(?:env[ií]os?|fretes?|livraisons?|versand|ongkir)\b"
"""A line is shipping if its category is only such a word, and its name begins with one."""
_POSTAGE_IS_PORTO = re.compile(r"datum|dato|bestell|kunde|menge|anzahl|antal|betrag|preis|rechnung")


def first_match(text: pl.Expr, patterns: Mapping[str, str], frame: str = "^(?:{})$") -> pl.Expr:
    """The name of the first pattern that the text matches, within the frame; or null."""
    return pl.coalesce(pl.when(text.str.contains(frame.format(p))).then(pl.lit(name)) for name, p in patterns.items())


def line_kind(label: pl.Expr) -> pl.Expr:
    """What a line is if it is no product. The whole name must say so: `Tip Top Bread` is a product."""
    text = label.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars(" .")
    kind = first_match(text, _KINDS, rf"^(?:{_VALUE} )?(?:{{}})(?:(?: [-–]|:)? \(?{_VALUE}\)?)?$")
    return pl.when(~(text.str.contains(f"(?:{_STATIONERY}).* gift ?cards?$"))).then(kind)


def local_kinds(headers: Iterable[str]) -> dict[str, str]:
    """Names whose meaning goes with the language of these plain headers: elsewhere Porto is a wine."""
    northern = any(map(_POSTAGE_IS_PORTO.search, headers))
    return dict.fromkeys(["Porto", "porto", "PORTO"], "shipping") if northern else {}


def with_kinds(rows: pl.DataFrame, known: Mapping[str, str]) -> pl.DataFrame:
    """Add `kind` if any line is no product. The kinds that are `known` by id or name come first, then the words."""
    item = rows["item"]
    label = rows["name"].fill_null(item) if "name" in rows else item
    values = values_in(label)
    values = values.filter(values.str.contains(r"[^0-9]{3}"))  # a bare code says nothing, and there may be millions
    if values.is_empty() and not known and "gift_card" not in rows:
        return rows
    kind = spread(label, values, values.to_frame("label").select(line_kind(pl.col("label"))).to_series())
    if "category" in rows and (begun := values.filter(values.str.contains(_OF_DELIVERY))).len():
        charged = label.is_in(begun.implode()) & rows["category"].str.contains(f"{_OF_DELIVERY}\\W*$")
        kind = kind.set(charged.fill_null(False), "shipping")
    if known:
        for column in (label, item):
            kind = column.replace_strict(known, default=None, return_dtype=pl.String).fill_null(kind)
        kind = kind.replace("product", None)
    if "gift_card" in rows:
        kind = kind.set(rows["gift_card"].fill_null(False), "gift card")
    return rows.with_columns(kind=kind) if kind.count() else rows
