"""From orders to a shop folder: read, fit each part, score every shard, describe, publish."""

import atexit
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from regulars.api.report import warn_of_caveats, write_report
from regulars.api.shop import Shop
from regulars.core.errors import InputError
from regulars.core.progress import working
from regulars.ingest import ReadSettings
from regulars.pipeline.analysing import analyse
from regulars.pipeline.engines import choose_engine
from regulars.pipeline.reading import read
from regulars.registry import ANALYSES
from regulars.requests.options import verb
from regulars.requests.orders import BuildRequest
from regulars.store.export import check_fits_sheet, write_table
from regulars.store.folder import Folder


@verb(BuildRequest, "source", "out")
def build(request: BuildRequest) -> Shop:
    """Analyse a shop's orders and save the result in `out`, or else in a temporary folder.

    Wherever a file is taken, so is a Polars, pandas or Arrow table, or a list. `settings` is written as in
    `{"value": {"classes": 3}}`, and `map` as in `{"customer": "Email"}`.
    """
    flags, wanted, title = request.overrides(), request.only or list(ANALYSES), request.title
    _check_parts(flags, "--set", "settings")
    _check_parts(wanted, "--only", "only")

    folder = Folder(request.out or _temporary())
    folder.check_writable()
    source, engine = choose_engine(request.source, request.spark, folder.path)
    given, beside = request.narrowed(ReadSettings), {"items": request.items, "customers": request.customers}
    reading = read(source, given, folder.path, as_of=request.as_of, engine=engine, **beside)
    if request.xlsx:
        check_fits_sheet(reading.orders.n_customers)
    with folder.new_build() as draft:
        reading.save(draft)
        analyse(reading.orders, folder, draft, wanted, flags, title or folder.path.name)
        table = pl.scan_parquet(draft / "public" / "customers.parquet", glob=False)
        with working("Writing tables"):
            for kind in ("csv", "xlsx") if request.xlsx else ("csv",):
                write_table(table, draft / "public" / f"customers.{kind}")
        write_report(folder, draft)
        warn_of_caveats(folder, draft)
    reading.remember(folder.path)
    return Shop(folder.path)


def _check_parts(names: Iterable[str], flag: str, setting: str) -> None:
    if unknown := [name for name in names if name not in ANALYSES]:
        choices = ", ".join(ANALYSES)
        raise InputError(f"{flag} names {unknown[0]!r}, which is not a part. Choose from {choices}.", setting=setting)


def _temporary() -> Path:
    parent = tempfile.mkdtemp(prefix="regulars-")
    atexit.register(shutil.rmtree, parent, ignore_errors=True)
    return Path(parent) / "shop"
