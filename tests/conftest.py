"""Fixtures for what a test needs from outside. Each skips where that is missing, except in CI, where it fails."""

import json
import os
import shutil
import tarfile
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from regulars.cli import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def need():
    def check(present, reason):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
        return present

    return check


@pytest.fixture(scope="session")
def data(need):
    """The folder of public data sets."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    need(folder.is_dir(), "needs the public data sets in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def postgres(need):
    """The URL of a PostgreSQL server on which tests may create databases."""
    return need(os.environ.get("REGULARS_TEST_POSTGRES"), "needs a PostgreSQL URL in REGULARS_TEST_POSTGRES")


class Released(NamedTuple):
    path: Path
    """Holds `shop`, its exports `earlier.csv`, `orders.csv` and `later.csv`, `people.csv`, `items.csv` and more."""
    shop: Path
    answers: dict


@pytest.fixture
def unpack():
    """Unpacks an archive of `released/` into a folder, and gives the folder."""

    def into(name, path):
        with tarfile.open(Path(__file__).with_name("released") / name) as archive:
            archive.extractall(path, **({"filter": "data"} if hasattr(tarfile, "data_filter") else {}))
        return path

    return into


@pytest.fixture
def released(tmp_path, unpack):
    """A fresh copy of the format-1 folders that the last release wrote. `released/make_format_1.py` describes them."""
    path = unpack("format_1.tar.xz", tmp_path / "released")
    return Released(path, path / "shop", json.loads((path / "answers.json").read_bytes()))


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def browser(need):
    """The system's Chromium."""
    path = need(shutil.which("chromium") or shutil.which("chromium-browser"), "needs Chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as launched:
        yield launched
