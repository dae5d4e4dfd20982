"""Which columns hold the goods' money. Headers suggest it, the file's arithmetic settles it, or the user does."""

from functools import partial

import numpy as np
import polars as pl

from regulars.core.shell import all_mapped, argument, mapped
from regulars.core.text import listed
from regulars.ingest.columns import whole_orders
from regulars.ingest.columns.arithmetic import (
    FEW_ROWS,
    FITS,
    Base,
    Formula,
    holds_round_rate,
    makes_up_for,
)
from regulars.ingest.columns.clues import AFTER, KEPT, OFF_THE_ORDER, is_rate, kind_of, says
from regulars.ingest.columns.draft import Draft
from regulars.ingest.columns.held_tax import settle_held_tax
from regulars.ingest.columns.hidden_discount import settle_hidden_discount
from regulars.ingest.columns.missing_money import ask_if_count, ask_unexplained, per_line_or_unit
from regulars.ingest.columns.sums import DISCOUNT_ROLES, Sums
from regulars.ingest.columns.vocabulary import LINE_MONEY
from regulars.ingest.values.numbers import CENT


def settle_money(draft: Draft) -> None:
    """Correct the roles of money and quantity, or raise the question that the arithmetic leaves open."""
    ask_if_count(draft)
    _before_refunds(draft)
    whole_orders.find_order_total(draft)
    _price_of_all_units(draft)
    sums = Sums(draft)
    _gross_of_tax(draft, sums)
    if draft.column("line_total"):
        _discount_since(draft, sums)
        draft.proven |= {"amount", "gross", "discount"}
        draft.explained |= set(sums.of(*sums.kinds.values()))  # as it was when the line's total was found
    elif len(sums.kinds) > 1 and draft.guessed("amount"):
        _from_amount(draft, sums)
    elif len(sums.kinds) > 1 and not draft.column("amount") and (draft.guessed("price") or draft.guessed("gross")):
        _from_price(draft, sums)
    elif draft.guessed("order_total") and not draft.found.keys() & {*LINE_MONEY, "order_subtotal"}:
        _from_order_total(draft, sums)
    whole_orders.settle_order_figures(draft)
    whole_orders.find_line_money(draft)
    _subtotal_before_discount(draft)
    per_line_or_unit(draft)
    settle_hidden_discount(draft)
    settle_held_tax(draft)
    ask_unexplained(draft)


def _adopt(draft: Draft, sums: Sums, target: str, formula: Formula) -> None:
    draft.notes.append(f"The file's own arithmetic shows that {target!r} is {formula}.")
    draft.explained |= {target, *formula.columns}
    if formula.base.quantity:
        draft.take("quantity", formula.base.quantity)
    if formula.discount:
        for role in set(DISCOUNT_ROLES.values()) - set(draft.given):
            draft.found.pop(role, None)
        draft.take(DISCOUNT_ROLES[formula.discount.form], formula.discount.column)
        draft.explained |= set(sums.of("discount"))  # the others say the same in another way, or count for nothing
    draft.proven |= {"discount"} if formula.discount else set()


def _before_refunds(draft: Draft) -> None:
    """An amount from which the refund has come off already gives way to the total that it came off."""
    amount, refund = draft.guessed("amount"), draft.column("order_refund")
    if not amount or not refund or not (back := draft.sizes(refund)).sum():
        return
    for name in (name for name in draft.free() if kind_of(name) == "total" and draft.is_numeric(name)):
        total = draft.numbers(name)
        fits = (((total - back - draft.numbers(amount)).abs() < CENT) & (total > 0)).filter(back > 0)
        if fits.sum() >= FITS * len(fits):
            draft.notes.append(f"The file's own arithmetic shows that {amount!r} is {name!r}, less {refund!r}.")
            draft.take("amount", name)
            draft.ignored = [*draft.ignored, amount]
            return


def _price_of_all_units(draft: Draft) -> None:
    """Only rows of several units show whether a price is multiplied. If it is not, the rest is no discount."""
    price, quantity, total = draft.guessed("price"), draft.column("quantity"), draft.column("order_total")
    if not (price and quantity and total) or draft.found.keys() & {"amount", "gross"}:
        return
    sums, several = Sums(draft), (draft.numbers(quantity) > 1).fill_null(False).to_numpy()
    sums.add(total)
    sums.figures = {name: values[several] for name, values in sums.figures.items()}
    if not sums.find(total, [Base(price, quantity)]) and (formula := sums.find(total, [Base(price)])):
        draft.take("gross", price)
        draft.notes.append(
            f"The file's own arithmetic shows that {price!r} is for the whole line: {total!r} is {formula}."
        )


def _gross_of_tax(draft: Draft, sums: Sums) -> None:
    """In accounts, gross means with tax and not before discounts. Such a figure is a total to be taken apart."""
    gross = draft.guessed("gross")
    if gross and sums.kinds and "amount" not in draft.found and not draft.column("line_total"):
        formula = sums.find(gross, sums.priced())
        if formula and formula.extras:
            draft.take("amount", gross)


def _subtotal_before_discount(draft: Draft) -> None:
    """An order's subtotal is taken to be net, unless its total shows that the discount has yet to come off."""
    if not (subtotal := draft.guessed("order_subtotal")):
        return
    sums = Sums(draft)
    for total in [*filter(None, [draft.column("order_total")]), *sums.of("total")] if sums.of("discount") else []:
        sums.add(subtotal)
        sums.add(total)
        formula = sums.find(total, [Base(subtotal)])
        if formula and formula.discount and formula.discount.form == "money" and "order_total" not in draft.given:
            draft.notes.append(f"The file's own arithmetic shows that {total!r} is {formula}.")
            del draft.found["order_subtotal"]
            draft.take("order_total", total)
            whole_orders.settle_order_figures(draft)
            draft.explained |= set(formula.columns)
            return


def _discount_since(draft: Draft, sums: Sums) -> None:
    """A column of discounts may have been empty in the export from which the roles come."""
    goods = draft.column("gross") or draft.column("amount")
    formula = sums.find(draft.found["line_total"], [Base(goods)] if goods else sums.priced()) if sums.kinds else None
    if formula and formula.discount and not set(draft.given) & {"amount", *DISCOUNT_ROLES.values()}:
        _adopt(draft, sums, draft.found["line_total"], formula)
        if goods:
            draft.take("gross", goods)


def _without_discounts(draft: Draft, sums: Sums) -> None:
    """The sum holds without them. A column that is empty so far has shown nothing, and keeps its role."""
    for role in set(DISCOUNT_ROLES.values()) - set(draft.given):
        if not (column := draft.column(role)) or sums.figures[column].any():
            draft.found[role] = ""


def _from_amount(draft: Draft, sums: Sums) -> None:
    """Go down from the supposed amount to the goods that it is made of, or else up to what is made of it."""
    stated, seen = draft.found["amount"], set()
    while amount := draft.guessed("amount"):
        seen.add(amount)
        totals = [Base(name) for name in sums.of("total") if name not in seen]
        formula = sums.find(amount, [*totals, *sums.priced(), *map(Base, sums.of(None)[:6])])
        if not formula and (unnamed := sums.find(amount, [*totals, *sums.priced()], off=None)) and unnamed.extras:
            formula = None if any(term.form == "off" for term in unnamed.extras) else unnamed  # it may be a fee too
        if formula and sums.is_after_fees(formula.base.column, formula):
            draft.explained |= set(formula.columns)
            draft.notes.append(f"{formula.base.column!r} is what is left of {amount!r} after fees, and is not used.")
            return
        if formula is None or not formula.extras:
            break
        _adopt(draft, sums, amount, formula)
        del draft.found["amount"]
        draft.take("line_total", stated)
        if per_unit := sums.kinds[formula.base.column] == "price":
            draft.found |= {} if "gross" in draft.given else {"gross": ""}
        draft.take("price" if per_unit else "gross" if formula.discount else "amount", formula.base.column)
        if per_unit and not formula.discount:
            _without_discounts(draft, sums)
        if amount == stated and not draft.column("order_total") and [term.form for term in formula.extras] == ["money"]:
            draft.found.setdefault("line_extra", formula.extras[0].column)
        elif draft.guessed("line_extra"):
            del draft.found["line_extra"]
    else:
        return
    if formula and formula.discount:
        _adopt(draft, sums, amount, formula)
        draft.proven.add("amount")
    elif not (_is_before_discount(draft, sums, amount) or _has_lesser_total(draft, sums, amount)):
        _as_it_stands(draft, sums, amount, formula)


def _is_before_discount(draft: Draft, sums: Sums, amount: str) -> bool:
    """Whether another total is this one less the discount. If so it becomes `gross`."""
    others = [*filter(None, [draft.column("order_total")]), *sums.of("total", "price", None)]
    for other in (name for name in others if name != amount and sums.of("discount")):
        sums.add(other)
        if 4 * np.count_nonzero(sums.figures[other]) < np.count_nonzero(sums.figures[amount]):
            continue  # a few rows prove nothing about the rest
        if formula := sums.find(other, [Base(amount)]):
            if not formula.discount:
                if not sums.is_after_fees(amount, formula):
                    draft.proven.add("amount")
                return False
            _adopt(draft, sums, other, formula)
            draft.take("gross", amount)
            draft.proven.add("gross")
            return True
    return False


def _has_lesser_total(draft: Draft, sums: Sums, amount: str) -> bool:
    """Whether another total is this one less several discounts at once. If so it becomes the amount."""
    off = [name for name in sums.of("discount") if not is_rate(name) and sums.figures[name].any()]
    if len(off) < 2:
        return False
    left = sums.figures[amount] - sum(sums.figures[name] for name in off)
    for other in (name for name in sums.of("total") if name != amount):
        if (np.abs(sums.figures[other] - left) < CENT).mean() >= FITS:
            draft.notes.append(f"The file's own arithmetic shows that {other!r} is {amount!r}, less {listed(off)}.")
            draft.take("amount", other)
            draft.explained |= {amount, *off}
            draft.proven.add("amount")
            return True
    return False


def _as_it_stands(draft: Draft, sums: Sums, amount: str, formula: Formula | None) -> None:
    """The amount holds no extras that the file lists. Ask if a discount has yet to come off, or if it is too much."""
    figures, off = sums.figures, [name for name in sums.of("discount") if sums.figures[name].any()]
    off = [name for name in off if not (draft.column("order") and says(name, OFF_THE_ORDER))]  # no line shows that
    doubt = not (draft.inherited and len(draft.rows) < FEW_ROWS) and "amount" not in draft.proven
    if formula and sums.kinds[formula.base.column] == "price":
        _adopt(draft, sums, amount, formula)
        draft.proven.add("amount")
        less = sums.find(amount, sums.priced(), discounted=True) if off else None
        if not off or (less and not less.extras) or says(amount, AFTER):
            return
        discount = draft.column("discount") or draft.column("discount_rate") or off[0]
        roles = {"gross": amount, "discount_rate" if is_rate(discount) else "discount": discount}
        if "discount" in roles and whole_orders.repeats_in_orders(draft, discount):
            roles = {"amount": amount, "order_discount": discount}
        if says(amount, r"sub ?total|gross|before"):
            for role, column in roles.items():
                draft.take(role, column)
        elif doubt and not says(formula.base.column, AFTER):
            raise draft.question(
                f"{amount!r} is {formula} even where {discount!r} is not 0, so the discount may have yet to come off.",
                f"Add {all_mapped(roles)} if it has, or {mapped('amount', amount)} if the price is already less the "
                "discount.",
                {
                    "take the discount off": {"map": roles},
                    "it is off already": {"map": {"amount": amount}},
                },
                [*formula.base, discount, amount],
                draft.sizes(discount) > 0,
            )
    elif doubt and (price := draft.column("price")) and (draft.column("quantity") or sums.of("tax", "shipping")):
        _ask_if_above(draft, sums, amount, price, draft.column("quantity"))
    elif doubt and says(amount, r"total|gross|^amount$") and not says(amount, r"\b(sub|net|ex|excl|before)"):
        for tax in (name for name in sums.of("tax") if says(name, r"\btax")):
            total, part = figures[amount], figures[tax]
            fits = (partial(holds_round_rate, part, within=cents) for cents in (0.0101, 0.0051))  # small sums fit both
            if any(of(total - part) and not of(total) for of in fits):
                draft.take("included_tax", tax)
                draft.notes.append(f"{tax!r} is a round percentage of the rest of {amount!r}, so it was added to it.")
                return


def _ask_if_above(draft: Draft, sums: Sums, amount: str, price: str, quantity: str | None) -> None:
    """An amount that is mostly above what its units cost, less any discount, may hold tax or shipping."""
    figures, roles, meaning = sums.figures, {"amount": ""}, "use the price"
    priced = figures[price] * (figures[quantity] if quantity else 1.0)
    off = next((name for name in sums.of("discount") if not is_rate(name)), None)
    unnamed = (name for name in sums.of(None) if makes_up_for(figures[name], priced, figures[amount]))
    if not off and (off := next(unnamed, None)):
        roles, meaning = roles | {"discount": off}, f"{meaning}, less {off!r}"
    if off and figures[off].max() > 1 and (figures[off] <= priced).all():
        priced -= figures[off]
    above = (figures[amount] > 1.01 * priced + 0.011) & (priced > 0)
    if 2 * above.sum() <= np.count_nonzero(priced):
        return
    remedy = (
        f"Add {mapped('amount', amount)} if it is all for goods, or {all_mapped(roles)} if the rest is tax or shipping."
    )
    answers = {"it is all for goods": {"amount": amount}, meaning: roles}
    if "discount" not in roles and any(figures[name].any() for name in sums.of("tax", "shipping")):
        remedy += f" Add {mapped('order_total', amount)} too if it shows discounts that no column lists."
        answers["use the price, less any discount that the total shows"] = roles | {"order_total": amount}
    raise draft.question(
        f"{amount!r} is more than {Formula(Base(price, quantity), None, ())}{f', less {off!r},' * bool(off)} on most "
        "rows, and no column explains the rest.",
        remedy,
        {meaning: {"map": own} for meaning, own in answers.items()},
        [price, quantity, off, amount],
        pl.Series(above),
    )


def _from_order_total(draft: Draft, sums: Sums) -> None:
    """The only known money is the order's total. A column that no header gave away may hold the goods within it."""
    total = draft.found["order_total"]
    if not (bases := [*map(Base, sums.of("total")), *sums.priced()]):
        return
    sums.add(total)
    formula = sums.find(total, bases)
    if formula and not (says(formula.base.column, KEPT) and formula.extras):
        _adopt(draft, sums, total, formula)
        per_unit = sums.kinds[formula.base.column] == "price"
        draft.take("price" if per_unit else "gross" if formula.discount else "amount", formula.base.column)
        draft.proven |= {"amount", "gross"}
    elif len(prices := sums.of("price")) == 1 and not is_rate(prices[0]):
        draft.take("price", prices[0])  # the check of the orders' totals will bear it out, or not


def _from_price(draft: Draft, sums: Sums) -> None:
    """A column that no header gave away may be what was paid. It shows the discount and quantity, or is asked about."""
    gross, price = draft.column("gross"), draft.column("price")
    bases = [Base(gross)] if gross else [base for base in sums.priced() if base.column == price]
    others = [name for name in sums.of("total", "price", None) if name not in (gross, price)]
    found = {name: sums.find(name, bases) for name in others}
    for name, formula in sorted(found.items(), key=lambda pair: not (pair[1] and pair[1].discount)):
        if formula and (formula.discount or formula.extras or formula.base.quantity):
            _adopt(draft, sums, name, formula)
            draft.proven |= {"price", "gross"}
            if not formula.discount and formula.extras:
                _without_discounts(draft, sums)
            return
    rivals = [name for name, formula in found.items() if not formula and sums.figures[name].any()]
    rivals = [name for name in rivals if name not in draft.explained and not says(name, r"protection|insurance")]
    rivals = [name for name in rivals if not is_rate(name) and not whole_orders.repeats_in_orders(draft, name)]
    for name in rivals:
        if not gross and sums.kinds[name] == "price" and not sums.find(name, [Base(price or name)]):
            role = "price" if says(name, rf"{AFTER}|\b(sale|selling|sold)\b") else None
        else:
            role = (
                "amount" if sums.kinds[name] == "total" and not {"amount", "order_total"} & set(draft.given) else None
            )
        if role and not draft.inherited:
            raise draft.question(
                f"{name!r} and {gross or price!r} could each be the money, and no sum makes one from the other.",
                f"Add {mapped(role, name)} if that is what was paid, or else --ignore {argument(name)}.",
                {name: {"map": {role: name}}, str(gross or price): {"ignore": [name]}},
                [gross or price, draft.column("quantity"), name],
                draft.numbers(name).is_not_null(),
            )
