"""The ledger: what happened and cannot be recomputed, such as who was held out. It outlives every build.

This module says where it is without loading SQLAlchemy, so a shop with no ledger never pays for that.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import SecretStr, field_validator

from regulars.core.errors import InputError
from regulars.core.settings import Settings
from regulars.store.settings import read_settings

if TYPE_CHECKING:
    from regulars.store.ledger.database import Ledger

FILE = "ledger.sqlite"
NOTE = "ledger.json"
VARIABLE = "REGULARS_LEDGER_URL"


class LedgerUnavailableError(InputError):
    """The database cannot be reached, read or written just now."""


class WrongLedgerError(LedgerUnavailableError):
    """The ledger is missing, empty, an older copy or not the shop's own."""


class LedgerSettings(Settings):
    """The `[ledger]` table of `regulars.toml`."""

    url: SecretStr | None = None
    """A PostgreSQL database of this shop's own. By default the ledger is a SQLite file in the shop folder."""

    @field_validator("url")
    @classmethod
    def _blank_is_absent(cls, url: SecretStr | None) -> SecretStr | None:
        return url or None


def ledger_url(shop: Path) -> str | None:
    """The PostgreSQL URL from the environment or else the settings; None for the shop's own file."""
    if url := os.environ.get(VARIABLE):
        return url
    try:
        saved = read_settings(shop, "ledger", LedgerSettings).url
    except InputError as error:
        if "[ledger] in" not in str(error):
            raise
        # The usual message quotes the value at fault, which here may hold a password.
        raise InputError(f'[ledger] in the settings of {shop} takes one entry: url = "postgresql://...".') from None
    return saved.get_secret_value() if saved else None


def had_ledger(shop: Path) -> bool:
    """Whether the folder has ever used one. Format 1 made no note of that, but left what only a ledger goes with."""
    return (shop / NOTE).exists() or (shop / "erased.keys").exists() or any(shop.glob("lists/*.csv"))


def has_ledger(shop: Path) -> bool:
    """Whether there is, or should be, anything to read."""
    return ledger_url(shop) is not None or (shop / FILE).exists() or had_ledger(shop)


def open_ledger(shop: Path) -> "Ledger":
    """The shop's own ledger, made if it is the first, and brought up to date. Use it in a `with`.

    This, and any later use, raises `WrongLedgerError` if the ledger is missing, empty, older or another shop's.
    """
    from regulars.store.ledger.identity import OwnLedger

    return OwnLedger(shop)
