"""Money that belongs to a whole order, though its header would suit a line."""

import polars as pl

from regulars.core.shell import all_mapped, mapped
from regulars.core.text import bare
from regulars.ingest.columns.clues import is_rate, kind_of, says
from regulars.ingest.columns.draft import Draft
from regulars.ingest.columns.vocabulary import LINE_MONEY
from regulars.ingest.settings import Question
from regulars.ingest.values.numbers import CENT

_UNLIKELY = 0.005
_TAXES = {"tax", "taxes", "taxamount", "salestax", "totaltax", "taxtotal"}
_MONEY = r"^\w+$|total|amount|\bamt\b|cost|fee|charge|price|paid|value|order|sales|handling|frais|cents|\b[a-z]{3}$"


def repeats_in_orders(draft: Draft, column: str, fewest: int = 1) -> bool:
    """Whether nearly all orders of several products give one figure for the order.

    There must be the `fewest` of them, unless figures vary so much that luck would hardly make them alike.
    """
    return bool(draft.column("order")) and _repeats(draft, column, fewest)


def _repeats(draft: Draft, column: str, fewest: int) -> bool:
    if not (product := draft.column("item") or draft.column("name")):
        return False
    lines = pl.DataFrame(
        {"order": order_of_each_row(draft), "product": draft.texts(product), "figure": draft.numbers(column)}
    )
    lines = lines.drop_nulls("order")
    figure = pl.col("figure").filter(pl.col("figure") != 0)
    orders = lines.group_by("order").agg(pl.n_unique("product"), figures=figure.n_unique(), figure=figure.first())
    several = orders.filter(pl.col("product") > 1, pl.col("figures") > 0)
    alike = several.filter(figures=1)
    telling = fewest == 1 or (alike["figure"].n_unique() >= 3 and (orders["product"].unique_counts() > 1).sum() > 1)
    by_luck = float(((orders["figure"].unique_counts() / len(orders)) ** 2).sum()) ** len(alike)
    unlikely = by_luck < _UNLIKELY and len(several) < len(orders)  # other orders show how figures vary
    return len(alike) >= max(1, 0.95 * len(several)) and ((len(alike) >= fewest and telling) or unlikely)


def find_order_total(draft: Draft) -> None:
    """Make the supposed amount of a line the order's total, if it is that."""
    amount = draft.guessed("amount")
    if not amount or draft.column("line_total"):
        return
    if not draft.column("order"):
        if draft.column("price") and _sums_the_order(draft, amount):
            draft.found["amount"] = ""
            draft.explained |= {name for name in draft.free() if kind_of(name) == "total"}
            draft.notes.append(f"{amount!r} is the sum of an order's lines, so their prices are used.")
        elif not draft.column("price") and not draft.inherited and "order" not in draft.given:
            _ask_if_copied(draft, amount)
        return
    role = "order_subtotal" if draft.column("order_total") or says(amount, r"sub ?total") else "order_total"
    if role in draft.found:
        return
    if draft.column("price"):
        unlike = _unlike_its_lines(draft, amount)
        if _sums_the_order(draft, amount) or (unlike and (_once(draft, amount) or repeats_in_orders(draft, amount, 3))):
            draft.take(role, amount)
    elif not draft.found.keys() & {"item", "name", "category"}:
        alone = not any(kind_of(name) == "total" and draft.sizes(name).sum() for name in draft.free())
        with_extras = bare(amount) == "total" and alone and (draft.column("shipping") or _tax(draft))
        copied = not draft.column("action") and _only_copies(draft, amount)
        if with_extras or (copied and says(amount, r"\border\b")):
            draft.take(role, amount)
        elif copied and not draft.inherited and _copied_often(draft, amount):
            raise _whose_figure(draft, amount, role, "amount")
    elif _stays_with_the_date(draft, amount):
        draft.take(role, amount)
    elif not draft.inherited and repeats_in_orders(draft, amount, 5):
        lines = [name for name in draft.free() if kind_of(name) in ("total", "price") and draft.is_numeric(name)]
        other = "".join(f" Name the line's own with {mapped('amount', name)}." for name in lines[:1])
        raise _whose_figure(draft, amount, role, "amount", other)


def order_or_line(column: str, whole: str, own: str, more: str = "") -> tuple[str, str, dict[str, dict]]:
    """The words and answers of the question whether a column has the `whole` order's role, or the line's `own`."""
    return (
        f"{column!r} repeats on every line of an order, so it may be the order's {whole.removeprefix('order_')}.",
        f"Add {mapped(whole, column)} if it is, or {mapped(own, column)} if it is the line's.{more}",
        {"the order's": {"map": {whole: column}}, "the line's": {"map": {own: column}}},
    )


def _whose_figure(draft: Draft, column: str, whole: str, own: str, more: str = "") -> Question:
    return draft.question(
        *order_or_line(column, whole, own, more),
        [draft.column("order"), draft.column("item") or draft.column("name"), column],
        draft.texts(draft.found["order"]).is_duplicated() & (draft.sizes(column) > 0),
    )


def _ask_if_copied(draft: Draft, amount: str) -> None:
    """Without an id, only their time and a figure that they all repeat may show which lines are one order."""
    if "order_total" not in draft.found and _repeats(draft, amount, 5):
        time = draft.found["time"]
        roles = {"order_total": amount, "order": time, "time": time}
        raise draft.question(
            f"{amount!r} repeats on every line with the same time, so it may be the order's total.",
            f"Add {all_mapped(roles)} if it is, or {mapped('amount', amount)} if it is the line's.",
            {"the order's": {"map": roles}, "the line's": {"map": {"amount": amount}}},
            [time, draft.column("item") or draft.column("name"), amount],
            order_of_each_row(draft).is_duplicated(),
        )


def _stays_with_the_date(draft: Draft, column: str) -> bool:
    """Whether orders leave their date blank on the lines of their later products, and this column too."""
    if not draft.column("order") or not (product := draft.column("name") or draft.column("item")):
        return False
    later = draft.texts(draft.found["time"]).is_null() & draft.texts(product).is_not_null()
    later &= (draft.orders() == draft.orders().shift()).fill_null(False)
    return later.any() and not draft.texts(column).filter(later).count() and draft.texts(column).count() > 0


def find_line_money(draft: Draft) -> None:
    """Where only whole orders have money, give a role to a column that adds up to it in orders of several lines."""
    total = draft.column("order_subtotal") or draft.column("order_total")
    if not total or not draft.column("order") or any(map(draft.column, LINE_MONEY)):
        return
    quantity, free = draft.column("quantity"), [name for name in draft.free() if draft.is_numeric(name)]
    extras = [draft.column(f"order_{role}") for role in ("shipping", "tax") if not draft.column("order_subtotal")]
    rest = pl.sum("line") - pl.max("total")
    rests = [rest, rest + pl.max("extras"), rest + pl.max("extras") - pl.max("off")]
    stated = {"total": total, "off": draft.column("order_discount")}
    lines = pl.DataFrame({"order": draft.orders()}).with_columns(
        **{role: draft.sizes(name) for role, name in stated.items()},
        extras=sum(draft.sizes(name) for name in extras if name),
    )
    for name in (name for name in free if kind_of(name) in ("total", "price", None)):
        figures = {"amount": draft.numbers(name)}
        if quantity:
            figures["price"] = figures["amount"] * draft.numbers(quantity)
        for role in sorted(figures, reverse=kind_of(name) == "price"):
            priced = lines.with_columns(line=figures[role]).drop_nulls().filter(pl.col("line") > 0)
            orders = priced.filter(pl.len().over("order") > 1).group_by("order")
            fits = orders.agg(fits=pl.any_horizontal(one.abs() < CENT for one in rests))["fits"]
            if len(fits) and fits.sum() >= 0.8 * len(fits) and role not in draft.found:
                draft.take(role, name)
                draft.proven.add(role)
                draft.notes.append(f"The file's own arithmetic shows that the lines of {name!r} add up to {total!r}.")
                return


def _only_copies(draft: Draft, amount: str) -> bool:
    """Whether some orders have several rows, and none has several figures."""
    rows = pl.DataFrame({"order": order_of_each_row(draft, amount), "figure": draft.numbers(amount)}).drop_nulls()
    return len(rows) > rows.n_unique("order") == rows.n_unique()


def _copied_often(draft: Draft, amount: str) -> bool:
    return draft.numbers(amount).filter(draft.orders().is_duplicated()).n_unique() >= 3


def _tax(draft: Draft) -> str | None:
    return next((name for name in draft.free() if bare(name) in _TAXES), None)


def order_of_each_row(draft: Draft, total: str | None = None) -> pl.Series:
    """Each row's order. Without an id, it is the rows with one time, customer and total."""
    if draft.column("order"):
        return draft.orders()
    marks = [draft.texts(name) for name in (*map(draft.column, ("time", "clock", "customer")), total) if name]
    return pl.select(pl.concat_str(marks, separator="|", ignore_nulls=True)).to_series()


def _lines(draft: Draft, **columns: str | None) -> pl.DataFrame:
    """The lines of each `order` that has several: their money as `line`, before any discount, and those columns."""
    quantity, gross = draft.column("quantity"), draft.column("gross")
    gross = gross or (None if draft.column("price") else draft.column("amount"))
    units = draft.numbers(quantity).fill_null(1.0) if quantity else 1.0
    line = draft.numbers(gross) if gross else draft.numbers(draft.found["price"]) * units
    figures = {role: draft.sizes(name) for role, name in columns.items()}
    lines = pl.DataFrame({"order": order_of_each_row(draft, columns["total"]), "line": line}).with_columns(**figures)
    sold = (pl.col("line") > 0).fill_null(pl.col("total") != 0)  # a price may be unreadable
    lines = lines.filter(pl.col("order").is_not_null() & sold).with_columns(pl.col("line").fill_null(0.0))
    return lines.filter(pl.len().over("order") > 1)


def _sums_the_order(draft: Draft, amount: str) -> bool:
    """Whether, in most orders of several lines, the supposed line total is what all the lines come to."""
    total = pl.col("total").filter(pl.col("total") != 0)
    orders = _lines(draft, total=amount).group_by("order").agg(
        fits=(total.n_unique() == 1) & ((total.max() - pl.col("line").sum()).abs() < CENT)
    )  # fmt: skip
    return 2 * orders["fits"].sum() > len(orders)


def _once(draft: Draft, amount: str) -> bool:
    """Whether each order of several priced lines has the figure on only one of them."""
    return bool(_lines(draft, total=amount).group_by("order").agg(once=(pl.col("total") != 0).sum() == 1)["once"].all())


def _unlike_its_lines(draft: Draft, amount: str) -> bool:
    lines = _lines(draft, total=amount)
    return 2 * ((lines["total"] - lines["line"]).abs() > CENT).sum() > len(lines)


def settle_order_figures(draft: Draft) -> None:
    """Shipping and tax beside an order's total are the order's. So is a discount that repeats on its lines."""
    if not draft.column("order_total") and not draft.column("order_subtotal"):
        return
    for role, kind in (("order_shipping", "shipping"), ("order_tax", "tax")):
        free = [name for name in draft.free() if kind_of(name) == kind and not is_rate(name) and says(name, _MONEY)]
        named = draft.guessed("shipping") if kind == "shipping" else _tax(draft)
        only = [name for name in free if len(draft.first(name)) and draft.is_numeric(name)]
        if role not in draft.found and (column := named or (only[0] if len(only) == 1 else None)):
            _ask_if_charged(draft, column)
            draft.take(role, column)
    if not (discount := draft.guessed("discount")) or "order_discount" in draft.found:
        return
    unsettled = (draft.column("price") or draft.column("gross")) and "discount" not in draft.proven
    if (unsettled and is_copied_discount(draft, discount)) or _stays_with_the_date(draft, discount):
        draft.take("order_discount", discount)


def is_copied_discount(draft: Draft, discount: str) -> bool:
    """Whether an order's lines repeat its discount, and its total shows that it comes off once."""
    if not draft.column("order") or not any(map(draft.column, ("order_total", "order_subtotal"))):
        return False
    return (repeats_in_orders(draft, discount) or _only_copies(draft, discount)) and _comes_off_once(draft, discount)


def _ask_if_charged(draft: Draft, column: str) -> None:
    """Freight may be what the carrier charged the shop. With no money but the total, no sum can show that."""
    total = draft.column("order_total")
    if not says(column, "freight") or not total or any(map(draft.column, (*LINE_MONEY, "order_subtotal"))):
        return
    if (some := draft.sizes(column) > 0).any():
        raise draft.whether_included(total, column, "order_shipping", some)


def _comes_off_once(draft: Draft, discount: str) -> bool:
    """Whether the orders' totals are more often their lines less the discount than less each line's copy of it.

    Where unlisted tax or shipping keeps both from adding up, the user is asked.
    """
    total = draft.column("order_total")
    extras = {role: draft.column(f"order_{role}") if total else None for role in ("shipping", "tax")}
    lines = _lines(draft, total=total or draft.column("order_subtotal"), off=discount, **extras)
    gap = pl.sum("line") + pl.max("shipping") - pl.max("total")
    orders = lines.filter(pl.col("off").max().over("order") > 0).group_by("order").agg(
        pl.any_horizontal((gap + tax - off).abs() < CENT for tax in (pl.max("tax"), 0.0)).alias(how)
        for how, off in (("once", pl.max("off")), ("each", pl.sum("off")), ("never", 0.0))
    )  # fmt: skip
    once, each, never = (orders[how].sum() for how in ("once", "each", "never"))
    if 2 * max(once, each) < len(orders) and lines.filter(pl.col("off") > 1).n_unique("off") >= 3:
        if draft.column("order_subtotal") or 2 * never > len(orders):
            return True
        raise _whose_figure(draft, discount, "order_discount", "discount")
    return once > each
