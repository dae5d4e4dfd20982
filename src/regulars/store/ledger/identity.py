"""Opening a ledger only if it is the one that the shop has had, since another would forget who has refused."""

import shlex
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from pydantic import ValidationError

from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.store.erased import erased_here
from regulars.store.files import is_within, write_text
from regulars.store.ledger import FILE, NOTE, VARIABLE, LedgerUnavailableError, WrongLedgerError, had_ledger, ledger_url
from regulars.store.ledger.campaign_tables import lists
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.erasures import catch_up
from regulars.store.ledger.identity_tables import identity
from regulars.store.modes import MARKER, make_file
from regulars.store.secret import KEY_FILE, brief_lock, own_secret, read_secret


class LedgerNote(Record):
    """What a shop folder knows of its ledger."""

    id: str
    home: str
    """Where the folder was when this was written."""
    inherited: list[str] = []
    """Lists outside the folder that it did not write itself, being a copy. It never changes those."""


def read_note(shop: Path) -> LedgerNote | None:
    """The folder's note, if it has one that can be read."""
    try:
        return LedgerNote.model_validate_json((shop / NOTE).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def open_own(shop: Path) -> Ledger:
    """The shop's ledger, checked now and whenever its file is replaced. Only a shop's first is made here."""

    def prepare(ledger: Ledger) -> None:
        try:
            _check(shop, ledger)
        except OSError as error:
            raise LedgerUnavailableError(
                f"The ledger ({ledger.name}) cannot be opened: {error}. Check the disk and the folder's permissions. "
                "If this user may only read the folder, run `regulars campaign list SHOP` once as one who can write."
            ) from None

    return Ledger(ledger_url(shop) or shop / FILE, prepare)


def open_any(shop: Path) -> Ledger:
    """Whatever ledger is in the shop's place, or else a new one. `adopt` makes it the shop's."""

    def prepare(ledger: Ledger) -> None:
        _make_if_absent(shop, ledger)
        ledger.migrate(own_secret(shop))

    return Ledger(ledger_url(shop) or shop / FILE, prepare)


def adopt(shop: Path, ledger: Ledger, *, inheriting: bool = False) -> None:
    """Make a ledger the shop's own. If `inheriting`, the lists that it names outside the folder are another's."""
    with ledger.writing() as connection:
        connection.execute(identity.update().values(shop=ledger.secret.fingerprint))
    _write_note(shop, ledger, inheriting)


def _check(shop: Path, ledger: Ledger) -> None:
    expected, note = had_ledger(shop), read_note(shop)  # first, since another process may be making the ledger
    if expected and ledger.is_file and not ((shop / FILE).exists() and (shop / FILE).stat().st_size):
        raise _refusal(shop, ledger, "is missing or empty")
    _make_if_absent(shop, ledger)
    version, found = ledger.version(), ledger.identity()
    if version is None and expected:
        raise _refusal(shop, ledger, "is empty")
    secret = read_secret(shop)
    if found and (secret is None or found.shop != secret.fingerprint):
        raise WrongLedgerError(
            f"The ledger ({ledger.name}) is another shop's, or this folder has lost its {KEY_FILE}. Give each shop a "
            f"ledger of its own, and each host of one shop the same {KEY_FILE}; `regulars restore BACKUP SHOP` puts it "
            f"back. If the ledger is this shop's all the same, run `regulars accept-ledger {shlex.quote(str(shop))}`."
        )
    if note and (found is None or found.id != note.id):
        raise _refusal(shop, ledger, "is not the one that this shop has been using")
    ledger.migrate(own_secret(shop))
    if note is None or note.home != str(shop.resolve()):
        with suppress(OSError):  # a host may only read the folder
            _write_note(shop, ledger, note is not None and (Path(note.home) / MARKER).exists())
    catch_up(ledger, erased_here(shop))


def _make_if_absent(shop: Path, ledger: Ledger) -> None:
    if ledger.is_file:
        with brief_lock(shop):  # switching to WAL does not wait its turn
            make_file(shop / FILE)
            ledger.start_log()


def _write_note(shop: Path, ledger: Ledger, inheriting: bool) -> None:
    with ledger.reading() as connection:
        outside = [path for path in connection.scalars(sa.select(lists.c.path)) if not is_within(path)]
    with brief_lock(shop):
        before = read_note(shop)
        inherited = outside if inheriting else before.inherited if before else []
        note = LedgerNote(id=ledger.id, home=str(shop.resolve()), inherited=inherited)
        write_text(shop / NOTE, note.model_dump_json() + "\n")


def _refusal(shop: Path, ledger: Ledger, fault: str) -> InputError:
    place = shlex.quote(str(shop))
    return WrongLedgerError(
        f"The ledger ({ledger.name}) {fault}. Without its own, the shop does not know who has refused or is held out. "
        f"Put it back with `regulars restore BACKUP {place}`, or check {VARIABLE} and [ledger] of regulars.toml. "
        f"With no backup, `regulars accept-ledger {place}` goes on with what is there."
    )
