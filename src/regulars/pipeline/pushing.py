"""What a run does after the build: plan the week if it is due, and push to the mail tool."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple, get_args

import polars as pl

from regulars.campaigns.audience import Customers
from regulars.campaigns.lists import list_file
from regulars.campaigns.push.account import Account
from regulars.campaigns.push.klaviyo import KEY, Klaviyo
from regulars.campaigns.push.records import Pushed
from regulars.campaigns.push.workflow import Pusher
from regulars.campaigns.store import Store
from regulars.campaigns.weekly.records import WEEK, Week
from regulars.campaigns.weekly.store import WeekStore
from regulars.core.errors import InputError
from regulars.ingest.connectors.client import RemoteError
from regulars.ingest.connectors.keys import Secrets
from regulars.ingest.connectors.settings import KlaviyoSettings
from regulars.pipeline.campaigns import shop_customers
from regulars.pipeline.pulling import SourceStatus, connect_settings
from regulars.pipeline.run_log import Action, Run, WeekRun
from regulars.pipeline.weekly import open_weekly, settle_weeks
from regulars.requests.run import RunSettings, Weekday
from regulars.requests.week import WeekRequest, WeekSettings
from regulars.store.erased import erased_anywhere
from regulars.store.folder import Folder
from regulars.store.settings import read_settings


class Outgoing(NamedTuple):
    """What was planned and pushed."""

    week: WeekRun | None
    pushed: Pushed | None = None
    files: list[Path] = []
    notes: list[str] = []


@dataclass
class Outbox:
    """A shop's current build and its ledger, with other writers kept out."""

    folder: Folder
    build: Path
    store: Store
    settings: RunSettings
    today: date
    dry_run: bool
    earlier: Sequence[Run]
    _drawn: Week | None = None

    def to_files(self) -> Outgoing:
        """With no mail tool, a week is planned as by `regulars week`. Lists that a kill left unwritten are written."""
        current, said = self._current(), self.settings.model_dump(exclude={"only", "weekday"})
        again = current is not None and current.start <= self.today and not self.dry_run and self._unwritten(current)
        if not (again or self._due()):
            return Outgoing(self._week(False))
        request = WeekRequest.checked(said | {"shop": self.folder.path, "start": self.today, "dry_run": self.dry_run})
        try:
            plan = open_weekly(self.folder, self.build, self.store).plan(request, self._customers)
        except InputError as error:
            if error.setting != "consent":
                raise
            remedy = "Set consented_only = true under [run] to leave them out, or assume_consent = true to vouch."
            raise InputError(f"Some customers' consent is not known. {remedy}", setting="consented_only") from None
        self._drawn = plan
        return Outgoing(
            self._week(self.dry_run),
            None,
            [*filter(None, [plan.list_file]), *plan.uploads],
            [] if again else plan.notes,
        )

    def to_klaviyo(self, settings: KlaviyoSettings) -> Outgoing:
        """Until pushing is turned on, this only reads consent and says what it would do."""
        preview, path = self.dry_run or not settings.push, self.folder.path

        def draw(customers: Customers) -> tuple[Week, pl.DataFrame] | None:
            if not self._due():
                return None
            request = WeekRequest(shop=path, start=self.today, format="klaviyo", consented_only=True, dry_run=preview)
            self._drawn, choices = open_weekly(self.folder, self.build, self.store).draw_unsent(request, customers)
            return self._drawn, choices

        with Klaviyo(settings, Secrets(path)) as tool:
            account = Account.read(tool, settings.prefix, erased_anywhere(path))
            pusher = Pusher(account, self.store, self._customers(), self.today, preview)
            pusher.hear_consent(remember=not self.dry_run)
            sent = WeekStore(self.store.ledger).sent()
            pushed = pusher.push(draw)
        if not preview and WeekStore(self.store.ledger).sent() != sent:
            settle_weeks(self.folder, self.store)
        return Outgoing(self._week(preview, pushing=True), pushed)

    def _customers(self, *_: object) -> Customers:
        return shop_customers(self.folder, self.build)

    def _current(self) -> Week | None:
        """The week that has been sent and is not over, or one that is planned for later."""
        return next((week for week in WeekStore(self.store.ledger).sent() if self.today < week.next_start), None)

    def _due(self) -> bool:
        messages = read_settings(self.folder.path, "week", WeekSettings).messages
        its_day = self._from(self.today) == self.today
        return bool(messages) and self._current() is None and (its_day or self._missed())

    def _from(self, day: date) -> date:
        """The first chosen weekday, from that day on."""
        name = self.settings.weekday
        return day + timedelta((get_args(Weekday).index(name) - day.weekday()) % WEEK) if name else day

    def _missed(self) -> bool:
        """Whether a week was due on the last chosen weekday, and no run has been done since."""
        day, weeks = self._from(self.today) - timedelta(WEEK), WeekStore(self.store.ledger).sent()
        in_use = bool(weeks) or any(run.started.date() <= day for run in self.earlier)
        done = any(run.state == "done" and run.started.date() >= day for run in self.earlier)
        return in_use and not done and all(week.next_start <= day for week in weeks)

    def _unwritten(self, week: Week) -> bool:
        """The files are written in turn, so it is enough to look for the last."""
        tool = self.settings.format
        name = f"{week.name}.{week.messages[-1].name}" if tool == "meta" else week.name
        return not week.push and not (self.folder.path / "lists" / list_file(name, tool)).exists()

    def _week(self, preview: bool, *, pushing: bool = False) -> WeekRun | None:
        if (week := self._current() or self._drawn) is None:
            return None
        found: Action = "running" if week.push or not pushing else "by hand"
        action: Action = found if self._drawn is None else "previewed" if preview else "planned"
        return WeekRun(start=week.start, action=action, people=week.people, next_start=self._from(week.next_start))


def check_klaviyo(shop: Path, settings: KlaviyoSettings | None = None) -> SourceStatus:
    """Test the connection with two small calls, and change nothing. By default its settings are the saved ones."""
    try:
        with Klaviyo(settings or connect_settings(shop).klaviyo or KlaviyoSettings(), Secrets(shop)) as tool:
            tool.attempts = 2
            tool.check()
    except InputError as error:
        return SourceStatus(source="klaviyo", state="failed", reason=str(error), setting=setting_at_fault(error))
    return SourceStatus(source="klaviyo", reason="The key can read profiles and lists.")


def setting_at_fault(error: Exception) -> str | None:
    """Of an error from planning or pushing."""
    return KEY if isinstance(error, RemoteError) and error.status in (401, 403) else getattr(error, "setting", None)
