"""Every change is a job: it runs in the background, one at a time, and once however often its form is sent."""

import secrets
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from regulars.app.forms import Form
from regulars.core.display import Shown
from regulars.core.errors import InputError
from regulars.core.progress import log, watcher

MOST_KEPT = 200


class Cancelled(BaseException):
    """Raised within a job, between two of its steps."""


@dataclass
class Done:
    """What a job has to show for itself: on the page `then`, or else on the one that started it."""

    message: str = ""
    then: str | None = None
    notes: Sequence[str] = ()
    files: Sequence[Path] = ()
    result: Shown | None = None


@dataclass
class Job:
    """One piece of work, with the form that asked for it and the page that has that form."""

    title: str
    work: Callable[[], Done]
    form: Form
    back: str
    can_stop: Callable[[], bool] = bool
    """Whether stopping now would leave everything as it was. By default it never would."""
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    steps: list[str] = field(default_factory=list)
    stopping: bool = False
    done: Done | None = None
    error: InputError | None = None
    ended: threading.Event = field(default_factory=threading.Event)

    def step(self, label: str) -> None:
        """Note that the work has reached a step, or stop it there."""
        if self.stopping and self.can_stop():
            raise Cancelled
        if label not in self.steps[-1:]:
            self.steps.append(label)


class Jobs:
    """The latest jobs, by the key of their form."""

    def __init__(self) -> None:
        self.writing = threading.Lock()
        """Held by whatever takes the shop's own lock, which refuses rather than waits."""
        self._starting, self._jobs = threading.Lock(), dict[str, Job]()
        self.running: Job | None = None

    def find(self, name: str) -> Job | None:
        """The job with that id."""
        return next((job for job in list(self._jobs.values()) if job.id == name), None)

    def start(self, key: str, job: Job) -> Job:
        """The job that a form with this key has started, now or before."""
        with self._starting:
            if key in self._jobs:
                return self._jobs[key]
            if (other := self.running) and (other.title, other.form.values) == (job.title, job.form.values):
                job = other
            elif other:
                job.error = InputError("Nothing was done, as other work was under way. Try again when it has ended.")
                job.ended.set()
            else:
                self.running = job
                threading.Thread(target=self._run, args=[job], daemon=True).start()
            self._jobs = dict([*self._jobs.items(), (key, job)][-MOST_KEPT:])
            return job

    def forget(self) -> None:
        """Blank what the ended jobs were given and found. Their forms still do nothing a second time."""
        for job in (job for job in list(self._jobs.values()) if job.ended.is_set()):
            job.work, job.form, job.back, job.done, job.error = Done, Form(), "/", Done(), None

    def stop(self) -> None:
        """Cancel what is running, and wait for it."""
        if job := self.running:
            job.stopping = True
            job.ended.wait()

    def _run(self, job: Job) -> None:
        watcher.set(job.step)
        try:
            with self.writing:
                job.done = job.work()
        except Cancelled:
            job.done = Done("Cancelled. Nothing was changed.")
        except InputError as error:
            job.error = error.with_traceback(None)  # which would keep the work's tables in memory
        except OSError as error:
            job.error = InputError(f"A file could not be read or written: {error.strerror or error}.")
        except BaseException:  # a panic in Polars is no Exception
            log.exception("%s failed.", job.title)
            job.error = InputError("Something went wrong in Regulars. The window that started it has the details.")
        finally:
            self.running = None
            job.ended.set()
