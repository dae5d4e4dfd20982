"""A shop's past imports: what they cover, the days on which it was closed, and taking the last one back."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import polars as pl

from regulars.core.errors import InputError
from regulars.core.text import listed
from regulars.history.coverage import Coverage
from regulars.history.records import History, Import
from regulars.history.refusals import combined
from regulars.history.settings import Closure, HistorySettings
from regulars.ingest.settings import SavedAnswers
from regulars.pipeline.reading import closures_of, saved_answers, shop_coverage
from regulars.store.folder import MARKER, Folder, State
from regulars.store.history import load_history, save_history
from regulars.store.settings import write_settings

EDGE_DAYS = 2
"""A closure may begin and end on a day that has orders."""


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
        closed=closures_of(folder),
        can_undo=folder.undo_state() is not None,
        built=folder.current_id() is not None,
    )


def note_closed(folder: Folder, closures: Sequence[Closure]) -> None:
    """Add closures to the shop's settings, unless one names no source or store of the shop, or its orders belie it."""
    days = load_history(_existing(folder), ["days"]).days
    places = days.select("source", "store").unique().rows()
    for closure in closures:
        own = [place for place in places if closure.holds_for(*place)]
        if closure.source and not own:
            names = listed(sorted({name for place in places for name in place if name}))
            message = f"--source is {closure.source!r}, which is no source or store of this shop. Choose from {names}."
            raise InputError(message, setting="source_name")
        inside = days.filter(pl.col("day").is_between(closure.first, closure.last or date.max))
        selling = sorted({day for source, store, day, _ in inside.iter_rows() if (source, store) in own})
        if len(selling) > EDGE_DAYS:
            raise InputError(
                f"The history has orders on {len(selling):,} of those days, from {selling[0]} to {selling[-1]}. Give "
                "only days on which nothing was sold, with --source NAME if one store or source was closed.",
                setting="closed",
            )
    with folder.locked():
        closed = list(dict.fromkeys([*closures_of(folder), *closures]))
        write_settings(folder.path, "history", HistorySettings(closed=closed))


def forget_closed(folder: Folder, closure: Closure) -> None:
    """Take a closure out of the shop's settings."""
    with folder.locked():
        closed = [one for one in closures_of(folder) if one != closure]
        write_settings(folder.path, "history", HistorySettings(closed=closed))


def undo_import(folder: Folder) -> tuple[Import, History]:
    """Put the history and the build back as they were before the last import. Gives that import, and what it left.

    Refusals stay, and so do erasures and the ledger. The answers that it saved go, unless they were edited since.
    """
    with _existing(folder).changing() as change:
        if change.undo is None:
            raise InputError(f"{folder.path} has no import to take back: only the last one can be.", setting="undo")
        now, then = load_history(folder, ["refusals", "days"]), load_history(folder, undone=True)
        history = save_history(then.having(refusals=combined(then.refusals, now.refusals)), change)
        build = change.undo.build if change.undo.build and not folder.fault_in(change.undo.build) else None
        change.state, change.undo = State(build, history), None
    (was, became), saved = now.answers, saved_answers(folder.path)
    if saved.about_files() == became:
        write_settings(folder.path, "input", SavedAnswers.checked(saved.about_shop() | was))
    return now.imports[-1], now


def _existing(folder: Folder) -> Folder:
    if not (folder.path / MARKER).exists():
        folder.current()  # says what is missing
    return folder
