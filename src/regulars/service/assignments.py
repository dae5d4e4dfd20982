"""A worker's memory of who is in which arm of the running test, so that signing in does not change one's arm."""

from collections.abc import Iterable

from regulars.experiments import assign_one
from regulars.store.serve_settings import LiveTestPlan

MOST_VISITORS = 100_000  # at least the latest so many are remembered


class Assignments:
    """The arms of the ids in one test, spelled as `live.person_of` does. It is filled from the ledger up to `tick`.

    Whatever it has missed or forgotten, a person is analysed once, in the arm of their first reply.
    """

    def __init__(self, test: str | None) -> None:
        self.test, self.tick = test, -1
        self._customers: dict[str, tuple[str, bool]] = {}
        """Id to its arm, and whether it has so far always come alone."""
        self._visitors: dict[str, tuple[str, bool]] = {}
        self._earlier_visitors: dict[str, tuple[str, bool]] = {}
        self._values: dict[tuple[str, bool], tuple[str, bool]] = {}

    def arm(self, plan: LiveTestPlan, person: str, other: str | None) -> str:
        """The arm of the id that decides. If that is new, and comes with an id that was alone before, it is that's."""
        if known := self._get(person):
            return known[0]
        if other and (known := self._get(other)) and known[1]:
            return known[0]
        return assign_one(person, plan.shares, plan.name)

    def note(self, person: str, other: str | None, arm: str) -> None:
        """Remember a reply of this worker's own."""
        if not self._get(person):
            self._set(person, arm, alone=True)
        if other:
            self._set(other, known[0] if (known := self._get(other)) else arm, alone=False)

    def apply(self, enrolments: Iterable[tuple[str, str, str | None, int]]) -> None:
        """Take the ledger's word, from `live.enrolments_after`."""
        tick = self.tick
        for person, arm, same_as, tick in enrolments:  # noqa: B007
            known = self._get(person)
            self._set(person, arm, alone=same_as is None and (known is None or known[1]))
        self.tick = tick

    def _get(self, person: str) -> tuple[str, bool] | None:
        if person[0] == "c":
            return self._customers.get(person)
        return self._visitors.get(person) or self._earlier_visitors.get(person)

    def _set(self, person: str, arm: str, *, alone: bool) -> None:
        if len(self._visitors) >= MOST_VISITORS:
            self._earlier_visitors, self._visitors = self._visitors, {}
        shared = self._values.setdefault((arm, alone), (arm, alone))
        (self._customers if person[0] == "c" else self._visitors)[person] = shared
