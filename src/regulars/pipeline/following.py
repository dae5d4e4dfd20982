"""Campaigns' results follow the history: it completes them, restates them, and takes them back."""

from dataclasses import dataclass

import polars as pl

from regulars.campaigns import measuring, workflow
from regulars.campaigns.deliveries import lists_beside
from regulars.campaigns.outcomes import Evidence, daily_totals, window_totals
from regulars.campaigns.records import Campaign, Measurement
from regulars.campaigns.store import Store
from regulars.campaigns.weekly.store import WeekStore
from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.history import Orders
from regulars.history.records import History
from regulars.pipeline.campaigns import kept_orders, seen_of
from regulars.store.folder import Folder
from regulars.store.history import load_history

_HELD_UP = "%s, so %s cannot be measured to its end. Add them, or give it up with `regulars campaign close`.%s"
_OUTDATED = (
    "Another list in the window of %s has changed since it was measured, on orders that the history lacks. To bring "
    "its result up to date, give their export to `regulars campaign measure`."
)


def settle_campaigns(
    folder: Folder, store: Store, undone: History | None = None, *, but: str | None = None
) -> list[Measurement]:
    """Bring each campaign `but` one up to date with the build and the other lists. Gives those with a new status.

    `undone` is the history as it was before an import was taken back.
    """
    campaigns = {number: one for number, one in store.campaigns().items() if one.finished or not one.closed}
    campaigns = {number: one for number, one in campaigns.items() if not one.awaits_push and one.name != but}
    if not campaigns:
        return []
    history, orders = load_history(folder, ["days"]), kept_orders(folder.current()) if folder.current_id() else None
    if undone is not None:
        for number, campaign in campaigns.items():
            if _rested_on(campaign, undone, folder) and not seen_of(campaign, history, folder)[0].complete:
                campaigns[number] = measuring.forget_result(store, number, campaign, campaign)
    if orders is None:
        return []
    follower = _Follower(folder, store, history, orders, daily_totals(orders, min(c.start for c in campaigns.values())))
    return [found for number, campaign in campaigns.items() if (found := follower.follow(number, campaign))]


def _rested_on(campaign: Campaign, history: History, folder: Folder) -> bool:
    """A final result may be older than the history, if that was started afresh."""
    own = campaign.result is not None and campaign.result.source == "history"
    return own and (not campaign.finished or seen_of(campaign, history, folder)[0].complete)


def _warn_if_outdated(campaign: Campaign, moved: bool) -> None:
    if moved and campaign.finished and campaign.result and campaign.result.beside is not None:
        log.warning(_OUTDATED, campaign.name)


@dataclass(frozen=True)
class _Follower:
    folder: Folder
    store: Store
    history: History
    orders: Orders
    daily: pl.DataFrame

    def follow(self, number: int, campaign: Campaign) -> Measurement | None:
        seen, covered = seen_of(campaign, self.history, self.folder)
        if self.orders.as_of < covered.last_day:  # the build was cut short by --as-of
            seen = covered.seen(campaign.start, campaign.end, self.orders.as_of)
        result = campaign.result
        own = result is not None and result.source == "history"
        due = seen.complete or (not campaign.finished and (own or covered.last_day >= campaign.end))
        if (opening := seen.gap if due and seen.last_day is None and result is None else None) != campaign.gap:
            self.store.update(number, campaign := campaign.model_copy(update={"gap": opening}))
        if due and seen.gap:
            log.warning(_HELD_UP, covered.lacking(seen.gap), campaign.name, seen.gap.if_given_up())
        weeks = WeekStore(self.store.ledger)
        moved = result and result.beside != lists_beside(self.store, weeks, number, campaign.start, result.last_day)
        if not due or seen.last_day is None:
            _warn_if_outdated(campaign, bool(moved))
            return None
        now = seen.last_day, seen.gap, window_totals(self.daily, campaign.start, seen.last_day)
        if result and (result.last_day, result.gap, result.totals) == now:
            if not own:  # the export that it was measured on has been imported
                campaign = campaign.model_copy(update={"result": result.model_copy(update={"source": "history"})})
                self.store.update(number, campaign)
            if not moved:
                return None
        elif result and result.over and result.source == "export":  # other orders, which were given for the purpose
            _warn_if_outdated(campaign, bool(moved))
            return None
        try:
            evidence = Evidence(self.orders, seen, from_history=True)
            found = measuring.measure(self.store, number, campaign, campaign, evidence, self.folder.current())
        except InputError as error:
            log.warning("%s", error)
            return None
        news = found.recorded and (result is None or found.campaign.status != campaign.status)
        return workflow.measurement(self.store, found) if news else None
