"""What reaches Klaviyo, and what the ledger then counts as sent."""

import copy
import json
from datetime import UTC, datetime, time, timedelta

import polars as pl
import pytest
from mailers import ABSENT, BARRED, PEOPLE, REFUSED_HERE, SUPPRESSED, UNASKED, UNSUBSCRIBED

import regulars
from regulars.campaigns.store import Store
from regulars.store.ledger import FILE, open_ledger


def test_a_week_is_pushed_once_to_subscribers_outside_the_holdout(mailer):
    klaviyo = mailer.klaviyo
    consent = {one: copy.deepcopy(facts["subscriptions"]) for one, facts in klaviyo.profiles.items()}
    ran = mailer.run()
    (week,) = mailer.weeks()
    assert (ran.state, ran.week.action, week.sent) == ("done", "planned", mailer.today)
    assert mailer.joins() == mailer.recorded(week) and ran.week.people == len(klaviyo.joins) > 30
    assert not {email for _, email in mailer.joins()} & (BARRED | mailer.held_out())
    assert all(name == f"regulars week: {then['regulars_message']}" for name, _, then in klaviyo.joins)
    assert not any("regulars_message" in klaviyo.properties(email) for email in mailer.held_out() - {ABSENT})
    assert consent == {one: facts["subscriptions"] for one, facts in klaviyo.profiles.items()}
    assert (ran.pushed.subscribed, ran.pushed.refusing, ran.pushed.without_profile) == (PEOPLE - 5, 3, 1)

    for row in regulars.load(mailer.path).customers.filter(pl.col("customer") != "C3").iter_rows(named=True):
        held = klaviyo.properties(f"person{row['customer'][1:]}@example.com")
        for name in ("orders", "stage", "segment_name", "offer_1_name"):
            assert held.get(f"regulars_{name}") == row[name]
        assert held["regulars_predicted_spend"] == pytest.approx(row["predicted_spend"], abs=1e-3)
        assert held["regulars_last_order"] == f"{row['last_order']}T12:00:00Z"

    klaviyo.log.clear()
    again = mailer.run()
    assert (klaviyo.writes(), again.week.action, again.pushed.updated, mailer.weeks()) == ([], "running", 0, [week])


def test_until_it_is_turned_on_a_run_only_shows_what_it_would_push(mailer, cli):
    dry = json.loads(cli("run", mailer.path, "--dry-run", "--json").out)
    assert not (mailer.path / ".runs.json").exists()
    mailer.edit("push = true", "")
    off = cli("run", mailer.path)
    assert off.code == 0 and "Pushing is off" in off.out and "regulars week: voucher" in off.out
    assert (mailer.klaviyo.writes(), mailer.weeks()) == ([], [])
    mailer.edit("[run]", "push = true\n[run]")
    assert dry["pushed"] == mailer.run().as_json()["pushed"] | {"preview": True}


@pytest.mark.parametrize("imports_unset", [False, True])
def test_the_next_week_starts_flows_again_and_clears_what_is_stale(mailer, imports_unset):
    klaviyo = mailer.klaviyo
    klaviyo.imports_unset = imports_unset
    klaviyo.enrol("gone@example.com", regulars_stage="active", regulars_own="kept")
    mailer.run()
    first = {email for _, email in mailer.joins()}
    klaviyo.joins.clear()
    mailer.pass_days(7)  # with no value part
    mailer.edit("[week.messages.voucher]", "[week.messages.gift]")
    mailer.edit("cost = 0", 'cost = 0\nwhere = "orders > 6"')
    mailer.run()
    assert mailer.joins() == mailer.recorded(mailer.weeks()[1])
    second = {email for _, email in mailer.joins()}
    assert first & second and first - second
    assert klaviyo.listed()["regulars week: voucher"] == set()
    assert not any("regulars_message" in klaviyo.properties(email) for email in first - second)
    assert not any("regulars_stage" in facts["properties"] for facts in klaviyo.profiles.values())
    assert klaviyo.properties("gone@example.com") == {"regulars_own": "kept"}
    assert klaviyo.properties(REFUSED_HERE)["colour"] == "blue"
    assert any(request.method == "PATCH" for request in klaviyo.writes()) != imports_unset
    assert regulars.week(mailer.path, dry_run=True).so_far.weeks == 1


def test_who_refuses_or_is_erased_or_held_out_leaves_the_lists(mailer):
    klaviyo = mailer.klaviyo
    mailer.run()
    leaver, erased, *rest = (email for _, email in mailer.joins())
    klaviyo.enrol(leaver, "UNSUBSCRIBED")
    klaviyo.members["L0"].add(klaviyo.id_of(min(mailer.held_out() - BARRED)))
    regulars.erase(mailer.path, erased)
    klaviyo.log.clear()
    mailer.run()
    assert set().union(*klaviyo.listed().values()) == set(rest)
    assert klaviyo.properties(erased) == {"colour": "blue"} and erased not in str(klaviyo.writes())
    assert not regulars.erase(mailer.path, erased, force=True).remains


def test_every_list_heeds_what_klaviyo_said(mailer):
    def in_file():
        rows = pl.read_csv(regulars.scores(mailer.path, format="mailchimp", consented_only=True).file)
        return set(rows["Email Address"])

    mailer.edit("push = true", "")
    mailer.run()
    assert in_file() == {person.email for person in mailer.world.people} - BARRED
    mailer.klaviyo.enrol(UNSUBSCRIBED)
    del mailer.klaviyo.profiles[mailer.klaviyo.id_of(SUPPRESSED)]
    mailer.run()
    assert in_file() & BARRED == {UNSUBSCRIBED}
    mailer.day += 31
    assert in_file() == set()
    everyone = set(pl.read_csv(file := regulars.scores(mailer.path).file)["email"])
    assert file.name == "scores.csv"
    assert everyone & BARRED == {UNSUBSCRIBED, UNASKED, ABSENT}


@pytest.mark.parametrize("days", [0, 1])
def test_a_no_in_a_backup_counts_though_a_new_ledger_has_heard_klaviyo_since(mailer, tmp_path, days):
    mailer.edit("push = true", "")
    mailer.run()
    regulars.backup(mailer.path, backup := tmp_path / "backup.zip")
    for path in mailer.path.glob(f"{FILE}*"):
        path.unlink()
    regulars.accept_ledger(mailer.path)
    mailer.klaviyo.enrol(UNSUBSCRIBED)
    del mailer.klaviyo.profiles[mailer.klaviyo.id_of(SUPPRESSED)]
    mailer.day += days
    mailer.run()
    regulars.restore(backup, mailer.path, replace=True)
    for lifted in ({UNSUBSCRIBED} if days else set(), {UNSUBSCRIBED}):  # on one day, neither answer is the later
        assert set(pl.read_csv(regulars.scores(mailer.path).file)["email"]) & BARRED == {*lifted, UNASKED, ABSENT}
        mailer.run()


def test_a_profile_that_klaviyo_rejects_is_neither_listed_nor_counted(mailer):
    mailer.klaviyo.rejected = {person.email for person in mailer.world.people[10:40]}
    ran = mailer.run()
    (week,) = mailer.weeks()
    assert ran.pushed.refused == 30 and not {email for _, email in mailer.joins()} & mailer.klaviyo.rejected
    assert mailer.joins() == mailer.recorded(week) and week.people == len(mailer.joins()) and week.push.unsent > 0
    assert "never pushed" in (mailer.path / "report.html").read_text()


def test_a_campaign_counts_from_the_day_of_its_push(mailer):
    with pytest.raises(regulars.InputError, match="subscribers"):
        regulars.plan_campaign(mailer.path, "spring", push=True)
    mailer.edit("push = true", "")
    mailer.run()
    regulars.plan_campaign(mailer.path, "spring", push=True, days=5, top=60, by="spend")
    regulars.plan_campaign(mailer.path, "by hand", top=20, by="spend", days=5, consented_only=True)
    mailer.pass_days(8)
    assert regulars.list_campaigns(mailer.path).campaigns[0].result is None
    with pytest.raises(regulars.InputError, match="not been pushed"):
        regulars.measure_campaign(mailer.path, name="spring")

    mailer.edit("[run]", "push = true\n[run]")
    mailer.run()
    mailer.run()
    with open_ledger(mailer.path) as ledger:
        number, spring = (store := Store(ledger, mailer.path)).find("spring")
        members = store.table(number, "features")
    assert (spring.start, spring.sent, spring.result) == (mailer.today, True, None)
    lists = mailer.klaviyo.listed()
    assert lists.pop("regulars campaign: spring") == set(members.filter("mailed")["email"])
    assert set(lists) == {"regulars week: reminder", "regulars week: voucher"}
    assert not set(members["email"]) & set().union(BARRED, *lists.values())
    assert len(set(mailer.joins())) == len(mailer.joins())
    mailer.pass_days(5)
    assert regulars.list_campaigns(mailer.path).campaigns[0].finished


def test_a_week_that_was_planned_by_hand_is_not_pushed_too(mailer):
    regulars.week(mailer.path, assume_consent=True)
    assert (mailer.run().week.action, mailer.joins()) == ("by hand", [])


def test_a_week_waits_for_its_weekday(mailer):
    mailer.edit("[run]", f'[run]\nweekday = "{mailer.today + timedelta(1):%A}"')
    assert mailer.run().week is None
    mailer.day += 1
    assert mailer.run().week.action == "planned"


@pytest.mark.parametrize(("step", "failing", "planned"), [("Outbox.to_klaviyo", 0, [1, 14]), ("add", 7, [0, 8, 21])])
def test_a_week_that_misses_its_weekday_goes_late_and_the_next_is_on_that_day(
    mailer, monkeypatch, step, failing, planned
):
    def kill(*_):
        raise KeyboardInterrupt

    where = "campaigns.push.klaviyo.Klaviyo" if step == "add" else "pipeline.pushing"
    monkeypatch.setattr("regulars.api.run._now", lambda: datetime.combine(mailer.today, time(6), UTC))
    monkeypatch.setattr("regulars.api.run.refresh_report", lambda _: None)
    mailer.edit("[run]", f'[run]\nweekday = "{(first := mailer.today):%A}"')
    for day in sorted({0, failing, failing + 1, failing + 7, failing + 8, failing + 14}):
        if passed := day - (mailer.today - first).days:
            mailer.pass_days(passed)
        if day == failing:
            with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
                patch.setattr(f"regulars.{where}.{step}", kill)
                mailer.run()
        elif week := mailer.run().week:
            assert week.next_start.weekday() == first.weekday()
    sent = [week for week in mailer.weeks() if week.sent]
    assert [(week.sent - first).days for week in sent] == planned
    assert mailer.joins() == sorted(join for week in sent for join in mailer.recorded(week))
    assert all(week.drawn == sent[0].drawn and week.people for week in sent)  # the cap kept nobody out


def test_a_copy_from_before_the_push_does_not_list_anyone_again(mailer):
    mailer.run(dry_run=True)
    before = (mailer.path / FILE).read_bytes()
    mailer.run()
    joins = mailer.joins()
    (mailer.path / FILE).write_bytes(before)
    regulars.accept_ledger(mailer.path)
    with pytest.raises(regulars.InputError, match="ledger lacks"):
        mailer.run()
    assert mailer.joins() == joins


@pytest.mark.parametrize("tool", ["csv", "klaviyo", "mailchimp", "braze", "meta"])
def test_scores_are_written_for_every_tool_and_erased_from(mailer, cli, tmp_path, tool):
    out = tmp_path / "scores.csv"
    assert cli("scores", mailer.path, "--format", tool, "--out", out).code == (
        2 if tool in ("mailchimp", "meta") else 0
    )
    assert cli("scores", mailer.path, "--format", tool, "--out", out, "--assume-consent").code == 0
    rows = pl.read_csv(out)
    assert len(rows) == PEOPLE - 1 and "campaign" not in rows and regulars.list_campaigns(mailer.path).campaigns == []
    assert tool == "meta" or {"predicted_spend", "stage", "segment_name", "offer_1_name"} < set(rows.columns)
    if tool == "meta":
        regulars.erase(mailer.path, "C9")
        assert len(pl.read_csv(out)) == PEOPLE - 2
        assert "already exists" in cli("scores", mailer.path, "--out", mailer.path / "customers.csv").err
