"""One request to the app: its form, the page that answers it, and the job that it starts."""

import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from html import escape
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode

from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader, pass_context
from jinja2.filters import do_mark_safe
from jinja2.runtime import Context

from regulars.app.desk import Desk, OpenShop
from regulars.app.forms import FIELDS, Form, S
from regulars.app.jobs import Done, Job
from regulars.app.messages import in_words
from regulars.app.wording import STEPS, for_app, warnings
from regulars.core.display import templates
from regulars.core.errors import DamagedError, InputError
from regulars.core.money import in_currency
from regulars.report.charts import figure
from regulars.report.document import chart_table

MOST_FORM_BYTES = 200_000
FIRST_PAGE = "this-week"
OWN_SCREENS = {"your-data": "/data", "weekly-messages": "/week", "runs": "/connections"}
"""The report's pages that are part of a screen."""


@cache
def _templates() -> Environment:
    loader = ChoiceLoader([PackageLoader("regulars.app"), PackageLoader("regulars", "report/templates")])
    environment = templates().overlay(loader=loader)
    own = {"for_app": for_app, "in_words": _worded, "warnings": warnings, "whole_days": _whole_days}
    environment.filters = environment.filters | own
    return environment


@pass_context
def _worded(context: Context, message: object) -> str:
    """A field is named as this screen labels it."""
    words = in_words(context["desk"].uploads.by_name(message))
    for name, label in context.get("labels", {}).items():
        words = words.replace(f"“{FIELDS[name].label}”", f"“{label}”")
    return words


def _whole_days(text: str) -> str:
    """Marks each date, so that no line breaks within it."""
    return do_mark_safe(re.sub(r"\b\d{4}-\d\d-\d\d\b", r"<time>\g<0></time>", escape(text)))


def address(path: str, **query: Any) -> str:
    """A path with some more of a query."""
    return f"{path}{'&' if '?' in path else '?'}{urlencode(query, doseq=True)}"


class Visit:
    """After a job, its page shows what is `done`, or else the `form` as it was sent, with the mistake."""

    def __init__(self, request: Request, pairs: list[tuple[str, str]]) -> None:
        self.desk: Desk = request.app.state.desk
        self.path, self.key, self.form = request.url.path, dict(pairs).get("once", ""), Form(pairs)
        self.query, self.job = self.form, self.desk.jobs.find(self.form.get("after"))
        self.done = self.job.done if self.job else None
        if self.job and self.job.error:
            self.form = Form(self.job.form.values, self.job.error)

    @contextmanager
    def mistakes(self) -> Iterator[None]:
        """Go on after a mistake, which the page then shows at its field."""
        try:
            yield
        except DamagedError:
            raise
        except InputError as error:
            self.form.error = error

    def fill(self, form: Form) -> None:
        """Show those values, unless the form has come back with a mistake."""
        if not self.form.error:
            self.form = form

    def request(self, model: type[S], **given: Any) -> S:
        """The form as a request on the open shop, with the files that are attached to it."""
        for name in (name for name, field in FIELDS.items() if field.kind == "file" and self.form.get(name)):
            if (path := self.desk.uploads.attached(self.form.get(name))) is None:
                raise InputError("That file is no longer kept. Choose it again.", setting=name)
            if (setting := name.removesuffix("_file")) in model.model_fields:
                given[setting] = path
        return self.form.request(model, shop=self.desk.folder.path, **given)

    def page(self, template: str, title: str, status: int = 200, **values: Any) -> HTMLResponse:
        """A template, within the frame that every screen has."""
        shop, menu = None, [("", [("Start", "/"), ("Add orders", "/add"), ("Connections", "/connections")])]
        empty, currency = False, None
        with suppress(InputError, OSError):  # its build is damaged, or is being replaced
            if not (empty := self.desk.folder.current_id() is None):
                opened = self.desk.shop()
                shop, menu, currency = opened, _menu(opened), opened.currency  # all of them, or none
        with in_currency(values.pop("currency", currency)):
            html = (
                _templates()
                .get_template(f"{template}.html")
                .render(
                    visit=self,
                    desk=self.desk,
                    form=self.form,
                    shop=shop,
                    empty=empty,
                    menu=menu,
                    title=title,
                    fields=FIELDS,
                    step_words=STEPS,
                    figure=figure,
                    as_table=chart_table,
                    link=shop.link if shop else lambda header, cell: None,
                    new_key=lambda: f"{self.desk.place}.{secrets.token_hex(12)}",
                    **values,
                )
            )
        return HTMLResponse(html, status)

    def damaged(self, error: DamagedError) -> HTMLResponse:
        """The page that says what is damaged, and how to mend it."""
        return self.page("damaged", "Your shop needs mending", 400, error=error)

    def start(self, title: str, work: Callable[[], Done], back: str, *, stoppable: bool = False) -> RedirectResponse:
        """Start the form's job, unless it has been. A `stoppable` one changes nothing until it changes the build."""
        if not self.key.startswith(f"{self.desk.place}."):
            raise InputError("That page was out of date, so nothing was done. Open it again.")
        folder, before = self.desk.folder, self.desk.folder.state()
        job = Job(title, work, self.form, back, lambda: stoppable and folder.state() == before)
        return RedirectResponse(f"/jobs/{self.desk.jobs.start(self.key, job).id}", 303)


def _menu(shop: OpenShop) -> list[tuple[str, list[tuple[str, str]]]]:
    pages = [(page.title, f"/pages/{name}") for name, page in shop.pages.items() if name not in OWN_SCREENS]
    people = [("Customers", "/customers"), ("Campaigns", "/campaigns"), ("Weekly messages", "/week")]
    offers = [("Cart and stock", "/cart"), ("Opinions and tests", "/opinions")]
    doing = people * ("customer" in shop.summary.roles) + offers * ("offers" in shop.summary.parts)
    first = [entry for entry in pages if entry[1] == f"/pages/{FIRST_PAGE}"]
    rest = [entry for entry in pages if entry not in first]
    data = [("Add orders", "/add"), ("Your data", "/data"), ("Connections", "/connections")]
    return [("", [*first, *doing, *data]), ("Findings", rest)]


async def _visit(request: Request) -> Visit:
    if request.method != "POST":
        return Visit(request, request.query_params.multi_items())
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MOST_FORM_BYTES:
            raise HTTPException(413, "That form holds too much text.")
    return Visit(request, parse_qsl(body.decode(errors="replace")))


Visiting = Annotated[Visit, Depends(_visit)]
