"""The files with rows of customers that the demo keeps in its shop folder."""

from pathlib import Path

from regulars.history.records import History
from regulars.pipeline.cautions import SIMULATED
from regulars.store.folder import Folder

ORDERS, PEOPLE, LATER_ORDERS, CAMPAIGN = "orders.csv", "people.csv", "later_orders.csv", "campaign.csv"
ANSWERS = "weekly_orders.csv"
"""The orders that the weekly messages brought."""


def demo_files(folder: Folder, history: History) -> list[Path]:
    """None once the shop has imported any other orders, as a file of such a name may then be the user's own."""
    if {export.source for export in history.exports} != {SIMULATED}:
        return []
    return [folder.path / name for name in (ORDERS, PEOPLE, ANSWERS, LATER_ORDERS, CAMPAIGN)]
