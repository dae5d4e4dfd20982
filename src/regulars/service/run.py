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
from regulars.service.app import create_app
from regulars.service.auth import HOW_TO_MAKE_KEYS, Keys, is_loopback
from regulars.service.metrics import SHARED_FOLDER

_SHOP = "REGULARS_SERVED_SHOP"
MOST_WORKERS = 64
_OPTIONS: dict[str, Any] = {
    "access_log": False,  # a path may hold a customer's id
    "log_level": "warning",
    "proxy_headers": False,
    "server_header": False,
    "lifespan": "on",
    "ws": "none",
    "timeout_graceful_shutdown": 15,
}


def serve(shop: str | Path, *, port: int = 8000, host: str = "127.0.0.1", workers: int = 1) -> None:
    """Run the service until it is interrupted.

    Args:
        shop: The folder that `build` wrote.
        port: Where to listen; 0 picks a free port.
        host: The address to listen on. Any but a loopback address needs keys.
        workers: The number of processes.
    """
    check_address(host, port, Keys())
    if not 1 <= workers <= MOST_WORKERS:
        raise InputError(f"--workers is {workers}. Give 1 to {MOST_WORKERS}; one for each core is enough.")
    port = _free_port(host, port)
    app = create_app(shop)  # with several workers too, so that a mistake is reported once, here
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    log.info("Serving %s at %s (/docs, /kiosk, /staff). Ctrl-C stops it.", shop, url)
    if workers == 1:
        uvicorn.run(_after_gc_freeze(app), host=host, port=port, **_OPTIONS)
        return
    del app
    gc.collect()
    with tempfile.TemporaryDirectory(prefix="regulars-") as shared, _environment(Path(shop).absolute(), shared):
        uvicorn.run(f"{__name__}:worker", factory=True, workers=workers, host=host, port=port, **_OPTIONS)


def check_address(host: str, port: int, keys: Keys) -> None:
    """Raise `InputError` for a port out of range, or for a host other than loopback when there are no keys."""
    if not 0 <= port <= 65535:
        raise InputError(f"--port is {port}. Give 1 to 65535, or 0 for any free one.")
    if not is_loopback(host) and not keys:
        raise InputError(f"--host {host} lets other machines in, so it needs keys. {HOW_TO_MAKE_KEYS}")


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
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port or --host."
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
