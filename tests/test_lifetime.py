"""Random sequences of all that can happen to a shop, against a simple model of what must be true.

Nothing that was acknowledged is lost while its disk survives, nobody who is erased or refusing is listed, and a holdout
never changes. For a long run, set REGULARS_TEST_STEPS to the steps for each ledger, and REGULARS_TEST_SEED.
"""

import json
import os
import random
import shutil
import zipfile
from collections import Counter
from contextlib import nullcontext, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import date, timedelta

import polars as pl
import pytest
import sqlalchemy as sa
from ledgers import ledger_url, lose_ledger  # noqa: F401

import regulars
from regulars.campaigns.weekly.store import WeekStore
from regulars.history.ids import customer_key
from regulars.store.archive import read_contents
from regulars.store.ledger import FILE, LedgerUnavailableError, live, live_tables, open_ledger
from regulars.store.ledger.campaign_tables import assignments, campaigns

faults = pytest.importorskip("faults", reason="needs POSIX limits")

STEPS, SEED = int(os.environ.get("REGULARS_TEST_STEPS", 30)), int(os.environ.get("REGULARS_TEST_SEED", 0))
LIFETIME = 60  # steps, after which a new shop begins
PEOPLE = [f"guest{n:02}" for n in range(60)]
NAMES = {customer_key(who): who for who in PEOPLE}
WEEK = """
[week]
holdout = 0.3
margin = 0.5
messages.note = { cost = 0, where = "customer < 'guest3'" }
"""
DECK = ["plan", "plan", "week", "plan_again", "measure", "erase", "backup", *["add", "event", "restore"] * 2]


def orders_of(week):
    rng, first = random.Random(week), date(2025, 1, 6) + timedelta(weeks=week)
    people = rng.sample(PEOPLE, 28) if week else PEOPLE
    return {f"{week}-{n}": (first + timedelta(days=n % 7), who, rng.randint(5, 50)) for n, who in enumerate(people)}


@dataclass
class InFolder:
    weeks: int = 0
    orders: dict = field(default_factory=dict)
    refusing: set = field(default_factory=set)


@dataclass
class InLedger:
    holdouts: dict = field(default_factory=dict)
    events: dict = field(default_factory=dict)
    refusing: set = field(default_factory=set)


class Lifetime:
    """A shop, and the model of it. Each step takes the fault that is to befall it."""

    def __init__(self, home, url, cli, rng, seen):
        self.home, self.url, self.cli, self.rng, self.seen = home, url, cli, rng, seen
        self.disk, self.shop, self.file = home / "disk", home / "disk" / "shop", home / "disk" / "backup.zip"
        self.folder, self.ledger, self.erased, self.backups, self.names = InFolder(), InLedger(), set(), {}, 0
        self.unbroken = set()
        """The backups that went well, and since which the ledger has not been lost."""
        self.shop.mkdir(parents=True)
        (self.shop / "regulars.toml").write_text(WEEK)
        lose_ledger(self.shop, url)
        self.add(self.fault(0.5), insist=True)
        self.backup(None)

    def fault(self, chance):
        step = int(2 ** self.rng.uniform(0, 7)) - 1
        kinds = {
            "kill": lambda: faults.killed_at(step, self.disk),
            "full disk": lambda: faults.full_from(step),
            "file limit": lambda: faults.no_file_beyond(int(4 ** self.rng.uniform(2, 10))),
        }
        name = self.rng.choice(["kill", "kill", "full disk", "file limit"])
        return (name, kinds[name]()) if self.rng.random() < chance else None

    def run(self, fault, *arguments, insist=False):
        """The command's result, or None if the fault stopped it. With `insist` it is then run again."""
        done = None
        with fault[1] if fault else nullcontext():
            done = self.cli(*arguments, "--json")
        if done and done.code == 0:
            self.seen[arguments[arguments[0] == "campaign"]] += 1
            return json.loads(done.out)
        assert fault, done.err
        assert done is None or done.code == 2
        self.seen[fault[0]] += 1
        return self.run(None, *arguments) if insist else None

    def table(self, name, rows, columns):
        pl.DataFrame(rows, columns, orient="row").write_csv(path := self.home / f"{name}.csv")
        return path

    def someone(self):
        return self.rng.choice([who for who in PEOPLE if who not in self.erased])

    def add(self, fault, insist=False):
        week, refuser = self.folder.weeks, self.someone()
        rows = [(n, day, who, f"{who}@post.example", money) for n, (day, who, money) in orders_of(week).items()]
        export = self.table(f"week{week}", rows, ["order", "date", "customer", "email", "amount"])
        people = self.table("people", [(refuser, "no")], ["customer", "consent"])
        flags = "--customers", people, "--out", self.shop, "--only", "repeat"
        if self.run(fault, "build", export, *flags, insist=insist) or len(self.orders()) > len(self.folder.orders):
            self.folder.orders |= {n: who for n, (_, who, _) in orders_of(week).items() if who not in self.erased}
            self.folder.refusing.add(refuser)
            self.folder.weeks += 1

    def plan(self, fault, name=None):
        self.names += 1
        name, refuser = name or f"mail{self.names}", self.someone()
        flags = ["--name", name, "--assume-consent", "--refused", self.table("no", [[refuser]], ["customer"])]
        if name not in self.ledger.holdouts:
            for other in regulars.list_campaigns(self.shop).campaigns[:-1]:
                if other.is_open:
                    regulars.close_campaign(self.shop, other.name)
            flags += ["--days", 7, "--holdout", 0.3]
        self.mail(fault, name, refuser, "campaign", "plan", self.shop, *flags)

    def week(self, fault):
        day, refuser = regulars.load(self.shop).summary.as_of + timedelta(days=1), self.someone()
        flags = "--start", day, "--assume-consent", "--refused", self.table("no", [[refuser]], ["customer"])
        self.mail(fault, str(day), refuser, "week", self.shop, *flags)

    def mail(self, fault, name, refuser, *command):
        try:
            planned = self.run(fault, *command)
        except AssertionError as error:  # the shop may refuse, when everyone is taken, but never for its state
            assert not fault and "ledger" not in str(error).lower() and "damaged" not in str(error)
            self.seen["refused"] += 1
            return
        self.ledger.holdouts = self.recorded()[1] | self.ledger.holdouts
        if planned:
            self.ledger.refusing.add(refuser)
            listed = set(pl.read_csv(planned["list_file"])["customer"])
            held_out = self.ledger.holdouts[name] if listed else set()  # a week may find nobody free
            assert not listed & (self.erased | self.folder.refusing | self.ledger.refusing | held_out)
            self.seen["listed"] += len(listed)

    def plan_again(self, fault):
        self.plan(fault, self.rng.choice(sorted(name for name in self.ledger.holdouts if "mail" in name) or [None]))

    def measure(self, fault):
        last = regulars.load(self.shop).summary.as_of
        ready = [one.name for one in regulars.list_campaigns(self.shop).campaigns if one.start <= last]
        if ready := [name for name in ready if self.ledger.holdouts[name]]:
            self.run(fault, "campaign", "measure", self.shop, "--name", self.rng.choice(ready))
        else:
            self.add(fault)

    def event(self, fault):
        name, who, acknowledged = f"event{self.rng.getrandbits(40)}", self.rng.choice(PEOPLE), False
        row = live.EventRow(name, "added", 0.0, "2025-01-01T00:00:00", live.signed(customer_key(who)), item="Tea")
        excused = suppress(LedgerUnavailableError, OSError) if fault else nullcontext()
        with fault[1] if fault else nullcontext(), excused, open_ledger(self.shop) as ledger:
            live.add_events(ledger, [row])
            acknowledged = True
        self.seen["event" if acknowledged else fault[0]] += 1
        if who not in self.erased and (acknowledged or name in self.recorded()[0]):
            self.ledger.events[name] = who

    def erase(self, fault):
        who = self.someone()
        self.run(fault, "erase", self.shop, self.rng.choice([who, f"{who}@post.example"]), insist=True)
        self.erased.add(who)
        self.forget()

    def forget(self):
        self.folder.orders = {n: who for n, who in self.folder.orders.items() if who not in self.erased}
        self.ledger.events = {n: who for n, who in self.ledger.events.items() if who not in self.erased}
        self.ledger.holdouts = {name: held - self.erased for name, held in self.ledger.holdouts.items()}

    def backup(self, fault):
        done, name = self.run(fault, "backup", self.shop, self.file), read_contents(self.file).id
        assert not (done and name in self.backups)
        self.unbroken |= set() if fault else {name}
        self.backups.setdefault(name, deepcopy((self.folder, self.ledger, self.erased)))

    def restore(self, fault):
        folder, ledger, erased = deepcopy(self.backups[read_contents(self.file).id])
        lost = self.rng.choice(
            [set(), {"ledger"}, {"folder"} if self.url else {"folder", "ledger"}, {"folder", "ledger"}]
        )
        if "ledger" in lost:
            lose_ledger(self.shop, self.url)
            if not self.url and read_contents(self.file).id in self.unbroken and self.rng.random() < 0.5:
                with zipfile.ZipFile(self.file) as archive:  # an older copy, put back by hand
                    (self.shop / FILE).write_bytes(archive.read(f"shop/{FILE}"))
                self.seen["older ledger"] += 1
            self.unbroken.clear()
            assert self.cli("campaign", "plan", self.shop, "--name", "blind", "--assume-consent").code == 2
        if "folder" in lost:
            shutil.rmtree(self.shop)
        replace = not lost or fault or self.rng.random() < 0.5  # a restore that is run again may find a shop
        done = self.run(fault, "restore", self.file, self.shop, *["--replace"] * bool(replace), insist=True)
        assert "ledger" not in lost or {"refusals", "campaigns", "events"} <= set(done["missing"])
        assert fault or len(lost) < 2 or "erasures" in done["missing"]
        assert fault or "folder" in lost or "erasures" not in done["missing"]
        assert read_contents(self.file).id not in self.unbroken or set(done["missing"]) <= {"orders"}
        if "folder" not in lost:
            folder.refusing |= self.folder.refusing
        self.folder = folder if replace or "folder" in lost else self.folder
        self.ledger = ledger if "ledger" in lost else self.ledger
        self.erased = erased if len(lost) == 2 else self.erased
        self.seen[f"lost {' and '.join(sorted(lost)) or 'nothing'}"] += 1
        self.forget()

    def orders(self):
        return dict(regulars.load(self.shop).orders.select("order", "customer").collect().iter_rows())

    def recorded(self):
        """The ledger's events, and each campaign's holdout."""
        drawn = sa.select(campaigns.c.name, *assignments.c["customer", "mailed"])
        with open_ledger(self.shop) as ledger, ledger.reading() as connection:
            events = set(connection.scalars(sa.select(live_tables.events.c.id)))
            rows = connection.execute(drawn.where(assignments.c.campaign == campaigns.c.id)).all()
            for week in (weeks := WeekStore(ledger)).programme().weeks:
                choices = weeks.choices(week.start, ["key", "held_out"]).iter_rows()
                rows += [(str(week.start), NAMES[key], not held_out) for key, held_out in choices]
        assert not self.erased & {who for _, who, _ in rows}
        holdouts = {name: set() for name, _, _ in rows}
        for name, who, _ in (row for row in rows if not row[2]):
            holdouts[name].add(who)
        return events, holdouts

    def check(self):
        assert self.orders() == self.folder.orders
        assert self.recorded() == (self.ledger.events.keys(), self.ledger.holdouts)
        for path in (self.shop / "customers.csv", *self.shop.glob("lists/*")):
            assert not any(who in path.read_text(encoding="utf-8") for who in self.erased), path


def test_nothing_is_lost_and_nobody_is_wrongly_listed(tmp_path, ledger_url, cli, capsys, monkeypatch):  # noqa: F811
    monkeypatch.setattr(os, "fsync", lambda file: None)
    monkeypatch.setattr("regulars.api.report.shop_report", lambda *_: "")  # half of the time, and no part of the model
    seen = Counter()
    for step in range(STEPS):
        if step % LIFETIME == 0:
            with capsys.disabled() if STEPS > LIFETIME else nullcontext():
                print(f"{step} steps done")
            shutil.rmtree(tmp_path / "life", ignore_errors=True)
            rng, deck = random.Random(f"{SEED + step // LIFETIME} {bool(ledger_url)}"), []
            shop = Lifetime(tmp_path / "life", ledger_url, cli, rng, seen)
        deck = deck or rng.sample(DECK, len(DECK))
        name, fault = deck.pop(), shop.fault(0.45 if step >= len(DECK) else 0)  # so that each is seen to work
        try:
            getattr(shop, name)(fault)
            shop.check()
        except BaseException as error:
            seed, cause = SEED + step // LIFETIME, fault[0] if fault else "no fault"
            error.add_note(f"Seed {seed}, step {step % LIFETIME}: {name}, with {cause}")
            raise
    print(f"{STEPS} steps: {dict(sorted(seen.items()))}")
    assert all(seen[done] for done in ("build", "plan", "week", "listed", "event", "erase", "backup", "restore"))
    assert seen["kill"] + seen["full disk"] + seen["file limit"]
