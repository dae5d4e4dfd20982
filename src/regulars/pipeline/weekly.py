"""What the weekly messages need of a shop's folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from regulars.campaigns.store import Store
from regulars.campaigns.weekly.records import Standing
from regulars.campaigns.weekly.store import WeekStore
from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.history.coverage import coverage
from regulars.pipeline.reading import closures_of
from regulars.store.builds import build_orders
from regulars.store.folder import Folder
from regulars.store.history import load_history

if TYPE_CHECKING:
    from regulars.campaigns.weekly.workflow import Weekly


def open_weekly(folder: Folder, build: Path, store: Store) -> "Weekly":
    """The shop's weeks, with a build's orders."""
    from regulars.campaigns.weekly.workflow import Weekly

    orders = build_orders(build)
    if not orders.n_customers:
        raise InputError("Weekly messages need to know who ordered. Build again with `--map customer=COLUMN`.")
    since = min((week.sent for week in WeekStore(store.ledger).sent() if week.sent), default=None)
    return Weekly(store, orders, coverage(load_history(folder, ["days"]), closures_of(folder), since=since))


def settle_weeks(folder: Folder, store: Store) -> bool:
    """Count and learn from the weeks that the current build covers. Says whether any week has been sent.

    If that cannot be done, the results so far are withheld, since the orders behind them may have changed.
    """
    weeks = WeekStore(store.ledger)
    if not (sent := weeks.sent()):
        return False
    try:
        open_weekly(folder, folder.current(), store).settle()
    except InputError as error:
        log.warning("The weekly messages were not measured. %s", error)
        weeks.keep_review(Standing(waiting=[week.sent for week in sent if week.sent]), {})
    return True
