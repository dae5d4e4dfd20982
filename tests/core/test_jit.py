import os
import subprocess
import sys
from pathlib import Path

import regulars

SOURCES = {path: path.read_text(encoding="utf-8") for path in Path(regulars.__file__).parent.rglob("*.py")}


def test_only_one_place_asks_numba_for_a_cache():
    asking = [path for path, text in SOURCES.items() if "numba" in text and "cache=True" in text]
    assert [path.parts[-2:] for path in asking] == [("core", "jit.py")]


def test_a_kernel_runs_where_nothing_can_be_cached(tmp_path):
    """Files stand where Numba would make its folders, which stops even a user who may write anywhere."""
    for name in "__pycache__", "home":
        (tmp_path / name).touch()
    (script := tmp_path / "script.py").write_text(
        "from regulars.core.jit import kernel\n@kernel\ndef one(): return 1\n@kernel\ndef two(): return 2\nprint(two())"
    )
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "home"))
    done = subprocess.run([sys.executable, script], env=os.environ | homes, capture_output=True, text=True)
    assert (done.stdout, done.stderr.count("NUMBA_CACHE_DIR")) == ("2\n", 1)
