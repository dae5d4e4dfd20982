"""A JSON server on loopback that a test can make misbehave."""

import csv
import json
import threading
from contextlib import suppress
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: Any
    body: Any


class Reply(NamedTuple):
    body: Any
    """JSON, or bytes."""
    status: int = 200
    headers: dict = {}
    cut: Any = None
    """Called when half has been sent. The connection is then dropped."""


class StandIn:
    """Subclasses `answer` requests. `meddle(request)`, if it is set and gives a reply, answers in their place."""

    name = ""
    secrets = {}
    page = 1000
    """The most that a page holds."""

    def __init__(self, shop):
        self.shop, self.meddle, self.log, self.logging, self.served = shop, None, [], True, 0

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def connect(self, folder, more=""):
        """Add this connection, and `more` of its settings, to a shop's folder."""
        folder.mkdir(exist_ok=True)
        with (folder / "regulars.toml").open("a") as file:
            file.write(
                f'\n[connect.{self.name}]\n{"shop" if self.name == "shopify" else "url"} = "{self.url}"\n{more}\n'
            )
        (folder / ".secrets").touch(0o600)
        with (folder / ".secrets").open("a") as file:
            file.writelines(f"{name}={value}\n" for name, value in self.secrets.items())
        return folder

    def export(self, path):
        """Write the vendor's own export of the shop as it is now."""
        rows = [row for order in self.shop.visible for row in self.exported(order)]
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return path


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def respond(self):
        stand_in, address = self.server.stand_in, urlsplit(self.path)
        text = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        body = json.loads(text) if text and "json" in self.headers.get("Content-Type", "") else dict(parse_qsl(text))
        request = Request(self.command, address.path, dict(parse_qsl(address.query)), self.headers, body)
        reply = (stand_in.meddle and stand_in.meddle(request)) or stand_in.answer(request)
        if stand_in.logging:
            stand_in.log.append((request, reply))
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response_only(reply.status)
        usual = {"Date": format_datetime(stand_in.shop.now, usegmt=True), "Content-Length": len(data)}
        for name, value in (usual | reply.headers).items():
            self.send_header(name, str(value))
        with suppress(OSError):
            self.end_headers()
            self.wfile.write(data[: len(data) // 2] if reply.cut else data)
        if reply.cut:
            self.close_connection = True
            reply.cut()

    do_GET = do_POST = do_PATCH = do_DELETE = respond
