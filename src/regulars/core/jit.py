"""Compiling a function with Numba. Importing this loads Numba."""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import njit

from regulars.core.progress import log


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function at its first call, to run without the interpreter's lock.

    The result is cached on disk, unless neither the install, the user's home nor `NUMBA_CACHE_DIR` can be written.
    """
    options |= {"nogil": True, "no_cfunc_wrapper": True}  # nothing calls a kernel through a pointer
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Numba's "no locator available"
        _say_once()
        return njit(**options)(function)


@cache
def _say_once() -> None:
    log.warning("Compiled code cannot be kept, so each start is slower. Set NUMBA_CACHE_DIR to a writable folder.")
