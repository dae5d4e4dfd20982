"""Connections to a shop system or a mail tool: setting one up, testing it, fetching orders, and the last runs."""

import os
from functools import partial
from typing import Any, NamedTuple, cast, get_args

from fastapi import APIRouter, HTTPException, Response

from regulars.api.build import build_with
from regulars.api.run import Ran, run
from regulars.app.desk import Desk
from regulars.app.forms import Field, Form, checked
from regulars.app.jobs import Done
from regulars.app.questions import Asked, answered, rows_of
from regulars.app.screens.adding import built_words
from regulars.app.visit import Visit, Visiting
from regulars.campaigns import sending
from regulars.core.errors import InputError, UnfinishedError
from regulars.engine.scratch import scratch_folder
from regulars.ingest.connectors.keys import Secrets
from regulars.ingest.connectors.settings import ConnectSettings
from regulars.ingest.settings import ReadOptions
from regulars.pipeline.builds import kept_title
from regulars.pipeline.pulling import SECRET_NAMES, SourceStatus, check, connect_settings, pull
from regulars.pipeline.pushing import check_klaviyo
from regulars.pipeline.run_log import last_runs, only_run
from regulars.report.pages.runs import runs_page
from regulars.requests.orders import BuildRequest
from regulars.requests.run import RunSettings
from regulars.store.folder import Folder
from regulars.store.settings import read_settings, write_settings

router = APIRouter()
_HELD = "Nothing was planned or pushed, as there is a question about {}. Choose “Fetch new orders” to see it."


class Connection(NamedTuple):
    """One kind of connection, with the fields for those of its settings that an owner needs."""

    title: str
    purpose: str
    how: str
    fields: dict[str, Field]


CONNECTIONS = {
    "shopify": Connection(
        "Shopify",
        "Orders, products and consent",
        "In your organisation's Dev Dashboard, make and install an app that can read all orders, customers and "
        "products. Give its client id and secret, or an older app's token.",
        {
            "shop": Field("Store address", hint="Such as my-store.myshopify.com"),
            "recent_only": Field("Go on even if the key shows only the last 60 days", "tick"),
        },
    ),
    "woocommerce": Connection(
        "WooCommerce",
        "Orders and products",
        "In WooCommerce, under Settings, Advanced, REST API, add a key that can read.",
        {"url": Field("Site address", hint="That of its home page")},
    ),
    "square": Connection(
        "Square",
        "Orders, products and opt-outs",
        "In the Developer Console, copy an application's production access token. It must be able to read orders, "
        "items, customers and the merchant's profile.",
        {},
    ),
    "folder": Connection(
        "A folder",
        "Exports that are saved to this computer",
        "Each export that is put there is added once, and left where it is.",
        {"path": Field("Folder", hint="Its whole path")},
    ),
    "database": Connection(
        "A database",
        "Orders in PostgreSQL or SQLite",
        "Give either a table or a query, with a row for each line of an order. A user who can only read is best.",
        {
            "table": Field("Table"),
            "query": Field("Query", "lines", "In place of a table"),
            "updated": Field("Column of the last change", hint="Optional, to read only what is new"),
            "order": Field("Column of the order's id", hint="Goes with the last change"),
        },
    ),
    "klaviyo": Connection(
        "Klaviyo",
        "Consent in; scores and lists out",
        "Make a private API key that can read and write lists and profiles. Nobody is ever subscribed from here.",
        {"push": Field("Let each run send scores and lists to Klaviyo, which may start your flows", "tick")},
    ),
}


def _own(visit: Visit) -> Folder:
    if visit.desk.place == "demo":
        raise InputError("The demo takes no connections. Choose “Use my own orders” first.")
    return visit.desk.folder


def _kind(name: str) -> Connection:
    if name not in CONNECTIONS:
        raise HTTPException(404)
    return CONNECTIONS[name]


@router.get("/connections")
def connections(visit: Visiting) -> Response:
    """Each kind and whether it is set up, and the last runs."""
    path = visit.desk.folder.path
    page = runs_page(runs) if (runs := last_runs(path)) else None
    saved, rows = connect_settings(path), visit.desk.asked and rows_of(visit.desk.asked.question)
    return visit.page("connections", "Connections", kinds=CONNECTIONS, saved=saved, page=page, rows=rows)


@router.get("/connections/one/{name}")
def one(visit: Visiting, name: str) -> Response:
    """One connection's form. It says which secrets are saved, and never what they are."""
    kind, path = _kind(name), _own(visit).path
    if saved := getattr(connect_settings(path), name):
        visit.fill(Form.of(saved.model_dump(mode="json", include=set(kind.fields), exclude_defaults=True)))
    known = {secret: bool(Secrets(path).get(secret)) for secret in SECRET_NAMES[name]}
    return visit.page("connection", kind.title, kind=kind, saved=saved is not None, known=known)


@router.post("/connections/one/{name}")
def save(visit: Visiting, name: str) -> Response:
    """Test the form's connection and save it only if it works, or remove it."""
    kind, folder, form = _kind(name), _own(visit), visit.form

    def work() -> Done:
        values = connect_settings(folder.path).model_dump(exclude_defaults=True)
        kept = {setting: value for setting, value in values.pop(name, {}).items() if setting not in kind.fields}
        if form.get("remove"):
            visit.desk.asked = None
            _save(folder, checked(ConnectSettings, values), dict.fromkeys(SECRET_NAMES[name], ""))
            return Done(f"{kind.title} is no longer connected. The orders that it brought stay.", "/connections")
        settings = _with(values, name, kept | {field: form.get(field) for field in kind.fields if form.get(field)})
        typed = {secret: form.get(secret) for secret in SECRET_NAMES[name] if form.get(secret)}
        if (status := _test(folder, name, settings, typed)).state != "ok":
            raise InputError(f"{status.reason} Nothing was saved.", setting=status.setting)
        _save(folder, settings, typed)
        return Done(f"{kind.title} is connected. {status.reason}", "/connections")

    return visit.start("Testing the connection", work, visit.path)


def _with(values: dict[str, Any], name: str, own: dict[str, Any]) -> ConnectSettings:
    """The connections with this one, which is checked alone first so that a mistake names its own field."""
    model, fields = ConnectSettings.model_fields[name].annotation, CONNECTIONS[name].fields
    settings = get_args(model)[0].checked(own, "this", lambda field: fields[field].label if field in fields else field)
    return checked(ConnectSettings, values | {name: settings})


def _test(folder: Folder, name: str, settings: ConnectSettings, typed: dict[str, str]) -> SourceStatus:
    """With the new secrets in a place of their own, so that a wrong one cannot replace one that works."""
    for secret in filter(os.environ.get, typed):
        raise InputError("This is set outside the app, which wins. Leave it empty here.", setting=secret)
    with scratch_folder() as trial:
        Secrets(trial).save({secret: Secrets(folder.path).get(secret) or "" for secret in SECRET_NAMES[name]} | typed)
        if name == "klaviyo":
            return check_klaviyo(trial, settings.klaviyo)
        return check(trial if SECRET_NAMES[name] else folder.path, name, settings.sources()[name])


def _save(folder: Folder, settings: ConnectSettings, secrets: dict[str, str]) -> None:
    inbox = settings.folder and folder.path / settings.folder.path
    folder.claim(beside=[inbox.name] if inbox else [])
    with folder.locked():
        Secrets(folder.path).save(secrets)
        write_settings(folder.path, "connect", settings)


@router.post("/connections/fetch")
def fetch(visit: Visiting) -> Response:
    """Add what is new at each source. Unlike a run, it plans and pushes nothing."""
    _own(visit)
    return visit.start("Fetching your orders", lambda: _fetch(visit.desk, {}), "/connections", stoppable=True)


@router.post("/connections/answer")
def answer(visit: Visiting) -> Response:
    """Settle the open question about a source's rows, and fetch again."""
    _own(visit)

    def work() -> Done:
        if not (asked := visit.desk.asked) or asked.version != visit.form.get("version"):
            raise InputError("That question has been dealt with in another tab, so nothing was done.")
        own = answered(asked.question, visit.form, asked.answers.get(asked.source, {}))
        return _fetch(visit.desk, asked.answers | {asked.source: own})

    return visit.start("Fetching your orders", work, "/connections", stoppable=True)


def _fetch(desk: Desk, answers: dict[str, dict[str, Any]]) -> Done:
    """Import what can be, with each source's keywords of `build`, and keep the first question that is left."""
    folder = desk.folder
    only = read_settings(folder.path, "run", RunSettings).only or None
    request = BuildRequest(out=folder.path, title=kept_title(folder), only=only)
    with only_run(folder.path), pull(folder, sending.today()) as pulled:
        for name, keywords in answers.items():
            given = checked(BuildRequest, keywords)
            pulled.answer(name, given.narrowed(ReadOptions), given.source_name)
            request = request.changed(overlap=given.overlap)
        built, statuses = pulled.imported(partial(build_with, request)), pulled.statuses()
    waiting = {name: own for name, own in answers.items() if name in pulled.questions}
    desk.asked = next((Asked(name, one.with_traceback(None), waiting) for name, one in pulled.questions.items()), None)
    faults = [one for one in statuses if one.state != "ok" and one.source not in pulled.questions]
    notes = [f"{CONNECTIONS[one.source].title}: {one.reason}" for one in faults]
    if built and any(one.news for one in statuses):
        news = built_words(built)
    elif any(one.state != "stale" for one in faults):
        raise InputError(f"No orders were added. {' '.join(notes)}")
    else:
        news = "" if desk.asked else "No new orders came."
    return Done(news, notes=[*notes, *(note for one in statuses for note in one.notes)])


@router.post("/connections/run")
def whole_run(visit: Visiting) -> Response:
    """Do what an unattended run does, or show what that would be."""
    folder = _own(visit)

    def work() -> Done:
        try:
            ran = run(folder.path, dry_run=visit.form.get("do") != "run")
        except UnfinishedError as held:
            sources = cast("Ran", held.result).sources
            if asking := [CONNECTIONS[one.source].title for one in sources if one.state == "question"]:
                raise InputError(_HELD.format(" and ".join(asking))) from None
            raise InputError(str(held)) from None
        return Done(result=ran, files=ran.files)

    return visit.start("Running", work, "/connections")
