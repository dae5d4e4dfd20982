"""Klaviyo misbehaves, or the run is killed."""

import itertools
import json
import os
import subprocess
import sys
from urllib.parse import urlencode

import pytest
from mailers import BARRED
from standins import Reply
from standins.klaviyo import JOBS, error

import regulars
from regulars.campaigns.push import klaviyo as api
from regulars.ingest.connectors.client import Client
from regulars.ingest.connectors.keys import Secrets
from regulars.pipeline.pulling import connect_settings
from regulars.pipeline.pushing import check_klaviyo
from regulars.pipeline.run_log import last_runs


class Killed(BaseException):
    pass


def adding(request):
    return request.method == "POST" and "relationships" in request.path


def sent_once(mailer, week=-1):
    """Those who joined a list did so once, and are exactly those whom the ledger counts."""
    week = mailer.weeks()[week]
    emails = [email for _, email in mailer.joins()]
    assert week.sent and mailer.joins() == mailer.recorded(week) and len(set(emails)) == len(emails) == week.people > 0
    assert not set(emails) & (BARRED | mailer.held_out())
    return week


def test_a_run_that_dies_after_any_write_is_finished_by_the_next(mailer, monkeypatch):
    """In the second week, when the lists must be emptied first. Each run gets one write further."""
    mailer.run()
    mailer.pass_days(7)
    mailer.klaviyo.joins.clear()
    mailer.klaviyo.imports_unset = True
    monkeypatch.setattr(api, "LIST_CALL", 20)
    send, deaths = Client._send, []

    def dying(self, method, path, sent):
        answer = send(self, method, path, sent)
        if method != "GET" and (step := (method, path, str(sent))) not in deaths:
            deaths.append(step)
            raise Killed
        return answer

    monkeypatch.setattr(Client, "_send", dying)
    for _ in range(20):
        try:
            mailer.run()
            break
        except Killed:
            assert mailer.weeks()[-1].sent is None
    assert {method for method, *_ in deaths} == {"POST", "DELETE"} and len(deaths) > 5
    assert sent_once(mailer).push.unsent == 0
    assert [run.state for run in last_runs(mailer.path)] == ["done", *["unfinished"] * len(deaths), "done"]


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_real_kill_in_mid_page_and_no_overlap(mailer, cli):
    """The page is of a list that was half filled."""
    klaviyo, overlapping = mailer.klaviyo, []
    klaviyo.meddle = lambda request: adding(request) and klaviyo.joins and error(400, "No")
    assert cli("run", mailer.path).code == 2

    def kill():
        try:
            mailer.run()
        except regulars.InputError as refusal:
            overlapping.append(str(refusal))
        process.kill()

    klaviyo.meddle = lambda request: "L0" in request.path and klaviyo.answer(request)._replace(cut=kill)
    code = (
        "import sys, datetime, regulars; from regulars.campaigns import sending; "
        "sending.today = lambda: datetime.date.fromisoformat(sys.argv[2]); regulars.run(sys.argv[1])"
    )
    process = subprocess.Popen([sys.executable, "-c", code, mailer.path, str(mailer.today)])
    assert process.wait() == -9 and "still going" in overlapping[0]
    klaviyo.meddle = None
    mailer.day += 1
    mailer.run()
    assert sent_once(mailer).push.unsent == 0
    assert [run.state for run in last_runs(mailer.path)] == ["done", "unfinished", "failed"]


def test_a_week_that_was_left_half_pushed_counts_for_those_it_reached(mailer):
    klaviyo = mailer.klaviyo
    klaviyo.meddle = lambda request: adding(request) and klaviyo.joins and error(503, "Down")
    with pytest.raises(regulars.InputError, match="503"):
        mailer.run()
    reached = mailer.joins()
    with pytest.raises(regulars.InputError, match="being pushed"):
        regulars.week(mailer.path, assume_consent=True)
    klaviyo.meddle = None
    klaviyo.joins.clear()
    mailer.pass_days(7)
    mailer.run()
    first, second = mailer.weeks()
    assert mailer.recorded(first) == reached and first.sent == first.start
    assert [message.people for message in first.messages] == [len(reached), 0] and first.push.unsent > 0
    assert sent_once(mailer) == second


def test_throttling_lost_replies_and_empty_or_shifting_pages(mailer, waits):
    klaviyo, turn, lost = mailer.klaviyo, itertools.count(), set()
    klaviyo.page = 25

    def meddle(request):
        if next(turn) % 4 == 0:
            return error(429, "Throttled", **{"Retry-After": 17})
        if request.path == "/api/profiles" and (cursor := request.query.get("page[cursor]")) and cursor not in lost:
            lost.add(cursor)
            back = f"{klaviyo.url}{request.path}?{urlencode(request.query | {'page[cursor]': int(cursor) - 3})}"
            lost.add(str(int(cursor) - 3))
            return Reply({"data": [], "links": {"self": "", "next": back}})
        if adding(request) and request.path not in lost:
            lost.add(request.path)
            klaviyo.answer(request)
            return error(504, "Timed out")

    klaviyo.meddle = meddle
    ran = mailer.run()
    assert ran.pushed.profiles == ran.pushed.updated == len(klaviyo.profiles) and 17 in waits
    sent_once(mailer)


def job(status):
    def meddle(klaviyo, request):
        if request.method == "GET" and request.path.startswith(JOBS):
            body = klaviyo._job("J0")
            body["data"]["attributes"] |= status
            return None if "errors" in request.path else Reply(body)

    return meddle


FAULTS = {
    "answered 401": lambda klaviyo, request: setattr(klaviyo, "key", "another") if klaviyo.jobs else None,
    "reported an error": lambda _, request: adding(request) and error(200, "person7@example.com is wrong"),
    "without data": lambda _, request: request.path == "/api/profiles" and Reply({}),
    "it is cancelled": job({"status": "cancelled"}),
    "it is queued": job({"status": "queued"}),
    "does not say which": job({"status": "complete", "failed_count": 2}),
    "refused all": lambda klaviyo, _: klaviyo.rejected.update(facts["email"] for facts in klaviyo.profiles.values()),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_push_that_fails_counts_for_nothing_and_says_why(mailer, cli, words):
    klaviyo = mailer.klaviyo
    key, klaviyo.meddle = klaviyo.key, lambda request: FAULTS[words](klaviyo, request)
    code, out, err = cli("run", mailer.path, "--json")
    assert (code, json.loads(out)["state"], err.count("\n")) == (2, "failed", 1) and words in err
    assert not klaviyo.joins and not any(week.sent for week in mailer.weeks())
    kept = (mailer.path / ".runs.json").read_text() + (mailer.path / "report.html").read_text()
    assert key not in out + err + kept and "@example.com" not in kept and "stopped at its push step" in kept
    if "401" in words:
        assert check_klaviyo(mailer.path).setting == last_runs(mailer.path)[0].failure.setting == api.KEY
    if words in ("answered 401", "reported an error"):
        klaviyo.key, klaviyo.meddle, mailer.day = key, None, mailer.day + 2
        assert check_klaviyo(mailer.path).state == "ok"
        mailer.run()
        assert sent_once(mailer).sent == mailer.today


def test_imports_and_list_calls_stay_within_klaviyo_s_limits(mailer):
    klaviyo = mailer.klaviyo
    klaviyo.profiles = {str(n): {"email": f"{n}@example.com", "properties": {}} for n in range(13_000)}
    with api.Klaviyo(connect_settings(mailer.path).klaviyo, Secrets(mailer.path)) as tool:
        changes = ((one, {"text": "é" * (400 if int(one) > 10_500 else 1)}) for one in klaviyo.profiles)
        assert tool.update(changes) == (13_000, set())
        tool.add(tool.make_list("all"), list(klaviyo.profiles)[:2500])
    assert len(klaviyo.jobs) == 3 and len(klaviyo.members["L0"]) == 2500
    assert all(facts["properties"] for facts in klaviyo.profiles.values())
