"""Money that no known header names, and money whose header misleads about what it is for."""

from collections.abc import Collection
from itertools import pairwise

import polars as pl

from regulars.core.shell import argument, mapped
from regulars.core.text import bare, listed
from regulars.ingest.columns.arithmetic import is_material
from regulars.ingest.columns.clues import (
    AFTER,
    OF_SHIPPING,
    OFF_THE_ORDER,
    in_cents,
    is_rate,
    kind_of,
    names_money,
    says,
)
from regulars.ingest.columns.draft import Draft, numbers_in
from regulars.ingest.columns.vocabulary import DISCOUNTS, KNOWN, MONEY
from regulars.ingest.columns.whole_orders import repeats_in_orders
from regulars.ingest.settings import Question
from regulars.ingest.values.numbers import CENT, MONEY_UNITS
from regulars.ingest.values.text import tidy

_REFUNDS = ("order_refund", "line_refund", "returned", "returned_quantity")
_SOLD = r"\b(ordered|invoiced|billed|sold|purchased|bought|(ge|ver)kaufte?|bestellte?)\b"
_SENT = r"ship|deliver|vers[ae]nd"


def pass_over_words(draft: Draft) -> None:
    """A column headed `Shipping` or `Discount` may name a carrier or a coupon."""
    for role in ("shipping", "order_shipping", *DISCOUNTS):
        column = draft.guessed(role)
        if column and draft.share(column, r"^\p{L}") > 0.9 and not draft.numbers(column).count():
            draft.notes.append(f"{draft.found.pop(role)!r} holds words, not money.")


def pass_over_a_total(draft: Draft) -> None:
    """A figure that only rows without a day have is the whole statement's, if another column could be the money."""
    amount, dated = draft.guessed("amount"), draft.texts(draft.found["time"]).is_not_null()
    if not amount or not dated.any() or draft.texts(amount).filter(dated).count() or draft.inherited:
        return
    if not draft.column("order") or not draft.texts(draft.found["order"]).filter(draft.sizes(amount) > 0).count():
        others = (name for name in draft.free() if kind_of(name) in ("total", "price"))
        if any(draft.sizes(name).filter(dated).sum() for name in others):
            draft.ignored = [*draft.ignored, draft.found.pop("amount")]


def find_money(draft: Draft) -> None:
    """Give a role to the only column that speaks of a quantity, a price or a total. Money is never passed over."""
    numeric = [name for name in draft.free() if len(draft.first(name)) and draft.is_numeric(name)]
    numeric = [name for name in numeric if draft.share(name, "%$") < 0.5]
    kinds = {kind: [name for name in numeric if kind_of(name) == kind] for kind in ("quantity", "total", "price", None)}
    counts = [name for name in kinds["quantity"] if not says(name, r"cancel|avail|hand|remain|per\b|box|pack|min|max")]
    counts = [name for name in counts if says(name, _SOLD)] or [name for name in counts if not says(name, _SENT)]
    if "quantity" not in draft.found and len(counts) == 1:
        draft.take("quantity", counts[0])
    prices = [name for name in kinds["price"] if not is_rate(name) or bare(name) == "rate"]
    if any(says(name, r"\b(retailer|reseller|stockist|dealer)\b") for name in draft.table.columns):
        prices += [name for name in numeric if says(name, "wholesale price")]  # to the trade, that is no cost
    if "price" not in draft.found and len(prices) == 1 and draft.column("amount"):
        draft.take("price", prices[0])
    for role in MONEY:
        for twin in filter(in_cents, numeric if (column := draft.guessed(role)) else []):
            if column and twin != column and draft.numbers(twin).equals(draft.numbers(column)):
                draft.take(role, twin)  # the same figures, under a header that gives their unit
    if draft.found.keys() & set(MONEY):
        return
    totals = [name for name in kinds["total"] if not is_rate(name)]
    signed = [name for name in kinds[None] if draft.share(name, MONEY_UNITS) > 0.5]
    totals += [] if totals or prices else signed
    if len(totals) == 1:  # goods do not sell below cost as a rule, so such a cost may be the money
        dearer = (name for name in numeric if kind_of(name) == "cost")
        totals += [name for name in dearer if (draft.numbers(name) >= draft.numbers(totals[0])).all()]
    if len(totals) == 1 or (len(prices) == 1 and not totals):
        draft.found |= dict(zip(["amount"], totals, strict=False)) | ({"price": prices[0]} if len(prices) == 1 else {})
        return
    costs = [*filter(None, map(draft.guessed, ("cost", "unit_cost"))), *(n for n in numeric if kind_of(n) == "cost")]
    cents = [name for name in kinds[None] if draft.share(name, r"^-?\d+(?:[.,]\d\d?)?$") == 1]
    cents = [name for name in cents if draft.share(name, r"[.,]\d") > 0.1]
    cents += [name for name in kinds[None] if name not in cents and says(name, r"\b(credit|deposit|received)\b")]
    hinted = (name for name in numeric if kind_of(name) in ("label", "count", "discount") and names_money(name))
    cents += [name for name in hinted if could_be_money(draft.numbers(name)) or draft.share(name, r"[.,]\d") > 0.1]
    logged = draft.found.keys() & {"action", "rating"}
    others = [name for name in kinds[None] if not logged and not draft.earlier and could_be_money(draft.numbers(name))]
    others += [name for name in _split_at_commas(draft) if name not in others]
    if candidates := [*totals, *prices] or costs or cents or others:
        raise which_money(draft, candidates, totals, prices)


def which_money(draft: Draft, candidates: list[str], totals: Collection[str], prices: Collection[str]) -> Question:
    """Offer each candidate in each role that it may have. Some are known to be `totals`, or `prices`."""
    split = _split_at_commas(draft)
    halves = {name: split[name] for name in candidates if name in split}
    answers = {f"{name}: the line's total": {"map": {"amount": name}} for name in candidates if name not in prices}
    answers |= {
        f"{name}: the line's total, with its decimals in {rest}": {"map": {"amount": name, "decimals": rest}}
        for name, rest in halves.items()
    }
    answers |= {f"{name}: for one unit": {"map": {"price": name}} for name in candidates if name not in totals}
    whole = [name for name in candidates if repeats_in_orders(draft, name)]
    answers |= {f"{name}: the whole order's goods": {"map": {"order_subtotal": name}} for name in whole}
    return draft.question(
        f"no column is known to hold what was paid, but {listed(candidates)} may.",
        "Name it with --map amount=COLUMN, or --map price=COLUMN if it is for one unit. "
        + "If each line repeats the whole order's figure, use --map order_subtotal=COLUMN. " * bool(whole)
        + "If a decimal comma has cut it in two, name the second part with --map decimals=COLUMN. " * bool(halves)
        + "If the file has no money, add --map amount=",
        answers | {"the file has no money": {"map": {"amount": ""}}},
        candidates[:8],
        draft.numbers(candidates[0]).is_not_null(),
    )


def _split_at_commas(draft: Draft) -> dict[str, str]:
    """Whole numbers, and the two digits after each. Without headers, nothing else shows a bare decimal comma."""
    if not (draft.table.headerless and draft.table.form.endswith("commas")):
        return {}
    pairs, free = dict[str, str](), draft.free()
    for whole, rest in pairwise(draft.table.columns):
        unused = whole in free and rest in free and whole not in pairs.values()
        if unused and draft.share(whole, r"^-?\d+$") == 1 and draft.share(rest, r"^\d\d$") == 1:
            pairs[whole] = rest
    return pairs


def could_be_money(figures: pl.Series) -> bool:
    """Whether numbers are not merely small counts, a running number, or long codes."""
    figures = figures.drop_nulls()
    lengths = figures.filter(figures > 0).log10().floor()
    coded = ((lengths.n_unique() == 1 and lengths[0] >= 4) or (lengths >= 8).all()) and (figures % 10 != 0).any()
    steps = figures.diff().drop_nulls()
    running = 2 * max((steps == step).sum() for step in (1, -1)) > len(steps)
    return (figures > 12).any() and not coded and not running


def ask_if_count(draft: Draft) -> None:
    """Beside a price, `Amount` may be the number of units. Money would be a multiple of the price."""
    amount, price = draft.guessed("amount"), draft.column("price")
    if not amount or not price or bare(amount) != "amount" or "quantity" in draft.found or draft.inherited:
        return
    amounts, prices = draft.numbers(amount).fill_null(0.0), draft.numbers(price).fill_null(0.0)
    units = (amounts / prices).filter(prices != 0)
    if (amounts % 1 == 0).all() and 2 * ((units - units.round()).abs() > CENT).sum() > len(units):
        raise draft.question(
            f"{amount!r} holds whole numbers beside {price!r}, so it may count units.",
            f"Add {mapped('quantity', amount)} if it does, or {mapped('amount', amount)} if it is money.",
            {"units": {"map": {"quantity": amount}}, "money": {"map": {"amount": amount}}},
            [amount, price],
            prices != 0,
        )


def per_line_or_unit(draft: Draft) -> None:
    """Where a product is sold in several quantities, its money shows whether it is for the line or for one unit."""
    role = "amount" if draft.column("amount") else "price"
    column, quantity = draft.guessed(role), draft.column("quantity")
    product = draft.column("item") or draft.column("name") or draft.column("category")
    if not (column and quantity and product) or draft.column("gross") or draft.inherited:
        return
    if draft.proven & {"amount", "price"} or draft.column("line_total") or says(column, r"unit|each|\bper\b|total"):
        return
    sample, money, units = draft.table.sample, pl.col("money"), pl.col("units")
    rows = pl.DataFrame(
        {
            "product": tidy(sample.get_column(product)),
            "money": numbers_in(sample.get_column(column)),
            "units": numbers_in(sample.get_column(quantity)),
        }
    ).filter(money > 0, units > 0)
    products = rows.drop_nulls().filter(units.n_unique().over("product") > 1).group_by("product").agg(
        line=(money / units).max() - (money / units).min() < CENT, unit=money.max() - money.min() < CENT
    )  # fmt: skip
    if role == "price" and len(products) < 3:
        _ask_if_multiplied(draft, column, quantity, rows)
    if len(products) < 3 and not (role == "amount" and _is_nameless(column) and (rows["units"] > 1).any()):
        return
    if role == "price" and "amount" not in draft.given and products["line"].sum() >= 0.8 * len(products):
        draft.take("amount" if not any(map(draft.column, DISCOUNTS)) else "gross", column)
        draft.notes.append(f"{column!r} grows with {quantity!r} for the same product, so it is for the whole line.")
    elif role == "amount" and products["unit"].all() and (len(products) >= 5 or _is_nameless(column)):
        seen = f"{column!r} does not grow with a product's {quantity!r}, so it may be for one unit."
        raise _unit_or_line(draft, column, seen)


def _ask_if_multiplied(draft: Draft, price: str, quantity: str, rows: pl.DataFrame) -> None:
    """Too few products show it, but the prices of several units may be multiples of what single ones cost."""
    single, several = rows.filter(units=1)["money"], rows.filter(pl.col("units") > 1)
    if len(single) < 3 or len(several) < 3 or "amount" in draft.given:
        return
    usual, dear = single.sort().gather([len(single) // 2, 3 * len(single) // 4])
    whole, each = ((figures / usual).log().abs() for figures in (several["money"], several["money"] / several["units"]))
    if each.sum() < whole.sum() and (several["money"] > dear).all():
        raise _unit_or_line(draft, price, f"{price!r} is highest where {quantity!r} is, so it may be the line's total.")


def _unit_or_line(draft: Draft, column: str, seen: str) -> Question:
    quantity = draft.found["quantity"]
    return draft.question(
        seen,
        f"Add {mapped('price', column)} if it is for one unit, or {mapped('amount', column)} if for the whole line.",
        {"for one unit": {"map": {"price": column}}, "the line's total": {"map": {"amount": column}}},
        [draft.column(draft.first_role("item", "name", "category")), quantity, column],
        draft.numbers(quantity).fill_null(0.0) > 1,
    )


def _is_nameless(column: str) -> bool:
    """Whether money was found by its currency sign alone."""
    return kind_of(column) is None and bare(column) not in KNOWN


def _is_for_all_units(draft: Draft, rows: pl.Series) -> bool:
    """Whether the money on those rows is the price of every unit sold, with none taken off for returns."""
    price, quantity, amount = draft.column("price"), draft.found["quantity"], draft.column("amount")
    if not price or says(quantity, r"\b(net|total|current)\b"):
        return False
    full = draft.numbers(price) * draft.numbers(quantity)
    return not amount or bool(((draft.numbers(amount) - full).abs() < CENT).filter(rows).all())


def _stands_against(draft: Draft, discount: str) -> bool:
    """Whether money off stands beside an amount that neither its header nor any sum shows to be net of it."""
    amount, settled = draft.column("amount"), ("line_total", "order_total", "order_subtotal", *DISCOUNTS)
    if not amount or says(amount, AFTER) or draft.proven & {"amount", "discount"} or any(map(draft.column, settled)):
        return False
    if is_rate(discount) or says(discount, r"\btax on|\bfee") or not draft.is_numeric(discount):
        return False
    off, money = draft.sizes(discount), draft.sizes(amount)
    below_zero = (draft.numbers(discount).filter(draft.numbers(amount) > 0) < 0).any()  # a statement's columns add up
    return (
        (below_zero or not says(amount, r"(?<!sub )\btotal")) and (off <= money).all() and is_material(off.sum(), money)
    )


def ask_unexplained(draft: Draft) -> None:
    """Ask about a column of refunds, or of discounts that have not come off, which has no role and no explanation."""
    if not any(map(draft.column, MONEY)):
        return
    undiscounted = not any(map(draft.column, ("amount", "order_subtotal", "order_total", *DISCOUNTS)))
    by_lines = draft.column("order") and not draft.found.keys() & {"order_subtotal", "order_total", "order_discount"}
    for column in (name for name in draft.free() if name not in draft.explained):
        refunds = set(_REFUNDS) - ({"returned"} if says(column, r"\bpartial") else set())  # a mark undoes all of a line
        unrefunded = kind_of(column) == "refund" and not draft.found.keys() & refunds
        if unrefunded and says(column, r"quantit|qty|\bunits\b|\bitems\b|menge|cantidad") and draft.column("quantity"):
            roles = {"returned_quantity": "units whose money has yet to come off"}
        elif unrefunded:
            roles = {"order_refund": "money given back", "returned": "a mark on lines that came back"}
        elif says(column, OF_SHIPPING):
            continue  # a discount on that is none on the goods
        elif kind_of(column) == "discount" and says(column, OFF_THE_ORDER) and by_lines and not is_rate(column):
            roles = {"order_discount": "money that has yet to come off the order's lines"}
        elif kind_of(column) == "discount" and _stands_against(draft, column):
            roles = {"order_discount": "money that has yet to come off the order"}
        elif kind_of(column) == "discount" and undiscounted and not draft.found.keys() & set(DISCOUNTS):
            roles = {"discount": "money off", "discount_rate": "a share off", "unit_discount": "money off each unit"}
        else:
            continue
        if not draft.is_numeric(column) or not (some := draft.sizes(column) > 0).any():
            continue
        if draft.is_flag(column) and kind_of(column) == "discount":
            continue  # it says only whether there was one
        if "discount" in roles and (is_rate(column) or says(column, r"\b(amount|amt|value|total)\b")):
            draft.take("discount_rate" if is_rate(column) else "discount", column)
            draft.proven.add("discount")
            continue
        if "returned_quantity" in roles and _is_for_all_units(draft, some):
            draft.take("returned_quantity", column)
            draft.notes.append(f"The units in {column!r} come off their line, with their share of its money.")
            continue
        flags = ", ".join(f"{mapped(role, column)} for {meaning}" for role, meaning in roles.items())
        raise draft.question(
            f"{column!r} may change what was paid, and nothing shows how.",
            f"Add {flags}, or --ignore {argument(column)} if it changes nothing.",
            {meaning: {"map": {role: column}} for role, meaning in roles.items()} | {"nothing": {"ignore": [column]}},
            [*map(draft.column, ("quantity", *MONEY)), column],
            some,
        )
