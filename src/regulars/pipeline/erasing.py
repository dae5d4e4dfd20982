"""Erasing customers from a shop: its history, its builds, its campaigns and what the service has recorded."""

import gc
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from regulars.campaigns.erasure import erase_from_campaigns
from regulars.campaigns.store import Store
from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.engine import LocalEngine
from regulars.ingest.clean.forgetting import without_customers
from regulars.offers import purchases
from regulars.store.erased import note_erased
from regulars.store.folder import BUILDS, HISTORY, MARKER, ROWS, Change, Folder, State
from regulars.store.history import load_history, save_history
from regulars.store.ledger import open_ledger
from regulars.store.ledger.erasures import erase_from_service, has_heard_of, wipe_free_space
from regulars.store.scrubbing import copy_without, keys_held

_TABLES = {".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".xls", ".json", ".jsonl", ".gz", ".zip"}
_RELEASE = 60  # seconds that a running service gets to let go of an old build's files, on Windows


class Erasure(Record):
    """What was removed. It names nobody."""

    customers: int
    in_build: int
    in_history: int
    campaigns: int
    service_rows: int
    """Replies, events and places in live tests."""
    not_changed: list[str]
    """Tables in the shop folder that are no part of its saved state, such as exports kept there."""


def erase_customers(
    folder: Folder, ids: Mapping[int, str], report: Callable[[Folder, Path], None], *, force: bool
) -> Erasure:
    """Remove customers for good, and keep them out of later imports.

    Args:
        ids: Each customer's key, and their id as the user wrote it.
        report: Writes the report into the draft of a build.
        force: Whether to accept an id that the shop has never seen.
    """
    folder.current(lines=True)  # refuses a folder that is no shop, before anything is written there
    with folder.locked(), open_ledger(folder.path) as ledger:
        store, engine, keys = Store(ledger, folder.path), LocalEngine(), list(ids)
        in_build = keys_held(folder.current(), keys)
        now, then = (without_customers(load_history(folder, undone=undone), keys, engine) for undone in (False, True))
        for key, one in ids.items():
            if not (force or key in in_build | now.held | then.held or has_heard_of(ledger, key) or store.member(key)):
                raise InputError(
                    f"The shop has no customer {one!r}, so nobody was erased. Check the id, or add --force to keep it "
                    "out of later builds all the same.",
                    setting="customer",
                )
        note_erased(folder.path, keys)
        service_rows = sum(erase_from_service(ledger, key) for key in keys)
        campaigns = sum(erase_from_campaigns(ledger, folder.path, one) for one in ids.values())
        wipe_free_space(ledger)
        with folder.changing(keep_previous=False) as change:  # nothing saved is ever changed, so copies take over
            state, undo = change.state, change.undo
            change.state = State(_copy(change, state.build, keys), state.history and save_history(now.history, change))
            if undo:
                change.undo = State(
                    _copy(change, undo.build, keys), undo.history and save_history(then.history, change)
                )
            report(folder, folder.path / BUILDS / str(change.state.build))
        _clear_remains(folder)
        ours = {written.path.resolve() for written in store.lists()}
    return Erasure(
        customers=len(keys),
        in_build=len(in_build),
        in_history=len(now.held | then.held),
        campaigns=campaigns,
        service_rows=service_rows,
        not_changed=_other_tables(folder, ours),
    )


def _copy(change: Change, build: str | None, keys: Collection[int]) -> str | None:
    """The name of a copy of the build without those customers. A damaged build is dropped."""
    if build is None or change.folder.fault_in(build, lines=True):
        return None
    copy_without(change.folder.path / BUILDS / build, draft := change.draft(BUILDS), keys)
    if (draft / "offers").exists():
        purchases.forget(draft / "offers", keys)
    return draft.name


def _clear_remains(folder: Folder) -> None:
    for unfinished in folder.path.glob(".*.draft.*"):  # left by a command that was killed
        unfinished.unlink()
    deadline = time.monotonic() + _RELEASE
    while old := folder.sweep():
        if time.monotonic() > deadline:
            raise InputError(
                f"{old[0]} is in use and still holds the customer. Close what has it open, and erase again."
            )
        gc.collect()
        time.sleep(0.5)


def _other_tables(folder: Folder, ours: set[Path]) -> list[str]:
    published = {path.name for path in (folder.path / BUILDS).glob("*/public/*")} | {MARKER}
    inside = (path.relative_to(folder.path) for path in folder.path.rglob("*") if path.resolve() not in ours)
    saved = [BUILDS, "uplift", ROWS, *(f"{HISTORY}/{name}" for name in folder.numbered(HISTORY)), *published]
    tables = (path for path in inside if path.suffix.lower() in _TABLES)
    return sorted(path.as_posix() for path in tables if not any(map(path.is_relative_to, saved)))
