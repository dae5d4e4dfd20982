"""What decides between exports: how they rank, and which stored days each new one corrects."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from regulars.engine import hash_text
from regulars.history.adding import Addition
from regulars.history.records import Export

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
        "live": pl.Boolean(),  # as in `Export.is_live`
        "unique": pl.Boolean(),  # its source never uses a number twice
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
    """The days of each source and store that a new export corrects, and `by` which. A blank stands for no store."""
    same_stores: frozenset[str]
    adds: bool
    removes: bool
    has_strangers: bool
    """Whether anything is stored under a source or store that a new export is not of."""

    def store_of(self, names: pl.Expr) -> pl.Expr:
        """Stores' names, with one for all that are the same store."""
        return names.replace(dict.fromkeys(self.same_stores, min(self.same_stores))) if self.same_stores else names


def plan_merge(addition: Addition) -> MergePlan:
    """The plan for an addition. Files that are only read again keep their place in time, and correct nothing."""
    exports, new, overlap = addition.history.exports, set(addition.new), addition.how.overlap
    tier = {None: 0, "add": 1, "correct": 1, "keep": -1}[overlap]
    tiers = {n: 2 if exports[n].is_live else tier for n in new}
    ranked = sorted(
        range(len(exports)),
        key=lambda n: (tiers.get(n, 0), exports[n].end, exports[n].added, exports[n].rows, exports[n].name),
    )
    ranks, same = {n: rank for rank, n in enumerate(ranked)}, addition.same_stores
    places = [{(e.source, min(same) if (s or "") in same else s or "") for s in e.stores} for e in exports]
    stored = {place for n, export in enumerate(exports) if n not in new and export.parts for place in places[n]}
    correcting = [n for n in ranked if n in new - addition.reread.keys() and places[n] & stored]
    correcting = [n for n in correcting if not exports[n].pulled] if overlap in (None, "correct") else []

    def redone_by(old: int) -> int | None:
        return next((n for n in correcting if places[n] >= places[old] and _spans(exports[n], exports[old])), None)

    salts = {source.name: hash_text(source.name) * source.named for source in addition.history.sources}
    files = [
        (
            *(n in new, ranks[n], e.source, salts[e.source], e.start, e.end, *e.lines),
            *((e.spans[0].first, e.spans[-1].last) if e.spans else (None, None)),
            *(e.is_live, e.pulled == "orders"),
            None if n in new else redone_by(n),
        )
        for n, e in enumerate(exports)
    ]
    edge = int(overlap != "correct")  # an export's first and last days may be partial
    corrected = [
        (*place, span.first + timedelta(day), n)
        for n in correcting
        for span in exports[n].spans
        for day in range(edge, (span.last - span.first).days + 1 - edge)
        for place in places[n]
    ]
    return MergePlan(
        files=pl.DataFrame(files, _FILES, orient="row"),
        corrected=pl.DataFrame(corrected, _CORRECTED, orient="row").unique(["source", "store", "day"], keep="last"),
        same_stores=same,
        adds=overlap == "add",
        removes=bool(correcting),
        has_strangers=any(stored - places[n] for n in new),
    )


def _spans(new: Export, old: Export) -> bool:
    """Whether the new export has the old one's days, and perhaps more."""
    both = bool(new.spans and old.spans)
    return both and new.spans[0].first <= old.spans[0].first and new.spans[-1].last >= old.spans[-1].last
