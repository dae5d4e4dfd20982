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
from regulars.service.auth import Keys, Role
from regulars.service.handlers import api, status
from regulars.service.kiosk import kiosk
from regulars.service.middleware import GuardMiddleware, describe_errors
from regulars.service.pages import pages
from regulars.service.state import WorkerState

PICTURES = "images"


def create_app(shop: str | Path, keys: Mapping[Role, str] | None = None) -> ASGIApp:
    """The service as an application for any ASGI server that runs lifespan events.

    Args:
        shop: The folder that `build` wrote.
        keys: The keys of each role (`shop`, `staff`, `kiosk`), separated by commas. By default from the environment.
    """
    state = WorkerState(shop, Keys(keys))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        state.start()
        try:
            yield
        finally:
            await asyncio.to_thread(state.stop)

    app = FastAPIOffline(
        title="Regulars",
        summary="Offers for the web shop, the app and the shop floor.",
        version=version("regulars"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        lifespan=lifespan,
        exception_handlers={RequestValidationError: _error_response, InputError: _error_response},
    )
    app.state.worker = state
    for router in (api, kiosk, status, pages):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    if (pictures := state.folder.path / PICTURES).is_dir():
        app.mount(f"/{PICTURES}", StaticFiles(directory=pictures))
    return GuardMiddleware(app, state)


async def _error_response(request: Request, error: Exception) -> JSONResponse:
    if not isinstance(error, RequestValidationError):
        return JSONResponse({"detail": str(error)}, 422)
    if isinstance(error.body, bytes):
        return JSONResponse({"detail": "Send the body as JSON, with `Content-Type: application/json`."}, 415)
    return JSONResponse({"detail": describe_errors(error.errors())}, 422)
