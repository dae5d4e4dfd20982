"""What a row's status and type mean. A word that is not known is asked about, never given a default."""

from collections.abc import Mapping, Sequence
from typing import get_args

import polars as pl

from regulars.core.shell import argument
from regulars.core.text import counted
from regulars.ingest.settings import ActionName, Question
from regulars.ingest.values.meaning import first_match
from regulars.ingest.values.text import spread, tidy, values_in

UNKNOWN = pl.Schema(
    {
        **dict.fromkeys(["setting", "column", "value"], pl.String()),
        "rows": pl.Int64(),
        "amount": pl.Float64(),
        "line": pl.UInt32(),
    }
)
"""Values whose meaning is not known, with the setting that would give it and the first line that has each."""

_STILL_SOLD = (
    r"^(?:not|non|no|nicht|niet) (?:yet )?(?:cancel|refund|return|void|ship|fulfil|paid|sent|invoic|stor|erstatt|bez"
    r"|vers|annul|rembours|pay|bet|verz|disput|deliver)|^no$|par[tcz]i[ae]l|partly|part ref|teil|gedeeltelijk|delvis"
    r"|częściow|(?:cancel|cancell?ation|refund|return) (?:request|pending)|request\w* (?:for )?(?:cancel|refund|return)"
    r"|refund.*(?:fail|declin|reject|denied|cancel)"
)
_CANCELLED = (
    r"cancel|void|fail|declin|reject|denied|expired|abandon|draft|trash|deleted|blocked|fraud|incomplete|^requires "
    r"|uncaptured|unsuccess|^error$|^test(?: order)?$|^quot|^estimate$|^(?:in )?cart$|storn|fehlgeschl|abgebrochen"
    r"|abgelehnt|ann?ul|[ée]chou|fallid|fallit|mislukt|makuler|avbruten|misslyck|rechazad|recusad|refusé|unavailable"
    r"|entwurf|brouillon|borrador|^devis$|^angebot$|^cotizaci|^presupuesto|^orçamento|^preventivo|^offerte"
    r"|отмен|iptal|batal|取消|キャンセル|취소"
)
_NEVER_PAID = (
    r"^(?:wc )?(?:pending|awaiting|waiting for)(?: bank wire| check| cheque)? payment$|^payment pending$|^wc pending$"
    r"|zahlung ausstehend|en attente d[eu] (?:paiement|virement)|pendiente de pago|aguardando pagamento"
    r"|in attesa di pagamento|belum (?:di)?bayar"
)
_REFUNDED = (
    r"refunded|returned|returning|^rto\b|charge ?d? ?back|^reversed$"
    r"|(?:refund|return) (?:complete|issued|processed|sent)"
    r"|full refund|erstattet|rembours|reembols|rimbors|terugbetaald|devuelto|retourn|^reso$|devolvid|återbetal"
    r"|refunder|returner|zwrócon|возврат|已退款"
)
_SOLD = (
    r"\b(?:(?:un)?(?:paid|shipped|fulfilled)|complete|succe|deliver|ship|dispatch|fulfil|process|pending|approv|confirm"
    r"|accept|authori[sz]|captur|settle|clear|invoic|bill|receiv|sent|transit|pack|pick|collect|ready|prepar|await"
    r"|placed|creat|order|sale|sold|purchas|finish|final|done|closed|locked|posted|open|new|active|valid|hold|held"
    r"|review|progress|back ?order|pre ?order|schedul|book|serv|due|overdue|outstanding|disput|resolv|delay|late\b"
    r"|on time|on the way|exchang|print|archiv|charged|submit|verif|normal|ok\b|cod\b|true$|yes$"
    r"|abgeschl|bezahlt|versan[dt]|versend|geliefert|zugestellt|offen|bearbeit|erledigt|bestätigt|fertig|neu|wartend"
    r"|termin|bon de commande"
    r"|pay[ée]|livr|exp[ée]di|en cours|en attente|pr[ée]par|factur|réglé|pag[ao]|entreg|envi|pendi?ente|proces"
    r"|recib|abiert|abert[oa]|dikirim"
    r"|aprob|aprov|conclu|fatur|consegn|spedit|evas|lavorazione|conferm|attesa|afgerond|voltooid|betaald|verzonden"
    r"|geleverd|behandel|betal[dt]|lever|skickad|slutförd|klar|afsendt|gennemført|fullført|zrealiz|opłac|wysłan"
    r"|dostarcz|zakończ|nowe|selesai|выполн|оплач|доставл)|完成|完了|已付|已发|완료"
)
_CHANNELS = "dinein|eatin|take(?:away|out)|togo|pickup|delivery|online|instore|retail|wholesale|regular|standard|normal"
ACTIONS = {
    "purchase": r"purchased?|buy|bought|(?:prepaid|cash)?order(?:ed)?|sold"
    r"|(?:cash|credit|pos)?sales?(?:receipt|order|invoice)?|payment|paid|transaction|charge|capture|invoice|receipt|alipay"
    r"|verkauf|vente|venta|venda|vendita|verkoop|facture|factura|rechnung|bestellung|commande|pedido",
    "refund": r"(?:sales?|full|partial|payment)?(?:refund|return)(?:ed|s|receipt)?|(?:sales?)?credit(?:note|memo)"
    r"|credit|chargeback|retoure?|gutschrift|erstattung|avoir|remboursement|devoluci[oó]n|reembolso|reso|rimborso|retur",
    "click": r"click(?:ed)?|view(?:ed)?|pv|(?:page|product|item)view|viewitem|browse|detail",
    "cart": r"cart|add(?:ed)?to(?:cart|basket)|basket",
    "favourite": r"fav|(?:addto)?(?:favou?rites?|wishlist)|like|collect",
    "ignore": r"removefromcart|impression|search|payout|withdrawal|(?:other|stripe|service|bank)?fees?|shippinglabel"
    r"|currencyconversion|quot(?:e|ation)|estimate|expense|void(?:ed)?|cancel(?:l?ed)?|auszahlung",
}
_ALSO_MONEY_IN_OR_OUT = ("payment", "purchase", "buy", "receipt")
_MOST_LISTED = 8


def squeezed(values: pl.Expr) -> pl.Expr:
    """A type in lower case, with only its letters and digits."""
    return values.str.to_lowercase().str.replace_all(r"[\W_]", "")


def action_named(values: pl.Expr) -> pl.Expr:
    """The action that each word usually means, or null."""
    return first_match(squeezed(values), ACTIONS)


def status_named(values: pl.Expr, own: Mapping[str, str] = {}, *, of_payment: bool = False) -> pl.Expr:
    """Each status as `cancelled`, `refunded`, `refund` (the row is itself one) or `sold`; null if it is not known.

    Args:
        own: For any of those, a pattern for the whole of the statuses that mean it in this layout.
        of_payment: Whether it is only the payment's status. A sale on account waits for its payment, and is a sale.
    """
    words = values.str.to_lowercase().str.replace_all(r"[\W_]+", " ").str.strip_chars()
    usual = {
        "cancelled": _CANCELLED if of_payment else f"{_CANCELLED}|{_NEVER_PAID}",
        "refunded": _REFUNDED,
        "refund": r"^(?:refund|return|credit note)$",
    }
    denied = words.str.contains(
        r"^(?:not|non|no|nicht|niet|n[aã]o|nie|ej|ikke|belum|tidak|не) |refund|return|devol|retour"
    )
    return pl.coalesce(
        first_match(words, own) if own else None,
        first_match(words, {"sold": _STILL_SOLD, **usual}, "{}"),
        pl.when(words.str.contains(_SOLD) & ~denied).then(pl.lit("sold")),
    )


def _meanings(cells: pl.Series, usual: pl.Expr, told: Mapping[str, str]) -> pl.Series:
    """For each cell, what the user has `told`, or else what is `usual` for its `value`."""
    values, lowered = values_in(cells), {word.strip().lower(): means for word, means in told.items()}
    if lowered:
        usual = pl.col("value").str.to_lowercase().replace_strict(lowered, default=usual, return_dtype=pl.String)
    return spread(cells, values, values.to_frame("value").with_columns(means=usual)["means"])


def read_statuses(
    cells: pl.Series, told: Mapping[str, str], own: Mapping[str, str] = {}, *, of_payment: bool = False
) -> pl.Series:
    """Tidy cells as `status_named` gives them, unless the user has `told` otherwise."""
    told = {word: "sold" if means == "sale" else means for word, means in told.items()}
    return _meanings(cells, status_named(pl.col("value"), own, of_payment=of_payment), told)


def read_actions(cells: pl.Series, told: Mapping[str, str], own: Mapping[str, str] = {}) -> pl.Series:
    """Tidy cells by their actions' usual names; null if not known. `own` holds a layout's pattern for each action.

    Beside sales or invoices, a payment may settle one of them and a purchase may be the shop's, so neither is known.
    """
    word = squeezed(pl.col("value"))
    in_books = word.is_in(_ALSO_MONEY_IN_OR_OUT) & word.str.contains("^(?:sale|invoice)").any()
    usual = pl.coalesce(
        first_match(word, own) if own else None,
        pl.when(~in_books).then(action_named(pl.col("value"))),
        pl.when(word.str.contains(f"^(?:{_CHANNELS})$")).then(pl.lit("purchase")),
    )
    return _meanings(cells, usual, told)


def count_unknown(setting: str, cells: pl.Series, unknown: pl.Series, rows: pl.DataFrame) -> pl.DataFrame:
    """`UNKNOWN` for a column, from which of its cells are, and the rows' `line` and `amount`."""
    some = rows.with_columns(value=tidy(cells, ids=True)).filter(unknown)
    counts = some.group_by("value").agg(pl.sum("amount"), pl.min("line"), rows=pl.len())
    return counts.with_columns(setting=pl.lit(setting), column=pl.lit(cells.name)).select(UNKNOWN.names()).cast(UNKNOWN)


def ask_unknown(name: str, pieces: Sequence[pl.DataFrame], roles: Mapping[str, str], rows: int) -> None:
    """Ask about the commonest unknown value in a table of so many rows, and list the others of its column.

    A status that all of many rows have tells none of them apart, so it is a sale's.
    """
    if not pieces:
        return
    found = pl.concat(pieces).group_by("setting", "column", "value").agg(pl.sum("rows", "amount"), pl.min("line"))
    found = found.filter((pl.col("setting") == "actions") | (pl.col("rows") < max(rows, 20)))
    if found.is_empty():
        return
    found = found.sort("setting", "column", "rows", "value", descending=[False, False, True, False])
    setting, column, value = found.row(0)[:3]
    found = found.filter(column=column).select("value", "rows", pl.col("amount").round(2), "line")
    role = next(role for role, header in roles.items() if header == column)
    each = [
        f"{word!r:.60} on {counted(count, 'row')}" + f" worth {amount:,.2f}" * bool(amount)
        for word, count, amount, _ in found.head(_MOST_LISTED).iter_rows()
    ]
    more = f", and {len(found) - len(each):,} more" * (len(found) > len(each))
    if setting == "actions":
        noun, flag, choices = "type or action", "--action", get_args(ActionName)
    else:
        noun, flag, choices = "status", "--status", ("sale", "cancelled", "refunded")
    example = argument(f"{value:.200}={choices[0]}")
    raise Question(
        f"In {name}, {column!r} holds the {noun} {', '.join(each)}{more}, whose meaning is not known.",
        f"Say which of {', '.join(choices)} each is, as in {flag} {example}. If the column says "
        f"nothing about that, add --map {role}=",
        {f"{value:.60}: {choice}": {setting: {value: choice}} for choice in choices}
        | {"the column says nothing about sales": {"map": {role: ""}}},
        rows=found,
    )
