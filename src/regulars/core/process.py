"""Settings for a process that is Regulars' own. A program that calls Regulars keeps its own."""

import atexit
import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import lazy_loader

_OWNED, _USUAL_THRESHOLD = threading.Event(), gc.get_threshold()[0]
YOUNG_OBJECTS = 1_000_000
"""Between searches for cycles. Python's 700 has it walk every module again and again while the libraries load."""


def take_over() -> None:
    """Call before NumPy and Polars load. It starts no BLAS threads, lets OpenMP's sleep, and frees memory later."""
    _OWNED.set()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:3000")  # Polars reuses freed pages for the next shard
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # or the last collection walks all of Numba and Polars, for nothing


def settle_down() -> None:
    """For a server, once it has loaded: cycles are freed as promptly as in any program, as it may run for months."""
    if _OWNED.is_set():
        gc.set_threshold(_USUAL_THRESHOLD)


def put_off(package: str, *parts: str) -> None:
    """In a process of our own, have these parts of a package load only if used, though a library asks for them all."""
    if _OWNED.is_set():
        for part in parts:
            setattr(import_module(package), part, lazy_loader.load(f"{package}.{part}", suppress_warning=True))


class _Absent:
    """An import finder that says to one thread that some packages are not installed."""

    def __init__(self, packages: tuple[str, ...]) -> None:
        self.packages, self.thread = packages, threading.get_ident()

    def find_spec(self, name: str, *_: Any) -> None:
        if name in self.packages and threading.get_ident() == self.thread:
            raise ModuleNotFoundError(name=name)


@contextmanager
def without(*packages: str) -> Iterator[None]:
    """In a process of our own, have a library that is imported here leave out its support for these optional ones."""
    absent = _Absent(packages if _OWNED.is_set() else ())
    sys.meta_path = [absent, *sys.meta_path]  # a new list, since other threads may be walking the old one
    try:
        yield
    finally:
        absent.packages = ()  # another thread may put back a list that still holds it
        sys.meta_path = [finder for finder in sys.meta_path if finder is not absent]
