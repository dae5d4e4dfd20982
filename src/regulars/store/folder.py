"""A saved folder: builds and histories that never change, of which one small file names the current ones."""

import json
import re
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from regulars.core.errors import DamagedError, InputError
from regulars.core.progress import log
from regulars.store.files import is_draft, replacing, write_text
from regulars.store.modes import MARKER as MARKER
from regulars.store.modes import give_all, make_file, make_folder
from regulars.store.seals import damage, seal

FORMAT = 2
SETTINGS = "regulars.toml"
BUILDS, HISTORY = "builds", "history"
LINES = "orders"
"""The folder of a build that holds its clean lines."""
ROWS, ROWS_USED = f"{HISTORY}/orders", "orders.txt"
"""The folder of the history's rows, and the list that each state of the history has of those that it uses."""
Kind = Literal["shop", "repeat", "uplift"]
_COMMANDS = {"shop": "regulars build", "repeat": "regulars repeat", "uplift": "regulars uplift fit"}
_PREFIXES = {BUILDS: "", HISTORY: "state-"}  # the user may have had a folder of dated exports called history
ROWS_FILE = "[0-9a-f]" * 32 + ".parquet"
RUN_LOG, RUN_LOCK = ".runs.json", ".run.lock"
_HARMLESS = {SETTINGS, ".DS_Store", "Thumbs.db", "desktop.ini", "lost+found", ".secrets", ".lock", ".ledger.lock"}
_HARMLESS |= {RUN_LOG, RUN_LOCK}


def check_files(home: Path, wanted: Callable[[str], bool]) -> None:
    """Refuse a shop's build, or a state of its history, unless the files that are `wanted` match their checksums."""
    if not (fault := damage(home, wanted)):
        return
    if home.parent.name == BUILDS:
        raise DamagedError(f"The build in {home} is damaged ({fault}). Build it again: the history is kept.")
    raise DamagedError(
        f"The shop's history in {home} is damaged ({fault}). Run `regulars restore BACKUP SHOP --replace`, or "
        "build again from all your exports with --replace.",
        history=True,
    )


class State(NamedTuple):
    """The names of a build and of the history that goes with it."""

    build: str | None = None
    history: str | None = None


class Change:
    """What a folder is to become: its `state`, and the one that `undo` would bring back."""

    def __init__(self, folder: "Folder") -> None:
        self.folder, self.state, self.undo = folder, folder.state(), folder.undo_state()
        self.drafts: list[Path] = []

    def draft(self, home: str) -> Path:
        """A new, empty folder among the `BUILDS` or in the `HISTORY`, which is sealed if the change is made."""
        taken = ["0", *filter(None, [self.state.build] * (home == BUILDS)), *self.folder.numbered(home)]
        number = max(int(name.removeprefix(_PREFIXES[home])) for name in taken) + 1
        self.drafts.append(draft := self.folder.path / home / f"{_PREFIXES[home]}{number:06}")
        make_folder(draft.parent)
        draft.mkdir(0o700)
        return draft

    def new_build(self) -> Path:
        """A draft that is to be the current build. What it has under `public/` is then published at the root."""
        ((draft := self.draft(BUILDS)) / "public").mkdir()
        self.state = self.state._replace(build=draft.name)
        return draft


class Folder:
    """The output of `build`, `repeat` or `uplift fit`. Each kind refuses the others' folders."""

    def __init__(self, path: str | Path, kind: Kind = "shop") -> None:
        self.path, self.kind = Path(path).absolute(), kind

    def check_writable(self, beside: Collection[str] = ()) -> None:
        """Refuse a place that holds someone else's files, another kind of output or a newer format."""
        if (self.path / MARKER).exists():
            self._marker()
        elif self.path.is_file():
            raise InputError(f"{self.path} is a file. Give --out a new or empty folder.", setting="out")
        else:
            self.check_empty(beside, "Give --out a new or empty folder.", "out")

    def check_empty(self, but: Collection[str], remedy: str, setting: str) -> None:
        """Refuse a place that holds anything but those names, the settings and what a kill leaves."""
        if others := sorted({path.name for path in self.path.glob("*") if not is_draft(path)} - {*_HARMLESS, *but}):
            message = f"{self.path} holds files that Regulars did not write, such as {others[0]!r}. {remedy}"
            raise InputError(message, setting=setting)

    def claim(self, beside: Collection[str] = ()) -> None:
        """Make the folder ours, if it is not yet. It may hold the user's files of the names in `beside`."""
        self.check_writable(beside)
        if not (self.path / MARKER).exists():
            self.take_over()
            if self.kind == "shop":  # at once, so that every copy of the folder has the same
                from regulars.store.secret import own_secret

                own_secret(self.path)

    def take_over(self) -> None:
        """Give the folder a marker if it has none, whatever else it holds."""
        if not (self.path / MARKER).exists():
            make_folder(self.path)
            self._point_to(State(None, self._last_history()), None)

    def current_id(self) -> str | None:
        """The name of the current build, if there is one. Cheap enough to poll."""
        return self._marker()["current"] if (self.path / MARKER).exists() else None

    def state(self) -> State:
        """The current build and history. A marker that was written by hand leaves the history to be found."""
        if not (self.path / MARKER).exists():
            return State()
        marker = self._marker()
        return State(marker["current"], marker["history"] if "history" in marker else self._last_history())

    def undo_state(self) -> State | None:
        """The state before the last import, while that can be taken back."""
        undo = self._marker().get("undo") if (self.path / MARKER).exists() else None
        return State(*undo) if undo else None

    def numbered(self, home: str) -> list[str]:
        """The names of the builds, or of the history's states, that are on the disk."""
        names = (path.name for path in (self.path / home).glob("*"))
        return sorted(name for name in names if re.fullmatch(rf"{_PREFIXES[home]}\d{{6,}}", name))

    def fault_in(self, build: str, *, lines: bool = False) -> str | None:
        """What is wrong with a build, if anything. Its clean `lines` are large, so they are checked only if asked."""
        return damage(self.path / BUILDS / build, lambda file: lines or not file.startswith(f"{LINES}/"))

    def current(self, *, lines: bool = False) -> Path:
        """The current build's folder, once its files have matched their checksums; see `fault_in` for `lines`."""
        name = self.current_id()
        if name is None:
            raise InputError(f"{self.path} holds no build. Make one with `{_COMMANDS[self.kind]} FILE --out DIR`.")
        if fault := self.fault_in(name, lines=lines):
            raise DamagedError(
                f"The build in {self.path / BUILDS / name} is damaged ({fault}). Run `{_COMMANDS[self.kind]}` again "
                "with this folder as --out: the history, the settings and the ledger are kept."
            )
        return self.path / BUILDS / name

    def previous(self) -> Path | None:
        """The current build, for a new one to learn from; None if there is none or it is damaged."""
        try:
            return self.current() if self.current_id() else None
        except InputError:
            log.warning("The previous build is damaged, so nothing is carried over from it.")
            return None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out of the folder."""
        from filelock import FileLock, Timeout

        try:
            held = FileLock(make_file(self.path / ".lock"), timeout=0, is_singleton=True).acquire()
        except Timeout:
            raise InputError(f"Another command is writing to {self.path}. Try again when it ends.") from None
        with held:
            yield

    @contextmanager
    def changing(self, *, keep_previous: bool = True) -> Iterator[Change]:
        """Yield a change, which is made whole if the block succeeds, and otherwise not at all.

        The previous build is kept for a service that is still loading it, unless told not to be.
        """
        self.claim()
        with self.locked():
            self._clear_unfinished()
            change, on_disk = Change(self), self.numbered(BUILDS)
            before, published = change.state.build, self._public(change.state.build)
            try:
                yield change
                for draft in change.drafts:
                    seal(draft, FORMAT)
                    give_all(draft)
                self._publish(change)
            except BaseException:
                self.sweep(keep=on_disk)
                raise
            for name in published.keys() - self._public(change.state.build):  # it would pass for part of the new build
                (self.path / name).unlink(missing_ok=True)
            self.sweep(keep=[before] if keep_previous else [])

    @contextmanager
    def new_build(self, *, keep_previous: bool = True) -> Iterator[Path]:
        """Yield an empty folder that becomes the current build if the block succeeds. The history stays as it is."""
        with self.changing(keep_previous=keep_previous) as change:
            yield change.new_build()

    def sweep(self, keep: Collection[str | None] = ()) -> list[Path]:
        """Delete what is neither current, nor kept for undoing, nor a build to `keep`. Gives whatever would not go."""
        builds, histories = zip(self.state(), self.undo_state() or State(), strict=True)
        old = [self.path / BUILDS / name for name in self.numbered(BUILDS) if name not in (*builds, *keep)]
        old += [self.path / HISTORY / name for name in self.numbered(HISTORY) if name not in histories]
        for path in old:
            shutil.rmtree(path, ignore_errors=True)
        homes = [self.path / HISTORY / name for name in histories if name]
        if not any(damage(home, ROWS_USED.__eq__) for home in homes):
            used = {name for home in homes for name in (home / ROWS_USED).read_text(encoding="utf-8").split()}
            for path in (path for path in (self.path / ROWS).glob(ROWS_FILE) if path.name not in used):
                old.append(path)
                with suppress(OSError):
                    path.unlink()
        return [path for path in old if path.exists()]

    def _last_history(self) -> str | None:
        sealed = (name for name in reversed(self.numbered(HISTORY)) if not damage(self.path / HISTORY / name, bool))
        return next(sealed, None)

    def _clear_unfinished(self) -> None:
        """Delete what a killed command was writing, which may be what has filled the disk."""
        for path in filter(is_draft, self.path.glob(".*")):
            if not path.name.startswith((".ledger.", ".erased.", ".erasure.")):  # the service may be writing these
                path.unlink(missing_ok=True)
        if (current := self.current_id()) and max(self.numbered(BUILDS), default="") > current:
            self.sweep(keep=[name for name in self.numbered(BUILDS) if name < current])

    def _public(self, build: str | None) -> dict[str, Path]:
        return {file.name: file for file in sorted((self.path / BUILDS / str(build) / "public").glob("*"))}

    def _publish(self, change: Change) -> None:
        """Copy the public files beside their places, make the change, then let the copies take those places."""
        with ExitStack() as published:
            for name, file in self._public(change.state.build).items():
                shutil.copyfile(file, published.enter_context(replacing(self.path / name)))
            self._point_to(change.state, change.undo)

    def _point_to(self, state: State, undo: State | None) -> None:
        marker = {"kind": self.kind, "format": FORMAT, "current": state.build, "history": state.history, "undo": undo}
        write_text(self.path / MARKER, json.dumps(marker) + "\n")

    def _marker(self) -> dict[str, Any]:
        try:
            marker = json.loads((self.path / MARKER).read_bytes())
            newer = marker["format"] > FORMAT
            if not newer:
                maker = _COMMANDS[marker["kind"]]
                for name in (marker["current"], marker.get("history"), *State(*marker.get("undo") or ())):
                    int(str(name or 0).removeprefix(_PREFIXES[HISTORY]))
        except (ValueError, KeyError, TypeError):
            whole = json.dumps({"kind": self.kind, "format": FORMAT, "current": None})
            raise InputError(
                f"{self.path / MARKER} is damaged. Replace its text with {whole} and run "
                f"`{_COMMANDS[self.kind]}` again: the history, the settings and the ledger are kept."
            ) from None
        if newer:
            raise InputError(
                f"{self.path} was saved in format {marker['format']} by a newer Regulars; this one reads format "
                f"{FORMAT}. Upgrade Regulars, or use another folder."
            )
        if marker["kind"] != self.kind:
            raise InputError(f"{self.path} belongs to `{maker}`, not `{_COMMANDS[self.kind]}`. Use another folder.")
        return marker
