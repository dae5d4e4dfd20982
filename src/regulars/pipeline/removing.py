"""Removing whoever is marked as erased from all that a shop holds: its lists, ledger, history and builds."""

import gc
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import polars as pl

from regulars.campaigns.lists import hashed_details
from regulars.core.errors import InputError
from regulars.core.text import plain
from regulars.engine import LocalEngine
from regulars.engine.scratch import clear_abandoned
from regulars.history.ids import keys_of
from regulars.history.marks import Marks
from regulars.history.records import History
from regulars.ingest import Receipt
from regulars.ingest.clean.exclusion import DETAILS, KEYS, details_in, find_erased, marked_details, with_keys
from regulars.ingest.clean.forgetting import without_customers
from regulars.pipeline.builds import scan_customers
from regulars.pipeline.demo_files import demo_files
from regulars.pipeline.finding import Details, build_details
from regulars.store.erased import erased_here, note_erased
from regulars.store.files import clear_drafts, is_draft
from regulars.store.folder import BUILDS, SETTINGS, Change, Folder, State
from regulars.store.history import load_history, save_history
from regulars.store.layout import FORMER_SETTINGS, UNREADABLE, files_in, written_lists
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.erasures import add_marks, blob_rows, delete_people, marked_keys, stored_marks
from regulars.store.list_files import drop_rows
from regulars.store.named_in_settings import drop_from_settings
from regulars.store.scrubbing import copy_without, keys_held
from regulars.store.stages import clear_stages
from regulars.store.traces import Traces, damaged

Report = Callable[[Folder, Path], None]
"""Writes the report into the draft of a build."""
_RELEASE = 60  # seconds that a running service gets to let go of an old build's files, on Windows


class Holdings:
    """What a shop holds of people, in its history and builds (also those kept for undoing) and in its ledger.

    The folder must be locked.
    """

    def __init__(self, folder: Folder, ledger: Ledger) -> None:
        self.folder, self.ledger, self.engine = folder, ledger, LocalEngine()
        self.now, self.then = load_history(folder), load_history(folder, undone=True)
        names = {state.build for state in (folder.state(), folder.undo_state()) if state and state.build}
        self.builds = [folder.path / BUILDS / name for name in names if not folder.fault_in(name, lines=True)]
        self.marks = stored_marks(ledger).union(erased_here(folder.path).values)

    def details(self, wanted: Details) -> pl.DataFrame:
        """What `wanted` keeps of everyone's details `with_keys`, and whether each row is `in_history`."""

        def elsewhere() -> Iterator[pl.DataFrame]:
            for build in self.builds:
                yield from build_details(build)
            for _, rows in blob_rows(self.ledger, [*DETAILS, *KEYS]):
                if "customer" in rows:
                    yield with_keys(rows.drop("key", strict=False))
                elif "address" in rows:  # a week keeps only the key of the address that it wrote to
                    yield pl.concat([with_keys(rows.clear()), rows.drop_nulls("address")], how="diagonal")

        kept = details_in(self._both(), wanted, self.engine).drop("stored").with_columns(in_history=True)
        return pl.concat([kept, *map(wanted, elsewhere())], how="diagonal").unique()

    def remove(self, marks: Marks, report: Report) -> tuple[Traces, Counter[str]]:
        """Remove those who are marked. Gives what to look for afterwards, and the rows that each ledger table lost.

        The history goes last, as it is what tells how they appear elsewhere. So this can be run again after a kill.
        """
        erased = find_erased(self._both(), marks, self.engine)
        self.marks = marks = note_erased(self.folder.path, marks.adding(erased.to_mark()))
        add_marks(self.ledger, marks)
        traces = self._traces(marks)
        lists = [one.path for one in written_lists(self.folder.path, self.ledger) if one.own]
        settings = (self.folder.path / name for name in (SETTINGS, FORMER_SETTINGS))
        for drop, paths in (drop_rows, [*lists, *demo_files(self.folder, self.now)]), (drop_from_settings, settings):
            for path in paths:
                with suppress(InputError, *UNREADABLE):  # the check afterwards names it
                    drop(path, traces)
        deleted = delete_people(self.ledger, marked_keys(self.ledger, marks))
        with self.folder.changing(keep_previous=False) as change:  # nothing saved is ever changed, so copies take over

            def copied(state: State, history: History) -> State:
                name = state.history and save_history(without_customers(history, erased, self.engine), change)
                return State(self._copy(change, state.build, report), name)

            change.state = copied(change.state, self.now)
            change.undo = change.undo and copied(change.undo, self.then)
        self._clear_leftovers()
        return traces, deleted

    def _both(self) -> History:
        """One history with the rows and details of both, good only for looking people up."""
        shared = {part.path for part in self.now.parts()}
        older = self.then.with_parts(lambda part: None if part.path in shared else part)
        tables = {
            name: [getattr(one, name) for one in (self.now, older)] for name in ("people", "contacts", "refusals")
        }
        known = {name: [table for table in both if table is not None] for name, both in tables.items()}
        joined = {name: pl.concat(some, how="diagonal_relaxed") for name, some in known.items() if some}
        return self.now.having(exports=[*self.now.exports, *older.exports], **joined)

    def _traces(self, marks: Marks) -> Traces:
        details = self.details(partial(marked_details, marks))
        theirs = details.filter(pl.col("key").is_null() | Traces(marks).in_keys(details["key"]))
        texts = pl.concat([theirs["customer"], theirs["email"]]).drop_nulls().unique()
        spellings = pl.Series([one for text in texts for one in damaged(text)], dtype=pl.String)
        for build in self.builds if len(spellings) else ():  # without its zeros, an id may be another customer's
            spellings = spellings.filter(
                ~spellings.is_in(scan_customers(build).select("customer").collect().to_series().implode())
            )
        codes = {one.country_code for one in written_lists(self.folder.path, self.ledger)}
        hashes = {
            one
            for code in {None, *codes}
            for one in hashed_details(theirs.with_columns(email=pl.coalesce("email", "customer")), code)
        }
        headers = {plain(one.columns["customer"]) for one in self._both().exports if "customer" in one.columns}
        return Traces(marks, {*spellings, *hashes}, headers)

    def _copy(self, change: Change, name: str | None, report: Report) -> str | None:
        """The name of a copy of the build without the marked customers. A damaged build is dropped."""
        if (build := self.folder.path / BUILDS / str(name)) not in self.builds:
            return None
        keys: Collection[int] = keys_held(build, self.marks)
        copy_without(build, draft := change.draft(BUILDS), keys)
        if (draft / "offers").exists():
            from regulars.offers import purchases  # loads SciPy

            purchases.forget(draft / "offers", keys)
        if keys:  # its sample orders may be theirs
            Receipt.load(draft / "receipt").model_copy(update={"samples": []}).save(draft / "receipt")
        report(self.folder, draft)
        return draft.name

    def _clear_leftovers(self) -> None:
        """Delete old builds, and the drafts and shards of commands that were killed."""
        for written in (one for one in written_lists(self.folder.path, self.ledger) if one.own):
            clear_drafts(written.path)
        for draft in filter(is_draft, files_in(self.folder.path)):
            draft.unlink(missing_ok=True)
        clear_stages(self.folder.path)
        clear_abandoned()
        clear_abandoned(self.folder.path.parent)  # Spark's
        deadline = time.monotonic() + _RELEASE
        while self.folder.sweep() and time.monotonic() < deadline:
            gc.collect()
            time.sleep(0.5)


def finish_erasures(folder: Folder, ledger: Ledger, report: Report) -> None:
    """Remove anyone whom a build still has though they are erased: on another host, before a kill, or by another id."""
    with folder.locked():
        marks = stored_marks(ledger)
        names = {state.build for state in (folder.state(), folder.undo_state()) if marks and state and state.build}
        builds = (folder.path / BUILDS / name for name in names if not folder.fault_in(name))
        tables = (scan_customers(build).select("customer").collect().to_series() for build in builds)
        if any(marks.among(keys_of(ids)) for ids in tables):
            Holdings(folder, ledger).remove(marks, report)
            ledger.forget_deleted()
