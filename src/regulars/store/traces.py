"""Recognising erased people in a table of text, whatever a spreadsheet has done to it."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from regulars.core.text import plain
from regulars.history.ids import among, keys_of
from regulars.history.marks import Marks, phone_keys, phone_keys_of_ids
from regulars.store.export import unguarded

HEADER_ROWS = 20
CODE_PAGES = (
    *(f"cp{number}" for number in (*range(1250, 1259), 437, 850, 852, 866, 874, 932, 936, 949, 950)),
    "mac_roman",
)
_ID_HEADER = re.compile(r".*((customer|client|user|buyer|member|shopper)(id|no|number|key|code)?|externalid)")
_PHONE_HEADER = re.compile(r"phone|mobile|^tel|^sms")
_ADDRESS = r"[\w.%+\-'=]+@[\w\-]+(\.[\w\-]+)+"
_CODE = r"[\w\-]*(\pL[\w\-]*\d|\d[\w\-]*\pL)[\w\-]*"  # letters and digits together
_SHORTEST_CODE = 6


@dataclass(frozen=True)
class Traces:
    """What gives erased people away.

    Args:
        marks: Those of everyone erased.
        spellings: What cannot be traced back to an id or address: its SHA-256, and what `damaged` gives.
        headers: Plain headers under which this shop's exports give the customer.
    """

    marks: Marks
    spellings: Collection[str] = ()
    headers: Collection[str] = ()

    def in_keys(self, keys: pl.Series) -> pl.Series:
        """Whether each key is marked."""
        return keys.is_in(among(self.marks.among(keys))).fill_null(False)

    def in_ids(self, cells: pl.Series) -> pl.Series:
        """Whether each cell is an erased person's id."""
        ids = cells.drop_nulls().unique()
        found = self.in_keys(keys_of(ids)) | self.in_keys(phone_keys_of_ids(ids)) | ids.is_in(list(self.spellings))
        if ids.str.starts_with("'").any():
            found |= self.in_keys(keys_of(unguarded(ids)))
        return cells.is_in(ids.filter(found).implode()).fill_null(False)

    def in_text(self, cells: pl.Series, *, codes: bool = False) -> pl.Series:
        """Whether each cell has such an address in it or, if `codes`, an id that could be nothing else."""
        if not (codes or cells.str.contains("@", literal=True).any()):
            return pl.repeat(False, len(cells), eager=True)
        words = cells.str.extract_all(f"{_ADDRESS}|{_CODE}" if codes else _ADDRESS).alias("word")
        rows = (
            words.to_frame().with_row_index().explode("word").filter(pl.col("word").str.len_chars() >= _SHORTEST_CODE)
        )
        rows = pl.concat([rows, rows.with_columns(pl.col("word").str.strip_chars_start("'="))])
        theirs = rows.filter(self.in_ids(rows["word"]))
        return pl.int_range(len(cells), dtype=pl.UInt32, eager=True).is_in(theirs["index"].implode())

    def in_rows(self, head: Sequence[Sequence[str]], rows: Sequence[Sequence[str]], *, is_list: bool) -> list[bool]:
        """Whether each row is of an erased person, given the first rows of its table.

        A bare number counts as an id only under a header that says so, or else in the first column of a list.
        """
        names = [(place, plain(cell)) for row in head[:HEADER_ROWS] for place, cell in enumerate(row)]
        ids = {place for place, name in names if name in self.headers or _ID_HEADER.fullmatch(name)}
        phones = {place for place, name in names if _PHONE_HEADER.search(name)}
        found = pl.repeat(False, len(rows), eager=True)
        for place in range(max(map(len, rows), default=0)):
            cells = pl.Series([row[place] or None if place < len(row) else None for row in rows], dtype=pl.String)
            found |= self.in_text(cells)
            if place in ids or (is_list and not ids and place == 0):
                found |= self.in_ids(cells)
            elif not ids:
                found |= self.in_ids(cells) & cells.str.contains(r"\pL").fill_null(False)
            if place in phones:
                found |= self.in_keys(phone_keys(cells)) | cells.is_in(list(self.spellings)).fill_null(False)
        return found.to_list()


def damaged(text: str) -> Iterator[str]:
    """An id or address as it is read back after a program has saved it: without leading zeros, or in a code page.

    A file that is not Unicode is read here as Latin-1, which keeps its bytes.
    """
    if re.fullmatch(r"0+[1-9]\d*", text):
        yield text.lstrip("0")
    if not text.isascii():
        for page in CODE_PAGES:
            with suppress(UnicodeError):
                yield text.encode(page).decode("latin-1")
            with suppress(UnicodeError):
                yield text.encode().decode(page)
        yield text.encode().decode("latin-1")
        if len(re.findall(r"[A-Za-z0-9]", text)) * 2 > len(text):  # enough is left to tell it from others
            yield from (text.encode(page, "replace").decode("latin-1") for page in ("ascii", "cp1252"))
