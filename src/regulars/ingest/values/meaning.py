"""What the words in a row mean: lines that are not products, statuses and logged actions."""

from collections.abc import Mapping

import polars as pl

from regulars.ingest.settings import Question
from regulars.ingest.values.text import per_value, spread, tidy

_VALUE = r"(?:[$€£]?\d+(?:[.,]\d+)? ?[$€£%]?)"
_KINDS = {
    "shipping": r"(?:(?:standard|express|next day|free|flat rate|local|international|dotcom|priority) )?"
    r"(?:shipping|postage|carriage|delivery|freight)(?: (?:fees?|charges?|costs?|protection|insurance))?"
    r"|post|p ?& ?p|(?:shipping|postage) (?:&|and) (?:handling|packing|packaging)|versand(?:kosten)?|porto"
    r"|lieferkosten|(?:frais de )?livraison|frais d(?:e port|.exp[ée]dition|.envoi)"
    r"|(?:gastos de )?env[ií]o|(?:spese di )?spedizione"
    r"|(?:verzend|bezorg)kosten|frete|portes|fra[kg]t(?:kostnad)?|dostawa|wysyłka"
    r"|(?:shipping|postage|delivery)(?::| \().*",
    "tip": r"tips?(?: \((?:card|cash)\))?|dricks|(?:auto[- ]?|driver )?gratuity|(?:driver|staff) tip"
    r"|trinkgeld|pourboire|propina|mancia|fooi|gorjeta",
    "gift card": r"(?:(?:dotcomgiftshop|digital|online) )?(?:e-? ?)?gift[ _]?(?:card|voucher|certificate)s?"
    r"(?: (?:reload|top[- ]?up))?|gift_\d+_\d+|(?:geschenk)?gutschein|(?:carte|chèque|bon)[- ]cadeau"
    r"|tarjeta (?:de )?regalo|buono regalo|cadeaubon|cadeaukaart|presentkort|gavekort|carta regalo",
    "fee": r"(?:[\w-]+ ){0,2}(?:fees?|surcharge|commission)|amazonfee|(?:bank|service|packing|handling|cover|bag|card)"
    r" charges?|(?:sales )?tax|vat|mwst|tva|iva|gebühr(?:en)?|rounding|adjust(?:ment)?\d?(?: by .*| bad debt)?"
    r"|this is a test product\.?",
    "discount": r"(?:(?:order|staff|loyalty|member|employee) )?discount|coupon|promo(?: code)?|rabatt|remise|descuento"
    r"|sconto|korting|desconto|rabat|réduction",
    "unnamed": r"custom amount|custom sale|manual|open item|samples|refund",
}
STATUSES = ("status", "payment_status", "cancelled")
NOT_GOODS = ("shipping", "tip", "gift card", "fee")
"""Kinds of line that are left out. Discounts and unnamed sales are money for goods, though they name no product."""

_CANCELLED = (
    r"cancel|void|fail|declin|reject|denied|expired|abandon|draft|trash|deleted|blocked|fraud|incomplete"
    r"|requires_payment|storn|fehlgeschl|abgebrochen|ann?ul|[ée]chou|fallid|fallit|mislukt"
    r"|makuler|avbruten|misslyck|rechazad|refusé|unavailable"
)
_REFUNDED = r"refunded|returned|charge ?back|erstattet|rembours|reembols|rimbors|terugbetaald|devuelto"
_REFUNDED += r"|retourn|^reso$|devolvid|återbetal|refunder|returner|zwrócon"
_ACTIONS = {
    "purchase": r"purchased?|buy|bought|order(?:ed)?|sales?|payment|paid|transaction|charge|invoice|alipay|verkauf"
    r"|vente|venta|vendita|verkoop|facture|factura|rechnung",
    "refund": r"refund(?:ed)?|return(?:ed)?|credit(?:note|memo)?|retoure?|gutschrift|avoir|remboursement"
    r"|devoluci[oó]n|reembolso|reso|rimborso|retur",
    "click": r"click(?:ed)?|view(?:ed)?|pv|(?:page|product|item)view|viewitem|browse|detail",
    "cart": r"cart|add(?:ed)?to(?:cart|basket)|basket",
    "favourite": r"fav|(?:addto)?(?:favou?rites?|wishlist)|like|collect",
    "ignore": r"removefromcart|impression|search",
}


def _first_match(text: pl.Expr, patterns: Mapping[str, str], frame: str = "^(?:{})$") -> pl.Expr:
    return pl.coalesce(pl.when(text.str.contains(frame.format(p))).then(pl.lit(name)) for name, p in patterns.items())


def line_kind(label: pl.Expr) -> pl.Expr:
    """What a line is if it is no product. The whole name must say so: `Tip Top Bread` is a product."""
    text = label.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars(" .")
    return _first_match(text, _KINDS, rf"^(?:{_VALUE} )?(?:{{}})(?:(?: [-–]|:)? \(?{_VALUE}\)?)?$")


def with_kinds(rows: pl.DataFrame, known: Mapping[str, str]) -> pl.DataFrame:
    """Add `kind` if any line is no product. The kinds that are `known` by id or name come first, then the words."""
    item = rows["item"]
    label = rows["name"].fill_null(item) if "name" in rows else item
    values = label.drop_nulls().unique()
    values = values.filter(values.str.contains(r"[^0-9]"))  # a bare number says nothing, and there may be millions
    kind = spread(label, values, values.to_frame("label").select(line_kind(pl.col("label"))).to_series())
    if known:
        for column in (label, item):
            kind = column.replace_strict(known, default=None, return_dtype=pl.String).fill_null(kind)
        kind = kind.replace("product", None)
    if "gift_card" in rows:
        kind = kind.set(rows["gift_card"].fill_null(False), "gift card")
    return rows.with_columns(kind=kind) if kind.count() else rows


def says_sale_or_refund(cells: pl.Series) -> bool:
    """Whether a column holds nothing but words for a sale and a refund."""
    words = tidy(cells).drop_nulls().str.to_lowercase().str.replace_all(r"[\W_]", "")
    return len(words) > 0 and words.str.contains(f"^(?:{_ACTIONS['purchase']}|{_ACTIONS['refund']})$").all()


def read_statuses(cells: pl.Series, refunded: tuple[str, ...] = ()) -> pl.Series:
    """Each status as `cancelled`, `refunded`, `refund` (the row is itself one) or `sold`."""
    patterns = {
        "sold": r"^(?:not|non|no|nicht|niet)[ _]|par[tcz]i[ae]l|partly|part[ _-]ref|teil|gedeeltelijk|delvis|częściow"
        r"|(?:cancel|cancell?ation|refund|return)[ _-]request|request\w*[ _-](?:cancel|refund|return)"
        r"|refund.*(?:fail|declin|reject|denied|cancel)",
        "cancelled": _CANCELLED,
        "refunded": "|".join([_REFUNDED, *refunded]),
        "refund": r"^(?:refund|return|credit note)$",
    }
    return per_value(
        tidy(cells), lambda status: _first_match(status.str.to_lowercase(), patterns, "{}").fill_null("sold")
    )


def read_actions(cells: pl.Series, codes: Mapping[str, str], among: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each action by its usual name, and whether it is unknown. One `among` those rows is asked about instead.

    A blank is a purchase.
    """
    cells = tidy(cells, ids=True)
    lowered = {code.strip().lower(): action for code, action in codes.items()}

    def meaning(code: pl.Expr) -> pl.Expr:
        code = code.str.to_lowercase()
        usual = _first_match(code.str.replace_all(r"[\W_]", ""), _ACTIONS)
        return code.replace_strict(lowered, default=usual, return_dtype=pl.String) if lowered else usual

    actions = per_value(cells, meaning)
    if len(unknown := cells.filter(actions.is_null() & among).drop_nulls()):
        code = str(unknown.min())
        raise Question(
            f"The column {cells.name!r} holds the action {code!r:.60}, whose meaning is not known.",
            f"Say which of {', '.join(_ACTIONS)} it is, as in --action '{code:.60}=click' or under [input.actions] "
            "in regulars.toml. If the column holds no actions, add --map action=",
            {action: {"actions": {code: action}} for action in _ACTIONS},
        )
    return actions.fill_null("purchase"), actions.is_null() & cells.is_not_null()
