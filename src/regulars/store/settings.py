"""`regulars.toml`: the user's settings, a table per part. Writing keeps their comments and other tables."""

from pathlib import Path
from typing import TypeVar

import tomlkit
from tomlkit.exceptions import TOMLKitError

from regulars.core.errors import InputError
from regulars.core.settings import Settings
from regulars.core.text import decode
from regulars.registry import ANALYSES
from regulars.store.files import write_text
from regulars.store.folder import SETTINGS

S = TypeVar("S", bound=Settings)


def read_settings(shop: Path, table: str, model: type[S]) -> S:
    """One table of the shop's settings; the defaults if it is absent."""
    return model.checked(_document(shop).unwrap().get(table, {}), f"[{table}] in {shop / SETTINGS}")


def write_settings(shop: Path, table: str, settings: Settings) -> None:
    """Make one table say what these settings say, leaving out defaults."""
    document, values = _document(shop), settings.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    saved = document.setdefault(table, tomlkit.table())
    current = read_settings(shop, table, type(settings))
    for name in type(settings).model_fields:
        if getattr(current, name) == getattr(settings, name):
            continue
        if name in values:
            saved[name] = values[name]
        else:
            saved.pop(name, None)
    write_text(shop / SETTINGS, tomlkit.dumps(document))


def portable_settings(shop: Path) -> str:
    """The settings' text without `[ledger]`, which may hold a password and belongs to the place."""
    (document := _document(shop)).pop("ledger", None)
    return tomlkit.dumps(document)


def merged_settings(backup: Path, shop: Path, *, only_ledger: bool) -> str:
    """The text of a backup's settings, with the shop's own tables in place of its, or only the shop's `[ledger]`."""
    document = _document(backup)
    document.update({name: table for name, table in _document(shop).items() if name == "ledger" or not only_ledger})
    return tomlkit.dumps(document)


def _document(shop: Path) -> tomlkit.TOMLDocument:
    path = shop / SETTINGS
    try:
        document = tomlkit.parse(decode(path.read_bytes())[0] if path.is_file() else "")
    except TOMLKitError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct it and save it as UTF-8.") from None
    tables = "input", "history", *ANALYSES, "sales", "week", "connect", "run", "ledger", "serve"
    if unknown := [name for name in document if name not in tables]:
        raise InputError(f"{path} has an unknown entry {unknown[0]!r}. Its tables are {', '.join(tables)}.")
    return document
