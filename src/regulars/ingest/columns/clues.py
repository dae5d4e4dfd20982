"""What the words of a header hint at, where the whole header is not a known one."""

import re
import unicodedata
from functools import lru_cache

_KINDS = {  # the first that matches holds
    "label": r"\b(id|ids|code|key|ref|sku(?! (sub ?total|unit|.*discount))|zip|postcode|postal|phone"
    r"|year|month|week|day|days|hour|date|time|at|age|lat"
    r"|latitude|lng|lon|longitude|index|rank|score|rating|weight|grams|kg|size|volume|length|width|height|type|status"
    r"|method|mode|reason|points|stock|inventory|balance|lifetime|avg|average|exchange|fx|installments|flag|is|has"
    r"|previous|limit|income|salary|target|budget|forecast|visits|views|clicks|sessions|guests|minutes|duration"
    r"|guthaben|saldo|hours|distance|miles|address|terms)\b|^(table|room|floor|seat)$",
    "refund": r"refund|\breturn|chargeback|erstatt|rembours|reembols|возврат|退款|退[货貨]|返[金品]|환불",
    "discount": r"discount(?!ed)|\bdisc\b|coupon|promo|voucher|rebate|markdown|rabatt|remise|descuento|desconto|sconto"
    r"|\boffers\b|korting|diskon|скидк|折扣|优惠|割引|値引|할인|indirim|giam gia",
    "tax": r"\b(tax|taxes|vat|[csih]?gst|hst|pst|qst|mwst|ust|tva|iva|btw|moms|duty|duties|cess|steuer|impuestos?)\b"
    r"|\wsteuer|steuer(?:satz|betrag)|\b(impostos?|imposta|icms|igv|kdv|pajak|ppn|thue)\b|ндс|налог"
    r"|税[额額金]|消費税|부가세",
    "shipping": r"^(?!.*(quantit|\bqty|menge)).*(ship|freight|deliver|postage|carriage|versand|livraison|envio|frete"
    r"|spedizion|expedition|verzend|\bfra[kg]t|wysyłk|\bkargo\b|ongkos kirim|ongkir|van chuyen|доставк"
    r"|[运運][费費]|邮费|送料|배송비)",
    "tip": r"\btips?\b|gratuity|service charge|surcharge|rounding|gift wrap|packing|packaging|handling",
    "fee": r"\bfees?\b|commission|gebuhr|\bfrais\b|comision",
    "profit": r"profit|margin|(?<!gross )earning|payout",
    "cost": r"\bcosts?\b|cogs|wholesale|manufactur|expense",
    "quantity": r"quantit|\bqty|\bunits\b|\bqte\b|menge|anzahl|cantidad|quantidade|\bpieces\b|\bpcs\b"
    r"|количество|数量|數量|個数|수량|\badet\b|so luong|kuantitas",
    "count": r"\b(count|number|num|no|nr|orders|items|transactions|purchases|customers)\b",
    "total": r"total|amount|\bamt\b|revenue|\bsales?\b(?! price)|\bvalue\b|\bpaid\b|\bspen[dt]|\bnet\b(?! price)"
    r"|\bgross\b(?! price)|payment|\bmoney\b|\bbill(ed)?\b|^billing$|turnover|\bgmv\b|\bcharge|\bsum\b|proceeds"
    r"|\bsold for$|\btakings\b"
    r"|gesamt|^brutto$|^netto$|betrag|umsatz|montant|importe|\bmonto\b|\bvalor\b|сумма|金额|金額|금액",
    "price": r"price|\brate\b|\bmrp\b|preis|\bprix\b|precio|prezzo|preco|prijs|\bpris\b|harga|цена|单价|単価|价格|단가",
}
_OF_MONEY = (
    r"\b(before|after|pre|post|incl?|including|excl?|ex|excluding|with|without|w o|less|net of|plus"
    r"|hors|sans|avec|avant|sin|con|sem|com|senza|ohne|inkl|exkl)"
    r" (tax|taxes|vat|gst|discounts?|shipping|fees?|refunds?|returns?|impuestos?|impostos?|iva|tva|mwst|commission)\b"
)
_RUN_TOGETHER = (
    r"(?i)(?<=[\u3040-\ud7af])(?=[a-z])|(?<=[a-z]{3})(?<!pa|vo)(?<!val)(?=id$)|(?<=[a-z]{2})(?<!ges)(?=amt$)"
)
"""Where a word ends in `商品ID`, `PAYMENTID` and `NETAMT`."""
AFTER = r"\b(net|netto|final|paid|after|actual|discounted|charged)\b"
"""Words for money from which discounts have come off."""
KEPT = r"\b(net|netto|received|settled|settlement|proceeds|deposit|deposited)\b"
"""Words for money from which fees may have come off."""
GRAND_TOTAL = r"^((grand|order) )?total$"
OF_SHIPPING = r"ship|deliver|postage|freight"
OFF_THE_ORDER = r"^(order|invoice|entity|cart|basket|bill|ticket|receipt)( level)? discount"
STATUS = r"status|\bstate\b|\bstage\b|outcome|\bresult\b|statut|estado|stato|\betat\b|статус|状态"
EXTRAS = ("tax", "shipping", "tip", "fee")
"""The kinds of money that are paid with the goods."""


@lru_cache(maxsize=4096)
def words(header: str) -> str:
    """A header's words, in lower case and without accents."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z])(?=\d)", " ", header)
    spaced = re.sub(_RUN_TOGETHER, " ", spaced)
    spaced = spaced.replace("%", " percent ").replace("#", " number ")
    letters = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", spaced.lower()))
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", letters)))


def says(header: str, pattern: str) -> bool:
    """Whether a header's words match a pattern."""
    return bool(re.search(pattern, words(header)))


@lru_cache(maxsize=4096)
def kind_of(header: str) -> str | None:
    """What a column of numbers with this header would hold: a key of `_KINDS`. `Total incl. tax` is a total."""
    said = re.sub(rf"{_OF_MONEY}|\bitems (?=price|sub ?total|amount|value)", "", words(header))
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, said)), None)


def names_money(header: str) -> bool:
    """Whether a header has a word for a total or a price, whatever kind its other words make it."""
    return says(header, f"{_KINDS['total']}|{_KINDS['price']}")


def may_change_sales(header: str) -> bool:
    """Whether a header speaks of money beside the goods', or of a sale's state."""
    return kind_of(header) in (*EXTRAS, "discount", "refund") or says(header, rf"{STATUS}|type|cancel|void|delet")


def is_rate(header: str) -> bool:
    """Whether a header speaks of a share."""
    return says(header, r"\b(percent|percentage|pct|perc|rate|ratio)\b")


def in_cents(header: str) -> bool:
    """Whether a header says that its money is in hundredths."""
    return says(header, r"\b(cents|cent amount|pence|centavos|centimes|minor units?)\b")
