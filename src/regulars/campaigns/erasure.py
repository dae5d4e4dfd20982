"""Removing one customer from every campaign."""

import csv
import io
from pathlib import Path

import polars as pl

from regulars.campaigns.lists import KEYS, list_rows
from regulars.campaigns.store import Store, WrittenList
from regulars.core.text import decode
from regulars.history.ids import customer_key
from regulars.store.files import replacing
from regulars.store.ledger.database import Ledger


def erase_from_campaigns(ledger: Ledger, shop: Path, customer: str) -> int:
    """Remove a customer's assignments, saved features, outcomes and rows in written lists; count their campaigns.

    The files go first, since the ledger is what says how a person appears in them. A refusal is only a hash, and
    stays so that the address is still never mailed.
    """
    store, key = Store(ledger, shop), customer_key(customer)
    rows = store.member(key)
    for written in store.lists():
        if written.campaign in rows and written.path.is_file():
            _drop_rows(written, rows[written.campaign])
    store.remove(key)
    ledger.forget_deleted()
    return len(rows)


def _drop_rows(written: WrittenList, person: pl.DataFrame) -> None:
    """Every other line keeps its bytes, even if the file has since been saved from a spreadsheet."""
    keys = list_rows(person, "", written.settings).select(KEYS[written.settings.format])
    wanted = {text.lstrip("'") for row in keys.iter_rows() for text in row if text}
    text, encoding = decode(written.path.read_bytes())
    lines = io.StringIO(text, newline="").readlines()
    if not wanted or not lines:
        return
    records = csv.reader(lines, delimiter=max(",;\t", key=lines[0].count))
    header = next(records)
    places = [header.index(name) for name in keys.columns if name in header] or range(len(header))
    kept, start = lines[: records.line_num], records.line_num
    for cells in records:
        if not wanted & {cells[place].lstrip("'") for place in places if place < len(cells)}:
            kept += lines[start : records.line_num]
        start = records.line_num
    with replacing(written.path) as draft:
        draft.write_bytes("".join(kept).encode(encoding))
