"""Folders of format 1, as the release wrote them, against the answers that it gave."""

import json
import os
import re
import shutil
import subprocess
import sys

import polars as pl
import pytest
from reports import page_of, words_by_page
from serving import client_of, offered

import regulars
from regulars.api.report import refresh_report
from regulars.pipeline import migration
from regulars.pipeline.builds import load_findings
from regulars.simulate.chain import pizza_chain
from regulars.store.folder import FORMAT, Folder
from regulars.uplift.evidence import Evidence


def assert_alike(found, expected, where=""):
    """Every value that the release gave, with numbers to one part in a million. New fields may be added."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_alike(found[name], value, f"{where}.{name}")
    elif isinstance(expected, list):
        for n, (one, other) in enumerate(zip(found, expected, strict=True)):
            assert_alike(one, other, f"{where}[{n}]")
    else:
        within = 1e-3 if where.endswith(".score") else 1e-6  # an offer's score is rounded to four digits
        assert found == (pytest.approx(expected, rel=within) if isinstance(expected, float) else expected), where


def test_the_shop_gives_the_same_customers_segments_and_offers(released):
    customers, shop = pl.read_parquet(released.shop / "customers.parquet"), regulars.load(released.shop)
    assert shop.customers.equals(customers)
    assert_alike(shop.segments.to_dicts(), released.answers["segments"])
    for case in released.answers["offers"]:
        assert_alike(shop.recommend(**case["request"]).model_dump(mode="json"), case["reply"])


def test_the_ledger_gives_the_same_campaigns_and_live_results(released, cli):
    assert_alike(json.loads(cli("campaign", "list", released.shop, "--json").out), released.answers["campaigns"])
    (test,), (expected,) = regulars.live_tests(released.shop), released.answers["live"]
    found = {"totals": test.totals.to_dicts(), "comparison": test.comparison.table().to_dicts(), "lead": test.lead()}
    expected = expected | {"comparison": [row | {"kind": "mean"} for row in expected["comparison"]]}  # not "rate"
    assert_alike(found, expected)
    assert_alike(regulars.opinions(released.shop).by_model.to_dicts(), released.answers["opinions"])


def test_an_uplift_folder_gives_the_same_scores(released):
    scored = regulars.score_uplift(released.path / "mailing", released.path / "mailing.csv")
    assert_alike(scored["uplift"].head(50).to_list(), released.answers["uplift of mailing.csv"])


def marker(shop):
    return json.loads((shop / "regulars.json").read_bytes())


def test_the_first_opening_upgrades_the_build_once_and_changes_no_published_file(released):
    regulars.close_campaign(copy := shutil.copytree(released.shop, released.path / "copy"), "winter")
    shutil.copyfile(copy / "report.html", released.shop / "report.html")  # as after any campaign, it is not the build's
    names = ["report.html", "customers.csv", "customers.parquet", "excluded.csv", "regulars.toml", "ledger.sqlite"]
    before = [(released.shop / name).read_bytes() for name in names]
    assert marker(released.shop)["format"] == 1
    build = regulars.load(released.shop).build
    assert (marker(released.shop)["format"], regulars.load(released.shop).build) == (FORMAT, build)
    assert [(released.shop / name).read_bytes() for name in names] == before
    assert "pages" not in json.loads((build / "summary" / "record.json").read_bytes())


def test_the_report_is_rewritten_with_every_page(released, monkeypatch):
    monkeypatch.chdir(released.path)
    before = words_by_page(released.shop / "report.html")
    monkeypatch.setattr(Evidence, "ending_at", lambda self, effect: self)  # draws the curves as they were stored
    after = words_by_page(refresh_report(regulars.load("shop").folder))
    assert [page for page in after if page in before] == list(before) and len(before) == 9
    for words in (before["your-data"], after["your-data"]):  # its chart is now of sales a day
        del words[words.index("units:") : words.index("gross") if "gross" in words else None]
    assert after["your-data"] == before["your-data"]
    told = " ".join(before["whom-to-mail"]).replace("Every curve is measured", "Its lead is measured")
    before["whom-to-mail"] = told.split()
    for page, end in {"whom-to-mail": "How", "did-it-work": "Measure"}.items():  # up to the advice, which has changed
        assert after[page][: before[page].index(end)] == before[page][: before[page].index(end)], page
    live = " ".join(before["did-it-work"]), " ".join(after["did-it-work"])  # its tables have moved
    for row in (r"old 42( [\d.]+){5}", r"new 57( [\d.]+){5}", r"revenue new 17\S+( \S+){9}"):
        assert re.search(row, live[0])[0] in live[1]
    for page in ("second-order", "offers"):  # the words have changed, and no share has been lost
        shares = [set(re.findall(r"\d+\.\d%", " ".join(one[page]))) for one in (before, after)]
        assert shares[0] and shares[0] <= shares[1], page
    assert all(name in " ".join(after["segments"]) for name in regulars.load("shop").segments["segment_name"])


def test_the_findings_are_those_of_a_new_build(tmp_path, monkeypatch):
    """The two facts that only the old pages hold are read from them."""
    monkeypatch.setattr("regulars.offers.analysis.SAMPLE_LINES", 1500)
    orders = pizza_chain(300, days=200).orders
    odd = orders.head(2).with_columns(
        customer=pl.Series(["a", "b"]), order=pl.Series(["x", "y"]), item=None, name=None, category=None
    )
    shop = regulars.build(pl.concat([orders, odd], how="vertical_relaxed"), only="segments,offers", segments=3)
    old = shutil.copytree(shop.build, tmp_path / "old")
    segments = [one for block in page_of(shop, "Segments").blocks for one in getattr(block, "blocks", [block])]
    pages = [{"title": "Segments", "blocks": [*map(vars, segments)]}]
    pages.append({"title": "Offers", "blocks": [{"title": "In a sample of 418 orders"}]})
    record = old / "summary" / "record.json"
    record.write_text(json.dumps(json.loads(record.read_bytes()) | {"pages": pages}, default=repr))
    segments, offers = (migration.recover_findings(old, name) for name in ("segments", "offers"))
    assert segments.top_share == load_findings(shop.build, "segments").top_share
    assert segments.top_share.caveats["unplaced"]["people"] == 2
    assert offers.sampled


def test_the_open_campaign_is_measured_as_the_release_would_and_the_next_is_planned(released, cli):
    measured = cli("campaign", "measure", released.shop, released.path / "later.csv", "--name", "winter", "--json")
    expected = released.answers["winter measured on later.csv"]["result"]
    assert_alike(json.loads(measured.out)["result"], expected | {"p": expected["p"] / 2})  # profit alone is tested
    listed = pl.read_csv(regulars.plan_campaign(released.shop, "next", like="autumn").list_file)["customer"]
    barred = {released.answers["erased"]}.union(*released.answers["refused"].values())
    assert len(listed) > 20 and not barred & set(listed)
    assert {"autumn", "winter", "next"} <= set(words_by_page(released.shop / "report.html")["did-it-work"])


def test_it_is_served(released):
    case = next(case for case in released.answers["offers"] if case["request"] == {"cart": ["PIZ-01"]})
    assert offered(client := client_of(released.shop), cart=["PIZ-01"]) == [
        one["item"] for one in case["reply"]["items"]
    ]
    assert "upsell" in client.get("/staff").text


def test_erasing_leaves_the_customer_in_neither_build(released):
    customer = released.answers["offers"][0]["request"]["customer"]
    assert regulars.erase(released.shop, customer).in_build == 1
    (build,) = (released.shop / "builds").iterdir()
    assert customer not in regulars.load(released.shop).customers["customer"]
    assert customer not in (build / "public" / "customers.csv").read_text(encoding="utf-8")
    assert {"segments", "value", "offers", "did-it-work"} <= words_by_page(released.shop / "report.html").keys()


def test_building_over_it_keeps_its_segments_and_its_saved_answers(released):
    before = pl.read_parquet(released.shop / "customers.parquet")
    exports = [released.path / "orders.csv", released.path / "later.csv"]
    both = regulars.build(exports, released.shop, only="segments").customers.join(before, on="customer")
    assert len(both) == len(before) and both["segment_before"].equals(both["segment_right"], check_names=False)
    assert (both["segment"] == both["segment_before"]).mean() > 0.7


def test_a_repeat_folder_can_be_written_again(released):
    result = regulars.predict_repeat(released.path / "orders.csv", released.path / "repeat", model="naive")
    assert len(result.pairs) and marker(released.path / "repeat")["format"] == FORMAT


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
@pytest.mark.parametrize("step", ["migration.recover_findings", "folder.seal", "folder.Folder._point_to"])
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_kill_leaves_one_whole_build_current(released, step, when):
    script = (
        "import os, sys, regulars; from regulars.pipeline import migration; from regulars.store import folder\n"
        f"real = {step}\n"
        f"def die(*given): {when == 'after'} and real(*given); os.kill(os.getpid(), 9)\n"
        f"{step} = die; regulars.load(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, released.shop]).returncode == -9
    done = (step, when) == ("folder.Folder._point_to", "after")
    assert (Folder(released.shop).current() / "findings").exists() == done
    shop = regulars.load(released.shop)
    assert (shop.summary.format, len(list((released.shop / "builds").iterdir()))) == (FORMAT, 2)
    assert "fall into 6 segments" in str(shop)


def test_a_folder_that_cannot_be_written_opens_as_it_is(released, monkeypatch, caplog):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    upgraded = regulars.load(shutil.copytree(released.shop, released.path / "copy"))
    monkeypatch.setattr(shutil, "copytree", refuse)
    shop = regulars.load(released.shop)
    assert "stays in the earlier format" in caplog.text and marker(released.shop)["format"] == 1
    assert shop.blocks()[0].data.equals(upgraded.blocks()[0].data) and shop.recommend(cart=["PIZ-01"]).items
    assert [path.name for path in (released.shop / "builds").iterdir()] == [shop.build.name]


def test_a_folder_that_another_command_holds_opens_as_it_is(released):
    with Folder(released.shop).locked():
        command = [sys.executable, "-m", "regulars", "recommend", released.shop, "--cart", "PIZ-01"]
        done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, marker(released.shop)["format"]) == (0, 1), done.stderr
