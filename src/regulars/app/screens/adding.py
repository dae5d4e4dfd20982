"""Getting orders in: the demo, or dropped files, the reader's questions, the receipt and the build."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from starlette.requests import ClientDisconnect

from regulars.api.build import Built, build
from regulars.api.demo import demo
from regulars.app import uploads as limits
from regulars.app.desk import Desk
from regulars.app.forms import ROLES, Form, checked, run
from regulars.app.jobs import Done
from regulars.app.questions import answered
from regulars.app.visit import Visit, Visiting
from regulars.core.blocks import Text
from regulars.core.errors import InputError
from regulars.core.money import in_currency
from regulars.ingest import ReadSettings
from regulars.ingest.receipt.remarks import FROM_ANY_IMPORT
from regulars.ingest.settings import Question
from regulars.pipeline.builds import kept_title
from regulars.pipeline.reading import read
from regulars.report.imports import added_blocks
from regulars.report.pages.campaign_results import finding
from regulars.requests.orders import BuildRequest
from regulars.store.folder import Folder
from regulars.store.history import load_history
from regulars.store.layout import kept_files

router = APIRouter()
_OPTIONS = ("source_name", "currency", "timezone", "encoding", "date_order", "decimal", "year", "replace")


def rebuild(desk: Desk, **given: Any) -> Done:
    """Build the shop under the title that it has, with some keywords of `build`."""
    built = run(build, checked(BuildRequest, {"title": kept_title(desk.folder), **given, "out": desk.folder.path}))
    return Done(built_words(built), "/", built.receipt.warnings)


def built_words(built: Built) -> str:
    """What a build added, and the verdicts that came of it."""
    said = [block.text for block in added_blocks(built.added, built.repeated) if isinstance(block, Text)]
    with in_currency(built.currency):
        verdicts = [finding(campaign) for campaign in built.measured]
    return " ".join([*said, *verdicts]) or "Your pages are up to date."


@router.post("/demo")
def try_demo(visit: Visiting) -> Response:
    """Open the demo, which is made once and lasts while the app runs."""
    desk, path = visit.desk, visit.desk.scratch / "demo"

    def work() -> Done:
        try:
            if not path.exists():
                demo(path)
        except BaseException:
            shutil.rmtree(path, ignore_errors=True)
            raise
        for export in (file for file in kept_files(Folder(path)) if file.parent == path):  # no erasure cleans these
            export.unlink()
        desk.folder = Folder(path)
        return Done(then="/")

    return visit.start("Making the demo", work, "/", stoppable=True)


@router.post("/demo/leave")
def leave_demo(visit: Visiting) -> Response:
    """Go back to the owner's shop."""

    def work() -> Done:
        visit.desk.folder = visit.desk.own
        return Done()

    return visit.start("Leaving the demo", work, "/add")


@router.get("/add")
def add(visit: Visiting) -> Response:
    """The files so far, with their open question or their receipt."""
    uploads = visit.desk.uploads
    columns = {f"map.{role}": column for role, column in uploads.answers.get("map", {}).items()}
    visit.fill(Form.of({name: uploads.answers.get(name) for name in _OPTIONS} | columns))
    return visit.page(
        "add",
        "Add orders",
        uploads=uploads,
        kinds=limits.KINDS,
        most=limits.MOST_BYTES,
        options=[*(f"map.{role}" for role in ROLES), *_OPTIONS],
        currency=uploads.receipt and uploads.receipt.currency,
    )


@router.put("/add/{kind}")
async def upload(request: Request, kind: str, name: str) -> Response:
    """Take one file, as the request's whole body, and answer with its key."""
    desk: Desk = request.app.state.desk
    if desk.jobs.running:
        return PlainTextResponse("Other work is under way. Add the file when it has ended.", 409)
    try:
        key = await desk.uploads.save(kind, name, int(request.headers.get("content-length", 0)), request.stream())
    except InputError as error:
        return PlainTextResponse(str(error), 413)
    except (OSError, ClientDisconnect):
        return PlainTextResponse("The file could not be saved. Check that the disk has room.", 507)
    return PlainTextResponse(key)


@router.post("/add/discard")
def discard(visit: Visiting) -> Response:
    """Start again."""

    def work() -> Done:
        visit.desk.uploads.clear()
        return Done("The files were discarded. Nothing was added.")

    return _start(visit, "Discarding the files", work)


@router.post("/add/remove")
def remove(visit: Visiting) -> Response:
    """Take one file out."""

    def work() -> Done:
        visit.desk.uploads.remove(visit.form.get("kind"), visit.form.get("name"))
        return Done()

    return _start(visit, "Removing the file", work)


@router.post("/add/check")
def check(visit: Visiting) -> Response:
    """Read the files with the form's options, and change nothing."""

    def work() -> Done:
        form, answers = visit.form, visit.desk.uploads.answers
        columns = {role: name for role, name in answers.get("map", {}).items() if role not in ROLES or not name}
        columns |= {role: name for role in ROLES if (name := form.get(f"map.{role}"))}
        kept = {name: value for name, value in answers.items() if name not in _OPTIONS}
        checked(BuildRequest, answers := kept | form.keywords(_OPTIONS) | {"map": columns})
        visit.desk.uploads.answers = answers
        return _read(visit.desk)

    return _start(visit, "Reading your files", work)


@router.post("/add/forget")
def forget(visit: Visiting) -> Response:
    """Take back every answer, and read the files afresh."""

    def work() -> Done:
        visit.desk.uploads.answers = {}
        return _read(visit.desk)

    return _start(visit, "Reading your files", work)


@router.post("/add/answer")
def answer(visit: Visiting) -> Response:
    """Settle the open question, and read on."""

    def work() -> Done:
        uploads = visit.desk.uploads
        if uploads.question:
            uploads.answers = answered(uploads.question, visit.form, uploads.answers)
        return _read(visit.desk)

    return _start(visit, "Reading your files", work)


@router.post("/add/build")
def add_and_build(visit: Visiting) -> Response:
    """Add the files to the history."""

    def work() -> Done:
        uploads = visit.desk.uploads
        done = rebuild(visit.desk, **uploads.files(), **uploads.answers | visit.form.keywords(["title", "currency"]))
        uploads.clear()
        return done

    return _start(visit, "Building your shop", work)


def _start(visit: Visit, title: str, work: Callable[[], Done]) -> Response:
    """Start work on the files as the form's page showed them. A question ends it, and is then asked."""
    uploads = visit.desk.uploads

    def asking() -> Done:
        if visit.form.get("version") != uploads.version:
            raise InputError("These files have been dealt with or changed in another tab, so nothing was done.")
        try:
            return work()
        except Question as question:
            uploads.ask(question)
            return Done()

    return visit.start(title, asking, "/add", stoppable=True)


def _read(desk: Desk) -> Done:
    uploads, files = desk.uploads, desk.uploads.files()
    if "source" not in files:
        raise InputError("There are no order exports among these files.")
    given = checked(BuildRequest, uploads.answers).narrowed(ReadSettings)
    known = load_history(desk.folder, ["catalogue"])
    receipt = read(files.pop("source"), given, desk.folder.path, known=known, **files).receipt  # type: ignore[arg-type]
    with suppress(InputError):  # it has no build, or a damaged one
        had = FROM_ANY_IMPORT - {gap.cannot for gap in desk.shop().receipt.gaps}
        receipt = receipt.model_copy(update={"gaps": [gap for gap in receipt.gaps if gap.cannot not in had]})
    uploads.changed()
    uploads.receipt = receipt
    return Done()
