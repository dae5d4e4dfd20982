"""Small made-up exports whose right reading is known."""

import json
from pathlib import Path

import pytest

INPUTS = Path(__file__).parent / "inputs"
CASES = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["files"][0])
def test_export(cli, case):
    done = cli("inspect", *(INPUTS / name for name in case["files"]), *case.get("flags", []), "--json")
    if "refusal_names" in case:
        assert done.code == 2
        assert case["refusal_names"] in done.err.lower()
        return
    assert done.code == 0, done.err
    receipt = json.loads(done.out)
    assert {name: receipt[name] for name in case["receipt"]} == case["receipt"]
    assert sum(step["amount"] for step in receipt["breakdown"]) == pytest.approx(receipt["net"], abs=1e-3)
    assert all(check["agrees"] for check in receipt["checks"])
    assert "@example.com" not in done.out
