"""A shop's past imports: what they cover, the days on which it was closed, and taking the last one back."""

from collections.abc import Sequence
from pathlib import Path

from regulars.core.errors import InputError
from regulars.core.text import listed
from regulars.history.coverage import Coverage, coverage
from regulars.history.records import History, Import
from regulars.history.refusals import combined
from regulars.history.settings import Closure, HistorySettings
from regulars.ingest.settings import SavedAnswers
from regulars.pipeline.reading import saved_answers
from regulars.store.folder import MARKER, Folder, State
from regulars.store.history import load_history, save_history
from regulars.store.settings import read_settings, write_settings


class ImportLog(Coverage):
    """What a shop's history holds."""

    shop: Path
    imports: list[Import]
    closed: list[Closure]
    can_undo: bool
    built: bool
    undone: Import | None = None
    """The import that was just taken back."""
    noted: list[Closure] = []
    """The closures that were just noted."""


def import_log(folder: Folder) -> ImportLog:
    """A shop's imports and coverage, as they stand."""
    history = load_history(_existing(folder), ["days"])
    return ImportLog(
        **dict(shop_coverage(folder, history)),
        shop=folder.path,
        imports=history.imports,
        closed=_closed(folder),
        can_undo=folder.undo_state() is not None,
        built=folder.current_id() is not None,
    )


def shop_coverage(folder: Folder, history: History) -> Coverage:
    """The days that a history covers, given those on which the shop's settings say that it was closed."""
    return coverage(history, _closed(folder))


def note_closed(folder: Folder, closures: Sequence[Closure]) -> None:
    """Add closures to the shop's settings. One that names no source or store of the shop is refused."""
    places = load_history(_existing(folder), ["days"]).days.select("source", "store").unique().rows()
    for closure in closures:
        if closure.source and not any(closure.holds_for(*place) for place in places):
            names = listed(sorted({name for place in places for name in place if name}))
            message = f"--source is {closure.source!r}, which is no source or store of this shop. Choose from {names}."
            raise InputError(message, setting="source_name")
    with folder.locked():
        write_settings(
            folder.path, "history", HistorySettings(closed=list(dict.fromkeys([*_closed(folder), *closures])))
        )


def undo_import(folder: Folder) -> Import:
    """Put the history and the build back as they were before the last import, and give that import.

    Refusals stay, and so do erasures and the ledger. The answers that it saved go, unless they were edited since.
    """
    with _existing(folder).changing() as change:
        if change.undo is None:
            raise InputError(f"{folder.path} has no import to take back: only the last one can be.", setting="undo")
        now, then = load_history(folder, ["refusals"]), load_history(folder, undone=True)
        history = save_history(then.having(refusals=combined(then.refusals, now.refusals)), change)
        build = change.undo.build if change.undo.build and not folder.fault_in(change.undo.build) else None
        change.state, change.undo = State(build, history), None
    (was, became), saved = now.answers, saved_answers(folder.path)
    if saved.about_files() == became:
        write_settings(folder.path, "input", SavedAnswers.checked(saved.about_shop() | was))
    return now.imports[-1]


def _closed(folder: Folder) -> list[Closure]:
    return read_settings(folder.path, "history", HistorySettings).closed


def _existing(folder: Folder) -> Folder:
    if not (folder.path / MARKER).exists():
        folder.current()  # says what is missing
    return folder
