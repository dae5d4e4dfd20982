"""The engine's interface, and the engine for this machine."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Protocol, TypeVar

from regulars.core.progress import track
from regulars.core.threads import cores
from regulars.engine.scratch import scratch_for

T = TypeVar("T")
R = TypeVar("R")


class Engine(Protocol):
    """Maps functions over tasks, which pass large data to each other as files."""

    scratch: Path
    """A folder that every worker can read and write, removed with the engine."""

    def map(self, function: Callable[[T], R], tasks: Sequence[T], label: str) -> Iterator[R]:
        """Yield the function's result for each task, in order. A task may be run twice."""
        ...


class LocalEngine:
    """Runs tasks on threads: Polars, NumPy and `nogil` kernels all release the interpreter's lock."""

    def __init__(self, workers: int | None = None) -> None:
        self.workers = workers or cores()
        self.scratch = scratch_for(self)

    def map(self, function: Callable[[T], R], tasks: Sequence[T], label: str) -> Iterator[R]:
        """Yield results in order, running only a little ahead of the reader so that they do not pile up."""
        return track(self._results(function, tasks), label, len(tasks))

    def _results(self, function: Callable[[T], R], tasks: Sequence[T]) -> Iterator[R]:
        with ThreadPoolExecutor(self.workers) as pool:
            running: deque[Future[R]] = deque()
            for task in tasks:
                running.append(pool.submit(function, task))
                if len(running) > self.workers:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
