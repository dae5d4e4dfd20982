"""Models and results as plain data: JSON beside NumPy and Parquet files, never a pickle."""

import json
from collections.abc import Callable
from datetime import date
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Generic, Self, TypeVar

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict

T = TypeVar("T")
_FILE = "$file"


class Record(BaseModel):
    """An immutable value whose fields are JSON values, dates, arrays, sparse arrays, tables or other records.

    A LightGBM model is held as its text. A field with an `alias` is saved under that name.
    """

    model_config = ConfigDict(
        arbitrary_types_allowed=True, frozen=True, defer_build=True, validate_by_name=True, serialize_by_alias=True
    )

    def save(self, folder: Path) -> None:
        """Write `record.json` into the folder, with a file beside it for each array and table."""
        folder.mkdir(parents=True, exist_ok=True)
        numbers = count()

        def leaf(value: Any) -> Any:
            if isinstance(value, date):
                return value.isoformat()
            if isinstance(value, np.generic):
                return value.item()
            if isinstance(value, set | frozenset):
                return sorted(value)
            return {_FILE: _write(value, folder / str(next(numbers))).name}

        (folder / "record.json").write_text(json.dumps(self.model_dump(), default=leaf), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote."""

        def leaf(value: dict[str, Any]) -> Any:
            return _read(folder / Path(value[_FILE]).name) if value.keys() == {_FILE} else value

        return cls.model_validate(json.loads((folder / "record.json").read_bytes(), object_hook=leaf))


def save_array(path: Path, values: np.ndarray) -> None:
    """`np.save`, through Python's own writes: on a full disk its own can leave a file short and say nothing."""
    with path.open("wb") as file:
        np.save(SimpleNamespace(write=file.write), values, allow_pickle=False)


def _write(value: Any, stem: Path) -> Path:
    if isinstance(value, np.ndarray):
        save_array(path := stem.with_suffix(".npy"), value)
    elif isinstance(value, pl.DataFrame):
        value.write_parquet(path := stem.with_suffix(".parquet"))
    else:
        from scipy import sparse

        if not sparse.issparse(value):
            raise TypeError(f"A record cannot hold a {type(value).__name__}")
        sparse.save_npz(path := stem.with_suffix(".npz"), value, compressed=False)
    return path


def _read(path: Path) -> Any:
    if path.suffix == ".npy":
        return np.load(path, allow_pickle=False)
    if path.suffix == ".parquet":
        return pl.read_parquet(path, glob=False)
    from scipy import sparse

    return sparse.load_npz(path)


class once(Generic[T]):
    """`functools.cached_property` without its class-wide lock, which on Python 3.11 makes shards take turns."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        return value
