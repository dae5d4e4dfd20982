"""The manual's `sh` and `python` examples run, top to bottom, beside a demo shop; its settings and links hold."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import regulars
from regulars.ingest.connectors.settings import ConnectSettings
from regulars.ingest.settings import SavedAnswers
from regulars.offers.settings import OfferSettings
from regulars.requests.run import RunSettings
from regulars.requests.week import WeekSettings
from regulars.store.serve_settings import ServeSettings
from regulars.store.settings import read_settings
from regulars.value.settings import ValueSettings

TABLES = {
    "connect": ConnectSettings,
    "input": SavedAnswers,
    "offers": OfferSettings,
    "run": RunSettings,
    "serve": ServeSettings,
    "value": ValueSettings,
    "week": WeekSettings,
}
ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted(path.relative_to(ROOT).as_posix() for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")])


def examples(page, languages="sh|python"):
    return re.findall(rf"^```({languages})\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)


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


def anchors(path):
    prose = re.sub(r"^```.*?^```", "", path.read_text(encoding="utf-8"), flags=re.M | re.S)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"^#+ (.*)", prose, re.M)}


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md", "benchmarks/README.md"])
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text(encoding="utf-8")):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("page", ["docs/accuracy.md", "docs/performance.md"])
def test_figures_name_scripts_that_exist(page):
    scripts = set(re.findall(r"`(\w+\.py)", (ROOT / page).read_text(encoding="utf-8")))
    assert scripts
    assert scripts <= {path.name for path in (ROOT / "benchmarks").iterdir()}


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, "toml")])
def test_settings_are_accepted(page, tmp_path):
    for _, text in examples(page, "toml"):
        (tmp_path / "regulars.toml").write_text(text, encoding="utf-8")
        for table in tomllib.loads(text):
            read_settings(tmp_path, table, TABLES[table])


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    [text] = re.findall(r"^\[Unit\]\n.*?(?=^```)", (ROOT / "docs/serving.md").read_text(encoding="utf-8"), re.M | re.S)
    (unit := tmp_path / "regulars.service").write_text(text.replace("/opt/regulars/bin/regulars", sys.executable))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (done.returncode, unit.name in done.stderr) == (0, False), done.stderr
