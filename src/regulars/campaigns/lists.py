"""The list to upload, in the shape that each mailing tool wants."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import polars as pl
import polars.selectors as cs

from regulars.campaigns.phones import international, older_forms
from regulars.requests.campaigns import ListSettings
from regulars.store.export import guard, write_table
from regulars.store.files import replacing

ATTRIBUTES = [
    "segment_name",
    "value_class",
    "stage",
    "last_order",
    "offer_1_name",
    "offer_2_name",
    "offer_3_name",
    "best_arm",
]
PLACES = (1, 2)
PRODUCT_FACTS = {"item": "", "name": "_name", "price": "_price", "image": "_image"}
"""From the catalogue's columns to the endings of a list's."""
ATTRIBUTES += [
    f"{kind}_{place}{end}" for kind in ("again", "new") for place in PLACES for end in PRODUCT_FACTS.values()
]
KEYS = {
    "csv": ["customer"],
    "klaviyo": ["Email"],
    "mailchimp": ["Email Address"],
    "braze": ["external_id"],
    "meta": ["email", "phone"],
}
"""The columns by which each tool knows a person."""
MAILCHIMP_BYTES = 255


def reachable(settings: ListSettings) -> pl.Expr:
    """Whether the tool can find this person."""
    if settings.format in ("csv", "braze"):
        return pl.col("customer").is_not_null()
    by_mail = pl.col("email").is_not_null()
    return by_mail | international(settings.country_code).is_not_null() if settings.format == "meta" else by_mail


def list_rows(
    people: pl.DataFrame, campaign: str | None, settings: ListSettings, extra: Sequence[str] = ()
) -> pl.DataFrame:
    """The file's rows for those of these people whom the tool can find.

    The `extra` columns lead the usual ones. Meta takes no such columns, so it needs a file for each message.
    """
    people = people.filter(reachable(settings))
    if settings.format == "meta":
        worth = pl.coalesce(cs.by_name("predicted_spend", require_all=False), "spend").clip(lower_bound=0).round(2)
        rows = people.select(
            pl.col("email").str.to_lowercase(), phone=international(settings.country_code), value=worth
        )
        return rows.with_columns(_sha256(rows["email"]), _sha256(rows["phone"]))
    facts = people.select(*extra, *(name for name in ATTRIBUTES if name in people))
    facts = facts.with_columns(campaign=pl.lit(campaign)) if campaign else facts
    if settings.format == "csv":
        contact = [people[name] for name in ("email", "phone") if people[name].is_not_null().any()]
        return pl.DataFrame([people["customer"], *contact, *facts])
    if settings.format != "mailchimp":
        facts = at_noon(facts)
    facts = facts.select(guard(pl.col(name).cast(pl.String)).alias(name) for name in facts.columns)
    if settings.format == "braze":  # a blank would keep the last campaign's value
        facts = facts.fill_null("none")
    if settings.format == "mailchimp":
        facts = pl.DataFrame([_cut(column) for column in facts])
    key = pl.col("customer" if settings.format == "braze" else "email")
    verbatim = pl.when(key.str.contains(r"^[+\-][\w.+\-@']*$")).then(key).otherwise(guard(key))  # it calls nothing
    return people.select(verbatim.alias(KEYS[settings.format][0])).hstack(facts)


def at_noon(table: pl.DataFrame) -> pl.DataFrame:
    """Days as text. A bare date would be taken for midnight UTC, which is the day before in the Americas."""
    return table.with_columns(cs.date().dt.to_string("%Y-%m-%dT12:00:00Z"))


def hashed_details(people: pl.DataFrame, country_code: str | None) -> list[str]:
    """Every hash by which a list for Meta may name those people."""
    address = pl.col("email").str.strip_chars().str.to_lowercase()
    details = people.select(address, phone=international(country_code), **older_forms(country_code))
    return [one for column in details for one in _sha256(column) if one]


def list_file(name: str, tool: str) -> str:
    """The file's name, which says what mail tool it is for unless it is plain."""
    return f"{name}.csv" if tool == "csv" else f"{name}.{tool}.csv"


def write_list(rows: pl.DataFrame, path: Path, settings: ListSettings) -> None:
    """Replace the file, whole. Only the plain list is marked for Excel."""
    if settings.format == "csv":
        write_table(rows, path)
    else:
        with replacing(path) as draft:
            rows.write_csv(draft)


def _sha256(texts: pl.Series) -> pl.Series:
    return pl.Series(texts.name, [text and hashlib.sha256(text.encode()).hexdigest() for text in texts], pl.String)


def _cut(texts: pl.Series) -> pl.Series:
    """Cut between characters, where Mailchimp would cut through one."""
    long = texts.filter(texts.str.len_bytes() > MAILCHIMP_BYTES).unique()
    cuts = {text: text.encode()[:MAILCHIMP_BYTES].decode(errors="ignore") for text in long}
    return texts.replace(cuts) if cuts else texts
