"""The app's screens, scripts and error pages, put together."""

from importlib.resources import files

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from regulars.app.desk import Desk
from regulars.app.screens import adding, campaigns, connections, customers, data, findings, offers, week, work
from regulars.app.visit import Visit
from regulars.core.errors import DamagedError, InputError
from regulars.report.document import plotly_script

_ASSETS = {
    "app.css": ["report/templates/report.css", "app/static/app.css"],
    "app.js": ["report/templates/charts.js", "app/static/app.js"],
}


def create_app(desk: Desk) -> FastAPI:
    """The app over a desk. It lets anyone in: serve it only through a `Guard`."""
    app = FastAPI(openapi_url=None)
    app.state.desk = desk
    for screen in (findings, adding, data, connections, customers, campaigns, week, offers, work):
        app.include_router(screen.router)
    app.get("/alive", status_code=204)(lambda: None)
    app.get("/static/{name}")(_asset)
    for kind in (InputError, HTTPException, Exception):
        app.add_exception_handler(kind, _trouble)
    return app


def _asset(name: str) -> Response:
    if name == "plotly.js":
        text = plotly_script().read_text(encoding="utf-8")
    elif name in _ASSETS:
        text = "\n".join(files("regulars").joinpath(part).read_text(encoding="utf-8") for part in _ASSETS[name])
    else:
        raise HTTPException(404)
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    return Response(text, media_type=kind, headers={"Cache-Control": "private, max-age=600"})


def _trouble(request: Request, error: Exception) -> Response:
    if isinstance(error, DamagedError):
        return Visit(request, []).damaged(error)
    status, message = 500, "Something went wrong in Regulars. The window that started it has the details."
    if isinstance(error, InputError):
        status, message = 400, str(error)
    elif isinstance(error, HTTPException):
        status, message = error.status_code, error.detail if error.status_code == 413 else "There is no such page."
    return Visit(request, []).page("trouble", "That did not work", status, message=message)
