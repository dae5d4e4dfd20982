"""A worker's state, and the background threads that reload the build and read, write and tidy the ledger."""

import gc
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.pipeline.live import save_final_results
from regulars.service.assignments import Assignments
from regulars.service.auth import HOW_TO_MAKE_KEYS, CardRateLimit, Keys
from regulars.service.deployment import Deployment, fingerprint
from regulars.service.health import LedgerHealth
from regulars.service.ledger_cache import LedgerCache
from regulars.service.metrics import Metrics
from regulars.store.folder import Folder
from regulars.store.ledger import LedgerUnavailableError, live, live_upkeep
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.identity import leave_checkpoint

POLL_SECONDS = 0.2
RETRY = 30  # seconds before a refused build is tried again, as it may have been half copied
MOST_PENDING = 100_000  # impressions held while the ledger is down
BATCH = 500  # a larger one would hold up replies while it is encoded
TIDY = 6 * 3600  # seconds between roll-ups
CHECKPOINT = 600  # seconds between checkpoints, while events come


class WorkerState:
    """What the handlers share. They read `deployment` and `cache`, and call `log_impression`; none of these blocks."""

    def __init__(self, path: str | Path, keys: Keys) -> None:
        self.folder, self.keys, self.metrics, self.cards = Folder(path), keys, Metrics(), CardRateLimit()
        self.pending: deque[live.Impression] = deque()
        self.health = LedgerHealth(self.folder.path, self.metrics)
        self.update_error: str | None = None
        """Why the newest build or settings are not being served."""
        self._polled: Ledger | None = None
        self._stop, self._tidy_at = threading.Event(), 0.0
        self._rolled_up = ""
        """The reply up to which all have been rolled up, but for those that are kept for good."""
        self._threads: list[threading.Thread] = []
        self._refused: object = None
        self._retry_at, self._swapped = 0.0, False
        self.deployment = self._open_deployment(None)
        self.cache = LedgerCache(self.deployment.as_of)
        self.poll_ledger()
        self._checkpoint_tick, self._checkpoint_at = self.cache.tick, 0.0

    @property
    def ledger(self) -> Ledger:
        """The open ledger, or `LedgerUnavailableError`."""
        return self.health.ledger

    def start(self) -> None:
        """Start the background jobs, each on its own thread, so that a slow one holds up no other."""
        self._stop.clear()
        jobs = (
            self.poll_folder,
            self.poll_ledger,
            self.write_impressions,
            self.tidy,
            self.checkpoint,
            self.health.check,
            self.health.report,
        )
        self._threads = [self.health.first_check()]
        for job in jobs:
            self._threads.append(threading.Thread(target=self._run_periodically, args=[job], daemon=True))
            self._threads[-1].start()

    def stop(self) -> None:
        """Stop the background jobs, and write the last impressions."""
        self._stop.set()
        deadline = time.monotonic() + 10
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        if not (fault := self.health.fault("writing")) or fault.cause != "locked":
            self.write_impressions()
            self.checkpoint()
        self.health.close()

    def log_impression(self, impression: live.Impression) -> None:
        """Queue an impression for the next batch, or count it as dropped if the queue is full."""
        if len(self.pending) < MOST_PENDING:
            self.pending.append(impression)
        else:
            self.metrics.dropped.inc()

    def write_impressions(self) -> None:
        """Write the queued impressions to the ledger. If it is down, they stay queued."""
        if self.health.fault("writing") and not self._stop.is_set():
            return
        for left in range(len(self.pending), 0, -BATCH):
            batch = [self.pending.popleft() for _ in range(min(left, BATCH))]
            try:
                with self.health.using("writing") as ledger:
                    live.add_impressions(ledger, batch)
            except LedgerUnavailableError:
                self.pending.extendleft(reversed(batch))
                return
            self.metrics.impressions.inc(len(batch))

    def poll_ledger(self) -> None:
        """Copy new purchases, stock, erasures and enrolments. With a new build or another ledger, start afresh."""
        deployment = self.deployment
        with suppress(LedgerUnavailableError):
            cache = self.cache
            with self.health.using("reading") as ledger:
                changes = live.changes(ledger, cache.tick, cache.since)
            replaced = self._polled not in (None, ledger) or changes.tick < cache.tick
            if replaced or cache.since != deployment.as_of:
                cache = LedgerCache(deployment.as_of)
                changes = live.changes(ledger, cache.tick, cache.since)
            cache.apply(changes)
            if replaced:
                deployment.registered, deployment.assignments.tick = False, -1
            self.cache, self._polled = cache, ledger
            _catch_up(deployment.assignments, ledger)
            if not deployment.registered and not self.health.fault():
                self._register_late(deployment)

    def tidy(self) -> None:
        """Now and then, keep the results of tests that are over, and roll up old replies between other writes."""
        if time.monotonic() < self._tidy_at or self.health.fault():
            return
        self._tidy_at = time.monotonic() + TIDY
        with suppress(LedgerUnavailableError):
            save_final_results(self.ledger, self.deployment.settings, time.time())
            while not self._stop.wait(0.1) and (last := live_upkeep.roll_up(self.ledger, time.time(), self._rolled_up)):
                self._rolled_up = last

    def checkpoint(self) -> None:
        """Now and then, and at the end, let the folder know that the ledger has more than any earlier copy of it."""
        due = self.cache.tick != self._checkpoint_tick and time.monotonic() > self._checkpoint_at
        if (due or self._stop.is_set()) and not self.health.fault():
            self._checkpoint_tick, self._checkpoint_at = self.cache.tick, time.monotonic() + CHECKPOINT
            with suppress(LedgerUnavailableError), self.health.using("writing") as ledger:
                leave_checkpoint(self.folder.path, ledger)

    def poll_folder(self) -> None:
        """Move to a new build or new settings, once they have loaded whole."""
        if self._swapped:  # a poll later, when no request is using the old one
            self._swapped = False
            _release_old_deployments()
        seen: object = "unreadable"
        try:
            seen = fingerprint(self.folder)
            if seen == self.deployment.fingerprint:
                if self._refused is not None:
                    self.update_error = self._refused = None
            elif seen != self._refused or time.monotonic() > self._retry_at:
                self.deployment = self._open_deployment(self.deployment.assignments)
                self.update_error, self._refused, self._swapped = None, None, True
                log.info("Now serving build %s with the current settings.", self.deployment.build)
        except Exception as error:  # whatever is wrong with the new one, the old one must go on
            if seen != self._refused:
                log.error("Still serving build %s, as an update was refused. %s", self.deployment.build, error)
            self.update_error, self._refused, self._retry_at = str(error), seen, time.monotonic() + RETRY
        self.metrics.build.set(int(self.deployment.build))
        self.metrics.update_refused.set(self.update_error is not None)

    def _open_deployment(self, before: Assignments | None) -> Deployment:
        deployment = Deployment(self.folder.path)
        if deployment.settings.hosts and not self.keys:
            raise InputError(f"[serve] hosts opens the service to other machines, so it needs keys. {HOW_TO_MAKE_KEYS}")
        if before and before.test == deployment.assignments.test:
            deployment.assignments = before
        if not self.health.fault():
            with suppress(LedgerUnavailableError):
                self._register(deployment)
                _catch_up(deployment.assignments, self.ledger)
        return deployment

    def _register(self, deployment: Deployment) -> None:
        if test := deployment.settings.test:
            live.register_test(self.ledger, test.name, test.model_dump(mode="json"))
        deployment.registered = True

    def _register_late(self, deployment: Deployment) -> None:
        """The ledger was down when the deployment was opened, so a changed test shows only now. It is then left off."""
        try:
            self._register(deployment)
        except LedgerUnavailableError:
            raise
        except InputError as error:
            log.error("The live test is off. %s", error)
            deployment.settings, self.update_error = deployment.settings.model_copy(update={"test": None}), str(error)

    def _run_periodically(self, job: Callable[[], None]) -> None:
        failing = False
        while not self._stop.wait(POLL_SECONDS):
            try:
                job()
                failing = False
            except Exception:
                if not failing:
                    log.exception("A background task failed, and will be tried again.")
                failing = True


def _catch_up(assignments: Assignments, ledger: Ledger) -> None:
    if assignments.test is not None:
        assignments.apply(live.enrolments_after(ledger, assignments.test, assignments.tick))


def _release_old_deployments() -> None:
    """Their models refer to each other, so only a collection frees their memory and the files that they map."""
    frozen = gc.get_freeze_count()
    gc.unfreeze()
    gc.collect()
    if frozen:
        gc.freeze()
