"""The receipt's words: what was assumed, and what the data cannot support."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from regulars.core.text import listed
from regulars.history.records import Export
from regulars.ingest.columns.roles import Roles
from regulars.ingest.receipt.receipt import Limitation
from regulars.ingest.rezoning import about_times
from regulars.ingest.values.spelling import Topic

_CHOICES = {
    "dmy": "puts the day before the month",
    "mdy": "puts the month before the day",
    "first": "begins with the year",
    "last": "ends with the year",
    "point": "has decimals after a point",
    "comma": "has decimals after a comma",
    "money": "is money",
    "share": "is a share of the price, so 0.2 is 20%",
    "fraction": "is a share of the price, so 0.2 is 20%",
    "percent": "is a percentage",
}
_NEEDS = {
    "customer": ("Segments, customers' forecasts and mailing lists", "a customer id or email: --map customer=COLUMN"),
    "item": ("Segments and offers", "a product id or name: --map item=COLUMN"),
    "amount": ("Spend in money; orders are counted instead", "a line total or unit price: --map amount=COLUMN"),
    "order": ("Telling apart two orders on one day", "an order id: --map order=COLUMN"),
    "category": ("Offer rules by category", "a category, in the orders or in --items"),
    "cost": ("Ranking offers by margin", "a cost, in the orders or in --items"),
    "email": ("Lists that a mail program can use", "an email, in the orders or in --customers"),
    "consent": ("Knowing who agreed to be mailed", "a consent column, in the orders or in --customers"),
}
_BUILDS_ON = {"category": "item", "cost": "item", "email": "customer", "consent": "customer"}
FROM_ANY_IMPORT = {_NEEDS[role][0] for role in _BUILDS_ON}
"""What a file need not support itself, since a shop keeps the catalogue and the customers of earlier imports."""


def gaps(present: Collection[str]) -> list[Limitation]:
    """What is out of reach without the roles that are missing."""
    missing = (role for role in _NEEDS if role not in present and _BUILDS_ON.get(role, "time") in present)
    return [Limitation(cannot=_NEEDS[role][0], needs=_NEEDS[role][1]) for role in missing]


def about_table(roles: Roles, year: int | None, choices: Mapping[Topic, str]) -> list[str]:
    """What was taken for granted in reading one table."""
    lines = [*roles.notes, *_about_columns(roles)]
    lines += [f"These columns are not used: {listed(roles.unused)}."] if roles.unused else []
    lines += [f"The dates have no year, and are taken to be in {year}."] if year else []
    return lines + [f"{column!r} {_CHOICES[choice]}." for (_, column), choice in sorted(choices.items())]


def assumptions(exports: Sequence[Export]) -> list[str]:
    """Each thing that was taken for granted, once."""
    lines = [line for export in exports for line in export.assumptions] + list(about_times(exports))
    if len(exports) > 1:
        lines.append(
            "An order in two files counts once if its store, id and time match; the file that ends later wins."
        )
    return list(dict.fromkeys(lines))


def _about_columns(roles: Roles) -> Iterator[str]:
    named = {role: repr(column) for role, column in roles.columns.items()}
    discount = named.get("discount") or named.get("discount_rate") or named.get("unit_discount")
    less = f", less {discount}" if discount else ""
    if "amount" in named and "included_tax" in named:
        yield f"A line's money is {named['amount']}, less {named['included_tax']}."
    elif "amount" in named:
        yield f"{named['amount']} is the line's total after any discount. Tax that is in it stays in."
    elif "gross" in named:
        yield f"A line's money is {named['gross']}{less}. Tax that is in it stays in."
    elif "price" in named:
        yield f"{named['price']} is per unit, so a line is price × quantity{less}. Tax that is in it stays in."
    elif "order_total" in named:
        yield f"{named['order_total']} counts once per order, in equal parts over its lines."
    if spread := named.get("order_subtotal") or named.get("order_discount"):
        yield f"{spread} belongs to the whole order, and is spread over its lines by their value."
    if "order_total" in named and "order_subtotal" not in named and named.keys() & {"amount", "gross", "price"}:
        yield f"Where {named['order_total']} is less than an order's lines, shipping and tax, the rest is a discount."
    if roles.falls_back_on_address:
        yield f"Where {named['customer']} is blank, {named['email']} says who ordered."
    if roles.falls_back_on_phone:
        yield f"A row with only {named['phone']} is known by that number."
    if "decimals" in named:
        yield f"{named['decimals']} holds the money's decimals."
    if "other_name" in named and named["other_name"] != named.get("customer"):
        yield f"A row with only {named['other_name']} is known by that name."
    if "order_refund" in named:
        yield f"{named['order_refund']} has no date: it is set against its order's goods, and left out of backtests."
    if "basket" in named:
        yield f"{named['basket']} lists an order's products, which share its money by any prices there, or by units."
    if named.keys() & {"order", "basket"}:
        yield "Rows are one order if they share a number, store and customer, with at most 4 hours between them."
    else:
        yield "There is no order id, so a customer has one order a day, and each guest row stands alone."
    if "customer" in named:
        yield "A blank or placeholder customer is a guest. Guests count in sales and baskets, but never as a customer."
    if "category" in named and not named.keys() & {"item", "name"}:
        yield f"No column names the product, so {named['category']} stands in."
