"""Addresses, consent and attributes: from the orders themselves, and from a table of customers."""

import re
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from regulars.core.text import plain
from regulars.engine import stable_hash
from regulars.history.ids import customer_keys
from regulars.ingest.values.text import BLANKS, SHARED_ADDRESSES, is_yes, tidy

CONTACT = {"email": pl.String, "phone": pl.String, "consent": pl.Boolean}
ATTRIBUTE = "attribute:"
"""What starts the name of an attribute's column while it travels with the lines."""
MANY_NAMES = 5
"""An address under which this many people have ordered is not one customer."""
_PRIVATE = re.compile(
    r"name|^noms?$|prenom|nombre|apellido|naam|address|adres|street|strasse|^rue|direccion|indirizzo|company|note"
    r"|comment|zip|postcode|postalcode|^plz|birth|^dob$|mail|phone|password|iban|card"
)
_HINDSIGHT = re.compile(
    r"^total|spent|orderscount|ordercount|^orders$|lastorder|lastactive|lifetime|^aov$|^id$|customerid"
)


def contact_columns(
    cells: Mapping[str, pl.Series], raw: pl.DataFrame, attributes: Sequence[str]
) -> dict[str, pl.Series]:
    """The columns that describe a row's customer, given its cells by role."""
    columns = {ATTRIBUTE + name: tidy(raw.get_column(name), ids=True) for name in attributes}
    if "email" in cells:
        columns["email"] = tidy(cells["email"], f"{BLANKS}|{SHARED_ADDRESSES}", many=True)
    if "phone" in cells:
        columns["phone"] = tidy(cells["phone"], ids=True, many=True).str.strip_prefix("'")
    if "buyer" in cells:
        columns["buyer"] = tidy(cells["buyer"], many=True)
    if "consent" in cells:
        columns["consent"] = is_yes(cells["consent"])
    if "opt_out" in cells:
        consent = columns.get("consent", pl.Series(dtype=pl.Boolean).clear(len(raw)))
        columns["consent"] = consent.set(is_yes(cells["opt_out"]).fill_null(False), False)
    return columns


def person_columns(columns: Iterable[str]) -> list[str]:
    """Those of the columns that describe a customer."""
    return [name for name in columns if name in CONTACT or name.startswith(ATTRIBUTE)]


def is_attribute(column: str) -> bool:
    """Whether a column of a customer table may feed a model: nothing that identifies, or that sums up later orders."""
    header = plain(column)
    return not (_PRIVATE.search(header) or _HINDSIGHT.search(header) or column.startswith("(column "))


def names_per_address(rows: pl.DataFrame) -> pl.DataFrame:
    """Distinct pairs of an address that serves as an id, and a name that ordered under it, both hashed."""
    pairs = rows.select("customer", "buyer").filter(pl.col("customer").str.contains("@", literal=True))
    pairs = pairs.drop_nulls().unique()
    names = pairs["buyer"].str.to_lowercase().str.normalize("NFKD").str.replace_all(r"[^\p{L}]", "")
    return pl.DataFrame({"key": customer_keys(pairs["customer"]), "name": stable_hash(names)})


def shared_addresses(pairs: list[pl.DataFrame]) -> list[int]:
    """The keys of addresses that stand for many buyers, as a marketplace's does."""
    if not pairs:
        return []
    names = pl.concat(pairs).unique().group_by("key").len()
    return names.filter(pl.col("len") >= MANY_NAMES)["key"].to_list()


def describe_people(
    customers: pl.DataFrame, heard: pl.DataFrame | None, listed: pl.DataFrame | None, schema: pl.Schema
) -> pl.DataFrame:
    """A row per customer (given with their `key`), from what their orders say and what the customer table lists.

    Addresses and consent are the latest. Attributes are the earliest, so that a backtest knows nothing too soon.
    The customer table overrides the orders.
    """
    people = customers.select("key", "customer")
    if heard is not None:
        columns = sorted(person_columns(heard.columns), key=lambda name: (name != "consent", name))
        heard = heard.sort("time", *columns, descending=[False, *(name == "consent" for name in columns)])
        known = heard.group_by("key").agg(
            pl.col(name).last(ignore_nulls=True) if name in CONTACT else pl.col(name).first(ignore_nulls=True)
            for name in columns
        )
        people = people.join(known, on="key", how="left", maintain_order="left")
    if listed is not None:
        theirs = people.select("key").join(listed, on="key", how="left", maintain_order="left").drop("key")
        people = people.with_columns(
            column.fill_null(people[column.name]) if column.name in people else column for column in theirs
        )
    people = people.with_columns(pl.lit(None).alias(name) for name in schema if name not in people)
    if "email" in schema:
        own = pl.when(pl.col("customer").str.contains("@", literal=True)).then("customer")
        people = people.with_columns(email=pl.coalesce("email", own))
    return people.select(pl.col(name).cast(dtype).alias(name.removeprefix(ATTRIBUTE)) for name, dtype in schema.items())
