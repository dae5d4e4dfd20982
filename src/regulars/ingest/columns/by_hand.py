"""Sheets that are kept by hand write a day once for the rows below it, and ditto marks for other cells."""

from regulars.core.shell import all_mapped
from regulars.core.text import counted
from regulars.ingest.columns.draft import Draft
from regulars.ingest.values.text import DITTO


def find_dittos(draft: Draft) -> frozenset[str]:
    """The roles that have ditto marks."""
    roles = (role for role in ("time", "order", "customer", "item", "name") if draft.column(role))
    dittos = frozenset(role for role in roles if draft.share(draft.found[role], DITTO))
    draft.notes += ["A ditto mark stands for the cell above it."] * bool(dittos)
    return dittos


def ask_if_written_once(draft: Draft) -> None:
    """Ask if many sales have no day, not even by their order."""
    time, order, customer = draft.found["time"], draft.column("order"), draft.column("customer")
    goods = draft.column(draft.first_role("name", "item", "amount", "price"))
    if "day_once" in draft.found or not goods or len(draft.first(time)) >= draft.filled or draft.table.joined:
        return
    ids = draft.texts(order or goods)
    sales = ids.is_not_null() & ids.is_first_distinct() if order else ids.is_not_null()
    undated = sales & draft.texts(time).is_null()
    if undated.sum() < max(2, sales.sum() / 5) or undated.filter(sales)[0] or customer == time:
        return
    roles = {"time": time, "day_once": time}
    answers = {"it is of the day above": roles, "it is not": {"day_once": ""}}
    remedy = f"Add {all_mapped(roles)} if such a row is of the day above it, or else --map day_once="
    if customer and not draft.texts(customer).filter(undated).count():
        answers["it is of the day and the customer above"] = roles | {"customer": customer, "customer_once": customer}
        remedy += f". Add {all_mapped({'customer': customer, 'customer_once': customer})} if it is that customer's too."
    raise draft.question(
        f"{counted(int(undated.sum()), 'row')} have no day, so {time!r} may be written once for the rows below it.",
        remedy,
        {meaning: {"map": own} for meaning, own in answers.items()},
        [time, order, customer, goods],
        sales,
    )
