"""Who may be mailed: the build's consent, under refusals in the ledger, under the newest file."""

from typing import NamedTuple

import polars as pl

from regulars.orders.ids import customer_keys

ANSWERS = pl.Schema({"key": pl.UInt64, "consent": pl.Boolean})
"""The key of an id or an address, and what was said for it."""


class Consent(NamedTuple):
    """What is known beyond the build."""

    answers: pl.DataFrame
    """From files given now, as in `ANSWERS`."""
    refused: pl.Series
    """Keys from the ledger."""

    def agreed_again(self) -> pl.Series:
        """The ledger's refusals that the files take back."""
        return self.refused.filter(self.refused.is_in(self.keys(True).implode()))

    def keys(self, answer: bool) -> pl.Series:
        """The keys for which the files give this answer."""
        return self.answers.filter(pl.col("consent") == answer)["key"]

    def apply(self, people: pl.DataFrame) -> pl.DataFrame:
        """Bring `consent` up to date. A refusal covers everyone at the same address."""
        refused = pl.concat([self.keys(False), self.refused.filter(~self.refused.is_in(self.keys(True).implode()))])
        latest = pl.when(among(refused)).then(False).when(among(self.keys(True))).then(True).otherwise("consent")
        people = people.with_columns(consent=latest)
        addresses = people.filter(~pl.col("consent"))["address"]
        return people.with_columns(consent=pl.when(among(addresses)).then(False).otherwise("consent"))


def among(keys: pl.Series) -> pl.Expr:
    """Whether a person's id or address has one of these keys."""
    known = keys.drop_nulls().implode()
    return (pl.col("key").is_in(known) | pl.col("address").is_in(known)).fill_null(False)


def keys_of(texts: pl.Series) -> pl.Series:
    """The key of each id or address; null for a blank."""
    known = texts.drop_nulls()
    blank = pl.repeat(None, len(texts), dtype=pl.UInt64, eager=True).alias("key")
    return blank.scatter(texts.is_not_null().arg_true(), customer_keys(known)) if len(known) else blank


def answers_in(table: pl.DataFrame) -> pl.DataFrame:
    """`ANSWERS` from a table with `consent` and `customer`, `email` or both. Between two answers, no wins."""
    said = [table.select(keys_of(table[name]), "consent") for name in ("customer", "email") if name in table]
    return pl.concat([pl.DataFrame(schema=ANSWERS), *said]).drop_nulls().group_by("key").agg(pl.col("consent").all())
