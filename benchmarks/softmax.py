"""Builds of the offers with the softmax's own series for `exp`, and with NumPy's `exp` in a copy of the source.

python benchmarks/softmax.py
"""

import os
import re
import shutil
import tempfile
from pathlib import Path

from timing import DATA, REGULARS, Cost, compare, timed_command

import regulars
from regulars.simulate.chain import pizza_chain

SOURCE = Path(regulars.__file__).parent


def build(source: Path, orders: Path) -> Cost:
    os.environ["PYTHONPATH"] = str(source)
    with tempfile.TemporaryDirectory() as folder:
        return timed_command(*REGULARS, "build", orders, "--only", "offers", "--out", Path(folder, "shop"))


def main(folder: Path) -> None:
    scoring = shutil.copytree(SOURCE, folder / "regulars") / "offers" / "blend" / "scoring.py"
    library = "odds = np.exp(max(scores[at] - best, f32(-60)))"
    text, found = re.subn(r"power = .*?odds \*= odds", library, scoring.read_text("utf-8"), flags=re.S)
    assert found == 1
    scoring.write_text(text, "utf-8")
    pizza_chain(200_000, days=120).orders.write_parquet(folder / "chain.parquet")
    for orders in (DATA / "online_retail.parquet", folder / "chain.parquet"):
        runs = [(build(SOURCE.parent, orders), build(folder, orders)) for _ in range(2)]  # the first may compile
        ours, theirs = map(min, zip(*runs, strict=True))
        compare(orders.name, ours, {"np.exp": theirs})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
