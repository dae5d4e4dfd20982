"""Fetching what is new from a shop's sources, and importing as much of it as can be."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Literal, TypeVar

from regulars.campaigns.push import klaviyo
from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.core.text import counted, listed
from regulars.engine.scratch import scratch_folder
from regulars.history.records import History
from regulars.ingest.connectors import database, shopify, square, woocommerce
from regulars.ingest.connectors.base import Connector, Delivery, Errand, PartialAccessError
from regulars.ingest.connectors.folder import WatchedFolder
from regulars.ingest.connectors.keys import Secrets
from regulars.ingest.connectors.settings import ConnectSettings, SourceSettings
from regulars.ingest.settings import Question, ReadOptions, ReadSettings
from regulars.store.erased import erased_anywhere
from regulars.store.folder import Folder
from regulars.store.history import load_history
from regulars.store.settings import read_settings
from regulars.store.stages import clear_stages, stage_file

T = TypeVar("T")
CONNECTORS: dict[str, type[Connector]] = {
    "folder": WatchedFolder,
    "database": database.DatabaseQuery,
    "shopify": shopify.Shopify,
    "woocommerce": woocommerce.WooCommerce,
    "square": square.Square,
}
SECRET_NAMES = {
    "folder": [],
    "database": [database.URL],
    "shopify": [shopify.CLIENT_ID, shopify.CLIENT_SECRET, shopify.TOKEN],
    "woocommerce": [woocommerce.KEY, woocommerce.SECRET],
    "square": [square.TOKEN],
    "klaviyo": [klaviyo.KEY],
}
"""By connection. Shopify needs its first two, or else the third."""
_FAILURES = (InputError, OSError, sqlite3.Error)


class SourceStatus(Record):
    """How one source fared."""

    source: str
    state: Literal["ok", "failed", "stale", "question"] = "ok"
    reason: str | None = None
    """One line, with no secret. After a `check` that is ok, it says what was found."""
    setting: str | None = None
    """The setting or secret that would mend it, if that is known."""
    news: bool = False
    """Whether it brought orders that are new or changed."""
    last_day: date | None = None
    """Of the latest sale that it has ever brought."""
    notes: list[str] = []


@dataclass
class Pull:
    """What the sources had, while it waits to be imported."""

    folder: Folder
    today: date
    settings: dict[str, SourceSettings]
    secrets: Secrets
    deliveries: list[Delivery]
    faults: dict[str, SourceStatus]
    questions: dict[str, Question] = field(default_factory=dict)
    """Of the sources whose fault is a question about their rows."""

    def answer(self, name: str, answers: ReadOptions, source: str | None = None) -> None:
        """Read what one source has brought with these answers. The import keeps them, as it keeps a file's."""
        for place, one in enumerate(self.deliveries):
            if one.name == name:
                both = answers.narrowed(ReadSettings).over(one.settings.answers.narrowed(ReadSettings))
                own = one.settings.changed(answers=both.narrowed(ReadOptions), source=source)
                self.deliveries[place] = replace(one, settings=own)

    def imported(self, build: Callable[[Sequence[Delivery]], T]) -> T | None:
        """Call `build` with the deliveries, and again without any source or file that it refuses.

        Gives its result, or None if the shop has no orders yet. An error that no delivery causes is raised.
        """
        while any(one.has_orders for one in self.deliveries) or _history(self.folder).parts():
            try:
                return self._done(build(self.deliveries))
            except InputError as error:
                if not self.deliveries:
                    raise
                if not self._set_aside(error):
                    return self._one_fewer(build, error)
        return None

    def statuses(self) -> list[SourceStatus]:
        """One for each source. Ask after `imported`, which may find questions and moves the last days."""
        cursors, statuses = _history(self.folder).cursors, []
        for name, settings in self.settings.items():
            last = cursors[name].sold if name in cursors else None
            own = [one for one in self.deliveries if one.name == name]
            status = SourceStatus(source=name)
            if last is None or (self.today - last).days > settings.stale_days:
                age = f"Its latest order is of {last}, {counted((self.today - last).days, 'day')} ago." if last else ""
                reason = age or "It has brought no order yet."
                status = SourceStatus(source=name, state="stale", reason=reason, setting="stale_days")
            notes = [note for one in own for note in one.notes]
            facts = {"last_day": last, "news": any(one.has_orders for one in own), "notes": notes}
            statuses.append(self.faults.get(name, status).model_copy(update=facts))
        return statuses

    def _done(self, result: T) -> T:
        clear_stages(self.folder.path, [one.name for one in self.deliveries])
        return result

    def _set_aside(self, error: InputError) -> bool:
        """Leave out the file or table that an error names, if it names one."""
        named = [
            (len(name), -str(error).index(name), place, path)
            for place, one in enumerate(self.deliveries)
            for name, path in [*((path.name, path) for path in one.files), (one.table and one.table.name, None)]
            if name and name in str(error)
        ]
        if not named:
            return False
        *_, place, path = max(named, key=lambda found: (found[3] is not None, *found[:2]))
        self._blame([one := self.deliveries.pop(place)], error)
        if rest := {file: digest for file, digest in one.files.items() if file.name != (path and path.name)}:
            self.deliveries.insert(place, replace(one, files=rest))
        return True

    def _one_fewer(self, build: Callable[[Sequence[Delivery]], T], error: InputError) -> T | None:
        """Find by trial the source at fault. If no one source is, all are left out."""
        every = self.deliveries
        for one in sorted(every, key=lambda one: not one.has_orders) if len(every) > 1 else ():
            try:
                result = build(rest := [other for other in every if other is not one])
            except InputError:
                continue
            self.deliveries = rest
            self._blame([one], error)
            return self._done(result)
        self.deliveries = []
        self._blame(every, error)
        return self.imported(build)

    def _blame(self, deliveries: Sequence[Delivery], error: InputError) -> None:
        for name in (one.name for one in deliveries if one.name not in self.faults):
            self.faults[name] = _fault(name, error, self.secrets)
            if isinstance(error, Question):
                self.questions[name] = error


def connect_settings(shop: Path) -> ConnectSettings:
    """The `[connect]` tables of a shop's settings."""
    return read_settings(shop, "connect", ConnectSettings)


@contextmanager
def pull(folder: Folder, today: date) -> Iterator[Pull]:
    """Fetch from every source, and yield what came. The history changes only by `Pull.imported`.

    One source's failure stops no other. What was fetched and not imported is not fetched again. Hold `only_run`.
    """
    settings, secrets = connect_settings(folder.path), Secrets(folder.path)
    inbox = settings.folder and settings.folder.place(folder.path)
    inside = inbox.relative_to(folder.path).parts[:1] if inbox and inbox.is_relative_to(folder.path) else ()
    folder.claim(beside=inside)
    with scratch_folder() as scratch:
        pulled, history = Pull(folder, today, settings.sources(), secrets, [], {}), _history(folder)
        erased = erased_anywhere(folder.path)
        for name, own in pulled.settings.items():
            try:
                errand = Errand(history, history.cursors.get(name), erased, stage_file(folder.path, name), scratch)
                pulled.deliveries.append(CONNECTORS[name](name, own, secrets, folder.path).fetch(errand))
            except _FAILURES as error:
                pulled.faults[name] = _fault(name, error, secrets)
        yield pulled


def check(shop: Path, source: str, settings: SourceSettings | None = None) -> SourceStatus:
    """Test one connection with a few small calls, and change nothing. By default its settings are the saved ones."""
    secrets, settings = Secrets(shop), settings or connect_settings(shop).sources().get(source)
    if settings is None or source not in CONNECTORS:
        raise InputError(f"There is no [connect.{source}] to test. The sources are {listed(list(CONNECTORS))}.")
    try:
        found = CONNECTORS[source](source, settings, secrets, shop).check()
    except _FAILURES as error:
        return _fault(source, error, secrets)
    return SourceStatus(source=source, reason=secrets.hide(found))


def _history(folder: Folder) -> History:
    return load_history(folder, ())


def _fault(name: str, error: Exception, secrets: Secrets) -> SourceStatus:
    asks, reason = isinstance(error, Question | PartialAccessError), secrets.hide(str(error))
    if isinstance(error, Question) and name == "folder":
        reason += " To answer, add that file with `regulars build`. Or take it out of the folder."
    elif isinstance(error, Question):
        reason += f" For this source, write that under [connect.{name}.answers] in regulars.toml."
    return SourceStatus(
        source=name, state="question" if asks else "failed", reason=reason, setting=getattr(error, "setting", None)
    )
