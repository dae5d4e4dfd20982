"""The catalogue (`--items`) and the customer table (`--customers`)."""

from collections.abc import Mapping, Sequence

import polars as pl

from regulars.core.errors import InputError
from regulars.core.text import find_column, listed, matching
from regulars.history.ids import customer_keys
from regulars.ingest.clean.people import ATTRIBUTE, CONTACT, contact_columns, is_attribute
from regulars.ingest.columns.roles import usual_columns
from regulars.ingest.columns.vocabulary import HEADERS
from regulars.ingest.settings import ReadSettings
from regulars.ingest.sources.opening import Source
from regulars.ingest.sources.tables import InputTable
from regulars.ingest.typed import opened, typed

_ITEM_HEADERS = {
    "item": [*HEADERS["item"], "id", "code", "handle"],
    "name": HEADERS["name"],
    "category": [*HEADERS["category"], "categories", "type", "group"],
    "price": [*HEADERS["price"], "variantprice", "regularprice", "retailprice", "listprice"],
    "cost": [*HEADERS["unit_cost"], *HEADERS["cost"]],
    "image": ["image", "imageurl", "imagesrc", "imagelink", "picture", "photo", "bild"],
}
_CUSTOMER_HEADERS = {
    "customer": [*HEADERS["customer"], "id"],
    **{role: HEADERS[role] for role in (*CONTACT, "opt_out")},
}


def _roles(
    table: InputTable,
    headers: Mapping[str, Sequence[str]],
    side: str,
    settings: ReadSettings,
    key: tuple[str, str | None],
) -> dict[str, str]:
    """Role to column. `key` gives the role that joins this table to the orders, and its header there."""
    found = {}
    for written, name in settings.map.items():
        role = written.strip().lower().removeprefix(f"{side}.")
        if written.strip().lower().startswith(f"{side}."):
            if role not in headers:
                raise InputError(
                    f"--map names {written!r}. The roles of --{side} are {', '.join(headers)}.", setting="map"
                )
            found[role] = name and find_column(table.columns, name, f"In --map {written}=..., the name")
        elif role in headers and role != "price" and (same := matching(table.columns, name)):
            found.setdefault(role, same[0])
    if key[1] and (same := matching(table.columns, key[1])):
        found.setdefault(key[0], same[0])
    usual_columns(table.columns, headers, found)
    return {role: column for role, column in found.items() if column}


def read_catalogue(source: Source, settings: ReadSettings, header: str | None) -> pl.DataFrame:
    """A row per product, with whichever of name, category, price, cost and image are given."""
    frames = []
    with opened(source, settings) as tables:
        for table in tables:
            roles = _roles(table, _ITEM_HEADERS, "items", settings, ("item", header))
            if not roles.keys() & {"item", "name"}:
                raise InputError(
                    f"{table.name} has no column that is known to name the product, among {listed(table.columns)}. "
                    "Name it with --map items.item=COLUMN.",
                    setting="map",
                )
            numbers = {roles[role] for role in ("price", "cost") if role in roles}
            rows = typed(table, settings, set(table.columns) - numbers, numbers)
            frame = pl.DataFrame({role: rows.get_column(column) for role, column in roles.items()})
            frames.append(frame.with_columns(item=pl.coalesce(role for role in ("item", "name") if role in roles)))
    catalogue = pl.concat(frames, how="diagonal_relaxed").drop_nulls("item")
    return catalogue.sort(catalogue.columns, nulls_last=True).group_by("item").agg(pl.all().first(ignore_nulls=True))


def read_people(source: Source, settings: ReadSettings, header: str | None = None) -> pl.DataFrame:
    """A table of customers as `customer`, whichever of `email`, `phone` and `consent` it gives, and its attributes.

    Where there is no id, the email or phone is the `customer`. `header` is that of the id in the order files.
    """
    frames = []
    with opened(source, settings) as tables:
        for table in tables:
            roles = _roles(table, _CUSTOMER_HEADERS, "customers", settings, ("customer", header))
            if "customer" not in roles:
                raise InputError(
                    f"{table.name} has no column that is known to name the customer, among {listed(table.columns)}. "
                    "Name it with --map customers.customer=COLUMN.",
                    setting="map",
                )
            attributes = [name for name in table.columns if name not in roles.values() and is_attribute(name)]
            rows = typed(table, settings, set(table.columns) - set(attributes))
            cells = {role: rows.get_column(column) for role, column in roles.items()}
            columns = {
                ATTRIBUTE + cells.name: cells
                for cells in rows
                if cells.name in attributes and not cells.dtype.is_nested()
            }
            frames.append(pl.DataFrame({"customer": cells["customer"], **contact_columns(cells, rows, []), **columns}))
    return pl.concat(frames, how="diagonal_relaxed")


def by_key(people: pl.DataFrame, by_address: bool) -> pl.DataFrame:
    """A row per `key`. Of two rows for one person, a refusal of consent wins.

    Where orders know customers `by_address` and this table by number, its addresses join the two.
    """
    if by_address and "email" in people and not people["customer"].str.contains("@", literal=True).any():
        people = people.with_columns(customer=pl.coalesce(name for name in ("email", "phone") if name in people))
    people = people.drop_nulls("customer")
    people = people.with_columns(key=customer_keys(people["customer"]))
    if people["key"].n_unique() == len(people):
        return people
    ranked = people.sort(sorted(people.columns, key=lambda name: name != "consent"), nulls_last=True)
    return ranked.group_by("key").agg(pl.all().first(ignore_nulls=True))
