"""A column that may have yet to come off the goods, where tax or shipping on top keeps the total from showing it."""

from typing import Literal

import numpy as np
import polars as pl

from regulars.core.shell import all_mapped, argument
from regulars.ingest.columns.arithmetic import FITS, Base, Formula, Term, find_formula, holds_round_rate, is_material
from regulars.ingest.columns.clues import AFTER, EXTRAS, GRAND_TOTAL, OF_SHIPPING, is_rate, kind_of, says
from regulars.ingest.columns.draft import Draft
from regulars.ingest.columns.order_sums import GOODS, SHIPPING, TAX, TOTAL, order_sums, place
from regulars.ingest.columns.vocabulary import DISCOUNTS, LINE_MONEY
from regulars.ingest.columns.whole_orders import is_copied_discount, repeats_in_orders
from regulars.ingest.values.numbers import CENT

_MOST_COLUMNS, _FEWEST_ORDERS, _CLOSER = 6, 8, 0.85
_BEFORE_DISCOUNTS = ("gross", "price")
_OFF = pl.col("suspect")
_Verdict = Literal["proven", "suspected", "made up for"] | None
"""The last is for a discount that an unlisted tax may equal, so that the total is no witness."""


def settle_hidden_discount(draft: Draft) -> None:
    """Take such a column off if the sums prove that it is a discount, and ask if they only suggest it."""
    role = draft.first_role("order_subtotal", *LINE_MONEY)
    if not role or (role == "amount" and {"amount", "discount"} <= draft.proven and _has_discounts(draft)):
        return
    free = [name for name in draft.free() if name not in draft.explained and draft.is_numeric(name)]
    total, suspects = _total(draft, role, free), _suspects(draft, role, free)
    extras = [name for name in free if kind_of(name) in (*EXTRAS, None) and not is_rate(name)][:_MOST_COLUMNS]
    for name in suspects if total or role in _BEFORE_DISCOUNTS else []:
        orders, own = order_sums(draft, total, {name, *extras}), pl.col(place(draft, name))
        comes_off = role != "order_subtotal" and name == draft.column("order_discount")
        orders = orders.with_columns(goods=GOODS + own) if comes_off else orders
        for percent in [True] if is_rate(name) else [False, True]:
            tried = orders.with_columns(suspect=GOODS * own / 100 if percent else own)
            if not _could_come_off(tried):
                continue
            verdict = _by_totals(draft, tried, name, extras, role) if total else _by_looks(draft, tried, name)
            if verdict == "made up for" or (verdict and not comes_off):
                return _settle(draft, name, role, total, percent, verdict)


def _total(draft: Draft, role: str, free: list[str]) -> str | None:
    """The column of what was paid. A total that is price × quantity counts too, as a tax may equal the discount."""
    names = [*free, draft.found[role]] if role == "amount" and role in draft.proven else free
    totals = (name for name in names if says(name, GRAND_TOTAL))
    return draft.column("line_total") or draft.column("order_total") or next(totals, None)


def _suspects(draft: Draft, role: str, free: list[str]) -> list[str]:
    """Discounts that are taken to have come off already, then those without a role, then unknown columns."""
    taken = [None if role in _BEFORE_DISCOUNTS else draft.guessed("discount"), draft.guessed("order_discount")]
    names = [] if role in draft.given else [name for name in taken if name]
    names += [name for kind in ("discount", None) for name in free if kind_of(name) == kind]
    return [name for name in names if not says(name, OF_SHIPPING)][:_MOST_COLUMNS]


def _has_discounts(draft: Draft) -> bool:
    return any(draft.sizes(name).sum() for name in map(draft.column, DISCOUNTS) if name)


def _could_come_off(orders: pl.DataFrame) -> bool:
    """Whether it is enough to matter, hardly ever more than the goods, and not what their subtotal lacks already."""
    some = orders.filter(_OFF > 0, (_OFF - GOODS).abs() > CENT)
    less = some.filter(_OFF < GOODS)
    gone = less.filter(pl.col("subtotal") > 0, pl.col("lines") - pl.col("subtotal") > CENT)
    matters = is_material(less["suspect"].sum(), orders["goods"])
    return matters and len(less) >= FITS * len(some) and 2 * len(gone) < len(less)


def _by_looks(draft: Draft, orders: pl.DataFrame, name: str) -> _Verdict:
    """Without a total, money that only some rows have is suspect. A known header is asked about elsewhere."""
    occasional = (orders["suspect"] == 0).any() and draft.share(name, r"[.,]\d\d\D*$") > 0
    return "suspected" if occasional and kind_of(name) is None and not _has_discounts(draft) else None


def _by_totals(draft: Draft, orders: pl.DataFrame, name: str, extras: list[str], role: str) -> _Verdict:
    """What the totals say: by a sum that makes them, by one rate of tax, or by following the goods more closely."""
    some, own, named = orders.filter(_OFF > 0), place(draft, name), kind_of(name) == "discount"
    on_top = ["shipping", "tax", *(place(draft, extra) for extra in extras)]
    without = _sum_to_total(some, on_top, None)
    with_it = _sum_to_total(some, [one for one in on_top if one != own], Term("suspect"))
    if with_it and without:  # it equals the tax, or only takes the shipping off
        taxes = {"tax", *(place(draft, extra) for extra in extras if kind_of(extra) == "tax")}
        return "suspected" if taxes & set(with_it.columns) else None
    if with_it:
        return "proven" if named or (draft.column("order_total") and role != "order_subtotal") else "suspected"
    taxed_without, taxed_with = (_is_taxed(some, goods) for goods in (GOODS, GOODS - _OFF))
    one_share = len(some) == len(orders) and holds_round_rate(some["suspect"].to_numpy(), some["goods"].to_numpy())
    if without:  # 25% of tax makes up for 20% off
        return "made up for" if one_share and taxed_with and own not in without.columns else None
    if taxed_with or taxed_without:
        return None if not taxed_with else "proven" if named and not taxed_without else "suspected"
    gap_without, gap_with = (_spread(orders, goods) for goods in (GOODS, GOODS - _OFF))
    if min(gap_without, gap_with) + CENT < _CLOSER * max(gap_without, gap_with):
        return "suspected" if gap_with < gap_without else None
    second = _has_discounts(draft) and name not in map(draft.column, DISCOUNTS)
    as_named = named and not second and not draft.is_flag(name)
    as_named &= role != "amount" or says(draft.found[role], "sub ?total") or repeats_in_orders(draft, name)
    return "suspected" if (one_share or as_named) and not says(draft.found[role], AFTER) else None


def _sum_to_total(orders: pl.DataFrame, extras: list[str], off: Term | None) -> Formula | None:
    figures = {name: orders[name].to_numpy() for name in ("goods", "total", "suspect", *extras)}
    return find_formula(figures, "total", [Base("goods")], [off], [[Term(name)] for name in extras])


def _is_taxed(orders: pl.DataFrame, goods: pl.Expr) -> bool:
    """Whether totals are those goods and the shipping, with one rate of tax on the goods or on both."""
    rest, *bases = orders.select(rest=TOTAL - SHIPPING - TAX - goods, goods=goods, both=goods + SHIPPING)
    return (rest > 0).sum() >= FITS * len(rest) and any(holds_round_rate(rest.to_numpy(), b.to_numpy()) for b in bases)


def _spread(orders: pl.DataFrame, goods: pl.Expr) -> float:
    """How far totals stray from those goods with one sum and one share on top. It is 0 for too few orders to tell."""
    if len(orders) < _FEWEST_ORDERS:
        return 0.0
    figures = orders.select(rest=TOTAL - SHIPPING - TAX, goods=goods, one=1.0).to_numpy()
    totals, terms = figures[:, 0], figures[:, 1:]
    return float(np.std(totals - terms @ np.linalg.lstsq(terms, totals)[0]))


def _settle(draft: Draft, name: str, role: str, total: str | None, percent: bool, verdict: _Verdict) -> None:
    money, roles = draft.found[role], _roles_to_take_off(draft, name, role, percent)
    if verdict == "proven" and not roles.keys() & set(draft.given):
        for taken, column in roles.items():
            if column:
                draft.take(taken, column)
            else:
                draft.found.pop(taken, None)
        draft.proven |= {"discount", "gross"}
        draft.explained |= {money, str(total)}
        draft.notes.append(f"{total!r} shows that {name!r} has yet to come off {money!r}.")
        return
    forms = {"money off": not is_rate(name), "a share off": percent or (draft.numbers(name).abs() <= 100).all()}
    unused = {"order_total": ""} if verdict == "made up for" and draft.column("order_total") else {}
    answers = {how: _roles_to_take_off(draft, name, role, how != "money off") | unused for how in forms if forms[how]}
    flags = (f"{all_mapped(own)} for {how}" for how, own in answers.items())
    raise draft.question(
        f"{name!r} may be a discount that has yet to come off {money!r}.",
        f"Add {', '.join(flags)}, or --ignore {argument(name)} if nothing is to come off.",
        {how: {"map": own} for how, own in answers.items()} | {"nothing comes off": {"ignore": [name]}},
        [*map(draft.column, ("order", "quantity")), money, name, total],
        draft.sizes(name) > 0,
    )


def _roles_to_take_off(draft: Draft, name: str, role: str, percent: bool) -> dict[str, str]:
    """The roles under which the column comes off the money that now has the `role`. A blank one is given up."""
    whole = draft.column("order_discount") == name
    if draft.column("order") and not draft.column("order_discount"):
        whole = draft.column("discount") not in (None, name) or repeats_in_orders(draft, name)
        whole = whole or (any(map(draft.column, LINE_MONEY)) and is_copied_discount(draft, name))
    roles = {"discount_rate" if percent else "order_discount" if whole else "discount": name}
    roles |= {other: "" for other in DISCOUNTS if draft.column(other) == name and other not in roles}
    if role == "order_subtotal":
        roles[role] = ""
        own_rows = not draft.column("order") or draft.orders().is_unique().all()
        if own_rows and not any(map(draft.column, LINE_MONEY)):
            roles["gross"] = draft.found[role]
    if (amount := draft.column("amount")) and "order_discount" not in roles:
        roles |= {"amount": "", "gross": amount}
    return roles
