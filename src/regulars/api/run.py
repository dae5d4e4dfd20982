"""The one command for cron: fetch, build, measure, plan and push."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any

from regulars.api.build import build_with
from regulars.api.campaign import _opened
from regulars.api.report import refresh_report
from regulars.campaigns import sending
from regulars.core.blocks import Block
from regulars.core.display import Shown
from regulars.core.errors import InputError, UnfinishedError
from regulars.ingest.connectors.settings import ConnectSettings
from regulars.pipeline.builds import kept_title
from regulars.pipeline.pulling import SourceStatus, connect_settings, pull
from regulars.pipeline.pushing import Outbox, check_klaviyo, setting_at_fault
from regulars.pipeline.run_log import Failure, Run, SourceRun, Step, keep_run, last_runs, only_run
from regulars.pipeline.running import source_statuses
from regulars.report.pages.runs import run_blocks
from regulars.requests.options import verb
from regulars.requests.orders import BuildRequest
from regulars.requests.run import RunRequest, RunSettings
from regulars.store.folder import SETTINGS, Folder
from regulars.store.settings import read_settings


class Ran(Shown, Run):
    """What `run` returns: its entry in the log, and the words that are not kept there."""

    dry_run: bool
    problem: str | None = None
    """Why it is not `done`, in one line."""
    notes: list[str] = []
    files: list[Path] = []
    """The week's lists, if there is no mail tool to push them to."""

    def blocks(self) -> list[Block]:
        return run_blocks(self, self.notes, self.files, dry_run=self.dry_run)


@verb(RunRequest, "shop")
def run(request: RunRequest) -> Ran:
    """Fetch what is new from the shop's `[connect]` sources, build, measure, plan the week if it is due, and push.

    If a source failed, is stale or has a question, nothing is planned or pushed. That, or a step that fails, raises
    an `InputError` that has the `result`. Whatever was left undone, the next run does.
    """
    folder = Folder(request.shop)
    connections, settings = connect_settings(folder.path), read_settings(folder.path, "run", RunSettings)
    if not (connections.sources() or connections.klaviyo):
        example = '[connect.folder] with path = "/srv/exports"'
        raise InputError(f"{folder.path / SETTINGS} names no connection. Add one, such as {example}.", setting="shop")
    with only_run(folder.path):
        ran = _Runner(folder, connections, settings, request.dry_run).run()
    if ran.problem:
        raise UnfinishedError(ran.problem, ran)
    return ran


class _Runner:
    """Takes the steps in turn, and keeps the log up to date."""

    def __init__(self, folder: Folder, connections: ConnectSettings, settings: RunSettings, dry_run: bool) -> None:
        self.folder, self.connections, self.settings, self.dry_run = folder, connections, settings, dry_run
        self.earlier, self.ran = last_runs(folder.path), Ran(started=_now(), dry_run=dry_run)
        self.step: Step = "fetch"

    def run(self) -> Ran:
        self._note()
        try:
            if faults := [one for one in self._bring_in(sending.today()) if one.state != "ok"]:
                reasons = " ".join(f"{one.source}: {one.reason}" for one in faults)
                self._note(state="held", ended=_now(), problem=f"Nothing was planned or pushed. {reasons}")
            else:
                self._send_out(sending.today())
                self._note(state="done", ended=_now())
        except Exception as error:
            failure = Failure(step=self.step, setting=setting_at_fault(error), status=getattr(error, "status", None))
            problem = f"The run stopped at its {self.step} step. {' '.join(str(error).split())}"
            self._note(state="failed", ended=_now(), failure=failure, problem=problem)
            if not isinstance(error, InputError):
                raise
        if not self.dry_run and self.folder.current_id():
            with suppress(*[InputError] * bool(self.ran.problem)):  # the first fault is the one to tell of
                refresh_report(self.folder)
        return self.ran

    def _bring_in(self, today: date) -> Sequence[SourceStatus]:
        with pull(self.folder, today) as pulled:
            self.step = "build"
            request = BuildRequest(out=self.folder.path, title=kept_title(self.folder), only=self.settings.only or None)
            wanted = pulled.settings and not self.dry_run  # orders that are added by hand were built then
            if wanted and (built := pulled.imported(partial(build_with, request))):
                orders = built.added.gained if built.added else 0
                self._note(orders=orders, as_of=built.summary.as_of, measured=len(built.measured))
            statuses = source_statuses(pulled, imported=not self.dry_run)
        sources = [SourceRun.model_validate(dict(one)) for one in statuses]
        self._note(sources=sources, notes=[note for one in statuses for note in one.notes])
        return statuses

    def _send_out(self, today: date) -> None:
        klaviyo = self.connections.klaviyo
        self.step = "push" if klaviyo else "plan"
        if not self.folder.current_id():  # a dry run may come before any build
            if klaviyo and (status := check_klaviyo(self.folder.path)).state != "ok":
                raise InputError(status.reason or "", setting=status.setting)
            return
        with _opened(self.folder.path, refresh=False) as (shop, store):
            outbox = Outbox(self.folder, shop.build, store, self.settings, today, self.dry_run, self.earlier)
            out = outbox.to_klaviyo(klaviyo) if klaviyo else outbox.to_files()
        self._note(as_of=shop.summary.as_of, **out._replace(notes=self.ran.notes + out.notes)._asdict())

    def _note(self, **facts: Any) -> None:
        self.ran = self.ran.model_copy(update=facts)
        if not self.dry_run:
            keep_run(self.folder.path, Run.model_validate(dict(self.ran)), self.earlier)


def _now() -> datetime:
    return datetime.now().astimezone().replace(microsecond=0)
