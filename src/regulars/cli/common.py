"""Flags and output that several commands share."""

import json
import sys
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from regulars.core.errors import InputError

Json = Annotated[bool, Parameter(name="--json", help="Print one JSON value.")]
Spark = Annotated[str | None, Parameter(help="Run on this Spark master, such as local[*] or spark://HOST:7077.")]


def pairs(values: list[str] | None, flag: str) -> dict[str, str] | None:
    """The values of a repeated `--flag NAME=VALUE`."""
    if bad := [value for value in values or [] if "=" not in value]:
        raise InputError(f"{flag} got {bad[0]!r}. Write it as NAME=VALUE.")
    return dict(value.split("=", 1) for value in values) if values else None


@Parameter(name="*", group="Reading files")
@dataclass(frozen=True, kw_only=True)
class ReadFlags:
    """The flags of every command that reads orders."""

    map: list[str] | None = None
    """ROLE=COLUMN, such as customer=Email. May be repeated."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Whether 03/04/2025 puts the day or the month first."""
    rate: list[str] | None = None
    """CODE=FACTOR that converts a currency, such as SEK=0.09. May be repeated."""
    encoding: str | None = None
    """The text encoding, if it is not UTF-8, UTF-16 or Windows-1252."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where 1.234 could be read either way."""
    unreadable: Literal["refuse", "skip"] | None = None
    """Whether a row with an unreadable amount or day stops the run, or is left out and listed."""
    year: int | None = None
    """The year of dates that are written without one."""
    action: list[str] | None = None
    """CODE=NAME for a log's action codes, such as 2=purchase. May be repeated."""

    def keywords(self) -> dict[str, Any]:
        """The flags that were given, as the API's keywords."""
        flags = vars(self) | {name: pairs(getattr(self, name), f"--{name}") for name in ("map", "rate", "action")}
        flags["actions"] = flags.pop("action")
        return {name: value for name, value in flags.items() if value is not None}


NO_FLAGS = ReadFlags()


def print_result(result: Any) -> None:
    """Print a `Shown` result to stdout."""
    from rich.console import Console

    from regulars.core.display import print_blocks

    print_blocks(result.blocks(), Console(width=None if sys.stdout.isatty() else 160))


def print_json(value: Any) -> None:
    """Print one JSON value to stdout."""
    print(json.dumps(value, allow_nan=False, default=str))
