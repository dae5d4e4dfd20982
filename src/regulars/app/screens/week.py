"""The weekly messages: their settings, the week's preview, and approving it."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, Response

from regulars.api.week import PlannedWeek, week
from regulars.app.forms import FIELDS, Form, checked, run
from regulars.app.jobs import Done
from regulars.app.visit import Visit, Visiting, address
from regulars.app.wording import audience_words
from regulars.core.audience import Audience
from regulars.core.errors import InputError
from regulars.requests.campaigns import NAME_RULE, file_name
from regulars.requests.week import MessageSettings, WeekRequest, WeekSettings
from regulars.store.settings import read_settings, write_settings

router = APIRouter()
_LIMITS = ("budget", "cap_days", "holdout", "margin")


def _settings(visit: Visit) -> WeekSettings:
    return read_settings(visit.desk.shop().folder.path, "week", WeekSettings)


def _save(visit: Visit, back: str, edit: Callable[[dict[str, Any]], object]) -> Response:
    def work() -> Done:
        edit(values := _settings(visit).model_dump())
        with visit.desk.folder.locked():
            write_settings(visit.desk.folder.path, "week", checked(WeekSettings, values))
        return Done("Saved.", "/week")

    return visit.start("Saving", work, back)


@router.get("/week")
def weekly(visit: Visiting) -> Response:
    """The messages, the limits and the results so far."""
    shop, settings = visit.desk.shop(), _settings(visit)
    saved = Form.of(settings.model_dump(include=set(_LIMITS)))
    if visit.form.get("limits"):
        saved = Form()
    visit.form = Form([*visit.form.values, *saved.values], visit.form.error)
    who = {name: audience_words(one.narrowed(Audience), shop.choices) for name, one in settings.messages.items()}
    page = shop.pages.get("weekly-messages")
    latest = max((one.start for one in shop.activity.weekly.weeks if one.sent), default=None) if shop.activity else None
    return visit.page("week", "Weekly messages", page=page, settings=settings, who=who, limits=_LIMITS, latest=latest)


@router.post("/week/limits")
def save_limits(visit: Visiting) -> Response:
    """Set the budget, the cap, the holdout and the margin."""

    def edit(values: dict[str, Any]) -> None:
        for name in _LIMITS:
            del values[name]
        values.update(visit.form.keywords(_LIMITS))

    return _save(visit, "/week", edit)


@router.get("/week/message")
def message(visit: Visiting) -> Response:
    """The form for one message, or a new one."""
    name = visit.query.get("was")
    if saved := _settings(visit).messages.get(name):
        visit.fill(Form.of(saved.model_dump(exclude_defaults=True)))
    return visit.page("message", f"Message: {name}" if saved else "New message", was=name if saved else "")


@router.post("/week/message")
def save_message(visit: Visiting) -> Response:
    """Add, change or remove one message. Its settings that the form lacks stay."""
    form, was = visit.form, visit.form.get("was")

    def edit(values: dict[str, Any]) -> None:
        messages = values["messages"]
        if form.get("remove"):
            messages.pop(was, None)
            return
        try:
            name = was or file_name(form.get("name"))
        except ValueError:
            raise InputError(NAME_RULE, setting="name") from None
        if not was and name.casefold() in map(str.casefold, messages):
            raise InputError("A message has this name already, and was left as it is.", setting="name")
        kept = {setting: value for setting, value in messages.get(name, {}).items() if setting not in FIELDS}
        messages[name] = form.request(MessageSettings, **kept).model_dump()

    return _save(visit, address("/week/message", was=was), edit)


@router.post("/week/preview")
def preview(visit: Visiting) -> Response:
    """Draw the week without recording it."""

    def work() -> Done:
        start = {"start": day} if (day := visit.form.get("again")) else {}
        plan = run(week, visit.request(WeekRequest, dry_run=True, **start))
        return Done(then=address("/week/preview", version=visit.desk.version()), result=plan)

    return visit.start("Working out the week", work, "/week", stoppable=True)


@router.get("/week/preview")
def previewed(visit: Visiting) -> Response:
    """The preview, with the button that approves it."""
    if not (visit.job and visit.done and isinstance(plan := visit.done.result, PlannedWeek)):
        raise InputError("That preview is no longer kept. Preview the week again.")
    version, visit.done, visit.form = visit.form.get("version"), None, Form(visit.job.form.values)
    old = visit.desk.too_old(plan.start) if plan.action != "repeated" else []
    return visit.page("preview", "Preview of the week", plan=plan, version=version, old=old)


@router.post("/week/approve")
def approve(visit: Visiting) -> Response:
    """Record the week as it was previewed, and write its list. A week that is recorded is never redrawn."""

    def work() -> Done:
        if visit.form.get("version") != visit.desk.version():
            raise InputError("Something has changed since that preview, so nothing was done. Preview the week again.")
        plan = run(week, visit.request(WeekRequest))
        files = plan.uploads or ([plan.list_file] if plan.list_file else [])
        return Done(f"The week of {plan.start} is approved, with a list of {plan.listed:,}.", None, plan.notes, files)

    return visit.start("Approving the week", work, "/week")


@router.post("/week/mark")
def mark(visit: Visiting) -> Response:
    """Say that a week went out on another day, or never."""

    def work() -> Done:
        if visit.form.get("sent"):
            plan = run(week, visit.request(WeekRequest))
            return Done(f"The week of {plan.start} counts from {visit.form.get('sent')}.")
        plan = run(week, visit.request(WeekRequest, not_sent=True))
        return Done(f"The week of {plan.start} counts for nothing, and may be planned afresh.")

    return visit.start("Marking the week", work, "/week")
