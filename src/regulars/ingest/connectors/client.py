"""JSON over HTTP, with the waiting and retrying that vendors ask for. No error made here holds a secret."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from time import sleep
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

import httpx2
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential_jitter

from regulars.core.errors import InputError
from regulars.ingest.connectors.keys import Secrets
from regulars.ingest.connectors.settings import LOOPBACK

ATTEMPTS, LONGEST_WAIT, TIMEOUT = 8, 300, 90
"""A call is tried that often. A service that asks for a longer wait, in seconds, is left until the next run."""
_BACKOFF = wait_exponential_jitter(max=60)


class RemoteError(InputError):
    """A service could not be reached, or refused. The message is one line; `status` is HTTP's, if there was one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class PassingError(RemoteError):
    """A failure that is worth another try, after `wait` seconds if the service said how long."""

    def __init__(self, message: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message, status)
        self.wait = wait


class Answer(NamedTuple):
    """What a service sent back. The `body` is parsed JSON, or None if there was none."""

    body: Any
    headers: Mapping[str, str]

    @property
    def time(self) -> datetime:
        """The service's own clock, or else ours."""
        return _moment(self.headers.get("date", "")) or datetime.now(UTC)


class Client:
    """Calls to one service. Redirects are not followed, and no other host is called, so a key goes nowhere else.

    Args:
        vendor: Its name, for messages.
        headers: Sent with every call. They can be changed later, as `headers`.
        passing: The statuses that are tried again, beside 408, 429 and those from 500.
    """

    def __init__(
        self, vendor: str, url: str, secrets: Secrets, headers: Mapping[str, str] = {}, passing: tuple[int, ...] = ()
    ) -> None:
        self.vendor, self.url, self.secrets, self.passing = vendor, url, secrets, (408, 429, *passing)
        self.headers = {"User-Agent": f"regulars/{version('regulars')}", "Accept": "application/json", **headers}
        self.attempts = ATTEMPTS
        self._http = httpx2.Client(timeout=TIMEOUT, trust_env=urlsplit(url).hostname not in LOOPBACK)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the connections."""
        self._http.close()

    def call(
        self, method: str, path: str, *, check: Callable[[Answer], None] | None = None, once: bool = False, **sent: Any
    ) -> Answer:
        """The answer to a request, or a `RemoteError`.

        Args:
            path: From the service's address, or a whole address there, as in a link to the next page.
            check: Looks for errors inside a success. It raises `PassingError` to have the call made again.
            once: For a call that must not happen twice. It is then repeated only after a 429.
            sent: `params`, `json`, `data` or `content`.
        """

        def hopeless(state: RetryCallState) -> bool:
            return (_failure(state).wait or 0) > LONGEST_WAIT or (once and _failure(state).status != 429)

        def attempt() -> Answer:
            answer = self._send(method, path, sent)
            if check:
                check(answer)
            return answer

        return Retrying(
            retry=retry_if_exception_type(PassingError),
            wait=lambda state: _failure(state).wait or _BACKOFF(state),
            stop=lambda state: stop_after_attempt(self.attempts)(state) or hopeless(state),
            sleep=self.pause,
            reraise=True,
        )(attempt)

    def pause(self, seconds: float) -> None:
        """Wait, as for a rate limit."""
        sleep(min(seconds, LONGEST_WAIT))

    def says(self, what: str) -> str:
        """A message about this service, cut short and without secrets."""
        return f"{self.vendor} {self.secrets.hide(what):.300}"

    def _send(self, method: str, path: str, sent: dict[str, Any]) -> Answer:
        url = self.url + path if path.startswith("/") else path
        if not url.startswith(f"{self.url}/"):
            raise RemoteError(self.says("pointed to another address, which is not followed."))
        if not all(value.isascii() for value in self.headers.values()):
            raise RemoteError(self.says("has no key with such characters. Copy the key again."))
        try:
            response = self._http.request(method, url, headers=self.headers, **sent)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = str(error) or type(error).__name__
        else:
            return self._read(response)
        # Raised outside the handler, so that the request and its headers are not kept as its context.
        raise PassingError(self.says(f"could not be reached at {self.url} ({cause})."))

    def _read(self, response: httpx2.Response) -> Answer:
        status, body = response.status_code, None
        with suppress(ValueError):
            body = json.loads(response.content)
        if response.is_success and (body is not None or status in (202, 204)):
            return Answer(body, response.headers)
        if response.is_success:
            raise RemoteError(self.says(f"answered with something other than JSON. Is {self.url} right?"), status)
        if 300 <= status < 400:
            moved = urlsplit(response.headers.get("location", ""))
            raise RemoteError(self.says(f"redirects to {moved.scheme}://{moved.hostname}. Use that address."), status)
        hint = " Check the key and its rights." if status in (401, 403) else ""
        message = self.says(f"answered {status} ({detail(body) or response.reason_phrase}).") + hint
        if status in self.passing or status >= 500:
            raise PassingError(message, status, _seconds(response.headers))
        raise RemoteError(message, status)


def detail(body: Any) -> str:
    """The words of an error, wherever the vendor puts them."""
    if isinstance(body, list):
        return detail(body[0]) if body else ""
    if isinstance(body, dict):
        names = "errors", "detail", "message", "error_description", "error", "code"
        return next((detail(body[name]) for name in names if body.get(name)), "")
    return str(body or "").rstrip(".")


def _failure(state: RetryCallState) -> PassingError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, PassingError)
    return error


def _moment(text: str) -> datetime | None:
    with suppress(ValueError):
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC)
    return None


def _seconds(headers: Mapping[str, str]) -> float | None:
    """`Retry-After` holds either seconds or a time."""
    text = headers.get("retry-after", "")
    if moment := _moment(text):
        return max((moment - Answer(None, headers).time).total_seconds(), 0)
    return float(text) if text.replace(".", "", 1).isdecimal() else None
