"""Authentication and authorisation: keys, their roles, and the rate limit on card look-ups."""

import base64
import hashlib
import ipaddress
import os
import time
from collections import OrderedDict, deque
from collections.abc import Mapping
from typing import Literal, NamedTuple

from regulars.core.errors import InputError

Role = Literal["shop", "staff", "kiosk"]
VARIABLES: dict[Role, str] = {
    "shop": "REGULARS_SHOP_KEY",
    "staff": "REGULARS_STAFF_KEY",
    "kiosk": "REGULARS_KIOSK_KEY",
}
SHORTEST_KEY = 16
HOW_TO_MAKE_KEYS = (
    f"Set {', '.join(VARIABLES.values())} (any of them) to long random texts, such as those from "
    '`python -c "import secrets; print(secrets.token_urlsafe())"`.'
)

PUBLIC = ("/health", "/docs", "/openapi.json", "/static", "/kiosk", "/images")
"""Paths that start so hold no customer data, and need no key."""
OPEN_TO: dict[Role, tuple[str, ...]] = {
    "shop": ("/",),
    "staff": ("/staff", "/metrics", "/v1/customers/", "/v1/items", "/v1/availability"),
    "kiosk": ("/v1/kiosk/", "/v1/items", "/v1/events"),
}


class Caller(NamedTuple):
    """The holder of a key."""

    role: Role
    number: int = 0
    """Tells apart the keys of one role."""


class Keys:
    """The keys that a service accepts. With none, it answers only this machine."""

    def __init__(self, keys: Mapping[Role, str] | None = None) -> None:
        """Each role's keys, separated by commas; by default from the environment."""
        self._callers: dict[bytes, Caller] = {}
        given = {role: os.environ.get(name, "") for role, name in VARIABLES.items()} if keys is None else keys
        for role, texts in given.items():
            for number, key in enumerate(filter(None, map(str.strip, texts.split(",")))):
                if len(key) < SHORTEST_KEY or not (key.isascii() and key.isprintable()):
                    raise InputError(
                        f"A key in {VARIABLES[role]} is under {SHORTEST_KEY} characters, or is not plain ASCII. "
                        + HOW_TO_MAKE_KEYS
                    )
                if self._callers.setdefault(_digest(key.encode()), Caller(role, number)).role != role:
                    raise InputError(f"A key in {VARIABLES[role]} also has another role. Give each role its own.")

    def __bool__(self) -> bool:
        return bool(self._callers)

    def caller(self, authorization: bytes) -> Caller | None:
        """The holder of the key in an `Authorization` header, as a bearer token or a Basic password; else None."""
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() == b"basic":
            try:
                key = base64.b64decode(key).partition(b":")[2]
            except ValueError:
                return None
        elif scheme.lower() != b"bearer":
            return None
        return self._callers.get(_digest(key.strip()))


def _digest(key: bytes) -> bytes:
    """Keys are compared by digest, so the time that a comparison takes says nothing of them."""
    return hashlib.sha256(key).digest()


def is_loopback(host: str) -> bool:
    """Whether a name or address means this machine. No name is looked up."""
    if host in ("127.0.0.1", "localhost"):
        return True
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


class CardRateLimit:
    """Stops a kiosk's key from being used to go through card numbers. Only the event loop's thread uses it."""

    VISIT = 15 * 60  # seconds for which a card that was tried may be used again freely

    def __init__(self) -> None:
        self._tries: dict[Caller, deque[float]] = {}
        self._tried: OrderedDict[tuple[Caller, str], float] = OrderedDict()

    def allows(self, caller: Caller, card: str, per_minute: int) -> bool:
        """Whether the caller may use this card. A card that it has not used lately counts toward `per_minute`."""
        now, tries = time.monotonic(), self._tries.setdefault(caller, deque())
        while self._tried and next(iter(self._tried.values())) < now - self.VISIT:
            self._tried.popitem(last=False)
        while tries and tries[0] < now - 60:
            tries.popleft()
        if (caller, card) not in self._tried:
            if len(tries) >= per_minute:
                return False
            tries.append(now)
            self._tried[caller, card] = now
        return True
