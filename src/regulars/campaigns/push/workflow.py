"""One push: hear consent, take up what was interrupted, draw the week, then make the mail tool agree with the shop.

Each step compares what should be with what the tool holds, so whatever stops it, the next push does the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta

import polars as pl

from regulars.campaigns.audience import Customers
from regulars.campaigns.consent import bring_up_to_date
from regulars.campaigns.push.account import PROPERTIES, Account
from regulars.campaigns.push.answers import only_subscribers, renewed
from regulars.campaigns.push.records import Pushed, PushedList
from regulars.campaigns.push.sendings import CampaignSending, Sending, WeekSending
from regulars.campaigns.scores import one_at_each_address
from regulars.campaigns.store import Store
from regulars.campaigns.weekly.records import WEEK, Week
from regulars.campaigns.weekly.store import WeekStore
from regulars.core.errors import InputError
from regulars.ingest.connectors.client import RemoteError
from regulars.requests.campaigns import ConsentOptions, ListSettings

LATE = timedelta(1)
"""For so long after it began, a list is still completed. Later, the rest would get it too near the next one."""
SWEEPS = 4
Draw = Callable[[Customers], tuple[Week, pl.DataFrame] | None]
"""Gives a week and its choices, recorded as not sent unless this is a preview; None if no week is due."""


@dataclass
class Pusher:
    """A `preview` changes nothing in the tool, and records no week and no campaign."""

    account: Account
    store: Store
    customers: Customers
    today: date
    preview: bool
    week: WeekSending | None = None
    """The one that the lists are for."""
    _members: dict[str, pl.DataFrame] = field(default_factory=dict)

    def hear_consent(self, *, remember: bool) -> None:
        """Afterwards a customer's `consent` is true only if the tool has their yes, and nothing else a no."""
        customers = self.customers
        answers = renewed(self.store.tool_answers(), self.account.profiles, customers.table["address"])
        if remember:
            self.store.replace_tool_answers(answers, self.today)
        bring_up_to_date(self.store, customers, ConsentOptions(), remember=remember, heard=answers)
        customers.table = only_subscribers(customers.table, answers)

    def push(self, draw: Draw) -> Pushed:
        """People leave lists first and join them last, so that no flow starts on stale properties."""
        sendings: list[Sending] = [*self._campaigns(), *self._week(draw)]
        allowed = self.customers.table.filter("consent")["address"]
        ids = self.account.profiles.filter("consent", pl.col("address").is_in(allowed.implode()))
        wanted = {name: one.people.filter(list=name) for one in sendings for name in one.lists}
        refusing = self.customers.table.filter(~pl.col("consent"))["address"]

        prefix, current = self.account.prefix, {name.lower() for name in wanted}
        past = [name for name in self.account.lists if name.startswith(f"{prefix} week: ") and name not in current]
        staying = {name: pl.Series(dtype=pl.UInt64) for name in past}
        for one in sendings:
            anew = one is self.week and one.push.state == "waiting"  # joining is what starts a flow
            for name in one.lists:
                theirs = wanted[name].filter(pl.lit(not anew), ~pl.col("address").is_in(refusing.implode()))
                staying[name] = theirs["address"]
        kept = {name: self._prune(name, addresses) for name, addresses in staying.items()}

        updated, refused = self._properties(allowed)
        ids, added = ids.filter(~pl.col("id").is_in(list(refused))), dict[str, int]()
        for one in (one for one in sendings if one.push.state != "done"):
            joining = {name: ids.join(wanted[name].select("address"), on="address") for name in one.lists}
            joining = {name: rows.join(kept[name], on="id", how="anti").sort("id") for name, rows in joining.items()}
            added |= {name: len(rows) for name, rows in joining.items()}
            if not self.preview:
                self._add(one, joining)

        lists = [
            PushedList(name=name, people=len(rows) + new, added=new, removed=len(self._in(name)) - len(rows))
            for name, rows in kept.items()
            if (new := added.get(name, 0)) or name in wanted or len(self._in(name))
        ]
        people = self.customers.table.drop_nulls("address").unique("address")
        return Pushed(
            preview=self.preview,
            profiles=len(self.account.profiles),
            subscribed=allowed.n_unique(),
            refusing=refusing.drop_nulls().n_unique(),
            without_profile=len(people.join(self.account.profiles, on="address", how="anti")),
            updated=updated,
            refused=len(refused),
            lists=lists,
        )

    def _campaigns(self) -> list[CampaignSending]:
        """Those that were left to be pushed, from their day until they are measured or closed."""
        found = []
        for number, campaign in self.store.campaigns().items():
            if not (campaign.push and campaign.is_open and campaign.start <= self.today):
                continue
            if campaign.push.state == "adding":
                self._take_up(sending := CampaignSending(self.store, number, campaign, self.account.prefix))
                campaign = sending.campaign
            if campaign.push and campaign.push.state == "waiting":
                campaign = campaign.model_copy(update={"start": self.today})
                if not self.preview:
                    self.store.update(number, campaign)
            found.append(CampaignSending(self.store, number, campaign, self.account.prefix))
        return found

    def _week(self, draw: Draw) -> list[WeekSending]:
        weeks, prefix = WeekStore(self.store.ledger), self.account.prefix
        for week in (week for week in weeks.programme().weeks if week.being_pushed):
            self._take_up(WeekSending(weeks, week, prefix))
        known = weeks.programme().weeks
        recent = {str(self.today - timedelta(days)) for days in range(WEEK)}
        if strange := (self.account.weeks & recent) - {str(week.start) for week in known}:
            raise InputError(
                f"Klaviyo has the messages of the week of {max(strange)}, which this shop's ledger lacks, so nothing "
                "is pushed until that week is over. If another shop uses the account, give this one its own prefix.",
                setting="prefix",
            )
        going = (one for one in known if one.being_pushed or (one.push and one.sent and self.today < one.next_start))
        if current := next(going, None):
            self.week = WeekSending(weeks, current, prefix)
        elif drawn := draw(self.customers):
            self.week = WeekSending(weeks, drawn[0], prefix, drawn[1])
        return [self.week] if self.week else []

    def _take_up(self, sending: Sending) -> None:
        """One that was interrupted never went out, or goes on, or counts for those whom it reached."""
        if self.preview:
            return
        if (listed := self._listed(sending)).is_empty():
            sending.abandon()
        elif self.today > (sending.push.day or self.today) + LATE:
            sending.finish(listed)

    def _in(self, name: str) -> pl.DataFrame:
        """A list's members before this push."""
        if name.lower() not in self._members:
            self._members[name.lower()] = self.account.members(name)
        return self._members[name.lower()]

    def _listed(self, sending: Sending) -> pl.Series:
        lists = (sending.people.filter(list=name).join(self._in(name), on="address") for name in sending.lists)
        return pl.concat(rows["address"] for rows in lists)

    def _prune(self, name: str, staying: pl.Series) -> pl.DataFrame:
        """Take everyone else out, and give those who stay. The list is read again, since a page may skip someone."""
        stays, members = pl.col("address").is_in(staying.implode()).fill_null(False), self._in(name)
        for sweep in range(SWEEPS):
            if self.preview or (leaving := members.filter(~stays)).is_empty():
                return self._in(name).filter(stays)
            self.account.tool.remove(self.account.list_id(name), leaving["id"].to_list())
            self.account.tool.pause(sweep * 5)
            members = self.account.members(name)
        raise RemoteError(f"Klaviyo keeps people in the list {name!r} who were taken out of it.")

    def _properties(self, allowed: pl.Series) -> tuple[int, set[str]]:
        """Bring them up to date. Gives how many profiles were changed, and the ids of those that were refused."""
        people = self.customers.with_products(one_at_each_address(self.customers.table), ListSettings(), new=False)
        own = (name for name in PROPERTIES if name in people and name not in ("week", "message", "reason"))
        people = people.select("address", *own)
        if self.week:
            messages = self.week.people.filter(pl.col("address").is_in(allowed.implode()))
            people = people.join(messages.drop("list"), on="address", how="left")
        if self.preview:
            return sum(1 for _ in self.account.changes(people)), set()
        sent, refused = self.account.tool.update(self.account.changes(people))
        if sent > 1 and len(refused) == sent and sent >= len(people) / 2:
            raise RemoteError(f"Klaviyo refused all {sent:,} profiles that it was sent. Its import errors say why.")
        return sent - len(refused), refused

    def _add(self, sending: Sending, joining: dict[str, pl.DataFrame]) -> None:
        lists = {name: self.account.list_id(name) for name in joining}
        before = self._listed(sending)
        if sending.push.state == "waiting":
            before = before.clear() if sending is self.week else before
            sending.begin(self.today)
        for name, rows in joining.items():
            self.account.tool.add(lists[name], rows["id"].to_list())
        sending.finish(pl.concat([before, *(rows["address"] for rows in joining.values())]).unique())
