"""The details under which uploads have named people, by which an erasure finds their rows after those have changed."""

import io
from uuid import uuid4

import polars as pl
import sqlalchemy as sa

from regulars.store.ledger.campaign_tables import uploaded_details
from regulars.store.ledger.database import Ledger

PIECE = 100_000
BY_ID = ("csv", "braze")


def note_details(ledger: Ledger, people: pl.DataFrame, tool: str) -> None:
    """Keep each person's `key`, `customer`, `email` and `phone`, if that is new and the tool's file has no ids."""
    if tool in BY_ID:
        return
    new = people.select("key", "customer", "email", "phone")
    with ledger.reading() as connection:
        if blobs := connection.scalars(sa.select(uploaded_details.c.parquet)).all():
            new = new.join(pl.concat(map(pl.read_parquet, blobs)), on=new.columns, how="anti", nulls_equal=True)
    with ledger.writing("campaigns") as connection:
        for piece in new.iter_slices(PIECE):
            piece.write_parquet(buffer := io.BytesIO(), statistics=False)
            connection.execute(uploaded_details.insert().values(id=uuid4().hex, parquet=buffer.getvalue()))
