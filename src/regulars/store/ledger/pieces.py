"""Tables with a row per `key`, kept as Parquet in pieces small enough to rewrite when someone is erased."""

import io

import polars as pl
import sqlalchemy as sa

PIECE = 50_000


def save_pieces(connection: sa.Connection, into: sa.Table, table: pl.DataFrame, **whose: object) -> None:
    """Add a table's pieces, each with its span of signed keys and the columns `whose`."""
    keys = table["key"].reinterpret(signed=True)
    order = keys.arg_sort()
    for start in range(0, len(table), PIECE):
        rows = order[start : start + PIECE]
        table[rows].write_parquet(buffer := io.BytesIO(), statistics=False)
        span = {"first_key": keys[rows[0]], "last_key": keys[rows[-1]]}
        connection.execute(into.insert().values(parquet=buffer.getvalue(), **whose, **span))
