"""How to read a shop's files: the `[input]` table of `regulars.toml`."""

from typing import Literal

from pydantic import PositiveFloat

from regulars.core.settings import Settings


class ReadSettings(Settings):
    """Answers to what a file cannot settle by itself."""

    map: dict[str, str] = {}
    """Role to column name."""
    date_order: Literal["dmy", "mdy"] | None = None
    rate: dict[str, PositiveFloat] = {}
    """Currency code to the factor that converts it."""
    encoding: str | None = None
