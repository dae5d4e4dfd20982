"""Addresses, consent and attributes: from the orders themselves, and from a table of customers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta

import polars as pl

from regulars.core.text import plain
from regulars.engine import stable_hash
from regulars.history.ids import customer_keys
from regulars.history.shard import day_after
from regulars.history.side_tables import BOOKKEEPING
from regulars.ingest.values.text import BLANKS, SHARED_ADDRESSES, is_set, is_yes, spread, tidy

CONTACT = {"email": pl.String, "phone": pl.String, "consent": pl.Boolean}
ATTRIBUTE = "attribute:"
"""What starts the name of an attribute's column while it travels with the lines."""
CHECKOUT_DAYS = 30
"""A yes in an order is the answer at that checkout. After this many days it no longer says what the person wants."""
MANY_NAMES = 5
"""An address under which this many people have ordered is not one customer."""
_PRIVATE = re.compile(
    r"name|^noms?$|prenom|nombre|apellido|naam|address|adres|street|strasse|^rue|direccion|indirizzo|company|note"
    r"|comment|^memo$|zip|postcode|postalcode|^plz|birth|^dob$|mail|phone|password|iban|card"
)
_HINDSIGHT = re.compile(
    r"^total|spent|orderscount|ordercount|^orders$|lastorder|lastactive|lifetime|^aov$|^id$|customerid"
    r"|referenceid|lastvisit|transactioncount|visits"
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
        columns["buyer"] = _hashed_names(tidy(cells["buyer"], many=True))
    if "consent" in cells:
        columns["consent"] = is_yes(cells["consent"])
    if "opt_out" in cells:
        consent = columns.get("consent", pl.Series(dtype=pl.Boolean).clear(len(raw)))
        columns["consent"] = consent.set(has_opted_out(cells["opt_out"]), False)
    return columns


def has_opted_out(cells: pl.Series) -> pl.Series:
    """Whether each cell holds a yes, a day or a reason, as a list of suppressions does unless it is empty."""
    return is_set(tidy(cells, rf"{BLANKS}|\[\s*\]|\{{\s*\}}|unknown|not?[ _](?:suppress\w+|unsubscribed)", ids=True))


def _hashed_names(names: pl.Series) -> pl.Series:
    """Names are only ever compared, so none is kept."""
    distinct = names.drop_nulls().unique()
    letters = distinct.str.to_lowercase().str.normalize("NFKD").str.replace_all(r"[^\p{L}]", "")
    return spread(names, distinct, pl.Series(stable_hash(letters)))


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
    return pl.DataFrame({"key": customer_keys(pairs["customer"]), "name": pairs["buyer"]})


def shared_addresses(pairs: list[pl.DataFrame]) -> list[int]:
    """The keys of addresses that stand for many buyers, as a marketplace's does."""
    if not pairs:
        return []
    names = pl.concat(pairs).unique().group_by("key").len()
    return names.filter(pl.col("len") >= MANY_NAMES)["key"].to_list()


def latest_word(heard: pl.DataFrame) -> pl.DataFrame:
    """A row per `key` from what their orders say, with the `time` of the last.

    Addresses and consent are the latest. Attributes are the earliest, so that a backtest knows nothing too soon.
    """
    columns = sorted(person_columns(heard.columns), key=lambda name: (name != "consent", name))
    heard = heard.sort("time", *columns, descending=[False, *(name == "consent" for name in columns)])
    said = (pl.col(n).last(ignore_nulls=True) if n in CONTACT else pl.col(n).first(ignore_nulls=True) for n in columns)
    return heard.group_by("key").agg(pl.max("time"), *said)


def describe_people(
    customers: pl.DataFrame,
    heard: pl.DataFrame | None,
    listed: pl.DataFrame | None,
    refusing: pl.Series,
    schema: pl.Schema,
    as_of: date,
) -> pl.DataFrame:
    """A row per customer (given with their `key`), from what their orders say and what customer tables list.

    A table overrides the orders, but for an address that has changed in them since, and those who are `refusing`.
    """
    people = customers.select("key", "customer")
    if heard is not None:
        people = people.join(latest_word(heard).drop("time"), on="key", how="left", maintain_order="left")
        if "consent" in heard:
            lately = heard.filter("consent", pl.col("time") >= day_after(as_of - timedelta(days=CHECKOUT_DAYS)))
            current = ~pl.col("consent") | pl.col("key").is_in(lately["key"].implode())
            people = people.with_columns(consent=pl.when(current).then("consent"))
    if listed is not None:
        theirs = people.select("key").join(listed, on="key", how="left", maintain_order="left")
        if heard is not None:
            theirs = _less_outdated(theirs, people, heard)
        people = people.with_columns(
            column.fill_null(people[column.name]) if column.name in people else column
            for column in theirs.drop(BOOKKEEPING, strict=False)
        )
    people = people.with_columns(pl.lit(None).alias(name) for name in schema if name not in people)
    if "email" in schema:
        own = pl.when(pl.col("customer").str.contains("@", literal=True)).then("customer")
        people = people.with_columns(email=pl.coalesce("email", own))
    if "consent" in schema:
        people = people.with_columns(
            consent=pl.when(pl.col("key").is_in(refusing.implode())).then(False).otherwise("consent")
        )
    return people.select(pl.col(name).cast(dtype).alias(name.removeprefix(ATTRIBUTE)) for name, dtype in schema.items())


def _less_outdated(listed: pl.DataFrame, now: pl.DataFrame, heard: pl.DataFrame) -> pl.DataFrame:
    """Blank the listed addresses that the orders have changed `since`. `now` holds their latest, row for row."""
    if not (names := [name for name in ("email", "phone") if name in listed and name in heard]):
        return listed
    before = heard.join(listed.select("key", "since"), on="key").filter(
        pl.col("time").dt.truncate("1m") <= pl.col("since")
    )
    then = listed.select("key").join(
        latest_word(before.select("key", "time", *names)), "key", "left", maintain_order="left"
    )
    return listed.with_columns(listed[name].set(now[name].ne_missing(then[name]), None) for name in names)
