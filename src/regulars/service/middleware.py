"""ASGI middleware that checks the host, the origin, the key and the body's size, and times each request.

It answers `POST /v1/recommend` itself, which is much quicker than FastAPI's routing, dependencies and validation.
`benchmarks/service.py --routes` measures by how much.
"""

import asyncio
import json
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from regulars.core.errors import InputError
from regulars.service.auth import HOW_TO_MAKE_KEYS, OPEN_TO, PUBLIC, Caller, is_loopback
from regulars.service.offers import make_offers
from regulars.service.schemas import RecommendBody
from regulars.service.state import WorkerState

RECOMMEND = "/v1/recommend"
MOST_BYTES = 1_000_000
_THIS_MACHINE = Caller("shop")
_NO_SNIFFING, _NO_STORING = (b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")
_ALWAYS = [_NO_SNIFFING, (b"x-frame-options", b"DENY"), (b"referrer-policy", b"same-origin")]
_PRIVATE = [*_ALWAYS, _NO_STORING]
_JSON = [_NO_SNIFFING, _NO_STORING, (b"content-type", b"application/json")]


def describe_errors(faults: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's errors as one line of text. It never quotes a value, which may be a customer's id."""
    places = (".".join(str(part)[:50] for part in fault["loc"] if part != "body") or "body" for fault in faults)
    text = "; ".join(f"{place}: {fault['msg']}" for place, fault in zip(places, faults[:5], strict=False))
    return text.encode(errors="replace").decode()


class GuardMiddleware:
    """Refuses what the guards forbid, and passes the rest to `app` with the key's holder in `scope["caller"]`."""

    def __init__(self, app: ASGIApp, state: WorkerState) -> None:
        self.app, self.state = app, state

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start, route, status = time.perf_counter(), "other", 500
        try:
            headers = dict(scope["headers"])
            scope["caller"] = self._authorise(scope, headers)
            body = await _read_body(receive, headers)
            if scope["path"] == RECOMMEND and scope["method"] == "POST":
                route = RECOMMEND
                status = await _send_json(send, 200, await self._recommend(body))
            else:
                status = await self._call_app(scope, body, receive, send)
                route = getattr(scope.get("route"), "path", route)
        except HTTPException as refusal:
            extra = [(name.lower().encode(), value.encode()) for name, value in (refusal.headers or {}).items()]
            status = await _send_json(send, refusal.status_code, json.dumps({"detail": refusal.detail}).encode(), extra)
        finally:
            self.state.metrics.requests(route, status).observe(time.perf_counter() - start)

    def _authorise(self, scope: Scope, headers: dict[bytes, bytes]) -> Caller | None:
        keys, hosts, path = self.state.keys, self.state.deployment.settings.hosts, scope["path"]
        host = headers.get(b"host", b"").decode("latin-1").lower()
        name = _without_port(host)
        if not (is_loopback(name) or name in hosts or (keys and not hosts)):
            raise HTTPException(421, "This service does not answer to that Host. Add it to [serve] hosts, with keys.")
        if (origin := headers.get(b"origin")) is not None:
            site = origin.decode("latin-1").lower().partition("://")[2]
            if site != host and site not in hosts:
                raise HTTPException(403, "Pages on other sites may not call this service. Call it from their server.")
        if not keys:
            forwarded = b"x-forwarded-for" in headers or b"forwarded" in headers or b"x-real-ip" in headers
            if forwarded or not is_loopback((scope.get("client") or ("",))[0]):
                raise HTTPException(403, f"Without keys this service answers only its own machine. {HOW_TO_MAKE_KEYS}")
            return _THIS_MACHINE
        if path.startswith(PUBLIC):
            return None
        caller = keys.caller(headers.get(b"authorization", b""))
        if caller is None:
            challenge = {"WWW-Authenticate": 'Basic realm="Regulars"' if path.startswith("/staff") else "Bearer"}
            raise HTTPException(401, "Send a valid key, as `Authorization: Bearer KEY`.", challenge)
        if not path.startswith(OPEN_TO[caller.role]):
            raise HTTPException(403, f"A {caller.role} key may not do this.")
        return caller

    async def _recommend(self, body: bytes) -> bytes:
        """Requests that arrive together take each step together, while its code and data are in the CPU's cache."""
        try:
            request = RecommendBody.model_validate_json(body or b"{}")
            await asyncio.sleep(0)
            reply = make_offers(self.state, self.state.deployment, request)
        except ValidationError as error:
            raise HTTPException(422, describe_errors(error.errors())) from None
        except InputError as error:
            raise HTTPException(422, str(error)) from None
        await asyncio.sleep(0)
        return to_json(reply, inf_nan_mode="null")

    async def _call_app(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> int:
        unread, status = [{"type": "http.request", "body": body}], 500
        added = _ALWAYS if scope["path"].startswith("/images") else _PRIVATE

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message.get("headers", ()), *added]
            await send(message)

        await self.app(scope, replay, send_with_headers)
        return status


def _without_port(host: str) -> str:
    return host if host.endswith("]") else host.rpartition(":")[0] or host


async def _read_body(receive: Receive, headers: dict[bytes, bytes]) -> bytes:
    declared = headers.get(b"content-length", b"")
    body, size = b"", int(declared) if declared.isdigit() else 0
    while max(size, len(body)) <= MOST_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "The connection closed before the body ended.")
        body += message.get("body", b"")
        if not message.get("more_body") and len(body) <= MOST_BYTES:
            return body
    raise HTTPException(413, f"The body is over {MOST_BYTES:,} bytes. Send less at a time.")


async def _send_json(send: Send, status: int, body: bytes, extra: Iterable[tuple[bytes, bytes]] = ()) -> int:
    """Send a JSON body and return its status. Starlette's `Response` would add about 7% to a request for offers."""
    headers = [*_JSON, (b"content-length", b"%d" % len(body)), *extra]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
    return status
