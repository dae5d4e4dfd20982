"""How an export is read, without building anything."""

from datetime import date
from pathlib import Path
from typing import Any

from regulars.core.errors import InputError
from regulars.ingest import ReadSettings, Receipt, Source
from regulars.ingest.sources.opening import paths_in
from regulars.pipeline.reading import take_in
from regulars.store.export import write_table


def inspect(
    source: Source,
    *,
    items: Source | None = None,
    customers: Source | None = None,
    as_of: date | str | None = None,
    excluded: str | Path | None = None,
    **how: Any,
) -> Receipt:
    """The receipt of an export, from gross to net. The rows left out are written to `excluded`, if it is given.

    `source` is a path, a database URL, a Polars, pandas or Arrow table, or a list of them. `how` takes the fields of
    `ReadSettings`, such as `map={"customer": "Email"}` and `date_order="dmy"`.
    """
    if excluded is not None and any(map(Path(excluded).resolve().is_relative_to, paths_in([source, items, customers]))):
        raise InputError(f"--excluded {excluded} is among the files being read. Choose another place.")
    given = ReadSettings().changed(**how)
    intake = take_in(source, given, None, as_of, None, items=items, customers=customers, keep_lines=False)
    if excluded is not None:
        write_table(intake.excluded(), Path(excluded))
    return intake.receipt
