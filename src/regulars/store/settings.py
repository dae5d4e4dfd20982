"""`regulars.toml`: the user's settings, a table per part. Writing keeps their comments and other tables."""

from pathlib import Path
from typing import Any, TypeVar

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array, Table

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
    document, both = _document(shop), (read_settings(shop, table, type(settings)), settings)
    before, after = (one.model_dump(mode="json", exclude_defaults=True, exclude_none=True) for one in both)
    _amend(document.setdefault(table, tomlkit.table()), before, after)
    write_text(shop / SETTINGS, tomlkit.dumps(document))


def _amend(saved: Any, before: dict[str, Any], after: dict[str, Any]) -> None:
    """Touch only the lines that differ, so that comments within tables and lists stay too."""
    for name in before.keys() - after.keys():
        saved.pop(name, None)
    for name, new in after.items():
        old, written = before.get(name), saved.get(name)
        if new == old:
            continue
        if isinstance(written, Table) and old is not None and old.keys() <= written.keys():
            _amend(written, old, new)
        elif isinstance(written, Array) and written == old and new[: len(kept := [x for x in old if x in new])] == kept:
            for place in reversed([place for place, value in enumerate(old) if value not in new]):
                del written[place]
            written.extend(new[len(kept) :])
        else:
            saved[name] = new


def portable_settings(shop: Path) -> str:
    """The settings' text without `[ledger]`, which may hold a password and belongs to the place."""
    (document := _document(shop)).pop("ledger", None)
    return tomlkit.dumps(document)


def merged_settings(backup: Path, shop: Path, *, only_ledger: bool) -> str:
    """The text of a backup's settings, with the shop's own tables in place of its, or only the shop's `[ledger]`."""
    document = _document(backup)
    document.update({name: table for name, table in _document(shop).items() if name == "ledger" or not only_ledger})
    return tomlkit.dumps(document)


def parse_settings(path: Path) -> tomlkit.TOMLDocument:
    """A file of settings as it is written, unchecked; empty if there is none."""
    try:
        return tomlkit.parse(decode(path.read_bytes())[0] if path.is_file() else "")
    except TOMLKitError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct it and save it as UTF-8.") from None


def _document(shop: Path) -> tomlkit.TOMLDocument:
    document = parse_settings(path := shop / SETTINGS)
    tables = "input", "history", *ANALYSES, "sales", "week", "connect", "run", "ledger", "serve"
    if unknown := [name for name in document if name not in tables]:
        raise InputError(f"{path} has an unknown entry {unknown[0]!r}. Its tables are {', '.join(tables)}.")
    return document
