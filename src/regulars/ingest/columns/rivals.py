"""Figures that no sum explains, beside money for which only its header speaks."""

import re
from itertools import permutations

import polars as pl

from regulars.core.shell import all_mapped, argument, mapped
from regulars.core.text import bare, counted, listed
from regulars.ingest.columns.arithmetic import holds_round_rate, is_material, is_systematic
from regulars.ingest.columns.clues import AFTER, GRAND_TOTAL, KEPT, in_cents, is_rate, kind_of, says
from regulars.ingest.columns.draft import Draft
from regulars.ingest.columns.missing_money import could_be_money
from regulars.ingest.columns.order_sums import is_flat
from regulars.ingest.columns.vocabulary import KNOWN, LINE_MONEY, MONEY, VAGUE_TOTALS
from regulars.ingest.values.numbers import CENT, MONEY_UNITS
from regulars.ingest.values.text import as_text

_WITH_CENTS = r"(?i)^(?:usd?|usa|united states|eur|gbp?|uk|united kingdom|cad|canada|aud|australia|chf|nzd)$"
_OF_THE_GOODS = r"sub|sous|net|\bex|\bht\b|\b(item|line|product|goods|merchandise|row|food|sale|before|without)s?\b"
_OTHER_MONEY = ("total", "price", "tax", "shipping", "fee", "tip")


def ask_about_rivals(draft: Draft, *, billed: bool = False) -> None:
    """Raise a question about the first unexplained column that could change the money, which may be all `billed`."""
    _in_another_currency(draft)
    _beside_a_price(draft)
    _beside_a_subtotal(draft)
    _beside_a_payment(draft)
    _after_fees(draft)
    _beside_an_amount(draft, billed)


def ask_if_cents(draft: Draft, *, named: bool) -> None:
    """Programs write hundredths as whole numbers. Ask, unless the currency or another figure speaks against that.

    A layout that is `named` vouches for its header.
    """
    money = draft.column(draft.first_role(*MONEY))
    if not money or in_cents(money) or not as_text(draft.table.sample[money]).str.contains(r"^-?\d*$").all():
        return
    figures = draft.numbers(money).abs().filter(draft.numbers(money) != 0)
    if figures.is_empty() or (figures % 1 != 0).any():
        return
    uneven = len(figures) >= 8 and 2 * ((figures >= 500) & (figures % 10 != 0)).sum() > len(figures)
    unusual = money.isascii() and not named and kind_of(money) not in ("total", "price")  # a program's own field
    shown = _shown_in_units(draft)
    if not shown and not uneven and not (unusual and (figures >= 100).all()):
        return
    place = next((name for name in draft.table.columns if draft.share(name, _WITH_CENTS) > 0.8), None)
    signed = draft.column("currency") or pl.Series([money]).str.contains(rf"[ _(\[](?:[A-Z]{{3}}|{MONEY_UNITS})\W*$")[0]
    others = (name for name in draft.table.columns if kind_of(name) in _OTHER_MONEY and not is_rate(name))
    in_units = any(draft.is_numeric(name) and (draft.numbers(name) % 1 != 0).any() for name in others)
    if shown or (uneven and place) or (not in_units and (place or not signed)):
        raise draft.question(
            f"{money!r} holds only whole numbers, such as {figures[0]:.0f}, so it may be in cents.",
            f"Add --amounts cents if that is {figures[0] / 100:.2f}, or else --amounts whole.",
            {"cents": {"amounts": "cents"}, "whole units": {"amounts": "whole"}},
            [draft.column("time"), money, place],
            draft.numbers(money).is_not_null(),
        )


def _shown_in_units(draft: Draft) -> bool:
    """Whether a column of totals is a hundred times another, as `4374` is beside `$43.74`."""
    totals = [draft.sizes(name) for name in draft.table.columns if kind_of(name) == "total" and draft.is_numeric(name)]
    return any(one.sum() and ((100 * one - other).abs() < 0.5).all() for one, other in permutations(totals[:12], 2))


def _in_another_currency(draft: Draft) -> None:
    """Sums prove nothing about the currency: a twin in the base currency that differs shows there are several."""
    role = draft.first_role("amount", "order_subtotal", "order_total")
    money = draft.guessed(role)
    if not money or draft.column("currency"):
        return
    for name in draft.free():
        twin = re.fullmatch(rf"(bc|base|home)( currency)?[ _]?{re.escape(money)}", name, re.IGNORECASE)
        if not twin or not draft.is_numeric(name):
            continue
        if (differs := ((draft.numbers(name) - draft.numbers(money)).abs() > CENT).fill_null(False)).any():
            raise draft.question(
                f"{name!r} differs from {money!r}, whose rows may be in several currencies.",
                f"Add {mapped(role, name)} if that is in the shop's own currency, or else --ignore {argument(name)}.",
                {name: {"map": {role: name}}, money: {"ignore": [name]}},
                [money, name],
                differs,
            )


def _beside_a_price(draft: Draft) -> None:
    """A price is the whole of a row's money only if nothing else could count units or be the line's total."""
    price = draft.guessed("price")
    whole = ("amount", "gross", "line_total", "order_total", "order_subtotal")
    if not price or "price" in draft.proven or "quantity" in draft.found or any(map(draft.column, whole)):
        return
    spare = [name for name in draft.free() if name not in draft.explained and draft.is_numeric(name)]
    prices = draft.numbers(price)
    for name in (name for name in spare if kind_of(name) in ("quantity", "count", None)):
        units = draft.numbers(name)
        if not (several := (units > 1).fill_null(False)).any():
            continue
        for total in (other for other in spare if kind_of(other) in ("total", "price", None) and other != name):
            near = ((draft.numbers(total) / (prices * units) - 1).abs() < 0.01).fill_null(False).filter(several)
            if near.sum() >= max(3, 0.9 * len(near)) and "amount" not in draft.found:
                draft.take("amount", total)
                draft.take("quantity", name)
                draft.proven.add("amount")
                draft.notes.append(f"{total!r} is {price!r} × {name!r}, but for rounding.")
                return
        few = draft.share(name, r"^[1-9]\d?$") == 1 and 3 * (units == 1).sum() >= len(units)  # most lines are of one
        if kind_of(name) == "quantity" or few:
            raise draft.question(
                f"{price!r} is for one unit, and {name!r} may count the units.",
                f"Add {mapped('quantity', name)} if it does, or else --ignore {argument(name)}.",
                {"it does": {"map": {"quantity": name}}, "it does not": {"ignore": [name]}},
                [price, name],
                several,
            )


def _after_fees(draft: Draft) -> None:
    """Beside fees, a net or a statement's total may be what the shop kept, if other money is near it."""
    amount = draft.guessed("amount")
    if not amount or "amount" in draft.proven or says(amount, r"\bsales?\b|price") or draft.column("line_total"):
        return
    free = [name for name in draft.free() if name not in draft.explained and draft.is_numeric(name)]
    fees = [float(draft.numbers(name).sum()) for name in free if kind_of(name) == "fee"]
    if not (any(fees) and says(amount, KEPT)) and not (min(fees, default=0) < 0 and _is_a_total(amount)):
        return
    kept = draft.numbers(amount).filter(sold := draft.numbers(amount) > 0)
    totals = (name for name in [*free, *filter(None, [draft.column("gross")])] if kind_of(name) in ("total", None))
    gaps = {name: (draft.numbers(name).filter(sold) - kept).abs() / kept for name in totals}
    if others := [name for name, gap in gaps.items() if 2 * gap.is_between(0.001, 0.6).sum() > len(kept)]:
        raise draft.question(
            f"{amount!r} may be what was left after fees, and {listed(others)} may be what the goods sold for.",
            f"Name the goods' money, as in {mapped('amount', others[0])}, or keep {mapped('amount', amount)}.",
            {name: {"map": {"amount": name}} for name in [*others, amount]},
            [*others[:6], amount],
            sold,
        )


def _beside_an_amount(draft: Draft, billed: bool) -> None:
    """A tip or shipping that may be in it, or a figure a little below it, would make the goods less."""
    role = draft.first_role("amount", "order_total")
    amount = draft.guessed(role) if role == "amount" else draft.column(role)  # an order's total is not only goods
    if not amount or draft.proven & {"amount", "gross", "price"}:
        return
    if (whole := draft.column("line_total")) and not says(whole, KEPT):  # a sum with fees does not show what it holds
        return
    if draft.column("order_subtotal") or (role == "order_total" and (draft.column("price") or draft.column("gross"))):
        return
    taxed = billed and "fee" not in map(kind_of, draft.table.columns)  # a processor's tax is on its own fee
    extras = ("tip", "shipping", *["tax"] * taxed)
    for name in [*draft.free(), *filter(None, [draft.guessed("shipping")])]:
        kind = kind_of(name)
        if kind not in ("total", *extras, None) or name in draft.explained or is_rate(name):
            continue
        if not len(draft.first(name)) or not draft.is_numeric(name):
            continue
        own, other = draft.numbers(amount).abs(), draft.numbers(name).abs()
        both = ((own > 0) & (other > 0)).fill_null(False)
        less, same = both & (other < own - CENT), both & ((other - own).abs() <= CENT)
        occasional = kind is None and both.sum() < (own > 0).sum() and draft.share(name, r"[.,]\d\d\D*$") > 0
        if kind in extras or (occasional and not same.any()):
            if both.any() and less.sum() == both.sum():
                _ask_if_included(draft, role, name, billed, both)
            continue
        near = (same | (less & (other >= own / 2))).sum() >= 0.9 * int(both.sum()) and 2 * both.sum() > (own > 0).sum()
        untaxed = holds_round_rate((own - other).fill_null(0.0).to_numpy(), other.fill_null(0.0).to_numpy())
        if says(name, r"paid|payment|received|due|tender|cash|card") or (says(amount, AFTER) and kind):
            continue  # what has been paid so far is not what was sold
        if (
            near
            and less.any()
            and role not in draft.given
            and (kind or untaxed or (same.sum() >= 2 and less.sum() >= 2))
        ):
            raise draft.question(
                f"{name!r} is below {amount!r} on {counted(int(less.sum()), 'row')}, and no column explains the rest.",
                f"Add {mapped('amount', name)} if that is what the goods sold for, or else --ignore {argument(name)}.",
                {name: {"map": {"amount": name}}, amount: {"ignore": [name]}},
                [amount, name],
                less,
            )


def _ask_if_included(draft: Draft, role: str, part: str, billed: bool, rows: pl.Series) -> None:
    """A row's total may hold any extra. An order's may hold shipping, if no other column was taken for that."""
    whole, figures = draft.found[role], draft.sizes(part)
    if role == "order_total":
        charged = kind_of(part) == "shipping" and (could_be_money(figures) or (figures % 1 != 0).any())
        if charged and "order_shipping" not in draft.found:
            raise draft.whether_included(whole, part, "order_shipping", rows)
    elif billed or says(whole, "^amount paid$") or _is_a_total(whole) or not (kind_of(whole) or bare(whole) in KNOWN):
        raise draft.whether_included(whole, part, "included_tax", rows)


def _is_a_total(header: str) -> bool:
    return (bare(header) in VAGUE_TOTALS or says(header, "total")) and not says(header, _OF_THE_GOODS)


def _beside_a_payment(draft: Draft) -> None:
    """What has been paid so far is not what was sold, if another figure is the same on some rows and more on others."""
    paid = draft.guessed("amount")
    if not paid or not says(paid, r"\b(paid|received|collected)\b") or "amount" in draft.proven:
        return
    totals = (name for name in draft.free() if kind_of(name) == "total" and name not in draft.explained)
    sold = {name: (draft.sizes(name), name) for name in totals}
    if (price := draft.column("price")) and (quantity := draft.column("quantity")):
        sold[price] = draft.sizes(price) * draft.sizes(quantity), ""
    on_account = any(says(name, r"outstanding|\bbal(ance)?\b|\bdue\b|owing") for name in draft.free())
    for name, (worth, amount) in sold.items():
        owed = worth - draft.sizes(paid)
        settled, unpaid = (draft.sizes(paid) > 0) & (owed.abs() < CENT), (draft.sizes(paid) == 0) & (owed > CENT)
        if settled.any() and (unpaid.any() or on_account) and (owed > -CENT).all() and is_material(owed.sum(), worth):
            raise draft.question(
                f"{paid!r} falls short of {name!r} on {counted(int((owed > CENT).sum()), 'row')}, which may await "
                "payment.",
                f"Add {mapped('amount', amount)} to go by {name!r}, or else {mapped('amount', paid)}.",
                {name: {"map": {"amount": amount}}, paid: {"map": {"amount": paid}}},
                [draft.column("order"), name, paid],
                owed > CENT,
            )


def _beside_a_subtotal(draft: Draft) -> None:
    """Where a subtotal is all the money, a total that is often short of it and its extras shows a discount or a fee."""
    roles = [role for role in (*LINE_MONEY, "order_subtotal") if draft.column(role)]
    subtotal = draft.guessed(roles[-1]) if roles in (["amount"], ["order_subtotal"]) else None
    if not subtotal or not says(subtotal, "sub ?total") or "amount" in draft.proven:
        return
    numeric = [name for name in draft.table.columns if name not in draft.ignored and draft.is_numeric(name)]
    totals = [name for name in numeric if says(name, GRAND_TOTAL) and name not in draft.explained]
    if not totals:
        return
    goods, total = draft.numbers(subtotal), draft.numbers(totals[0])
    shipping, tax, refund = (_largest(draft, numeric, kind) for kind in ("shipping", "tax", "refund"))
    rest = total - goods
    lacking = shipping + tax - rest
    flat = pl.DataFrame({"rest": rest, "goods": goods}).select(is_flat(pl.col("rest"))).to_series()
    short = (lacking > (goods / 100).clip(0.5)) & (goods > 0) & (refund == 0)
    short &= (rest.abs() > CENT) & ((rest - tax).abs() > CENT) & ((rest - shipping).abs() > CENT)
    short = (short & ~(flat & (rest > 0) & (shipping.sum() == 0))).fill_null(False)  # held tax, and unlisted shipping
    lacking = lacking.filter(short & (total > 0))  # a cancelled order's total may be 0
    if not is_systematic(int(short.sum()), goods.count()) and not is_material(lacking.sum(), goods):
        return
    whole = roles == ["order_subtotal"] or (draft.column("order") and draft.orders().is_unique().all())
    by_totals = {roles[0]: "", "order_total": totals[0]} if whole else {"amount": totals[0]}
    answers = {"go by the subtotals": {roles[0]: subtotal}, "go by the totals": by_totals}
    remedy = f"Add {mapped(roles[0], subtotal)} if the rest is no discount, or else {all_mapped(by_totals)}"
    if whole and tax.sum():
        answers["go by the totals; the prices hold the tax"] = by_totals | {"order_tax": ""}
        remedy += ", and --map order_tax= too if the prices hold the tax."
    raise draft.question(
        f"{totals[0]!r} is less than {subtotal!r} with any shipping and tax on {counted(int(short.sum()), 'row')}, and "
        "no column explains the rest.",
        remedy,
        {meaning: {"map": own} for meaning, own in answers.items()},
        [draft.column("order"), subtotal, totals[0]],
        short,
    )


def _largest(draft: Draft, columns: list[str], kind: str) -> pl.Series:
    """Each row's largest figure in those of the columns that hold a kind of money, or else 0."""
    figures = (draft.numbers(name).abs() for name in columns if kind_of(name) == kind and not is_rate(name))
    return pl.select(pl.max_horizontal(pl.zeros(len(draft.rows), eager=True), *figures)).to_series()
