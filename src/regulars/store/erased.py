"""The hashed keys of erased customers. The folder has a copy, so that no build depends on the ledger being up."""

from collections.abc import Collection
from pathlib import Path

from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.store.files import write_text
from regulars.store.ledger import LedgerUnavailableError, has_ledger, open_ledger

FILE = "erased.keys"


def erased_here(shop: Path) -> frozenset[int]:
    """Those erased through this folder."""
    path = shop / FILE
    try:
        return frozenset(int(line, 16) % 2**64 for line in (path.read_bytes().split() if path.exists() else ()))
    except ValueError:
        raise InputError(f"{path} is damaged. Restore it or, as the ledger has the same keys, delete it.") from None


def erased_anywhere(shop: Path) -> frozenset[int]:
    """Those, and any erased on another host that shares the ledger."""
    if not has_ledger(shop):
        return erased_here(shop)
    from regulars.store.ledger.erasures import erased_keys

    try:
        with open_ledger(shop) as ledger:
            return erased_here(shop).union(erased_keys(ledger))
    except LedgerUnavailableError as error:
        log.warning("Only customers erased through this folder are left out. %s", error)
        return erased_here(shop)


def note_erased(shop: Path, keys: Collection[int]) -> None:
    """Add to the folder's copy."""
    write_text(shop / FILE, "".join(f"{key:016x}\n" for key in sorted(erased_here(shop).union(keys))))
