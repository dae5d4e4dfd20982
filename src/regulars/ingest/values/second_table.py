"""Rows that lie below the headers of another table in the same file."""

import polars as pl

from regulars.ingest.columns.vocabulary import KNOWN
from regulars.ingest.sources.header import known_count


def in_second_table(rows: pl.DataFrame, odd: pl.DataFrame, texts: list[pl.Series]) -> pl.Series | None:
    """Which rows follow a gap and other headers than their table's, if any do.

    Unknown words may only head a group of the same table, so they count where the rows below have no time.

    Args:
        odd: The rows without a time or an order, with how many cells are `filled` and how many have `digits`.
        texts: Their cells, by column.
    """
    line, filled = pl.col("line"), pl.col("filled")
    worded = odd.select((pl.col("digits") == 0) & (filled > 2)).to_series()
    if not worded.any():
        return None
    own = pl.select(pl.all_horizontal(text.eq(text.name).fill_null(True) for text in texts)).to_series()
    after_a_gap = odd.select((line - 1).is_in(line.filter(filled < 2).implode())).to_series()
    heads = worded & (own | after_a_gap)
    cells = zip(*(text.filter(heads).fill_null("") for text in texts), strict=True)
    known = pl.Series([known_count(row, KNOWN) > 1 for row in cells], dtype=pl.Boolean)
    starts = odd.select("line", other=~own).filter(heads).with_columns(known=known)
    below = rows.select("line", "time").join(starts, "line", "left", maintain_order="left")
    other, familiar = pl.col("other").forward_fill(), pl.col("known").forward_fill()
    return below.select((other & (familiar | pl.col("time").is_null())).fill_null(False)).to_series()
