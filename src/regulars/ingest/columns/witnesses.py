"""The rows on which a reading is tried: a table's first, and later ones that show something new."""

from collections.abc import Collection

import numpy as np
import polars as pl

from regulars.ingest.sources.delimited import TextRows
from regulars.ingest.sources.tables import InputTable, take
from regulars.ingest.values.text import as_text

WITNESSES = 5_000
_FEW_VALUES, _ROWS_A_VALUE, _ROWS_A_COLUMN, _MOST_PIECES = 40, 30, 200, 8


def witnesses(table: InputTable, watched: Collection[str], order: str | None) -> pl.DataFrame:
    """The first rows, then orders that bring a new value to a `watched` column that had few, such as a first discount.

    A table of more than `_MOST_PIECES` is searched in that many, spread evenly.
    """
    if not watched and isinstance(first := table.pieces[0], TextRows):
        return take(first.head(WITNESSES, table.columns), table.columns)
    rows = take(table.pieces[0].load(table.columns), table.columns)
    found = [rows.head(WITNESSES)]
    seen = {name: as_text(found[0].get_column(name)).drop_nulls().unique() for name in watched}
    seen = {name: values for name, values in seen.items() if len(values) <= _FEW_VALUES}
    for n in np.unique(np.linspace(0, len(table.pieces) - 1, _MOST_PIECES).round().astype(int)).tolist():
        if not seen:
            break
        rows = take(table.pieces[n].load(table.columns), table.columns) if n else rows.slice(WITNESSES)
        places = pl.concat(_news(as_text(rows.get_column(name)), values) for name, values in seen.items())
        telling = pl.int_range(len(rows), dtype=pl.UInt32, eager=True).is_in(places.implode())
        if order and len(places):
            ids = rows.get_column(order)
            telling |= ids.is_in(ids.gather(places).implode()).fill_null(False)
        found.append(rows.filter(telling).head(WITNESSES))
    return pl.concat(found)


def _news(cells: pl.Series, seen: pl.Series) -> pl.Series:
    """The places of some cells with values that have not been seen."""
    new = cells.to_frame("value").with_row_index().filter(~pl.col("value").is_in(seen.implode()))
    return new.filter(pl.int_range(pl.len()).over("value") < _ROWS_A_VALUE)["index"].head(_ROWS_A_COLUMN)
