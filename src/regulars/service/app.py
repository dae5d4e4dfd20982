"""The ASGI application."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from regulars.core.errors import InputError
from regulars.service.auth import CardRateLimit, Keys, Role
from regulars.service.handlers import Handlers
from regulars.service.middleware import GuardMiddleware, explain
from regulars.service.pages import pages
from regulars.service.routes import api, status
from regulars.service.state import WorkerState

PICTURES = "images"


def create_app(shop: str | Path, keys: Mapping[Role, str] | None = None) -> ASGIApp:
    """The service for a shop folder, for any ASGI server that runs lifespan events.

    `keys` gives each role its keys, separated by commas; by default they come from the environment.
    """
    handlers = Handlers(WorkerState(shop, Keys(keys)))

    @asynccontextmanager
    async def running(_: FastAPI) -> AsyncIterator[None]:
        handlers.state.start()
        try:
            yield
        finally:
            await asyncio.to_thread(handlers.state.stop)

    app = FastAPIOffline(
        title="Regulars",
        summary="Offers for the web shop, the app and the shop floor.",
        version=version("regulars"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        lifespan=running,
        exception_handlers={RequestValidationError: _refuse, InputError: _refuse},
    )
    app.state.handlers, app.state.cards = handlers, CardRateLimit()
    for router in (api, status, pages):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    if (pictures := handlers.state.folder.path / PICTURES).is_dir():
        app.mount(f"/{PICTURES}", StaticFiles(directory=pictures))
    return GuardMiddleware(app, handlers)


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    if not isinstance(error, RequestValidationError):
        return JSONResponse({"detail": str(error)}, 422)
    if isinstance(error.body, bytes):
        return JSONResponse({"detail": "Send the body as JSON, with `Content-Type: application/json`."}, 415)
    return JSONResponse({"detail": explain(error.errors())}, 422)
