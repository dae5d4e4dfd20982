"""Kills and full disks for a command that runs in this process."""

import errno
import os
import resource
import shutil
import sys
import traceback
from contextlib import contextmanager
from itertools import count
from unittest import mock

import pytest
import sqlalchemy as sa

from regulars.engine import scratch


class Killed(BaseException):
    pass


@contextmanager
def _before_each_change(call):
    """Calls before a file is flushed, renamed or deleted, and before a transaction is committed."""

    def hooked(name, real):
        return lambda *arguments, **keywords: (call(name), real(*arguments, **keywords))[1]

    def commit(_):
        call("commit")

    with pytest.MonkeyPatch.context() as patch:
        for name in ("fsync", "replace", "unlink"):
            patch.setattr(os, name, hooked(name, getattr(os, name)))
        sa.event.listen(sa.Engine, "commit", commit)
        try:
            yield
        finally:
            sa.event.remove(sa.Engine, "commit", commit)


@contextmanager
def killed_at(step, disk):
    """Leaves the folder `disk` as it was before that change, so that no cleaning up counts, as after SIGKILL."""
    image, steps = disk.with_name("image"), count()

    def check(_):
        in_scratch = any(frame.f_code is scratch._remove.__code__ for frame, _ in traceback.walk_stack(None))
        if not in_scratch and next(steps) == step:  # that runs in a finaliser, which would swallow the kill
            shutil.copytree(disk, image, ignore=shutil.ignore_patterns("*-shm"))
            raise Killed

    try:
        with _before_each_change(check):
            yield
    except Killed:
        pass
    if image.exists():
        shutil.rmtree(disk)
        image.rename(disk)


@contextmanager
def full_from(step):
    """No flush or commit succeeds from that change on."""
    steps = count()

    def check(name):
        if next(steps) >= step and name in ("fsync", "commit"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with _before_each_change(check):
        yield


@contextmanager
def no_file_beyond(size):
    """The system itself refuses longer files, so each library fails in its own way."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with mock.patch.object(sys, "dont_write_bytecode", True):  # Python would keep a cut-off file, and fail on it
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
