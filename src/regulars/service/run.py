"""Running the service on Uvicorn."""

import gc
import logging
import multiprocessing
import os
import shutil
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from regulars.core.errors import InputError
from regulars.core.process import settle_down
from regulars.core.progress import log
from regulars.requests.options import verb
from regulars.requests.shop import ServeRequest
from regulars.service.app import create_app
from regulars.service.auth import HOW_TO_MAKE_KEYS, Keys, is_loopback
from regulars.service.metrics import SHARED_FOLDER

_SHOP = "REGULARS_SERVED_SHOP"
_MEMORY = "/dev/shm"
MOST_CONNECTIONS = 65_536
_OPTIONS: dict[str, Any] = {
    "access_log": False,  # a path may hold a customer's id
    "http": "regulars.service.protocol:TimedProtocol",  # by name, or a worker would import it before answering pings
    "log_level": "warning",
    "proxy_headers": False,
    "server_header": False,
    "lifespan": "on",
    "ws": "none",
    "timeout_graceful_shutdown": 15,
    "timeout_worker_healthcheck": 30,  # a busy machine must not get its workers killed as they start
}


@verb(ServeRequest, "shop")
def serve(request: ServeRequest) -> None:
    """Serve a shop folder until interrupted."""
    shop, host, port, workers = request.shop, request.host, request.port, request.workers
    check_host(host, Keys())
    port = _free_port(host, port)
    _allow_more_connections()
    app = create_app(shop)  # with several workers too, so that a mistake is reported once, here
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    log.info("Serving %s at %s (/docs, /kiosk, /staff). Ctrl-C stops it.", shop, url)
    if workers == 1:
        uvicorn.run(_after_gc_freeze(app), host=host, port=port, **_OPTIONS)
        return
    del app
    gc.collect()
    in_memory = _MEMORY if os.access(_MEMORY, os.W_OK) else None  # a mapped file on a full disk kills its writer
    with (
        tempfile.TemporaryDirectory(prefix="regulars-", dir=in_memory) as shared,
        _environment(shop.absolute(), shared),
    ):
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
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    return _after_gc_freeze(create_app(os.environ[_SHOP]))


def _stop_with_parent() -> None:
    """A parent that is killed cannot stop its workers, which would hold the port against its successor."""
    if parent := multiprocessing.parent_process():
        parent.join()
        shutil.rmtree(os.environ[SHARED_FOLDER], ignore_errors=True)
        signal.raise_signal(signal.SIGTERM)


def _allow_more_connections() -> None:
    """Raise the soft limit on open files, often 1,024, as far as the system allows."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = MOST_CONNECTIONS if hard == resource.RLIM_INFINITY else min(hard, MOST_CONNECTIONS)
        with suppress(ValueError):  # macOS may allow less than it says
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _after_gc_freeze(app: ASGIApp) -> ASGIApp:
    """Spare the garbage collector from going through the libraries again and again, which would stall replies."""
    gc.collect()
    gc.freeze()
    settle_down()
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
