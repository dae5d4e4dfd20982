"""A week or a campaign on its way to the mail tool, and what the ledger says of it at each step."""

from abc import ABC, abstractmethod
from datetime import date

import polars as pl

from regulars.campaigns.contacts import leave_out_taken
from regulars.campaigns.funnel import Funnel
from regulars.campaigns.records import Campaign, Push
from regulars.campaigns.store import Store
from regulars.campaigns.weekly.records import Week
from regulars.campaigns.weekly.store import WeekStore

_MESSAGED = (pl.col("arm") > 0) & ~pl.col("held_out")


class Sending(ABC):
    """It is `adding` from just before its first person is listed until all are accounted for."""

    lists: list[str]
    people: pl.DataFrame
    """The `address` of each who was drawn to get it, and their `list`. The holdout is never among them."""

    @property
    @abstractmethod
    def push(self) -> Push:
        """How far it has come."""

    @abstractmethod
    def begin(self, day: date) -> None:
        """Note that people are about to be listed."""

    @abstractmethod
    def finish(self, listed: pl.Series) -> None:
        """Count it as sent to those addresses, on the day when it began."""

    @abstractmethod
    def abandon(self) -> None:
        """Note that nobody was listed after all."""


class WeekSending(Sending):
    """Each message has one list, which serves every week."""

    def __init__(self, weeks: WeekStore, week: Week, prefix: str, choices: pl.DataFrame | None = None) -> None:
        self.weeks, self.week = weeks, week
        self.lists = [f"{prefix} week: {' '.join(message.name.split())}" for message in week.messages]
        chosen = (weeks.choices(week.start) if choices is None else choices).filter(_MESSAGED)
        names, places = pl.Series([message.name for message in week.messages]), chosen["arm"] - 1
        self.people = chosen.select(
            "address", "reason", list=pl.Series(self.lists).gather(places), message=names.gather(places)
        ).with_columns(week=week.start)

    @property
    def push(self) -> Push:
        return self.week.push or Push()

    def begin(self, day: date) -> None:
        self._save(push=Push(state="adding", day=day))

    def abandon(self) -> None:
        self._save(push=None)

    def finish(self, listed: pl.Series) -> None:
        """Whoever was not listed is recorded as having had no message, so they cost and teach nothing of it."""
        reached = pl.col("address").is_in(listed.implode())
        self.people, unsent = self.people.filter(reached), len(self.people.filter(~reached))
        said = {"sent": self.push.day, "push": Push(state="done", day=self.push.day, unsent=unsent)}
        if not unsent:
            return self._save(**said)
        kept, messages = ~_MESSAGED | reached, []
        choices = self.weeks.choices(self.week.start).with_columns(
            pl.when(kept).then("arm").otherwise(0), pl.when(kept).then(pl.col("address", "reason")).name.keep()
        )
        for message in self.week.messages:
            why = self.people.filter(message=message.name)["reason"].value_counts()
            why = why.sort("count", "reason", descending=[True, False])
            people, profit = int(why["count"].sum()), message.expected_profit
            less = {"people": people, "expected_profit": profit and round(profit * people / message.people, 2)}
            messages.append(message.model_copy(update=less | {"reasons": dict(why.iter_rows())}))
        self.week = self.week.model_copy(update=said | {"messages": messages})
        return self.weeks.add(self.week, choices, self.weeks.programme().weeks)

    def _save(self, **changes: object) -> None:
        self.week = self.week.model_copy(update=changes)
        self.weeks.update(self.week)


class CampaignSending(Sending):
    """It has a list of its own or, if a model chose among mailings, one for each."""

    def __init__(self, store: Store, number: int, campaign: Campaign, prefix: str) -> None:
        self.store, self.number, self.campaign = store, number, campaign
        funnel = Funnel(store.table(number, "features").filter("mailed"))
        if self.push.state != "done":  # its day may have moved since the draw
            leave_out_taken(funnel, store, campaign.start, but=campaign.name)
        name = f"{prefix} campaign: {' '.join(campaign.name.split())}"
        several = "best_arm" in funnel.people
        names = f"{name}: " + pl.col("best_arm").str.strip_chars().str.replace_all(r"\s+", " ") if several else None
        self.people = funnel.people.select("address", list=pl.lit(name) if names is None else names)
        self.lists = sorted(self.people["list"].unique()) or [name]

    @property
    def push(self) -> Push:
        return self.campaign.push or Push()

    def begin(self, day: date) -> None:
        self._save(push=Push(state="adding", day=day))

    def abandon(self) -> None:
        self._save(push=Push())

    def finish(self, listed: pl.Series) -> None:
        """The arms are still compared as they were drawn."""
        done = Push(state="done", day=self.push.day, unsent=self.campaign.mailed - len(listed))
        self._save(push=done, sent=len(listed) > 0, not_sent=listed.is_empty(), closed=listed.is_empty())

    def _save(self, **changes: object) -> None:
        self.campaign = self.campaign.model_copy(update=changes)
        self.store.update(self.number, self.campaign)
