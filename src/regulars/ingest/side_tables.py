"""The customer table (`--customers`), and the roles of any table that is read beside the orders."""

from collections.abc import Mapping, Sequence

import polars as pl

from regulars.core.errors import InputError
from regulars.core.text import find_column, listed, matching, plain
from regulars.history.ids import customer_keys
from regulars.ingest.clean.people import ATTRIBUTE, CONTACT, contact_columns, has_opted_out, is_attribute
from regulars.ingest.columns.roles import usual_columns
from regulars.ingest.columns.vocabulary import HEADERS
from regulars.ingest.joins.links import named_by
from regulars.ingest.settings import ReadSettings
from regulars.ingest.sources.opening import Source
from regulars.ingest.sources.tables import InputTable
from regulars.ingest.typed import opened, typed

_CUSTOMER_HEADERS = {
    "customer": ["squarecustomerid", *HEADERS["customer"], "id"],
    **{role: HEADERS[role] for role in (*CONTACT, "opt_out")},
}


def side_roles(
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
    found = {**table.roles, **found}
    if key[1] and (same := _key_columns(table.columns, key[1], headers[key[0]])):
        found.setdefault(key[0], same[0])
    usual_columns(table.columns, headers, found)
    return {role: column for role, column in found.items() if column}


def _key_columns(columns: Sequence[str], header: str, usual: Sequence[str]) -> list[str]:
    """Those that hold what the orders have under a header. For `Customer ID`, `Square Customer ID` or `id` will do."""
    if (same := matching(columns, header)) or not named_by(header):
        return same
    if len(ending := [name for name in columns if plain(name).endswith(plain(header))]) == 1:
        return ending
    ids = [name for name in columns if plain(name).endswith("id") and plain(name) in usual]
    return ids if plain(header).endswith("id") and list(map(plain, ids)) == ["id"] else []


def read_people(source: Source, settings: ReadSettings, header: str | None = None) -> pl.DataFrame:
    """A table of customers as `customer`, whichever of `email`, `phone` and `consent` it gives, and its attributes.

    Where there is no id, the email or phone is the `customer`. `header` is that of the id in the order files.
    """
    frames = []
    with opened(source, settings) as tables:
        for table in tables:
            roles = side_roles(table, _CUSTOMER_HEADERS, "customers", settings, ("customer", header))
            if "customer" not in roles:
                raise InputError(
                    f"{table.name} has no column that is known to name the customer, among {listed(table.columns)}. "
                    "Name it with --map customers.customer=COLUMN.",
                    setting="map",
                )
            free = [name for name in table.columns if name not in roles.values()]
            barring = [name for name in free if "opt_out" in roles and plain(name) in HEADERS["opt_out"]]
            attributes = [name for name in free if name not in barring and is_attribute(name)]
            rows = typed(table, settings, set(table.columns) - set(attributes))
            cells = {role: rows.get_column(column) for role, column in roles.items()}
            for name in barring:  # a no in any such column counts
                cells["opt_out"] = has_opted_out(cells["opt_out"]) | has_opted_out(rows.get_column(name))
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
