"""What the mail tool last said of each customer's address. Every list heeds it."""

import polars as pl

ANSWERS = pl.Schema({"key": pl.UInt64, "consent": pl.Boolean})
"""The key of an id or an address, and what was said for it."""
YES_DAYS = 30
"""For so long after it was last heard, the tool's yes counts. Its no stands until it has a yes."""


def renewed(before: pl.DataFrame, profiles: pl.DataFrame, addresses: pl.Series) -> pl.DataFrame:
    """`ANSWERS` from the tool's profiles, for those addresses. A no outlasts its profile."""
    said = profiles.select(key="address", consent="consent").drop_nulls()
    said = said.filter(pl.col("key").is_in(addresses.implode())).group_by("key").agg(pl.col("consent").all())
    return overlaid(before, said)


def overlaid(before: pl.DataFrame, said: pl.DataFrame) -> pl.DataFrame:
    """The later `ANSWERS`, and each earlier no of which they say nothing."""
    return pl.concat([said, before.filter(~pl.col("consent")).join(said, on="key", how="anti")])


def with_answers(people: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """The tool's no overrules any yes. Its yes counts where nothing else is known."""
    if answers.is_empty():
        return people
    said = pl.col("address").replace_strict(answers["key"], answers["consent"], default=None)
    return people.with_columns(consent=pl.when(~said).then(False).otherwise(pl.coalesce("consent", said)))


def only_subscribers(people: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """The people, with `consent` not known for any whose yes the tool lacks."""
    subscribed = pl.col("address").is_in(answers.filter("consent")["key"].implode())
    return people.with_columns(consent=pl.when(~pl.col("consent") | subscribed).then("consent"))
