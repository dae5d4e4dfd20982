"""The kinds of field that several requests have."""

import os
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from regulars.core.settings import Flag


def _as_day(value: Any) -> Any:
    if not isinstance(value, str):
        return value.date() if isinstance(value, datetime) else value
    try:
        return date.fromisoformat(value.strip())
    except ValueError:
        raise ValueError("it is not a day. Write it as YYYY-MM-DD") from None


def path_text(value: Any) -> Any:
    """A path, or a `Shop`, as text."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value


Day = Annotated[date | None, BeforeValidator(_as_day), Flag(form="DAY")]
Source = Annotated[Any, WithJsonSchema({"type": "string", "format": "path"}), Field(repr=False), Flag(form="FILE")]
"""A path or a database URL; from Python also a Polars, pandas or Arrow table, or a list of any of these."""
OrderFiles = Annotated[Source, Flag("FILES...")]
OrderFilesOrNone = Annotated[
    OrderFiles, BeforeValidator(lambda files: None if isinstance(files, list | tuple) and not files else files)
]
TableFile = Annotated[Source, Flag("FILE")]
ShopFolder = Annotated[Path, BeforeValidator(path_text), Flag("SHOP"), Field(description="The shop folder.")]
Spark = Annotated[Any, Field(description="Run on this Spark master, such as local[*] or spark://HOST:7077.")]
