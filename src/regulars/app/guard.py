"""Who may use the app: a browser on this machine that has opened its link, and no other site through that browser."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from regulars.core.progress import watcher

HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    """Wraps the app. The link's token is kept in a cookie from the first request on."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self.app, self.port, self.token = app, port, secrets.token_hex(24)
        self._cookie, self._tickets = f"regulars-{port}", set[str]()
        self._hosts = {name + f":{port}" * (port != 80) for name in (HOST, "localhost")}

    def link(self, *, once: bool = False) -> str:
        """The way in. One that works only `once` may go on a browser's command line, which other users can read."""
        if once:
            self._tickets.add(ticket := secrets.token_hex(24))
        return f"http://{HOST}:{self.port}/?token={ticket if once else self.token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        refusal = self._refusal(request)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if not refusal and "token" in request.query_params:
                    headers.append("Set-Cookie", f"{self._cookie}={self.token}; HttpOnly; SameSite=Strict; Path=/")
            await send(message)

        watcher.set(lambda step: None)  # nobody is at the terminal, to see bars or be asked
        await (PlainTextResponse(refusal, 403) if refusal else self.app)(scope, receive, with_headers)

    def _refusal(self, request: HTTPConnection) -> str | None:
        headers, given = request.headers, request.query_params.get("token", "")
        if (host := headers.get("host")) not in self._hosts:
            return "Regulars answers only at this computer's own address."
        own = f"http://{host}"
        if headers.get("origin", own) != own or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return "Regulars takes no requests from other sites. Paste its link into the address bar."
        if given in self._tickets:
            self._tickets.remove(given)
            return None
        tokens = given, request.cookies.get(self._cookie, "")
        if not any(secrets.compare_digest(token.encode(), self.token.encode()) for token in tokens):
            return "This page is private. Open the link that Regulars printed when it started."
        return None
