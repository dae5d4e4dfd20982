"""The marks of erased customers. The folder has a copy, so that no build depends on the ledger being up."""

from contextlib import suppress
from pathlib import Path

import polars as pl

from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.history.ids import among, keys_of
from regulars.history.marks import NOBODY, Marks
from regulars.store.files import write_text
from regulars.store.ledger import LedgerUnavailableError, has_ledger, open_ledger
from regulars.store.secret import KEY_FILE, brief_lock, own_secret, read_secret

FILE = "erased.keys"
_HEADING = b"under:"  # and the secret's fingerprint. Format 1 had no heading, and held the keys themselves


def erased_here(shop: Path) -> Marks:
    """Those erased through this folder. A file of format 1 is rewritten, if the folder can be written."""
    marks, plain = _read(shop)
    if plain is None:
        return marks
    with suppress(OSError):
        return note_erased(shop, NOBODY)
    return marks.adding(plain)


def erased_anywhere(shop: Path) -> Marks:
    """Those, and any erased on another host that shares the ledger."""
    if not has_ledger(shop):
        return erased_here(shop)
    from regulars.store.ledger.erasures import stored_marks

    try:
        with open_ledger(shop) as ledger:
            return stored_marks(ledger).union(erased_here(shop).values)
    except LedgerUnavailableError as error:
        marks = erased_here(shop)
        log.warning("Only customers erased through this folder are left out. %s", error)
        return marks


def erased_in(customers: pl.LazyFrame, shop: Path) -> pl.DataFrame:
    """The `customer` and `key` of those in a build's table who have been erased since, as on another host."""
    marks = erased_anywhere(shop)
    ids = (customers if marks else customers.clear()).select("customer").collect().to_series()
    return pl.DataFrame([ids, keys := keys_of(ids)]).filter(pl.col("key").is_in(among(marks.among(keys))))


def note_erased(shop: Path, marks: Marks) -> Marks:
    """Add to the folder's copy, and give all that it then holds."""
    with brief_lock(shop):
        known, plain = _read(shop)
        every = own_secret(shop).union(known.values | marks.values).adding(plain or ())
        if plain is not None or every.values != known.values:
            lines = [f"{_HEADING.decode()}{every.fingerprint}", *(f"{mark:016x}" for mark in sorted(every.values))]
            write_text(shop / FILE, "\n".join(lines) + "\n")
    return every


def _read(shop: Path) -> tuple[Marks, list[int] | None]:
    """The file's marks or, if it is of format 1, its keys."""
    path, secret = shop / FILE, read_secret(shop)
    if not path.exists():
        return NOBODY if secret is None else secret, None
    words = path.read_bytes().split()
    heading = words.pop(0) if words and words[0].startswith(_HEADING) else None
    try:
        numbers = [int(word, 16) for word in words]
    except ValueError:
        raise InputError(f"{path} is damaged. As the ledger has the same marks, delete it.") from None
    if heading is None:
        return NOBODY if secret is None else secret, numbers
    if secret is None or heading != _HEADING + secret.fingerprint.encode():
        raise InputError(
            f"{shop / KEY_FILE} is missing or another shop's, so erased customers cannot be recognised. Put it back "
            "with `regulars restore BACKUP SHOP`, or copy it from another host of this shop. If it is lost for good, "
            "run `regulars accept-ledger SHOP` and erase them again."
        )
    return secret.union(numbers), None
