import subprocess
import sys
import threading
from importlib.util import find_spec

import pytest

from regulars.core import process

PROGRAM = """
import sys
from regulars.core.process import take_over
from regulars.stats.boosting import lightgbm
{}
lightgbm()
print("sklearn" in sys.modules)
import sklearn
"""


@pytest.mark.parametrize(("start", "loaded"), [("take_over()", "False"), ("", "True")])
def test_only_our_own_process_loads_lightgbm_without_scikit_learn_which_can_still_be_imported(start, loaded):
    done = subprocess.run([sys.executable, "-c", PROGRAM.format(start)], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == loaded


def test_a_finder_that_another_thread_puts_back_hides_nothing(monkeypatch, tmp_path):
    (tmp_path / "optional_package.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(process, "_OWNED", owned := threading.Event())
    owned.set()
    with process.without("optional_package"):
        stale = sys.meta_path
        with pytest.raises(ModuleNotFoundError):
            find_spec("optional_package")
    monkeypatch.setattr(sys, "meta_path", stale)
    assert find_spec("optional_package")


def test_a_server_goes_back_to_collecting_garbage_as_usual():
    steps = "import gc; from regulars.core.process import *", "usual = gc.get_threshold()", "take_over()"
    program = "; ".join(
        [*steps, "assert gc.get_threshold() > usual; settle_down(); assert gc.get_threshold() == usual"]
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(("start", "loaded"), [("take_over()", "False"), ("", "True")])
def test_only_our_own_process_puts_off_a_part_of_a_library_which_still_works(start, loaded):
    steps = [
        "import sys",
        "from regulars.core.process import put_off, take_over",
        start,
        "put_off('numpy', 'testing')",
        "from numpy import *",
        "print('unittest' in sys.modules)",
        "testing.assert_equal(1, 1)",
    ]
    done = subprocess.run([sys.executable, "-c", "\n".join(steps)], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == loaded
