"""Erasing people from a shop, and checking that nothing is left."""

import filecmp
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.history.marks import NOBODY
from regulars.ingest.connectors.settings import ConnectSettings
from regulars.pipeline.removing import Holdings, Report
from regulars.pipeline.subjects import Subjects
from regulars.store.folder import BUILDS, SETTINGS, Folder
from regulars.store.layout import LEDGER_FILES, MODELS, OWN_FILES, UNREADABLE, files_in, is_saved, written_lists
from regulars.store.ledger import live_tables, open_ledger
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.erasures import wipe_free_space
from regulars.store.list_files import OTHER_EXPORTS, TABLES
from regulars.store.remains import in_ledger, in_other_file, in_own_file
from regulars.store.scrubbing import keys_held
from regulars.store.settings import read_settings
from regulars.store.traces import Traces

_DATA = {*TABLES, *OTHER_EXPORTS, ".gz", ".zip", ".sqlite", ".db", ".bak"}


class Erasure(Record):
    """What was removed. It names nobody who was erased."""

    customers: int
    in_build: int
    in_history: int
    campaigns: int
    service_rows: int
    """Replies, events and places in live tests."""
    not_changed: list[str]
    """Tables in the shop folder that are no part of its saved state, such as exports kept there."""
    unknown: int
    """How many of those who were named matched nobody, and are only kept out of later imports."""
    spared: list[str]
    """Customers who once had an erased person's address or phone, and have another now. They were not erased."""
    remains: list[str]
    """Where something of an erased person is left."""


def erase_customers(folder: Folder, texts: Sequence[str], report: Report, *, force: bool) -> Erasure:
    """Remove people for good, keep them out of later imports, and look for what is left.

    Args:
        texts: Their ids, email addresses or phone numbers.
        force: Whether to accept one that the shop has never seen, or that stands for several customers.
    """
    if folder.current_id() or not folder.state().history:
        folder.current(lines=True)  # refuses a folder that is no shop, before anything is written there
    with folder.locked(), open_ledger(folder.path) as ledger:
        holdings = Holdings(folder, ledger)
        who = Subjects(texts, holdings, force=force)
        in_build = keys_held(folder.current(), NOBODY.adding(who.ids)) if folder.current_id() else set()
        traces, deleted = holdings.remove(holdings.marks.adding(who.to_mark()), report)
        remains = [*who.doubts, *_in_ledger(ledger, traces), *_in_files(folder, ledger, traces)]
        remains += _in_connected_folder(folder, traces)
        others = _users_files(folder, {one.path for one in written_lists(folder.path, ledger)})
    return Erasure(
        customers=who.people,
        in_build=len(in_build),
        in_history=who.in_history,
        campaigns=deleted["assignments"],
        service_rows=sum(
            deleted[table.name] for table in (live_tables.impressions, live_tables.events, live_tables.enrolments)
        ),
        not_changed=[_name(folder, path) for path in others if path.suffix.lower() in _DATA],
        unknown=len(who.unknown),
        spared=sorted(who.spared.values()),
        remains=remains,
    )


def _in_ledger(ledger: Ledger, traces: Traces) -> Iterator[str]:
    if not wipe_free_space(ledger):
        yield f"{LEDGER_FILES[0]}, which another program is reading: close that"
    yield from (f"the ledger's table {name}" for name in in_ledger(ledger, traces))


def _in_files(folder: Folder, ledger: Ledger, traces: Traces) -> Iterator[str]:
    lists = {one.path for one in written_lists(folder.path, ledger)}
    checks = {path: partial(in_own_file, path, traces) for path in files_in(folder.path) if is_saved(folder, path)}
    for path in (*sorted(lists), *_users_files(folder, lists, models=True)):
        checks[path] = partial(in_other_file, path, traces, is_list=path in lists)
    return _found(folder, checks)


def _in_connected_folder(folder: Folder, traces: Traces) -> Iterator[str]:
    """Its exports are the user's, so they are searched and not changed. So are those that an import passes over."""
    try:
        connected = read_settings(folder.path, "connect", ConnectSettings).folder
    except InputError:
        yield f"a connected folder, perhaps: [connect] in {SETTINGS} could not be read"
        return
    if connected is None:
        return
    home, searched = connected.place(folder.path).resolve(), {path.resolve() for path in files_in(folder.path)}
    closed: list[OSError] = []
    files = [Path(place, name) for place, _, names in os.walk(home, onerror=closed.append) for name in names]
    yield from (f"the connected folder {error.filename}, perhaps: it could not be read" for error in closed)
    data = (path for path in sorted(files) if path.suffix.lower() in _DATA and not path.name.startswith(("~$", "._")))
    paths = (path for path in data if path.resolve() not in searched)
    yield from _found(folder, {path: partial(in_other_file, path, traces, is_list=False) for path in paths})


def _found(folder: Folder, checks: Mapping[Path, Callable[[], bool]]) -> Iterator[str]:
    for path, check in checks.items():
        try:
            if check():
                yield _name(folder, path)
        except UNREADABLE:
            yield f"{_name(folder, path)}, perhaps: it could not be read"


def _users_files(folder: Folder, lists: set[Path], *, models: bool = False) -> Iterator[Path]:
    """The files that are not the saved state, a copy of what it publishes, a list or, unless asked, its `models`."""
    public = folder.path / BUILDS / str(folder.current_id()) / "public"
    for path in files_in(folder.path):
        name = path.relative_to(folder.path)
        ours = str(name) in OWN_FILES - {SETTINGS} or path.name.startswith("~$")
        ours = ours or is_saved(folder, path) or path in lists or (name.parts[0] == MODELS and not models)
        if not (ours or ((public / name).is_file() and filecmp.cmp(public / name, path, shallow=False))):
            yield path


def _name(folder: Folder, path: Path) -> str:
    return path.relative_to(folder.path).as_posix() if path.is_relative_to(folder.path) else str(path)
