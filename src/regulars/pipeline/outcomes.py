"""Keeping the ledger's results in step with the history, whenever that changes."""

from regulars.campaigns.records import Measurement
from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.history.records import History
from regulars.store.folder import Folder
from regulars.store.ledger import has_ledger, open_ledger


def settle(folder: Folder, undone: History | None = None) -> list[Measurement] | None:
    """Measure what the history has completed or restated. None if the ledger is as it was.

    A ledger that is down gives only a warning: the next build catches up.

    Args:
        undone: The history as it was before an import was taken back. Results that rested on that import go.
    """
    if not has_ledger(folder.path):
        return None
    from regulars.campaigns.store import Store
    from regulars.pipeline.following import settle_campaigns
    from regulars.pipeline.weekly import settle_weeks

    try:
        with folder.locked(), open_ledger(folder.path) as ledger:
            store = Store(ledger, folder.path)
            before = store.campaigns()
            measured = settle_campaigns(folder, store, undone)
            return measured if settle_weeks(folder, store) or store.campaigns() != before else None
    except InputError as error:
        log.warning("No campaign was measured. %s", error)
        return None
