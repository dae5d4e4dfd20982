"""What a build says of itself, and the clean lines that it keeps for questions asked after it."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path
from typing import Literal

import polars as pl
from pydantic import model_validator

from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.core.threads import cores
from regulars.engine import LocalEngine
from regulars.history import Orders
from regulars.ingest import Receipt
from regulars.store.buckets import files_holding
from regulars.store.folder import LINES, check_files


class Skip(Record):
    """Why a build lacks a part, and the setting that is at fault or would mend it, if one is."""

    why: Literal["not asked", "unsupported"]
    setting: str | None
    message: str

    @model_validator(mode="before")
    @classmethod
    def _from_words(cls, saved: object) -> object:
        """Builds of the first format hold only the message."""
        if not isinstance(saved, str):
            return saved
        unasked = "--only" in saved
        return {
            "why": "not asked" if unasked else "unsupported",
            "setting": "only" if unasked else None,
            "message": saved,
        }


class Summary(Record):
    """Saved as `summary/` in each build."""

    format: int = 1
    """Builds of the first format do not state it. They hold no findings."""
    title: str
    first_day: date
    as_of: date
    roles: frozenset[str]
    parts: list[str]
    skipped: dict[str, Skip]

    def why_absent(self, part: str) -> str:
        """Why the build lacks a part, which may also be newer than the build."""
        skip = self.skipped.get(part)
        return skip.message if skip else "It is newer than this build. Build again to add it."


def line_files(build: Path, *, sealed: bool = True) -> list[Path]:
    """A build's shards, checked if the build is `sealed`."""
    if not (shards := sorted((build / LINES).glob("*.parquet"))):
        raise InputError(f"{build.parents[1]} has no history of orders. Build it again from your exports.")
    if sealed:
        names = {f"{LINES}/{shard.name}" for shard in shards}
        check_files(build, lambda file: file.startswith(f"{LINES}/") and file not in names)  # one that is missing
        with ThreadPoolExecutor(cores()) as pool:
            list(pool.map(lambda name: check_files(build, name.__eq__), sorted(names)))
    return shards


def lines_of(build: Path, key: int) -> pl.DataFrame | None:
    """A customer's lines as their shard has them; None if there are none."""
    if not (build / LINES).exists():
        return None
    shard = pl.scan_parquet(files_holding(build, LINES, [key]), glob=False)
    lines = shard.filter(pl.col("key") == pl.lit(key, pl.UInt64), pl.col("customer").is_not_null()).collect()
    return lines.rechunk() if len(lines) else None


def build_orders(build: Path, *, lines: bool = True, sealed: bool = True) -> Orders:
    """The orders that a build was made from, without its people. Without `lines` there are no shards to check."""
    shards = line_files(build, sealed=sealed) if lines else []
    summary, receipt = Summary.load(build / "summary"), Receipt.load(build / "receipt")
    return Orders(
        LocalEngine(),
        shards,
        pl.read_parquet(build / "items.parquet", glob=False),
        summary.roles,
        summary.first_day,
        summary.as_of,
        n_lines=pl.scan_parquet(shards, glob=False).select(pl.len()).collect().item() if lines else 0,
        n_orders=receipt.orders,
        n_customers=receipt.customers,
    )


def currency_of(build: Path) -> str | None:
    """The currency of a build's amounts, if it is known."""
    return Receipt.load(build / "receipt").currency
