"""Ways to hand the reader a small file."""

from itertools import count
from textwrap import dedent

import pytest

from regulars.api.inspect import inspect


@pytest.fixture
def file(tmp_path):
    """Writes text to a new file."""
    numbers = count()

    def write(text, encoding="utf-8"):
        path = tmp_path / f"{next(numbers)}.csv"
        path.write_bytes(dedent(text).lstrip("\n").encode(encoding))
        return path

    return write


@pytest.fixture
def receipt(file):
    """The receipt of one or more texts."""
    return lambda *texts, **how: inspect([file(text) for text in texts], **how)
