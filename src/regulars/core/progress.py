"""Progress bars and notices, on stderr. Bars appear only at a terminal."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

T = TypeVar("T")
log = logging.getLogger("regulars")
watcher: ContextVar[Callable[[str], None] | None] = ContextVar("watcher", default=None)
"""Is told each step's label in place of the terminal, and may raise to stop the work."""


def at_terminal() -> bool:
    """Whether whoever waits for this work is looking at a terminal."""
    return watcher.get() is None and sys.stderr.isatty()


def _tell(label: str) -> None:
    if watch := watcher.get():
        watch(label)


def unseen(task: Callable[[], T]) -> T:
    """Run a task in a context of its own, with no bar, since several threads cannot share the terminal."""
    watcher.set(watcher.get() or (lambda label: None))
    return task()


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console(stderr=True)


def _bar() -> "Progress":
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    return Progress(*columns, console=_console(), transient=True, redirect_stdout=False)


def track(steps: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield each step, under a bar."""
    if not at_terminal():
        _tell(label)
        for step in steps:
            yield step
            _tell(label)
        return
    with _bar() as bar:
        yield from bar.track(steps, total=total, description=label)


@contextmanager
def working(label: str) -> Iterator[None]:
    """Show a pulsing bar during work of unknown length."""
    if not at_terminal():
        _tell(label)
        yield
        return
    with _bar() as bar:
        bar.add_task(label, total=None)
        yield
