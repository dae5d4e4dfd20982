"""The one place that decides how many threads work at once, and whose they are.

Regulars runs whole tasks side by side, and keeps each numerical library to one thread inside them. A library's own
threads spin while they wait, which doubles the time on a busy machine, and the last digits of its sums depend on how
many there are.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from regulars.core.process import put_off
from regulars.core.progress import unseen

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

T = TypeVar("T")
MOST_WORKERS = 8  # each may hold a shard in memory
SWITCH_SECONDS = 0.0005
"""How long a thread that is back from compiled code waits for one that runs Python. The default is ten times this."""


def cores() -> int:
    """How many tasks to run at once. `POLARS_MAX_THREADS` lowers it."""
    import polars as pl

    return min(pl.thread_pool_size(), MOST_WORKERS)


def side_by_side(tasks: Sequence[Callable[[], T]], most: int = MOST_WORKERS, *, crowd: bool = False) -> list[T]:
    """Each task's result. They start in order, so put the longest first, and they show no progress of their own.

    With `crowd`, one more runs than there are cores, to fill the waits of tasks that need the interpreter's lock.
    """
    with own_threads(), ThreadPoolExecutor(min(cores() + (crowd and cores() > 1), most)) as pool:
        running = [pool.submit(copy_context().run, unseen, own_threads()(task)) for task in tasks]
        try:
            return [task.result() for task in running]
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def own_threads() -> Iterator[None]:
    """Keep the libraries loaded so far to one thread. Some have that setting for each thread, so each task asks."""
    put_off("numpy", "f2py", "testing")  # SciPy asks for all of NumPy
    import scipy.linalg  # noqa: F401  # it brings a BLAS of its own

    interval = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        with _libraries(len(sys.modules)).limit(limits=1):
            yield
    finally:
        sys.setswitchinterval(interval)


@lru_cache(1)
def _libraries(modules: int) -> "ThreadpoolController":
    """Finding those that are loaded takes longer than a small fit, so it is redone only when `modules` grows."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
