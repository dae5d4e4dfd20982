"""Columns that say what counts as a sale, under headers that are not the usual ones."""

import polars as pl

from regulars.core.errors import InputError
from regulars.core.shell import argument, mapped
from regulars.core.text import bare, counted
from regulars.ingest.columns.arithmetic import is_material
from regulars.ingest.columns.clues import STATUS, kind_of, says
from regulars.ingest.columns.draft import Draft
from regulars.ingest.values.statuses import action_named, status_named

_TYPES = {"type", "typ", "tipo", "kind", "documenttype", "receipttype", "saletype", "belegart", "transactiontype"}
_TYPE = r"\b(type|typ|kind|tipo|operation)\b|belegart"
_OF_SALE = r"\b(order|sale|sales|transaction|txn|invoice|purchase|line|item|booking|receipt|document|record|entry)\b"
_OF_DELIVERY = r"deliver|ship|fulfil|courier|return|refund|logistic"
_OF_OTHERS = r"customer|member|subscri|account|user|mail|sms|marketing|loyal|marital|dispute|payout|product|stock|card"
_TENDERS = r"(?i)cash$|card|debit|visa|cheque|check$|wallet|paypal|upi"
_MARKS = {
    "cancelled": r"\bcancel(l?ed|l?ation)?\b",
    "deleted": r"\bdeleted?\b",
    "void": r"\bvoid(ed)?\b",
    "returned": r"\b(return|refund)(ed)?\b",
    "test": r"\btest\b",
}
_ONLY_A_MARK = r"^((is|was|has|order|item|line|sale|transaction|product|date|at|on|flag|time|indicator|mode|utc) ?)*$"
_YES_NO_OR_DAY = r"(?i)^(?:[01ynft]|yes|no|true|false|(?:not )?\w+ed|.*\d[-/.]\d+[-/.]\d.*)$"
_NOTED = r"(?i)^(?:cancell?ed|voided|refunded)\b"
_CHARGES = r"(?i)^(?:item|order|sales?)?[ _-]?(?:fees?|commission|tax(?:es)?|shipping|tips?)$"
_MOVEMENTS = r"(?i)^(?:payout|withdrawal|(?:\w+[ _])?fee|refund)$"
_UNDONE = (
    r"cancel|refund|\breturn(?:ed|s)?\b|\bvoid|\bfail|declin|storn|\bann?ul|rembours|reembols|devol|\bretur\b|batal"
    r"|iptal|取消|退[款货貨]|キャンセル|返[品金]|취소|환불|отмен|возврат"
)
"""Stricter than the words of a status, since under another header `Draft` may be a beer."""
_NO_SALE = (
    rf"(?i){_UNDONE}|adjust|ajuste|\berror|(?:\b|_)fees?\b|payout|paid[ _]?(?:out|in)\b|charge.?back"
    r"|revers(?:al|ed)|withdraw|deposit|dispute|credit (?:note|memo)|expense|compensat|reimburs|write.?off"
)
"""Words in a row's type that a sale's would not have."""
_DAY_UNDONE = r"^(return|refund|cancel|rto)\w* (creat|initiat|process|complet|receiv|issu)\w* (date|at|on)$"
_OWED = r"^(invoice |payment )?(due date|date due|due on|(amount|balance) due)$"
_MOST_VALUES = 40


def settle_states(draft: Draft) -> None:
    """Find the columns of types, statuses and marks, and ask about any other that speaks of sales undone."""
    if (column := draft.guessed("action")) and says(column, _TYPE) and not _holds_types(draft, column):
        del draft.found["action"]
    column = draft.guessed("order_refund")
    worded = column and draft.share(column, r"^\p{L}") > 0.5 and not draft.numbers(column).abs().sum()
    if column and (worded or set(draft.first(column)) == {"0", "1"}):
        draft.take("returned", draft.found.pop("order_refund"))
    for column in [*draft.free(), *filter(None, [draft.guessed("channel")])]:
        if (role := _role_of(draft, column)) and role not in draft.found:
            draft.take(role, column)
    on_account = any(says(name, _OWED) for name in draft.free())
    if on_account and (column := draft.guessed("status")) and "payment_status" not in draft.found:
        draft.take("payment_status", column)  # an invoice that awaits its payment is a sale
    ask_about_states(draft)


def ask_about_states(draft: Draft) -> None:
    """Ask about any column without a role that speaks of sales undone."""
    for column in draft.free():
        _ask_if_undone(draft, column)
        _ask_if_charges(draft, column)


def ask_if_unsold(draft: Draft, what: str) -> None:
    """Ask whether a table in which no row has a status holds `what` in place of orders."""
    if (status := draft.guessed("status")) and draft.first(status).is_empty():
        raise draft.question(
            f"{status!r} is blank throughout, as it is in an export of {what}, which are not sales.",
            "Export the orders instead, or add --map status= if these are sales.",
            {"they are sales": {"map": {"status": ""}}},
            [draft.column("order"), draft.column("time"), status],
            draft.texts(status).is_null(),
        )


def refuse_a_ledger(draft: Draft) -> None:
    """Double entry lists a sale under each of its accounts, with the other side's account as its split."""
    splits = [name for name in draft.free() if bare(name) == "split"]
    if not splits or not (order := draft.column("order")):
        return
    named = (name for name in draft.table.columns if says(name, "^(distribution )?account$"))
    account = draft.texts(next(named, draft.table.columns[0])).forward_fill()  # or else the heading above
    rows = pl.DataFrame({"order": draft.texts(order), "account": account, "split": draft.texts(splits[0])})
    if len(twice := rows.join(rows, left_on=["order", "split"], right_on=["order", "account"])):
        raise InputError(
            f"{draft.table.name} is a ledger that lists {twice['order'][0]!r} under several accounts, so its sales "
            "would count twice. Export a report of sales by customer instead."
        )


def _values(draft: Draft, column: str) -> pl.DataFrame:
    """The different values in a column, if they are few, with the `action` and `status` that each would be."""
    values = draft.texts(column).drop_nulls().unique().to_frame("value")
    values = values if len(values) <= _MOST_VALUES else values.clear()
    value = pl.col("value")
    return values.with_columns(action=action_named(value), status=status_named(value, of_payment=True))


def _holds_types(draft: Draft, column: str) -> bool:
    """Whether any value is a type of row. Ways to pay are not, nor are the kinds of an order that has no refund."""
    if draft.earlier.get("action") == column:
        return True
    values = _values(draft, column)
    on_account = values["value"].str.to_lowercase() == "credit"
    if values["action"].filter(~on_account).eq_missing("refund").any():
        return True
    if _follows_the_sign(draft, column):
        return True
    if values["value"].str.contains(_TENDERS).any() or on_account.all():
        return False
    if len(values) > 1 and _is_of_rows(column) and values["value"].str.contains(_NO_SALE).any():
        return True
    if bare(column) in _TYPES or column == draft.column("action"):
        return values["action"].count() > 0 or (column == draft.column("action") and not draft.column("amount"))
    return values["action"].eq_missing("purchase").any() and values["action"].eq_missing("ignore").any()


def _is_of_rows(column: str) -> bool:
    """Whether a header speaks of the type of the row itself, and not of its tender, tax or product."""
    return bare(column) in _TYPES or (
        says(column, rf"{_OF_SALE}|event|activity|transac|recibo|voucher")
        and not says(column, r"item|pay|fee|tax|discount|price")
    )


def _follows_the_sign(draft: Draft, column: str) -> bool:
    """Whether some types are always money in and others always money out, as in a statement."""
    totals = (name for name in draft.free() if kind_of(name) == "total" and draft.is_numeric(name))
    if bare(column) not in _TYPES or not (amount := draft.column("amount") or next(totals, None)):
        return False
    rows = pl.DataFrame({"type": draft.texts(column), "money": draft.numbers(amount)}).drop_nulls()
    out = pl.col("money") < 0
    types = rows.group_by("type").agg(pl.sum("money"), always=out.all(), never=~out.any(), rows=pl.len())
    paid_out, paid_in = types.filter("always"), types.filter("never")
    telling = paid_out["rows"].sum() > 1 or is_material(-paid_out["money"].sum(), paid_in["money"])
    return len(types) <= _MOST_VALUES and telling and not paid_in.is_empty()


def _role_of(draft: Draft, column: str) -> str | None:
    if says(column, _TYPE) and not says(column, _OF_OTHERS):
        return "action" if "action" not in draft.found and _holds_types(draft, column) else None
    if says(column, STATUS) and not says(column, _OF_OTHERS):
        if says(column, _OF_DELIVERY):
            return "delivery_status" if not draft.is_numeric(column) and _undone(draft, column).any() else None
        if _holds_statuses(draft, column):
            return "payment_status" if says(column, r"pay|financ") else "status"
        return None
    for role, word in _MARKS.items():
        if says(column, word) and says(column, _ONLY_A_MARK.replace("(is|", f"({word}|is|")):
            return role if draft.first(column).is_empty() or draft.share(column, _YES_NO_OR_DAY) == 1 else None
    return "action" if _lists_movements(draft, column) else None


def _lists_movements(draft: Draft, column: str) -> bool:
    """Whether a column's words are those of a statement, with sales among payouts or fees, whatever its header."""
    if "action" in draft.found or not draft.share(column, _MOVEMENTS):
        return False
    actions = _values(draft, column)["action"]
    return "purchase" in actions and 2 * actions.count() > len(actions)


def _holds_statuses(draft: Draft, column: str) -> bool:
    """Whether most of a column's few different words are for the state of a sale, or some of a status's."""
    values = draft.first(column).unique()
    if len(values) > _MOST_VALUES or draft.is_numeric(column) or draft.share(column, r"^New \p{Lu}|.{40}"):
        return False
    known = values.to_frame("value").select(status_named(pl.col("value"))).to_series().count()
    return 2 * known > len(values) or (known > 0 and says(column, r"\bstatus\b"))


def _undone(draft: Draft, column: str) -> pl.Series:
    """The rows in which a column speaks of a cancellation or a refund."""
    values = _values(draft, column).filter(pl.col("status").is_in(["cancelled", "refunded", "refund"]))
    cells = draft.texts(column)
    return (cells.is_in(values["value"].implode()) | cells.str.contains(_NOTED)).fill_null(False)


def _ask_if_undone(draft: Draft, column: str) -> None:
    telling = rf"(?i)^(?:\S+ ){{0,2}}\S*(?:{_UNDONE})\S*(?: \S+){{0,2}}$|^deleted$|{_NOTED}"
    dated = says(column, _DAY_UNDONE)
    worded = says(column, STATUS) or draft.share(column, telling) or _holds_statuses(draft, column)
    if says(column, _OF_OTHERS) or not (dated or worded):
        return
    undone = draft.texts(column).str.contains("[1-9].*[2-9]").fill_null(False) if dated else _undone(draft, column)
    for role in ("status", "payment_status", "delivery_status", "action"):
        if other := draft.column(role):
            undone &= ~_undone(draft, other)
    for other in filter(None, map(draft.column, _MARKS)):
        undone &= draft.texts(other).str.contains(r"(?i)^(?:0|no?\b.*|f|false)$").fill_null(True)
    for other in filter(None, map(draft.column, ["amount"] if draft.column("amount") else ["quantity", "price"])):
        undone &= (draft.numbers(other) > 0).fill_null(False)
    if other := draft.column("order_refund"):
        undone &= draft.numbers(other).fill_null(0.0) == 0
    if undone.any():
        role = next((one for one in ("delivery_status", "status") if not draft.column(one)), "payment_status")
        role = ("cancelled" if says(column, "^cancel") else "returned") if dated else role
        among = " or more" * (draft.table.rows > len(draft.rows) + 10)
        raise draft.question(
            f"{column!r} says {draft.texts(column).filter(undone).mode().min()!r:.40} or the like on "
            f"{counted(int(undone.sum()), 'row')}{among} that would count as sales.",
            f"Add {mapped(role, column)} if they are not, or --ignore {argument(column)} if they are.",
            {"they are not sales": {"map": {role: column}}, "they are sales": {"ignore": [column]}},
            [*map(draft.column, ("order", "time", "amount", "price")), column],
            undone,
        )


def _ask_if_charges(draft: Draft, column: str) -> None:
    """A statement may give a product one row for its price and more for its fees and tax, each under its name."""
    product, money = draft.column("name") or draft.column("item"), draft.column("amount")
    if not (product and money and says(column, f"{_TYPE}|description")) or not draft.share(column, _CHARGES):
        return
    if ((action := draft.column("action")) and draft.share(action, _CHARGES)) or "action" in draft.given:
        return
    charged = (draft.texts(column).str.contains(_CHARGES) & (draft.numbers(money) != 0)).fill_null(False)
    charged &= draft.texts(product).is_in(draft.texts(product).filter(~charged).implode()).fill_null(False)
    if charged.any():
        raise draft.question(
            f"{column!r} says {draft.texts(column).filter(charged)[0]!r} or the like on "
            f"{counted(int(charged.sum()), 'row')} that would count as goods.",
            f"Add {mapped('action', column)} if it says which rows are for goods, or else --ignore {argument(column)}.",
            {"it says which rows are goods": {"map": {"action": column}}, "they are goods": {"ignore": [column]}},
            [draft.column("order"), product, money, column],
            charged,
        )
