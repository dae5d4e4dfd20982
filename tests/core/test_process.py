import subprocess
import sys

import pytest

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
