"""Decorators that compile the blend's kernels. Importing this loads Numba."""

import zlib
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from numba import njit

from regulars.core import jit

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy"}
_LINKED = ("selection.py", "blend/layout.py", "blend/candidates.py", "blend/scoring.py", "blend/network.py")
_STAMP = zlib.crc32(b"".join(files("regulars.offers").joinpath(name).read_bytes() for name in _LINKED))


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and cache it on disk.

    Numba notices changes only in the function's own file, so the cache's name also covers the files built into it.
    """
    function.__qualname__ += f"_{_STAMP:08x}"
    return jit.kernel(function, **_OPTIONS)


def inner_kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call, which takes less time."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return njit(**options)(function)
