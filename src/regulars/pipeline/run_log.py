"""The log of a shop's last runs. It has no text from any source or error, so it names nobody and holds no secret."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from regulars.campaigns.push.records import Pushed
from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.core.record import Record
from regulars.store.files import write_text
from regulars.store.folder import RUN_LOCK, RUN_LOG
from regulars.store.modes import make_file

KEPT = 60
Step = Literal["fetch", "build", "plan", "push"]
Action = Literal["planned", "previewed", "running", "by hand"]


class SourceRun(Record):
    """How one source fared. Its fields are those of `SourceStatus`."""

    source: str
    state: Literal["ok", "failed", "stale", "question"]
    setting: str | None = None
    news: bool = False
    last_day: date | None = None


class Failure(Record):
    """A step that could not be done."""

    step: Step
    setting: str | None = None
    """The setting or secret that would mend it, if that is known."""
    status: int | None = None
    """HTTP's, if a service refused."""


class WeekRun(Record):
    """The week that a run planned, or found planned."""

    start: date
    action: Action
    """One that was planned `by hand`, with `regulars week`, is never pushed."""
    people: int
    """Those who get a message."""
    next_start: date


class Run(Record):
    """One run."""

    started: datetime
    ended: datetime | None = None
    state: Literal["unfinished", "done", "held", "failed"] = "unfinished"
    """One that is `unfinished` is going on, or was killed. One that is `held` by a source plans and pushes nothing."""
    sources: list[SourceRun] = []
    orders: int = 0
    """How many the history gained."""
    as_of: date | None = None
    """The last day of the build's orders."""
    measured: int = 0
    """The campaigns that got a new verdict."""
    week: WeekRun | None = None
    pushed: Pushed | None = None
    failure: Failure | None = None


def last_runs(shop: Path) -> list[Run]:
    """Newest first."""
    try:
        return TypeAdapter(list[Run]).validate_json((shop / RUN_LOG).read_bytes())
    except FileNotFoundError:
        return []
    except ValidationError:
        log.warning("%s is damaged, so earlier runs are not shown.", shop / RUN_LOG)
        return []


def keep_run(shop: Path, run: Run, earlier: list[Run]) -> None:
    """Write the log, with this run as it stands."""
    write_text(shop / RUN_LOG, TypeAdapter(list[Run]).dump_json([run, *earlier][:KEPT]).decode())


@contextmanager
def only_run(shop: Path) -> Iterator[None]:
    """Keep other runs out. The system lets go of the lock if this one is killed."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(make_file(shop / RUN_LOCK), timeout=0).acquire()
    except Timeout:
        raise InputError(f"Another run of {shop} is still going, so this one did nothing.") from None
    with held:
        yield
