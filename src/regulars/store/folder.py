"""A saved folder: immutable builds, of which one small file names the current one."""

import json
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal

from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.store.files import flush, replacing, write_text

FORMAT = 2
MARKER = "regulars.json"
MANIFEST = "manifest.json"
SETTINGS = "regulars.toml"
Kind = Literal["shop", "repeat", "uplift"]
_COMMANDS = {"shop": "regulars build", "repeat": "regulars repeat", "uplift": "regulars uplift fit"}
_HARMLESS = {SETTINGS, ".DS_Store", "Thumbs.db", "desktop.ini"}


class Folder:
    """The output of `build`, `repeat` or `uplift fit`. Each kind refuses the others' folders."""

    def __init__(self, path: str | Path, kind: Kind = "shop") -> None:
        self.path, self.kind = Path(path).absolute(), kind

    def check_writable(self) -> None:
        """Refuse a place that holds someone else's files, another kind of output or a newer format."""
        if (self.path / MARKER).exists():
            self._marker()
        elif self.path.is_file():
            raise InputError(f"{self.path} is a file. Give --out a new or empty folder.")
        elif self.path.exists() and (others := sorted({p.name for p in self.path.iterdir()} - _HARMLESS)):
            raise InputError(
                f"{self.path} holds files that Regulars did not write, such as {others[0]!r}. "
                "Give --out a new or empty folder."
            )

    def claim(self) -> None:
        """Make the folder ours, if it is not yet."""
        self.check_writable()
        if not (self.path / MARKER).exists():
            self.path.mkdir(parents=True, exist_ok=True)
            self._point_to(None)

    def current_id(self) -> str | None:
        """The name of the current build, if there is one. Cheap enough to poll."""
        return self._marker()["current"] if (self.path / MARKER).exists() else None

    def current(self) -> Path:
        """The current build's folder, once every file in it has matched its checksum."""
        name = self.current_id()
        if name is None:
            raise InputError(f"{self.path} holds no build. Make one with `{_COMMANDS[self.kind]} FILE --out DIR`.")
        build = self.path / "builds" / name
        try:
            sums = dict(json.loads((build / MANIFEST).read_bytes())["files"])
            fault = next((f"{file} has changed" for file in sums if _checksum(build / file) != sums[file]), None)
        except (OSError, ValueError, KeyError, TypeError) as error:
            fault = str(error)
        if fault:
            raise InputError(
                f"The build in {build} is damaged ({fault}). Run `{_COMMANDS[self.kind]}` again with this folder "
                "as --out: settings and the ledger are kept."
            )
        return build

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
            held = FileLock(self.path / ".lock", timeout=0, is_singleton=True).acquire()
        except Timeout:
            raise InputError(f"Another command is writing to {self.path}. Try again when it ends.") from None
        with held:
            yield

    @contextmanager
    def new_build(self, *, keep_previous: bool = True) -> Iterator[Path]:
        """Yield an empty folder that becomes the current build if the block succeeds.

        What the block writes under `public/` is then published at the root. One earlier build is kept for a
        service that is still loading it.
        """
        self.claim()
        with self.locked():
            builds, before = self.path / "builds", self.current_id()
            taken = [before or "0", *(p.name for p in builds.glob("[0-9]*"))]
            draft = builds / f"{max(int(name) for name in taken if name.isdigit()) + 1:06}"
            (draft / "public").mkdir(parents=True)
            try:
                yield draft
                _seal(draft)
                self._publish(draft)
            except BaseException:
                if self.current_id() != draft.name:
                    shutil.rmtree(draft, ignore_errors=True)
                raise
            for file in (builds / str(before) / "public").glob("*"):
                if not (draft / "public" / file.name).exists():  # it would pass for part of the new build
                    (self.path / file.name).unlink(missing_ok=True)
            for old in builds.glob("[0-9]*"):
                if old != draft and not (keep_previous and old.name == before):
                    shutil.rmtree(old, ignore_errors=True)

    def _publish(self, build: Path) -> None:
        """Copy the public files beside their places, make the build current, then let the copies take those places."""
        with ExitStack() as published:
            for file in sorted((build / "public").iterdir()):
                shutil.copyfile(file, published.enter_context(replacing(self.path / file.name)))
            self._point_to(build.name)

    def _point_to(self, build: str | None) -> None:
        write_text(self.path / MARKER, json.dumps({"kind": self.kind, "format": FORMAT, "current": build}) + "\n")

    def _marker(self) -> dict[str, Any]:
        try:
            marker = json.loads((self.path / MARKER).read_bytes())
            newer = marker["format"] > FORMAT
            if not newer:
                maker = _COMMANDS[marker["kind"]]
                int(marker["current"] or 0)
        except (ValueError, KeyError, TypeError):
            whole = json.dumps({"kind": self.kind, "format": FORMAT, "current": None})
            raise InputError(
                f"{self.path / MARKER} is damaged. Replace its text with {whole} and run "
                f"`{_COMMANDS[self.kind]}` again: settings and the ledger are kept."
            ) from None
        if newer:
            raise InputError(
                f"{self.path} was saved in format {marker['format']} by a newer Regulars; this one reads format "
                f"{FORMAT}. Upgrade Regulars, or use another folder."
            )
        if marker["kind"] != self.kind:
            raise InputError(f"{self.path} belongs to `{maker}`, not `{_COMMANDS[self.kind]}`. Use another folder.")
        return marker


def _checksum(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            total = zlib.crc32(chunk, total)
    return total


def _seal(build: Path) -> None:
    files = sorted(path for path in build.rglob("*") if path.is_file())
    for path in files:
        flush(path)
    sums = {path.relative_to(build).as_posix(): _checksum(path) for path in files}
    write_text(build / MANIFEST, json.dumps({"format": FORMAT, "files": sums}, indent=1))
