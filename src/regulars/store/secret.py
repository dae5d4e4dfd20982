"""A shop's own secret, `erasure.key`. It keys the marks of erased customers, and tells this shop from any other."""

import secrets
from pathlib import Path
from typing import TYPE_CHECKING

from regulars.core.errors import InputError
from regulars.history.marks import Marks
from regulars.store.files import write_text
from regulars.store.modes import make_file

if TYPE_CHECKING:
    from filelock import BaseFileLock

KEY_FILE = "erasure.key"
KEY_BYTES = 32


def brief_lock(shop: Path) -> "BaseFileLock":
    """The lock on the small files that the service may write too, while a build holds the folder's own."""
    from filelock import FileLock

    return FileLock(make_file(shop / ".ledger.lock"), is_singleton=True)


def read_secret(shop: Path) -> Marks | None:
    """An empty set of marks under the shop's secret, if it has one."""
    if not (path := shop / KEY_FILE).exists():
        return None
    try:
        secret = bytes.fromhex(path.read_text(encoding="ascii"))
    except ValueError:
        secret = b""
    if len(secret) != KEY_BYTES:
        raise InputError(f"{path} is damaged. Delete it, and put it back with `regulars restore BACKUP SHOP`.")
    return Marks(secret)


def own_secret(shop: Path) -> Marks:
    """`read_secret`, after making one if need be."""
    if (found := read_secret(shop)) is not None:
        return found
    with brief_lock(shop):
        if not (shop / KEY_FILE).exists():
            write_text(shop / KEY_FILE, secrets.token_hex(KEY_BYTES) + "\n")
    return own_secret(shop)
