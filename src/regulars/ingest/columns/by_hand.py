"""Sheets that are kept by hand write a day once for the rows below it, and ditto marks for other cells."""

from regulars.ingest.columns.draft import Draft
from regulars.ingest.values.text import DITTO


def find_habits(draft: Draft) -> tuple[bool, frozenset[str]]:
    """Whether the day is written once, and the roles that have ditto marks."""
    roles = (role for role in ("time", "order", "customer", "item", "name") if draft.column(role))
    dittos = frozenset(role for role in roles if draft.share(draft.found[role], DITTO))
    draft.notes += ["A ditto mark stands for the cell above it."] * bool(dittos)
    if once := _writes_days_once(draft):
        draft.notes.append(f"{draft.found['time']!r} is written once for the rows below it.")
    return once, dittos


def _writes_days_once(draft: Draft) -> bool:
    """Whether many sales have no day, not even by their order, and no day or time of day is written twice."""
    time, goods = draft.column("time"), draft.column(draft.first_role("name", "item", "amount", "price"))
    if not time or not goods or len(draft.first(time)) >= draft.filled or draft.table.joined:
        return False
    days, order = draft.texts(time), draft.column("order")
    sales = draft.texts(order or goods).is_not_null()
    if order:
        sales &= draft.texts(order).is_first_distinct()
    written = days.filter(sales).drop_nulls()
    if (
        written.is_duplicated().any()
        or written.str.contains(r"\d:\d\d").any()
        or days.filter(sales).head(1).has_nulls()
    ):
        return False
    return days.filter(sales).null_count() >= max(2, sales.sum() / 5)
