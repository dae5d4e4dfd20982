"""What decides between exports: how they rank, and which stored days each new one corrects."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from regulars.engine import hash_text
from regulars.history.records import Export, OrderSource
from regulars.history.settings import Overlap

_FILES = pl.Schema(
    {
        "new": pl.Boolean(),
        "rank": pl.UInt32(),  # of two versions of an order, the higher stands
        "source": pl.String(),
        "salt": pl.UInt64(),  # sets apart the orders of a source that the user named; 0 for any other
        "start": pl.Datetime(),
        "end": pl.Datetime(),
        "first_line": pl.UInt32(),
        "last_line": pl.UInt32(),
        "first_day": pl.Date(),
        "last_day": pl.Date(),
        "redone_by": pl.UInt32(),  # a new export of all this one's days
    }
)
_CORRECTED = pl.Schema({"source": pl.String, "store": pl.String, "day": pl.Date, "by": pl.UInt32})


@dataclass(frozen=True)
class MergePlan:
    """An export's place among those that are read together is its `file`."""

    files: pl.DataFrame
    """A row for each file, as in `_FILES`."""
    corrected: pl.DataFrame
    """The days of each source and store that lie strictly inside a new export's span, and `by` which."""
    adds: bool

    @property
    def corrects(self) -> bool:
        """Whether any stored row could be removed."""
        return bool(len(self.corrected) or self.files["redone_by"].count())


def plan_merge(
    exports: Sequence[Export],
    new: Collection[int],
    sources: Sequence[OrderSource] = (),
    overlap: Overlap | None = None,
    reread: Collection[int] = (),
) -> MergePlan:
    """The plan for exports of which those at the places `new` are not yet stored.

    Those that are only `reread`, with other settings, keep their place in time and correct nothing.
    """
    tier = {None: 0, "add": 1, "correct": 1, "keep": -1}[overlap]
    ranked = sorted(
        range(len(exports)),
        key=lambda n: (tier * (n in new), exports[n].end, exports[n].added, exports[n].rows, exports[n].name),
    )
    ranks = {n: rank for rank, n in enumerate(ranked)}
    stored = {export.source for n, export in enumerate(exports) if n not in new and export.parts}
    correcting = [
        n
        for n in ranked
        if n in new and n not in reread and overlap in (None, "correct") and exports[n].source in stored
    ]
    named = {source.name for source in sources if source.named}
    files = [
        (
            *(n in new, ranks[n], e.source, hash_text(e.source) if e.source in named else 0, e.start, e.end, *e.lines),
            *((e.spans[0].first, e.spans[-1].last) if e.spans else (None, None)),
            next((other for other in correcting if n not in new and _spans(exports[other], e)), None),
        )
        for n, e in enumerate(exports)
    ]
    corrected = [
        (exports[n].source, store, span.first + timedelta(day), n)
        for n in correcting
        for span in exports[n].spans
        for day in range(1, (span.last - span.first).days)
        for store in exports[n].stores
    ]
    days = pl.DataFrame(corrected, _CORRECTED, orient="row").unique(["source", "store", "day"], keep="last")
    return MergePlan(pl.DataFrame(files, _FILES, orient="row"), days, overlap == "add")


def _spans(new: Export, old: Export) -> bool:
    """Whether the new export is of the old one's source, stores and days, and perhaps more."""
    alike = new.source == old.source and set(new.stores) >= set(old.stores) and bool(new.spans and old.spans)
    return alike and new.spans[0].first <= old.spans[0].first and new.spans[-1].last >= old.spans[-1].last
