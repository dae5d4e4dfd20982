"""What a build says of itself, and the clean lines that it keeps for questions asked after it."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path
from typing import Literal

import polars as pl
from pydantic import model_validator

from regulars.core.errors import DamagedError, InputError
from regulars.core.record import Record
from regulars.core.threads import cores
from regulars.engine import LocalEngine
from regulars.engine.hashing import shard_of
from regulars.history import Orders
from regulars.ingest import Receipt
from regulars.store.folder import LINES
from regulars.store.seals import damage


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


def line_files(build: Path, key: int | None = None, *, sealed: bool = True) -> list[Path]:
    """A build's shards, or only the one that holds a customer's `key`, checked if the build is `sealed`."""
    if not (shards := sorted((build / LINES).glob("*.parquet"))):
        raise InputError(f"{build.parents[1]} has no history of orders. Build it again from your exports.")
    if key is not None:
        shards = [shards[pl.select(shard_of(pl.lit(key, pl.UInt64), len(shards))).item()]]
    if not sealed:
        return shards
    with ThreadPoolExecutor(cores()) as pool:
        faults = pool.map(lambda shard: damage(build, f"{LINES}/{shard.name}".__eq__), shards)
    present = {f"{LINES}/{path.name}" for path in (build / LINES).iterdir()}
    missing = damage(build, lambda file: file.startswith(f"{LINES}/") and file not in present)
    if fault := missing or next(filter(None, faults), None):
        raise DamagedError(f"The build in {build} is damaged ({fault}). Build it again: the history is kept.")
    return shards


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
