"""What the mail tool last said of each customer's address, kept in the ledger so that every list heeds it."""

import io
from datetime import date, timedelta

import polars as pl
import sqlalchemy as sa

from regulars.campaigns import sending
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.push_tables import tool_answers

ANSWERS = pl.Schema({"key": pl.UInt64, "consent": pl.Boolean})
"""The key of an id or an address, and what was said for it."""
YES_DAYS, PIECE = 30, 100_000


def standing_answers(ledger: Ledger) -> pl.DataFrame:
    """`ANSWERS`. A yes counts for `YES_DAYS` after it was last heard, and a no until there is a yes."""
    with ledger.reading() as connection:
        day = connection.scalar(sa.select(sa.func.max(tool_answers.c.day)))
        pieces = connection.scalars(sa.select(tool_answers.c.parquet).where(tool_answers.c.day == day))
        table = pl.concat([pl.DataFrame(schema=ANSWERS), *map(pl.read_parquet, pieces)])
    fresh = day and sending.today() <= date.fromisoformat(day) + timedelta(YES_DAYS)
    return table if fresh else table.filter(~pl.col("consent"))


def renewed(before: pl.DataFrame, profiles: pl.DataFrame, addresses: pl.Series) -> pl.DataFrame:
    """`ANSWERS` from the tool's profiles, for those addresses. A no outlasts its profile."""
    said = profiles.select(key="address", consent="consent").drop_nulls()
    said = said.filter(pl.col("key").is_in(addresses.implode())).group_by("key").agg(pl.col("consent").all())
    return pl.concat([said, before.filter(~pl.col("consent")).join(said, on="key", how="anti")])


def keep_answers(ledger: Ledger, answers: pl.DataFrame, day: date) -> None:
    """Replace those that are kept."""
    with ledger.writing("campaigns") as connection:
        connection.execute(tool_answers.delete())
        for piece in answers.sort(pl.col("key").reinterpret(signed=True)).iter_slices(PIECE):
            piece.write_parquet(buffer := io.BytesIO(), statistics=False)
            keys = piece["key"].reinterpret(signed=True)
            row = {"day": str(day), "first_key": keys[0], "last_key": keys[-1], "parquet": buffer.getvalue()}
            connection.execute(tool_answers.insert().values(row))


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
