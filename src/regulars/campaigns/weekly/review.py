"""What the orders show of the weeks that were sent: the standing against the holdout, and the evidence to learn from.

The standing is worked out afresh each time. A week's evidence is kept, until its days or its orders change.
"""

import io
import json
from datetime import date, timedelta
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from regulars.campaigns.contacts import Contact
from regulars.campaigns.weekly.cohort import Cohort
from regulars.campaigns.weekly.evidence import Evidence, quiet_evidence, week_evidence
from regulars.campaigns.weekly.learner import HALF_LIFE, QUIET_WEEKS, Lesson
from regulars.campaigns.weekly.reading import Book, Window
from regulars.campaigns.weekly.records import WEEK, Standing
from regulars.campaigns.weekly.verdict import Tally, running_verdicts, tallies, worth
from regulars.core.days import day_number

CHANGED = 0.01  # of a week's orders or profit
LEAST_HISTORY = 28  # the days before a quiet week, for its forecast to be like a later one


class Learnt(NamedTuple):
    """A week's evidence, and what it was made from."""

    evidence: Evidence
    basis: list[str]
    """The week's days, and the other lists that were sent in them."""
    totals: np.ndarray
    """Its orders and profit."""

    def to_bytes(self) -> bytes:
        names = np.array(json.dumps([self.basis, *self.evidence[:2]]))
        np.savez_compressed(buffer := io.BytesIO(), names, self.totals, *self.evidence[2:])
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, saved: bytes) -> Self:
        names, totals, *sums = np.load(io.BytesIO(saved), allow_pickle=False).values()
        basis, *labels = json.loads(str(names))
        return cls(Evidence(*labels, *sums), basis, totals)


class Review(NamedTuple):
    """Weeks are known by the day for which they were planned."""

    standing: Standing
    evidence: dict[date, Evidence]
    new: dict[date, bytes]
    """The evidence that the ledger does not have yet."""


def review(book: Book, campaigns: list[Contact]) -> Review:
    """Of every week whose orders are all known. Those in one of the `campaigns` that week teach nothing."""
    done = [window for window in book.windows if window.end]
    waiting = [window.first for window in book.windows if not window.end]
    if not done:
        return Review(Standing(waiting=waiting), {}, {})
    others = {one: [c for c in campaigns if w.first <= c.day <= w.last] for w in done for one in [w.week.start]}
    bases = {w.week.start: [str(w.first), str(w.last), *(c.name for c in others[w.week.start])] for w in done}
    saved = {start: Learnt.from_bytes(one) for start, one in book.store.evidence().items() if start in bases}
    saved = {start: one for start, one in saved.items() if one.basis == bases[start]}

    sums, new = _read(book, [window for window in done if window.week.start not in saved], others)
    totals = {window.week.start: week.totals[:2] for window, week in zip(done, sums, strict=True)}
    changed = {start for start, one in saved.items() if not np.allclose(one.totals, totals[start], rtol=CHANGED)}
    if changed:
        new |= _read(book, [window for window in done if window.week.start in changed], others)[1]
    standing = Standing(
        curve=running_verdicts(sums, [day_number(window.end) for window in done if window.end]),
        worth=worth(sums, [[*window.week.messages] for window in done]),
        waiting=waiting,
    )
    evidence = {start: new[start] if start in new else saved[start].evidence for start in bases}
    return Review(standing, evidence, {s: Learnt(one, bases[s], totals[s]).to_bytes() for s, one in new.items()})


def _read(
    book: Book, learn: list[Window], others: dict[date, list[Contact]]
) -> tuple[list[Tally], dict[date, Evidence]]:
    """One pass over the orders: the sums of every week that is known, and the evidence of some."""
    ends = [day_number(window.end) if window.end else None for window in book.windows]
    shares, population = [window.week.holdout for window in book.windows], book.population if learn else None
    disturbed = {}
    for window in learn:
        keys = [pl.Series(dtype=pl.UInt64), *(contact.people() for contact in others[window.week.start])]
        disturbed[book.windows.index(window)] = pl.concat(keys).drop_nulls().sort().to_numpy()

    def summarise(cohort: Cohort) -> tuple[list[Tally], list[Evidence]]:
        evidence = []
        for number, keys in disturbed.items():
            assert population is not None
            taken = np.searchsorted(keys, cohort.keys, "right") > np.searchsorted(keys, cohort.keys)
            evidence.append(week_evidence(population, cohort, cohort.mailings[number], taken))
        return tallies(cohort, ends, shares), evidence

    parts = book.map(summarise, "Reviewing past weeks", recent=not learn)
    sums, evidence = next(parts)
    for more_sums, more_evidence in parts:
        sums = [one.plus(other) for one, other in zip(sums, more_sums, strict=True)]
        evidence = [one.plus(other) for one, other in zip(evidence, more_evidence, strict=True)]
    return sums, {window.week.start: one for window, one in zip(learn, evidence, strict=True)}


def lessons(book: Book, found: Review, start: date) -> list[Lesson]:
    """All that there is to learn from, for the week of a day: the weeks that were sent, and some before them."""
    learnt = [Lesson(evidence, (start - day).days / WEEK) for day, evidence in found.evidence.items()]
    before = min([book.orders.as_of + timedelta(1), start, *(window.first for window in book.windows)])
    for first in (before - timedelta(WEEK * back) for back in range(1, QUIET_WEEKS + 1)):
        if (first - book.orders.first_day).days >= LEAST_HISTORY and book.knows(first, first + timedelta(WEEK - 1)):
            evidence = quiet_evidence(book.population, book.sample, day_number(first))
            learnt.append(Lesson(evidence, (start - first).days / WEEK + HALF_LIFE))
    return learnt
