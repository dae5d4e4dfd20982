"""What the scripts that make the archives share."""

import contextlib
import tarfile
import tempfile
from pathlib import Path

import regulars.report.document

HERE = Path(__file__).resolve().parent


def pack(make, name):
    """Archive what `make` writes in an empty folder. Reports lack Plotly's script, to keep it small."""
    regulars.report.document._plotly = lambda: ""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        make()
        with tarfile.open(HERE / name, "w:xz", preset=9) as archive:
            for path in sorted(Path().iterdir()):
                archive.add(path, filter=_without_owner)


def _without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=1_750_000_000, deep=False)
