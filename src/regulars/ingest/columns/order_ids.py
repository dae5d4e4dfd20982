"""Which column says which rows are one order."""

from collections.abc import Iterator

import polars as pl

from regulars.core.shell import mapped
from regulars.core.text import bare, listed
from regulars.ingest.columns.clues import says
from regulars.ingest.columns.draft import Draft
from regulars.ingest.columns.patterns import BUYER, CODE, ID, NOT_THE_BUYERS, OF_A_PART, SALE


def ask_if_unnumbered(draft: Draft) -> None:
    """Without their order's id or a customer, a layout's lines cannot share their order's discount or total."""
    order, product = draft.guessed("order"), draft.column("item") or draft.column("name")
    ids = filter(None, [order, draft.column("customer")])
    if order and product and all(draft.first(name).is_empty() for name in ids) and len(draft.first(product)) > 1:
        raise draft.question(
            f"{order!r} is blank throughout, so nothing shows which lines are one order and share its discount.",
            "Export it again with the ids, or add --map order= to read it without.",
            {"read it without the orders' ids": {"map": {"order": ""}}},
            [order, draft.column("time"), product],
            draft.texts(product).is_not_null(),
        )


def _payment_ids(draft: Draft) -> list[str]:
    """The ids of a checkout or a payment, if every row has one and none is used at two times."""
    if not (time := draft.column("time")) or draft.column("action"):
        return []
    ids = [name for name in draft.free() if says(name, r"checkout|stripe|payment|charge|transfer") and says(name, ID)]
    ids = [name for name in ids if not says(name, BUYER) and len(draft.first(name)) == len(draft.table.sample)]
    pairs = (pl.DataFrame({"id": draft.first(name), "time": draft.table.sample[time]}).unique() for name in ids)
    return [name for name, some in zip(ids, pairs, strict=True) if len(some) > 1 and some["id"].is_unique().all()]


def _row_ids(draft: Draft) -> list[str]:
    """A column headed `id`, where each row is an order."""
    lines = filter(None, map(draft.column, ("item", "name", "category", "action")))
    dated = (time := draft.column("time")) and len(draft.first(time)) == draft.filled
    return own_ids(draft) if dated and all(says(name, r"\b(items|products)\b") for name in lines) else []


def own_ids(draft: Draft) -> list[str]:
    """A column headed `id` that never repeats. One that only counts the rows starts again in the next file."""
    ids = (name for name in draft.free() if bare(name) == "id" and not draft.first(name).is_in(["0", "1"]).any())
    return [name for name in ids if draft.first(name).n_unique() == draft.filled]


def check_store(draft: Draft) -> None:
    """A supposed store that often changes within one order of one time says something about the product."""
    columns = {role: draft.column(role) for role in ("order", "time", "clock", "customer")}
    if not (store := draft.guessed("store")) or not columns["order"] or not draft.column("item"):
        return
    rows = pl.DataFrame({role: draft.texts(name) for role, name in columns.items() if name})
    orders, rows = rows.n_unique(), rows.with_columns(store=draft.texts(store), item=draft.texts(draft.found["item"]))
    if rows.drop("item").n_unique() > 1.2 * orders and rows.n_unique(["item", "store"]) == rows.n_unique("item"):
        draft.ignored = [*draft.ignored, draft.found.pop("store")]


def _wider_ids(draft: Draft) -> Iterator[str]:
    """Where the supposed order's id only numbers the rows, an order's that holds several of one time together."""
    order, time = draft.guessed("order"), draft.column("time")
    if not order or not time or says(order, "order") or not draft.first(order).is_unique().all():
        return
    for name in (name for name in draft.free() if says(name, r"^(order|invoice|receipt)( (name|id|number|no))?$")):
        rows = pl.DataFrame({"id": draft.texts(name), "time": draft.texts(time)}).drop_nulls()
        if rows.n_unique() < 0.9 * len(rows) and rows.n_unique() <= 1.2 * rows.n_unique("id"):
            yield name


def _fuller_ids(draft: Draft) -> Iterator[str]:
    """Ids that go one to one with the order's, and also tie to it the dated rows on which that is blank."""
    order, time = draft.guessed("order"), draft.column("time")
    if not order or not time or len(draft.first(order)) >= len(draft.first(time)):
        return
    for name in (name for name in draft.free() if says(name, ID) and len(draft.first(name)) > len(draft.first(order))):
        rows = pl.DataFrame({"order": draft.texts(order), "id": draft.texts(name)}).unique()
        pairs, loose = rows.drop_nulls("order"), rows.filter(pl.col("order").is_null())["id"].drop_nulls()
        paired = 1 < len(pairs) == pairs.n_unique("order") == pairs["id"].drop_nulls().n_unique()
        if paired and len(loose) > 1 and loose.is_in(pairs["id"].implode()).all():
            yield name


def find_order(draft: Draft) -> None:
    """Correct or find the order's id, or ask which column it is."""
    if "order" not in draft.found:
        ids = [name for name in draft.free() if says(name, SALE) and says(name, ID) and len(draft.first(name))]
        ids = [name for name in ids if not says(name, f"{OF_A_PART}|{BUYER}|{NOT_THE_BUYERS}")]
        ids = [name for name in ids if says(name, "order")] or ids or _payment_ids(draft) or _row_ids(draft)
        unsure = [
            *draft.free(),
            *filter(None, map(draft.guessed, ("buyer", "name") if draft.column("item") else ["buyer"])),
        ]
        ids = ids or [name for name in unsure if draft.share(name, r"^#[\w-]*\d{3}$") == 1]
        if len(ids) > 1:  # as in `Order Reference/Total`, the words may only say where a column comes from
            ids = [name for name in ids if draft.share(name, CODE) > 0.9 and not says(name, "total|tax|amount")]
        if len(ids) == 1:
            draft.take("order", ids[0])
        elif ids and not draft.earlier:
            raise draft.which_column("order", ids, f"the columns {listed(ids)} could each be the order's id.")
    draft.found |= dict(zip(["order"], [*_wider_ids(draft), *_fuller_ids(draft)], strict=False))
    order, time = draft.guessed("order"), draft.column("time")
    if not order or not time or not 0 < (count := draft.first(order).n_unique()) <= 3:
        return
    if draft.first(time).n_unique() >= 30 and draft.first(time).str.head(10).n_unique() > 3 * count:
        raise draft.question(
            f"{order!r} has only {count} different values on many days, so it may not be the order's id.",
            f"Name the right column with --map order=COLUMN, none with --map order=, or keep {mapped('order', order)}.",
            {"it is not": {"map": {"order": ""}}, "it is": {"map": {"order": order}}}
            | {f"{name!r} is": {"map": {"order": name}} for name in draft.free() if bare(name) == "id"},
            [order, time],
            draft.texts(order).is_not_null(),
        )
