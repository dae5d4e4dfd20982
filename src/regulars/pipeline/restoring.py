"""Putting a backup into a shop folder, while keeping whatever has survived of what happened since."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from regulars.core.errors import InputError
from regulars.core.progress import working
from regulars.core.record import Record
from regulars.history.records import History, Import
from regulars.history.refusals import combined
from regulars.pipeline.reading import saved_answers
from regulars.pipeline.removing import Holdings, Report
from regulars.pipeline.survivors import Survivors
from regulars.pipeline.unpacking import Unpacked, unpacked
from regulars.store.erased import erased_here, note_erased
from regulars.store.files import replacing, write_text
from regulars.store.folder import BUILDS, MARKER, SETTINGS, Folder, State
from regulars.store.history import load_history, save_history, whole_history
from regulars.store.layout import FORMER_SETTINGS, LISTS, MODELS, UNREADABLE, kept_files
from regulars.store.ledger import had_ledger
from regulars.store.ledger.copying import descends_from
from regulars.store.ledger.erasures import catch_up, stored_marks
from regulars.store.ledger.identity import adopt, is_older, open_any, read_note
from regulars.store.ledger.merging import merge
from regulars.store.modes import make_folder
from regulars.store.remains import in_other_file
from regulars.store.seals import MANIFEST
from regulars.store.secret import KEY_FILE
from regulars.store.settings import merged_settings, portable_settings
from regulars.store.traces import Traces


class Restoration(Record):
    """What a restore did."""

    shop: Path
    made: datetime
    """When the backup was."""
    history_restored: bool
    """False if only a lost ledger or key was put back."""
    missing: list[str]
    """Which of `erasures`, `refusals`, `campaigns`, `events` and `orders` may have been made since, and are lost."""
    dropped: list[str]
    """The files that were imported since, and are no longer in the history."""
    can_undo: bool
    clashes: list[str]
    """Campaigns, weeks and live tests that were drawn again under the same name. One draw of each is kept."""
    withheld: list[str]
    """The user's own files in the backup that hold an erased person, and were not put back."""
    former_settings: Path | None
    """Where the settings that the backup's replaced are kept, if they differed."""


def restore_shop(path: Path, folder: Folder, report: Report, *, replace: bool, local_ledger: bool) -> Restoration:
    """Restore a backup. Each step can be repeated, and the history and build change last and together.

    Args:
        replace: Whether a shop that is there may be set back.
        local_ledger: Whether a PostgreSQL ledger may become a file, when no URL is set.
    """
    with unpacked(path) as backup:
        found = Survivors(folder, backup, replace=replace, local_ledger=local_ledger)
        folder.take_over()
        with folder.locked(), working("Restoring"):
            write_text(folder.path / KEY_FILE, (backup.folder.path / KEY_FILE).read_text(encoding="ascii"))
            knows_erasures = found.same_shop and had_ledger(folder.path)
            traces = _remove_erased(backup, folder, found)
            found.set_aside_damage()
            whole, clashes = _restore_ledger(backup, folder, found)
            withheld = list(_restore_files(backup.folder, folder, traces))
            former = _keep_settings(backup.folder, folder) if found.wholly and found.occupied else None
            since, can_undo = (
                _restore_state(backup.folder, folder, path.name, found, report) if found.wholly else ([], False)
            )
    missing = [] if whole else [*["erasures"] * (not knows_erasures), "refusals", "campaigns", "events"]
    return Restoration(
        shop=folder.path,
        made=backup.contents.made,
        history_restored=found.wholly,
        missing=missing + ["orders"] * (since is None),
        dropped=[file for one in since or () if not one.restored for file in one.files],
        can_undo=can_undo,
        clashes=clashes,
        withheld=withheld,
        former_settings=former,
    )


def _remove_erased(backup: Unpacked, folder: Folder, found: Survivors) -> Traces | None:
    """Take everyone who is erased out of the temporary copy, so that they never reach the shop."""
    marks = stored_marks(backup.ledger).union(erased_here(backup.folder.path).values | erased_here(folder.path).values)
    if not (marks := marks.union(found.marks)):
        return None
    traces, _ = Holdings(backup.folder, backup.ledger).remove(marks, lambda *_: None)
    note_erased(folder.path, traces.marks)
    return traces


def _restore_ledger(backup: Unpacked, folder: Folder, found: Survivors) -> tuple[bool, list[str]]:
    """Whether the shop's ledger has come through whole, and the campaigns that clash."""
    note = read_note(folder.path)
    wanted = note.id if note else found.ledger_id or backup.ledger.id  # by which the shop's other hosts know it
    with open_any(folder.path) as ledger:
        whole = ledger.id == wanted and descends_from(ledger, backup.contents.id) and not is_older(ledger, note)
        if found.ledger_id:  # now, as the marks that a merge brings would say that it had been done
            catch_up(ledger, erased_here(folder.path))
        clashes = [] if whole else merge(backup.ledger, ledger, wanted)
        if not (whole and note):
            adopt(folder.path, ledger, inheriting=True)
        catch_up(ledger, erased_here(folder.path))
    return whole, clashes


def _restore_files(backup: Folder, folder: Folder, traces: Traces | None) -> Iterator[str]:
    """Put back the files that are gone. Gives those that are withheld."""
    files = [(file, file.relative_to(backup.path)) for file in kept_files(backup)]
    models = {
        name.parts[:2]
        for _, name in files
        if name.parts[0] == MODELS and (folder.path / Path(*name.parts[:2]) / MARKER).exists()
    }
    for file, name in reversed(files):  # a model's marker comes last
        if (folder.path / name).exists() or name.parts[:2] in models:
            continue
        with suppress(*UNREADABLE):
            if traces and in_other_file(file, traces, is_list=name.parts[0] == LISTS):
                yield name.as_posix()
                continue
        make_folder((folder.path / name).parent)
        with replacing(folder.path / name) as draft:
            shutil.copyfile(file, draft)


def _keep_settings(backup: Folder, folder: Folder) -> Path | None:
    if (former := portable_settings(folder.path)) == portable_settings(backup.path):
        return None
    write_text(kept := folder.path / FORMER_SETTINGS, former)
    return kept


def _restore_state(
    backup: Folder, folder: Folder, name: str, found: Survivors, report: Report
) -> tuple[list[Import] | None, bool]:
    """Gives the imports that were made since, if that is known, and whether the restore can be undone."""
    history, now, can_undo = load_history(backup), None, False
    with suppress(InputError):  # of a damaged history, as much as can be read
        if folder.state().history:
            now = load_history(folder, ["refusals"])
            can_undo = now.imports != history.imports and bool(whole_history(folder).parts())
    since = None if now is None else [one for one in now.imports if one not in history.imports]
    if now is not None:
        history = _with_refusals(history, now)
    if can_undo:
        history = _with_restore(history, name, (saved_answers(folder.path), saved_answers(backup.path)))
    write_text(folder.path / SETTINGS, merged_settings(backup.path, folder.path, only_ledger=found.occupied))
    with folder.changing(keep_previous=False) as change:
        before, build = change.state, change.draft(BUILDS) if backup.current_id() else None
        if build:
            shutil.copytree(backup.current(), build, dirs_exist_ok=True, ignore=shutil.ignore_patterns(MANIFEST))
            report(folder, build)
        has_history = backup.state().history or now is not None
        change.state = State(build.name if build else None, save_history(history, change) if has_history else None)
        change.undo = before if can_undo else None
    return since, can_undo


def _with_refusals(history: History, now: History) -> History:
    """The history with the later refusals. A yes that was heard since lifts none of them when it is added again."""
    tables = [one for one in (*now.former_digests, *now.people_digests) if one not in history.people_digests]
    cursors = {
        name: cursor if cursor == now.cursors.get(name) else cursor.model_copy(update={"heard": None})
        for name, cursor in history.cursors.items()
    }
    former = list(dict.fromkeys([*history.former_digests, *tables]))
    return history.having(refusals=combined(history.refusals, now.refusals), former_digests=former, cursors=cursors)


def _with_restore(history: History, name: str, answers: tuple) -> History:
    """The history with the restore as its last import, which is what an undo takes back."""
    orders = int(history.days["orders"].sum())
    record = Import(
        number=history.next_import, day=date.today(), replaced=True, restored=True, files=[name], orders=orders
    )
    return history.having(imports=[*history.imports, record], answers=tuple(one.about_files() for one in answers))
