"""The manual's `sh` and `python` examples run, top to bottom, beside a demo shop; and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import regulars

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted(path.relative_to(ROOT).as_posix() for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")])


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "demo"
    regulars.demo(folder)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_examples_run(page, demo, cli, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path / "demo")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page, "exec"), names)
            continue
        for words in filter(None, (shlex.split(line, comments=True) for line in code.replace("\\\n", "").splitlines())):
            assert words[0] == "regulars", "other commands belong in a `console` block"
            done = cli(*words[1:])
            assert done.code == 0, f"{shlex.join(words)}: {done.err}"


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", (ROOT / page).read_text(encoding="utf-8"))
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    [text] = re.findall(r"^\[Unit\]\n.*?(?=^```)", (ROOT / "docs/serving.md").read_text(encoding="utf-8"), re.M | re.S)
    (unit := tmp_path / "regulars.service").write_text(text.replace("/opt/regulars/bin/regulars", sys.executable))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (done.returncode, unit.name in done.stderr) == (0, False), done.stderr
