"""Keeping the ledger's results in step with the history, whenever that changes."""

from typing import TYPE_CHECKING

from regulars.campaigns.records import Campaign, Measurement
from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.history.records import History
from regulars.store.folder import Folder
from regulars.store.history import load_history
from regulars.store.ledger import has_ledger, open_ledger

if TYPE_CHECKING:
    from regulars.campaigns.store import Store


def settle(folder: Folder, undone: History | None = None) -> list[Measurement] | None:
    """Measure what the history has completed or restated. None if the ledger is as it was.

    A ledger that is down gives only a warning: the next build catches up.

    Args:
        undone: The history as it was before an import was taken back. Results that rested on that import go.
    """
    if not has_ledger(folder.path):
        return None
    from regulars.campaigns.store import Store

    try:
        with folder.locked(), open_ledger(folder.path) as ledger:
            store = Store(ledger, folder.path)
            before = store.campaigns()
            measured = settle_campaigns(folder, store, undone)
            return measured if store.campaigns() != before else None
    except InputError as error:
        log.warning("No campaign was measured. %s", error)
        return None


def settle_campaigns(folder: Folder, store: "Store", undone: History | None = None) -> list[Measurement]:
    """`settle` for the campaigns of an open ledger. Gives those whose status that changed."""
    from regulars.campaigns import measuring, workflow
    from regulars.campaigns.outcomes import Evidence, daily_totals, window_totals
    from regulars.pipeline.campaigns import kept_orders, seen_of

    following = {number: campaign for number, campaign in store.campaigns().items() if _follows_history(campaign)}
    if not following:
        return []
    history, orders = load_history(folder, ["days"]), kept_orders(folder.current()) if folder.current_id() else None
    daily = daily_totals(orders, min(one.start for one in following.values())) if orders else None
    measured = []
    for number, campaign in following.items():
        seen, covered = seen_of(campaign, history, folder)
        if orders and orders.as_of < covered.last_day:  # the build was cut short by --as-of
            seen = covered.seen(campaign.start, campaign.end, orders.as_of)
        result = campaign.result
        own = result is not None and result.source == "history"
        if (
            own
            and undone
            and not seen.complete
            and (not campaign.finished or seen_of(campaign, undone, folder)[0].complete)
        ):
            campaign = measuring.forget_result(store, number, campaign, campaign)
            result, own = None, False
        due = seen.complete or (not campaign.finished and (own or covered.last_day >= campaign.end))
        if (opening := seen.gap if due and seen.last_day is None and result is None else None) != campaign.gap:
            store.update(number, campaign := campaign.model_copy(update={"gap": opening}))
        if not due or orders is None or daily is None:
            continue
        if seen.gap:
            words = "%s, so %s cannot be measured to its end. Add them, or give it up with `regulars campaign close`."
            log.warning(words, covered.lacking(seen.gap), campaign.name)
        if seen.last_day is None:
            continue
        now = seen.last_day, seen.gap, window_totals(daily, campaign.start, seen.last_day)
        if result and own and (result.last_day, result.gap, result.totals) == now:
            continue
        try:
            found = measuring.measure(store, number, campaign, campaign, Evidence(orders, seen, True), folder.current())
        except InputError as error:
            log.warning("%s", error)
            continue
        if found.recorded and not (result and found.campaign.status == campaign.status):
            measured.append(workflow.measurement(store, found))
    return measured


def _follows_history(campaign: Campaign) -> bool:
    """A final result from an export that was given for the purpose stays until it is measured again."""
    if campaign.result and campaign.finished:
        return campaign.result.source != "export"
    return not campaign.closed
