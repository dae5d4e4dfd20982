"""Your data: what the history covers, undoing an import, closed days, segments' names, and backups."""

import shutil
from datetime import date

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

from regulars.api.backup import backup, restore
from regulars.api.imports import imports
from regulars.api.report import write_report
from regulars.app.forms import Form, run
from regulars.app.jobs import Done
from regulars.app.screens.adding import rebuild
from regulars.app.visit import Visiting
from regulars.core.errors import InputError
from regulars.history.settings import Closure
from regulars.pipeline.imports import forget_closed
from regulars.pipeline.reading import closures_of
from regulars.pipeline.renaming import rename_segments
from regulars.report.imports import log_blocks
from regulars.requests.shop import RestoreRequest

router = APIRouter()


@router.get("/data")
def data(visit: Visiting) -> Response:
    """The imports and the receipt."""
    log, page = imports(visit.desk.folder.path), visit.desk.shop().pages["your-data"]
    history = log_blocks(log)[:1]
    return visit.page("data", page.title, page=page, log=log, history=history, state=visit.desk.folder.state().history)


@router.get("/data/files/{name}")
def table(visit: Visiting, name: str) -> Response:
    """One of the build's own files."""
    if name not in ("customers.csv", "excluded.csv", "report.html"):
        raise HTTPException(404)
    return FileResponse(visit.desk.shop().folder.path / name, filename=name)


@router.post("/data/undo")
def undo(visit: Visiting) -> Response:
    """Take back the import that the form's page showed as the last."""

    def work() -> Done:
        if visit.form.get("state") != visit.desk.folder.state().history:
            raise InputError("The history has changed since that page was opened, so nothing was taken back.")
        log = imports(visit.desk.folder.path, undo=True)
        return Done(log_blocks(log)[0].text, "/data" if log.built else "/")  # type: ignore[union-attr]

    return visit.start("Taking the import back", work, "/data")


@router.post("/data/build")
def build_again(visit: Visiting) -> Response:
    """Build from the history alone."""
    return visit.start("Building your shop", lambda: rebuild(visit.desk), "/data", stoppable=True)


@router.post("/data/backup")
def back_up(visit: Visiting) -> Response:
    """Write a backup to download."""
    desk = visit.desk

    def work() -> Done:
        shutil.rmtree(desk.downloads, ignore_errors=True)
        desk.downloads.mkdir()
        made = backup(desk.folder.path, desk.downloads / f"regulars-backup-{date.today()}.zip")
        return Done("The backup is ready. It holds personal data: keep it private, on another disk.", files=[made.file])

    return visit.start("Backing up", work, "/data", stoppable=True)


@router.get("/data/restore")
def restoring(visit: Visiting) -> Response:
    """The form for a backup's file."""
    return visit.page("restore", "Restore a backup")


@router.post("/data/restore")
def restore_backup(visit: Visiting) -> Response:
    """Make the shop what the backup holds, unless it has changed since the form was shown."""

    def work() -> Done:
        if visit.desk.place == "demo":
            raise InputError("Nothing of the demo is kept. Choose “Use my own orders” first.")
        if not visit.form.get("file"):
            raise InputError("Choose the backup's file.", setting="file")
        if visit.form.get("state") != (visit.desk.folder.state().history or ""):
            raise InputError("The history has changed since that page was opened, so nothing was restored.")
        request = visit.request(RestoreRequest, replace=True)
        restored = run(restore, request)
        request.file.unlink()
        return Done(then="/data", result=restored)

    return visit.start("Restoring the backup", work, "/data/restore")


@router.get("/data/closed")
def closed(visit: Visiting) -> Response:
    """The form for days on which nothing was sold, with the history's gaps to tick, and the days that are marked."""
    log = imports(visit.desk.shop())
    gaps = [log.closure_for(gap) for gap in log.gaps]
    visit.fill(Form())
    return visit.page("closed", "Closed days", gaps=_in_words(gaps), marked=_in_words(log.closed))


def _key(closure: Closure) -> str:
    return f"{closure.first}..{closure.last or ''} {closure.source or ''}".strip()


def _in_words(closures: list[Closure]) -> dict[str, str]:
    def words(one: Closure) -> str:
        days = dict.fromkeys(f"{day:%a} {day.day} {day:%b %Y}" for day in (one.first, one.last) if day)
        return f"{one.source}: " * bool(one.source) + " to ".join(days) + ", for good" * (one.last is None)

    return {_key(one): words(one) for one in closures}


@router.post("/data/closed")
def note_closed(visit: Visiting) -> Response:
    """Note them, and build again so that they are no gap."""

    def work() -> Done:
        form = visit.form
        typed = [f"{form.get('first')}..{form.get('last')} {form.get('source_name')}"] * bool(form.get("first"))
        if not (closures := [*typed, *form.all("closed")]):
            raise InputError("Choose a gap, or give the first day.")
        if "" < form.get("last") < form.get("first"):
            raise InputError("The last day comes before the first.", setting="last")
        for days, _, place in (one.partition(" ") for one in closures):
            imports(visit.desk.folder.path, closed=days, source_name=place or None)
        return Done(f"Those days now count as closed. {rebuild(visit.desk).message}", "/data")

    return visit.start("Noting the closed days", work, "/data/closed")


@router.post("/data/closed/unmark")
def unmark_closed(visit: Visiting) -> Response:
    """Forget one closure, and build again."""
    folder = visit.desk.folder

    def work() -> Done:
        for closure in (one for one in closures_of(folder) if _key(one) == visit.form.get("days")):
            forget_closed(folder, closure)
        return Done(f"Those days no longer count as closed. {rebuild(visit.desk).message}")

    return visit.start("Unmarking the days", work, "/data/closed")


@router.get("/segments")
def segments(visit: Visiting) -> Response:
    """The form for the segments' names."""
    names = visit.desk.shop().choices.get("segment", {})
    visit.fill(Form.of({f"{kind}.{number}": name for number, name in names.items() for kind in ("name", "was")}))
    return visit.page("segments", "Rename the segments", names=names)


@router.post("/segments")
def rename(visit: Visiting) -> Response:
    """Save the names that were edited."""

    def work() -> Done:
        form, now = visit.form, visit.desk.shop().choices.get("segment", {})
        typed = {number: form.get(f"name.{number}") for number in now}
        if names := {n: name for n, name in typed.items() if name not in ("", now[n], form.get(f"was.{n}"))}:
            rename_segments(visit.desk.folder, names, write_report)
        return Done("The names are saved.", "/pages/segments")

    return visit.start("Renaming the segments", work, "/segments")
