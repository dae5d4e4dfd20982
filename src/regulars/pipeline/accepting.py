"""Going on with whatever ledger there is, when a shop's own cannot be had back."""

import sqlalchemy as sa

from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.store import erased
from regulars.store.folder import MARKER, Folder
from regulars.store.ledger import live_tables
from regulars.store.ledger.campaign_tables import campaigns, refusals
from regulars.store.ledger.erasures import catch_up
from regulars.store.ledger.identity import adopt, open_any


class Acceptance(Record):
    """What the shop's ledger now holds."""

    ledger: str
    campaigns: int
    refusals: int
    events: int
    erasures_lost: bool
    """Whether there were erasures under a key that the folder does not have."""


def accept(folder: Folder) -> Acceptance:
    """Make the ledger that is in the shop's place its own, or else a new one."""
    if not (folder.path / MARKER).exists():
        folder.current()  # says what is missing
    with folder.locked(), open_any(folder.path) as ledger:
        with ledger.reading() as connection:
            tables = campaigns, refusals, live_tables.events, live_tables.erasures
            counts = {
                t.name: connection.execute(sa.select(sa.func.count()).select_from(t)).scalar_one() for t in tables
            }
        found = ledger.identity()
        lost = counts.pop("erasures") > 0 and found is not None and found.shop != ledger.secret.fingerprint
        try:
            erased.erased_here(folder.path)
        except InputError:
            (folder.path / erased.FILE).replace(folder.path / f"{erased.FILE}.old")
            lost = True
        adopt(folder.path, ledger)
        catch_up(ledger, erased.erased_here(folder.path))
        return Acceptance(ledger=ledger.name, erasures_lost=lost, **counts)
