"""Each command that a report prints is pasted into a shell."""

import json
import os
import subprocess
import sys
from datetime import date

import polars as pl
import pytest
from reports import commands_in

import regulars
from regulars.core.audience import Audience
from regulars.simulate.chain import pizza_chain

pytestmark = pytest.mark.skipif(os.name == "nt", reason="pastes into a POSIX shell")
CHAIN = pizza_chain(500, days=400)
AS_OF = date(2024, 12, 1)
FOLDER = "-Ann's {shop} $HOME"


@pytest.fixture
def paste(cli):
    def run(command):
        """The shell splits the words, and the command line gets them in this process."""
        show = f"regulars() {{ '{sys.executable}' -c 'import json, sys; print(json.dumps(sys.argv[1:]))' \"$@\"; }}"
        done = cli(*json.loads(subprocess.check_output(["sh", "-c", f"{show}; {command}"])))
        assert done.code == 0, f"{command}: {done.err}"
        return done.out

    return run


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    orders = CHAIN.orders.with_columns(item="-" + pl.col("item"))
    return regulars.build(orders, FOLDER, customers=CHAIN.people.with_columns(consent=True), as_of=AS_OF)


def test_every_command_runs_from_the_first_campaign_to_the_next(shop, paste):
    commands = list(dict.fromkeys(commands_in(shop.report)))
    (first,) = (command for command in commands if "first-test" in command)
    assert {command.split()[1] for command in commands} >= {"campaign", "build", "due", "recommend"}
    for command in commands:
        harmless = " --dry-run" * ("campaign plan" in command and "--dry-run" not in command)
        paste(command + harmless + f" --as-of {AS_OF}" * ("regulars build" in command))
    paste(first.removesuffix(" --dry-run"))
    (named,) = (command for command in commands_in(shop.report) if "campaign measure" in command)
    paste(named)
    (following,) = (command for command in commands_in(shop.report) if "--like" in command)
    paste(following)


def test_a_value_that_looks_like_a_flag_is_joined_to_its_own():
    audience = Audience(stage=["new", "active"], value_class=["High"], where="-1 < spend", top=5, by="spend")
    words = "--stage new --stage active --value-class High"
    assert audience.flags() == [*words.split(), "--where=-1 < spend", "--top", "5", "--by", "spend"]


def test_an_uplift_report_ranks_a_list(released, paste, monkeypatch):
    monkeypatch.chdir(released.path)
    regulars.fit_uplift("mailing.csv", FOLDER, arm="mailed", control=0, outcome="bought")
    pl.DataFrame({"age": [70, 25]}).write_csv("people.csv")
    (command,) = commands_in(released.path / FOLDER / "report.html")
    paste(command)
    assert pl.read_csv("ranked.csv")["uplift"].arg_max() == 1
