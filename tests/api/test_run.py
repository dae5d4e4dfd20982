"""`regulars run`, from the sources to the lists."""

import json
from datetime import timedelta

import polars as pl
import pytest
from mailers import WEEK, orders
from pulls import lines, totals
from pulls import waits as waits
from standins import VENDORS, SimulatedShop
from standins.klaviyo import KlaviyoStandIn, error

import regulars
from regulars.api import build as building
from regulars.api import run as running
from regulars.campaigns import sending
from regulars.pipeline.run_log import KEPT, keep_run, last_runs


@pytest.fixture
def clocked(monkeypatch):
    """Makes a simulated shop's clock the calendar."""

    def follow(world):
        monkeypatch.setattr(sending, "today", lambda: world.now.date())
        return world

    return follow


def inbox(home, more=""):
    (home / "inbox").mkdir(parents=True)
    (home / "regulars.toml").write_text(f'[connect.folder]\npath = "inbox"\n{WEEK}'.replace("[run]", f"[run]\n{more}"))
    return home / "inbox"


def test_a_year_of_weekly_runs_ends_with_the_history_of_one_import(clocked, tmp_path, monkeypatch):
    """Messages go out in the last month. Reports take most of the time, so none is written."""
    for module, name in ((building, "write_report"), (building, "refresh_report"), (running, "refresh_report")):
        monkeypatch.setattr(module, name, lambda *_: None)
    monkeypatch.setattr(building, "report_new_build", lambda *_: None)
    world, home = clocked(SimulatedShop(days=364, each=2, people=40)), tmp_path / "shop"
    with VENDORS["woocommerce"](world) as vendor, KlaviyoStandIn(world) as klaviyo:
        parts, messages = WEEK.split("[week]")
        vendor.connect(home, parts)
        for week in range(1, 54):
            if week == 50:
                klaviyo.connect(home, f"push = true\n[week]{messages}")
                for person in world.people:
                    klaviyo.enrol(person.email)
            world.go_to(7 * week)
            klaviyo.joins.clear()
            ran = regulars.run(home)
            assert (
                len({email for _, email, _ in klaviyo.joins}) == len(klaviyo.joins) == (week >= 50 and ran.week.people)
            )
        whole = vendor.export(tmp_path / "whole.csv")
    assert totals(home) == totals(whole) == world.truth() and lines(home) == lines(whole)
    assert regulars.imports(home).gaps == [] and [run.state for run in last_runs(home)] == ["done"] * 53
    assert regulars.week(home, dry_run=True, consented_only=True).so_far.weeks >= 2


def test_a_source_that_fails_is_stale_or_asks_holds_everything_back(clocked, tmp_path, cli):
    world, home = clocked(SimulatedShop(days=60)), tmp_path / "shop"
    box = inbox(home)
    world.go_to(60)
    with KlaviyoStandIn(world) as klaviyo, VENDORS["woocommerce"](world) as vendor:
        vendor.connect(klaviyo.connect(home, "push = true"))

        def held(words):
            code, out, err = cli("run", home, "--json")
            assert code == 2 and err.splitlines()[-1].startswith("Error: Nothing was planned or pushed.")
            assert words in err.splitlines()[-1] and not klaviyo.log and json.loads(out)["week"] is None
            return {one.source: one.state for one in last_runs(home)[0].sources}

        vendor.meddle = lambda _: error(401, " ".join(vendor.secrets.values()))
        orders(world, 0, 40).write_csv(box / "till.csv")
        assert held("401") == {"folder": "stale", "woocommerce": "failed"}
        assert regulars.load(home).summary.as_of == world.start.date() + timedelta(39)

        vendor.meddle = None
        odd = pl.when(pl.col("order") % 2 == 0).then(pl.lit("ask ann@example.com")).otherwise(pl.lit("paid"))
        orders(world, 40, 60).with_columns(status=odd).write_csv(box / "odd.csv")
        assert held("ann@example.com") == {"folder": "question", "woocommerce": "ok"}
        kept = (home / ".runs.json").read_text() + (report := (home / "report.html").read_text())
        assert not any(text in kept for text in ("ann@", *vendor.secrets.values()))
        assert "folder has a question" in report and "WooCommerce failed" in report

        orders(world, 40, 60).write_csv(box / "odd.csv")
        assert cli("run", home).code == 0 and klaviyo.log


def test_with_no_mail_tool_the_week_goes_to_a_file(clocked, tmp_path, cli):
    world, home = clocked(SimulatedShop(days=60)), tmp_path / "shop"
    assert "names no connection" in cli("run", home).err and not home.exists()
    orders(world, 0, 60).write_csv(inbox(home, 'format = "braze"') / "till.csv")
    with KlaviyoStandIn(world) as klaviyo:
        orders(world, 0, 60).write_csv(inbox(other := tmp_path / "other") / "till.csv")
        klaviyo.key = "another"
        assert "Klaviyo answered 401" in cli("run", klaviyo.connect(other), "--dry-run").err
    dry = regulars.run(home, dry_run=True)
    assert (dry.state, dry.sources[0].news, dry.as_of, last_runs(home)) == ("done", True, None, [])

    with pytest.raises(regulars.InputError, match=r"consented_only = true under \[run\]") as stopped:
        regulars.run(home)
    assert stopped.value.result.orders == totals(home)[0] and not (home / "lists").exists()
    (file := home / "regulars.toml").write_text(file.read_text().replace("[run]", "[run]\nassume_consent = true"))
    ran = regulars.run(home)
    plain, upload = ran.files
    assert len(pl.read_csv(plain)) == len(first := pl.read_csv(upload)) == ran.week.people > 0
    upload.unlink()  # as if it had been killed
    assert regulars.run(home).files == ran.files and pl.read_csv(upload).equals(first)
    assert regulars.run(home).files == []

    keep_run(home, last_runs(home)[0], last_runs(home) * KEPT)
    assert len(last_runs(home)) == KEPT
    (home / ".runs.json").write_text("[{")
    assert last_runs(home) == []
