"""Running the app on this machine."""

import socket
import threading
import webbrowser
from contextlib import suppress

import uvicorn

from regulars.app.desk import open_desk
from regulars.app.guard import HOST, Guard
from regulars.app.server import create_app
from regulars.core.errors import InputError
from regulars.core.process import settle_down
from regulars.core.progress import log
from regulars.requests.options import verb
from regulars.requests.shop import OpenRequest


@verb(OpenRequest, "shop")
def open_app(request: OpenRequest) -> None:
    """Print a private link to a shop's app and open it in the browser. It runs until interrupted."""
    with open_desk(request.shop) as desk, _listen(request.port) as listener:
        guard = Guard(create_app(desk), listener.getsockname()[1])
        print(guard.link(), flush=True)
        log.info("That link opens %s. Keep it to yourself. Ctrl-C stops the app.", desk.folder.path)
        if not request.no_browser:
            threading.Thread(target=webbrowser.open, args=[guard.link(once=True)], daemon=True).start()
        settle_down()
        with suppress(KeyboardInterrupt):
            web_server(guard).run([listener])


def web_server(guard: Guard) -> uvicorn.Server:
    """It logs no addresses, which hold the token and customers' ids."""
    config = uvicorn.Config(
        guard, access_log=False, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=5
    )
    return uvicorn.Server(config)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on {port} ({error.strerror}). Choose another --port.", setting="port"
        ) from None
