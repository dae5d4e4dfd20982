"""Your data: what the history covers, undoing an import, closed days, segments' names and backups."""

import shutil
from datetime import date

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

from regulars.api.backup import backup
from regulars.api.imports import imports
from regulars.app.forms import Form
from regulars.app.jobs import Done
from regulars.app.screens.adding import rebuild
from regulars.app.visit import Visiting
from regulars.core.errors import InputError
from regulars.report.imports import log_blocks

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


@router.get("/data/closed")
def closed(visit: Visiting) -> Response:
    """The form for days on which nothing was sold."""
    first, _, last = visit.form.get("closed").partition("..")
    visit.fill(Form.of({"first": first, "last": last, "source_name": visit.form.get("source")}))
    return visit.page("closed", "Closed days")


@router.post("/data/closed")
def note_closed(visit: Visiting) -> Response:
    """Note them, and build again so that they are no gap."""

    def work() -> Done:
        form = visit.form
        days = f"{form.get('first')}..{form.get('last')}"
        imports(visit.desk.folder.path, closed=days, **form.keywords(["source_name"]))
        rebuild(visit.desk)
        return Done("Those days now count as closed.", "/data")

    return visit.start("Noting the closed days", work, "/data/closed")


@router.get("/segments")
def segments(visit: Visiting) -> Response:
    """The form for the segments' names."""
    names = visit.desk.shop().choices.get("segment", {})
    visit.fill(Form.of({f"{kind}.{number}": name for number, name in names.items() for kind in ("name", "was")}))
    return visit.page("segments", "Rename the segments", names=names)


@router.post("/segments")
def rename(visit: Visiting) -> Response:
    """Build again with the names that were edited."""

    def work() -> Done:
        form, now = visit.form, visit.desk.shop().choices.get("segment", {})
        typed = {number: form.get(f"name.{number}") for number in now}
        if names := {n: name for n, name in typed.items() if name not in ("", now[n], form.get(f"was.{n}"))}:
            rebuild(visit.desk, name_segment=names)
        return Done("The names are saved.", "/pages/segments")

    return visit.start("Renaming the segments", work, "/segments", stoppable=True)
