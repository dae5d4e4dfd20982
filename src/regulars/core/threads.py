"""The one place that decides how many threads work at once, and whose they are.

Regulars runs whole tasks side by side, and keeps each numerical library to one thread inside them. A library's own
threads spin while they wait, which doubles the time on a busy machine, and the last digits of its sums depend on how
many there are.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from typing import TYPE_CHECKING, TypeVar

from regulars.core.progress import unseen

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

T = TypeVar("T")
MOST_WORKERS = 8  # each may hold a shard in memory
SWITCH_SECONDS = 0.0005
"""How long a thread that is back from compiled code waits for one that runs Python. The default is ten times this."""

_lock, _limits, _users = threading.Lock(), ExitStack(), 0
_found: "tuple[int, ThreadpoolController] | None" = None


def cores() -> int:
    """How many tasks to run at once. `POLARS_MAX_THREADS` lowers it."""
    import polars as pl

    return min(pl.thread_pool_size(), MOST_WORKERS)


def start_libraries_quiet() -> None:
    """For a process that is Regulars' own, before NumPy loads: start no BLAS threads, and let OpenMP's sleep."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")


def side_by_side(tasks: Sequence[Callable[[], T]]) -> list[T]:
    """Each task's result. They start in order, so put the longest first, and they show no progress of their own."""
    with own_threads(), ThreadPoolExecutor(cores()) as pool:
        running = [pool.submit(copy_context().run, unseen, task) for task in tasks]
        try:
            return [task.result() for task in running]
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def own_threads() -> Iterator[None]:
    """Keep BLAS to one thread. That is the whole process's setting, so the last to leave puts it back."""
    global _users
    import scipy.linalg  # noqa: F401  # it brings a BLAS of its own, which can be limited only once loaded

    with _lock:
        if not _users:
            _limits.enter_context(_libraries().select(user_api="blas").limit(limits=1))
            _limits.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(SWITCH_SECONDS)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limits.close()


@contextmanager
def one_openmp_thread() -> Iterator[None]:
    """Keep scikit-learn, once imported, to the calling thread. OpenMP has such a setting for each thread."""
    with own_threads(), _libraries().select(user_api="openmp").limit(limits=1):
        yield


def _libraries() -> "ThreadpoolController":
    """Those that are loaded. Finding them takes longer than a small fit, so it is redone only after an import."""
    global _found
    from threadpoolctl import ThreadpoolController

    if _found is None or _found[0] != len(sys.modules):
        _found = len(sys.modules), ThreadpoolController()
    return _found[1]
