"""A worker's connection to the ledger, and whether that can be read and written just now."""

import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.service.metrics import Metrics
from regulars.store.ledger import LedgerUnavailableError, open_ledger
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.live_upkeep import try_writing

QUIET = 1.0  # seconds without a write, after which one is tried
STALLED = 4.0  # seconds of waiting, with nothing else getting through
ROOM = 1_000_000  # bytes that must fit before a ledger that failed is trusted again: the largest request's

Use = Literal["reading", "writing"]
Cause = Literal["disk full", "locked", "unusable"]


class LedgerFault(NamedTuple):
    """Why the ledger is down. The `cause` may be told to anyone, and the `message` to staff."""

    cause: Cause
    message: str


_WAITING = LedgerFault("locked", "The ledger is locked or very slow. End any other program's transaction on it.")


class LedgerHealth:
    """Watches every use of the ledger, and tries a write of its own whenever there has been none."""

    def __init__(self, shop: Path, metrics: Metrics) -> None:
        self._shop, self._metrics = shop, metrics
        self._ledger: Ledger | None = None
        self._opening, self._reporting = threading.Lock(), threading.Lock()
        self._failed: dict[Use, LedgerFault] = {}
        self._began: dict[Use, dict[object, float]] = {"reading": {}, "writing": {}}
        self._ended: dict[Use, float] = {"reading": 0.0, "writing": 0.0}
        self._reported: Cause | None = None

    @property
    def ledger(self) -> Ledger:
        """The open ledger, or `LedgerUnavailableError`. After it was unusable, it is another object."""
        with self._opening:
            self._ledger = self._ledger or open_ledger(self._shop)
            return self._ledger

    def close(self) -> None:
        """Close the ledger. Its next use opens it again."""
        ledger, self._ledger = self._ledger, None
        if ledger:
            ledger.close()

    def fault(self, use: Use | None = None) -> LedgerFault | None:
        """What stops that use of the ledger, or by default any."""
        if use is None:
            return self.fault("writing") or self.fault("reading")
        now = time.monotonic()
        waiting_since = max(min(self._began[use].copy().values(), default=now), self._ended[use])
        return self._failed.get(use) or (_WAITING if now - waiting_since > STALLED else None)

    @contextmanager
    def using(self, use: Use) -> Iterator[Ledger]:
        """The ledger, for a short piece of work. A failure is remembered until a read, or `check`, succeeds."""
        self._began[use][work := object()] = time.monotonic()
        try:
            yield self.ledger
        except LedgerUnavailableError as error:
            self._fail(use, error)
            raise
        else:
            self._ended[use] = time.monotonic()
            if use == "reading":
                self._failed.pop(use, None)
        finally:
            del self._began[use][work]

    def check(self) -> None:
        """Try a write, unless one has just ended. On a full disk a small one may still fit, so then it is large."""
        if time.monotonic() - self._ended["writing"] < QUIET:
            return
        try:
            with self.using("writing") as ledger:
                try_writing(ledger, ROOM if "writing" in self._failed or self._is_full() else 100)
            self._failed.pop("writing", None)
        except InputError as error:  # also a ledger that a newer Regulars has upgraded
            self._fail("writing", error)
        self._ended["writing"] = time.monotonic()

    def first_check(self) -> threading.Thread:
        """Wait until it is known whether writes work. Gives the thread that tried, which may still wait for a lock."""
        (trying := threading.Thread(target=self.check, daemon=True)).start()
        while trying.is_alive() and not self.fault("writing"):
            trying.join(0.05)
        self.report()
        return trying

    def report(self) -> None:
        """Bring the metric up to date, and log any change."""
        with self._reporting:
            fault = self.fault()
            if fault and fault.cause != self._reported:
                log.error("%s Offers go on meanwhile, and events get 503.", fault.message)
            elif self._reported and not fault:
                log.warning("The ledger is back.")
            self._reported = fault.cause if fault else None
            self._metrics.ledger_up.set(not fault)

    def _is_full(self) -> bool:
        """Whether the ledger is a file on a disk with next to no room."""
        with suppress(OSError):
            return self._ledger is not None and self._ledger.is_file and shutil.disk_usage(self._shop).free < ROOM
        return False

    def _fail(self, use: Use, error: InputError) -> None:
        text = str(error)
        if "disk is full" in text or "No space left" in text or self._is_full():
            self._failed[use] = LedgerFault("disk full", "The ledger's disk is full. Free some space.")
        elif "database is locked" in text:
            self._failed[use] = _WAITING
        else:
            self._failed[use] = LedgerFault("unusable", text)
            self.close()  # it may be replaced by a backup
        self.report()
