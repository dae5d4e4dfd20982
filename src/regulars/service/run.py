"""Running the service on Uvicorn."""

import gc
import logging
import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.requests.options import verb
from regulars.requests.shop import ServeRequest
from regulars.service.app import create_app
from regulars.service.auth import HOW_TO_MAKE_KEYS, Keys, is_loopback
from regulars.service.metrics import SHARED_FOLDER

_SHOP = "REGULARS_SERVED_SHOP"
_OPTIONS: dict[str, Any] = {
    "access_log": False,  # a path may hold a customer's id
    "log_level": "warning",
    "proxy_headers": False,
    "server_header": False,
    "lifespan": "on",
    "ws": "none",
    "timeout_graceful_shutdown": 15,
}


@verb(ServeRequest, "shop")
def serve(request: ServeRequest) -> None:
    """Serve a shop folder until interrupted."""
    shop, host, port, workers = request.shop, request.host, request.port, request.workers
    check_host(host, Keys())
    port = _free_port(host, port)
    app = create_app(shop)  # with several workers too, so that a mistake is reported once, here
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    log.info("Serving %s at %s (/docs, /kiosk, /staff). Ctrl-C stops it.", shop, url)
    if workers == 1:
        uvicorn.run(_after_gc_freeze(app), host=host, port=port, **_OPTIONS)
        return
    del app
    gc.collect()
    with tempfile.TemporaryDirectory(prefix="regulars-") as shared, _environment(shop.absolute(), shared):
        uvicorn.run(f"{__name__}:worker", factory=True, workers=workers, host=host, port=port, **_OPTIONS)


def check_host(host: str, keys: Keys) -> None:
    """Refuse to let other machines in without keys."""
    if not is_loopback(host) and not keys:
        message = f"--host {host} lets other machines in, so it needs keys. {HOW_TO_MAKE_KEYS}"
        raise InputError(message, setting="host")


def worker() -> ASGIApp:
    """The application of one worker among several."""
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    return _after_gc_freeze(create_app(os.environ[_SHOP]))


def _after_gc_freeze(app: ASGIApp) -> ASGIApp:
    """Spare the garbage collector from going through the libraries again and again, which would stall replies."""
    gc.collect()
    gc.freeze()
    return app


def _free_port(host: str, port: int) -> int:
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as trial:
            return trial.getsockname()[1]
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port or --host.", setting="port"
        ) from None


@contextmanager
def _environment(shop: Path, metrics: str) -> Iterator[None]:
    """Workers are new processes, which learn their settings from the environment."""
    before = dict(os.environ)
    os.environ.update({_SHOP: str(shop), SHARED_FOLDER: metrics})
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
