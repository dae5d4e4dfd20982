"""Opening a ledger only if it is the one that the shop has had, since another would forget who has refused."""

import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import sqlalchemy as sa
from pydantic import ValidationError

from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.core.shell import typed
from regulars.store.erased import erased_here
from regulars.store.files import is_within, write_text
from regulars.store.ledger import FILE, NOTE, VARIABLE, LedgerUnavailableError, WrongLedgerError, had_ledger, ledger_url
from regulars.store.ledger.campaign_tables import lists
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.erasures import catch_up
from regulars.store.ledger.identity_tables import checkpoints, identity
from regulars.store.modes import MARKER, access_for, make_file
from regulars.store.secret import KEY_FILE, brief_lock, own_secret, read_secret


class LedgerNote(Record):
    """What a shop folder knows of its ledger."""

    id: str
    home: str
    """Where the folder was when this was written."""
    inherited: list[str] = []
    """Lists outside the folder that it did not write itself, being a copy. It never changes those."""
    checkpoint: str | None = None
    noted: float = 0
    """The last checkpoint that this folder left in the ledger, and when."""


def read_note(shop: Path) -> LedgerNote | None:
    """The folder's note, if it has one that can be read."""
    try:
        return LedgerNote.model_validate_json((shop / NOTE).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


class OwnLedger(Ledger):
    """The shop's ledger, checked now and whenever its file is replaced. Only a shop's first is made here.

    A `with` block that has written to it ends with a checkpoint.
    """

    def __init__(self, shop: Path) -> None:
        def prepare(ledger: Ledger) -> None:
            try:
                _check(shop, ledger)
            except OSError as error:
                raise LedgerUnavailableError(
                    f"The ledger ({ledger.name}) cannot be opened: {error}. Check the disk and the folder's "
                    "permissions. If this user may only read the folder, run `regulars campaign list SHOP` once as one "
                    "who can write."
                ) from None

        self._shop = shop
        super().__init__(ledger_url(shop) or shop / FILE, prepare)

    def __exit__(self, *raised: object) -> None:
        with closing(self), suppress(LedgerUnavailableError, OSError):
            if self.written and not isinstance(raised[1], LedgerUnavailableError):
                leave_checkpoint(self._shop, self)


def leave_checkpoint(shop: Path, ledger: Ledger) -> None:
    """Note the same random id in the ledger and in the folder, so that no earlier copy passes for the ledger."""
    _check_age(shop, ledger, read_note(shop))
    with ledger.writing() as connection:
        connection.execute(checkpoints.insert().values(id=(checkpoint := uuid4().hex)))
    with suppress(OSError):  # a host may only read the folder
        _write_note(shop, ledger, checkpoint=checkpoint)


def is_older(ledger: Ledger, note: LedgerNote | None) -> bool:
    """Whether the ledger lacks the folder's last checkpoint, and has not been accepted since on any host."""
    if note is None or note.checkpoint is None:
        return False
    since = (checkpoints.c.id == note.checkpoint) | (checkpoints.c.accepted >= note.noted)
    with ledger.reading() as connection:
        known = sa.inspect(connection).has_table(checkpoints.name)
        return not (known and connection.scalar(sa.select(sa.exists().where(since))))


def open_any(shop: Path) -> Ledger:
    """Whatever ledger is in the shop's place, or else a new one. `adopt` makes it the shop's."""

    def prepare(ledger: Ledger) -> None:
        _make_if_absent(shop, ledger)
        ledger.migrate(own_secret(shop))

    return Ledger(ledger_url(shop) or shop / FILE, prepare)


def adopt(shop: Path, ledger: Ledger, *, inheriting: bool = False) -> None:
    """Make a ledger the shop's own. If `inheriting`, the lists that it names outside the folder are another's."""
    older, checkpoint = is_older(ledger, read_note(shop)), uuid4().hex
    with ledger.writing() as connection:
        connection.execute(identity.update().values(shop=ledger.secret.fingerprint))
        if older:  # no restore may now say that the ledger has come through whole
            connection.execute(checkpoints.delete())
        connection.execute(checkpoints.insert().values(id=checkpoint, accepted=time.time()))
    _write_note(shop, ledger, inheriting=inheriting, checkpoint=checkpoint)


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
            f"back. If the ledger is this shop's all the same, run `regulars accept-ledger {typed([str(shop)])}`."
        )
    if note and (found is None or found.id != note.id):
        raise _refusal(shop, ledger, "is not the one that this shop has been using")
    _check_age(shop, ledger, note)
    ledger.migrate(own_secret(shop))
    if note is None or note.home != str(shop.resolve()):
        with suppress(OSError):  # a host may only read the folder
            _write_note(shop, ledger, inheriting=note is not None and (Path(note.home) / MARKER).exists())
    catch_up(ledger, erased_here(shop))


def _check_age(shop: Path, ledger: Ledger, note: LedgerNote | None) -> None:
    if note and is_older(ledger, note):
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(note.noted))
        raise _refusal(shop, ledger, f"is an older copy, which lacks some of what was recorded up to {when}")


def _make_if_absent(shop: Path, ledger: Ledger) -> None:
    if ledger.is_file:
        with brief_lock(shop):  # switching to WAL does not wait its turn
            make_file(shop / FILE)
            ledger.start_log()
        ledger.version()  # SQLite now makes its two other files, with the ledger's mode but this user's group
        for path in shop.glob(f"{FILE}-*"):
            with suppress(OSError):
                access_for(shop / FILE).give(path)


def _write_note(shop: Path, ledger: Ledger, *, inheriting: bool = False, checkpoint: str | None = None) -> None:
    with ledger.reading() as connection:
        outside = [path for path in connection.scalars(sa.select(lists.c.path)) if not is_within(path)]
    with brief_lock(shop):
        facts: dict[str, Any] = dict(read_note(shop) or {}) | {"id": ledger.id, "home": str(shop.resolve())}
        facts |= {"inherited": outside} if inheriting else {}
        facts |= {"checkpoint": checkpoint, "noted": time.time()} if checkpoint else {}
        write_text(shop / NOTE, LedgerNote(**facts).model_dump_json() + "\n")


def _refusal(shop: Path, ledger: Ledger, fault: str) -> InputError:
    place = typed([str(shop)])
    return WrongLedgerError(
        f"The ledger ({ledger.name}) {fault}. Without its own, the shop does not know who has refused or is held out. "
        f"Put it back with `regulars restore BACKUP {place}`, or check {VARIABLE} and [ledger] of regulars.toml. "
        f"With no backup, `regulars accept-ledger {place}` goes on with what is there."
    )
