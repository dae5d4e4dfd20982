"""A table into a database, whole or not at all."""

from typing import Any

import polars as pl
import polars.selectors as cs

from regulars.core.errors import InputError
from regulars.ingest.sources.database import Database, quoted

_MARKS = {"customer", "orders", "spend", "first_order", "last_order"}
"""The columns of every customer table. A table without them is someone else's, and is never replaced."""


def replace_rows(database: Database, rows: pl.LazyFrame, *, replace: bool) -> int:
    """Write the rows in one transaction. A table with the same columns is refilled, so views and grants on it last."""
    if not database.table:
        raise InputError("A query cannot be written to. Name a table with --table.", setting="table")
    rows = rows.cast({cs.enum() | cs.categorical() | cs.by_dtype(pl.Null): pl.String, cs.integer(): pl.Int64})
    names, count = rows.collect_schema().names(), 0
    *schema, table = database.parts
    target = ".".join(map(quoted, database.parts))
    with database.cursor(writing=True) as cursor:

        def write(batch: pl.DataFrame, mode: str) -> None:
            arrow = batch.to_arrow(compat_level=pl.CompatLevel.oldest())
            cursor.adbc_ingest(table, arrow, mode, **({"db_schema_name": schema[0]} if schema else {}))

        existing = _columns(cursor, database, target)
        if existing and not set(existing) >= _MARKS:
            raise InputError(
                f"The {database.label} exists and is not a customer table of Regulars. Choose another name.",
                setting="replace",
            )
        if existing and not replace:
            raise InputError(
                f"The {database.label} exists. Add --replace to replace its rows, or choose another name.",
                setting="replace",
            )
        if existing:
            cursor.execute(f"DELETE FROM {target}" if existing == names else f"DROP TABLE {target}")
        if existing != names:
            write(rows.clear().collect(), "create")
        for batch in rows.collect_batches(chunk_size=100_000):
            write(batch, "append")
            count += len(batch)
    return count


def _columns(cursor: Any, database: Database, target: str) -> list[str]:
    """The table's columns; none if it does not exist."""
    if database.sqlite:
        cursor.execute("SELECT name FROM pragma_table_info(?) ORDER BY cid", [database.table])
    else:
        cursor.execute(
            "SELECT attname::text FROM pg_attribute "
            "WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
            [target],
        )
    return [name for (name,) in cursor.fetchall()]
