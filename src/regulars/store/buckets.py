"""Rows in small files, split by a key as shards are, so that finding a few costs the same however many there are."""

from collections.abc import Collection, Iterable
from pathlib import Path

import polars as pl

from regulars.engine.hashing import shard_of
from regulars.engine.scratch import scratch_folder
from regulars.engine.spill import gather, parcels_for, spill
from regulars.history.ids import among
from regulars.history.orders import shard_name
from regulars.store.folder import check_files
from regulars.store.seals import count_sealed

KEY = "\0key"
"""The column that rows are found by. No column of a user's has this name."""
FEWEST_SPLIT = 20_000
"""Fewer rows than this are scanned as quickly."""
BUCKET_ROWS, _GROUP_ROWS = 32_000, 8_000


def write_buckets(folder: Path, batches: Iterable[pl.DataFrame], rows: int) -> None:
    """Split batches with a `KEY`, of about so many `rows` in all, holding one at a time. Each bucket gets a file."""
    count = rows // BUCKET_ROWS + 1
    folder.mkdir(parents=True)
    with scratch_folder() as scratch:
        spills, empty = [], pl.DataFrame()
        for batch in batches:
            spills.append(spill(batch, shard_of(pl.col(KEY), count), scratch))
            empty = batch.clear()
        for number in range(count):
            parcels = parcels_for(spills, number)
            write_bucket(gather(parcels).sort(KEY) if parcels else empty, folder / shard_name(number))


def write_bucket(rows: pl.DataFrame, path: Path) -> None:
    """Write one, whose rows are in the order of their `KEY`."""
    rows.write_parquet(path, compression="lz4", statistics=False, row_group_size=_GROUP_ROWS)


def scan_buckets(home: Path, folder: str, keys: Collection[int]) -> pl.LazyFrame:
    """The rows that have those keys, of which there is at least one, from a folder of buckets in a sealed `home`."""
    table = pl.scan_parquet(files_holding(home, folder, keys), glob=False)
    return table.filter(pl.col(KEY).is_in(among(keys)))


def files_holding(home: Path, folder: str, keys: Collection[int]) -> list[Path]:
    """The files of a folder of buckets or shards that could hold those keys, once they have matched their checksums."""
    numbers = shard_of(pl.lit(pl.Series(list(keys), dtype=pl.UInt64)), count_sealed(home, folder))
    names = {f"{folder}/{shard_name(number)}" for number in pl.select(numbers).to_series()}
    check_files(home, names.__contains__)
    return [home / name for name in sorted(names)]
