"""Merging new exports into a history, and again if their orders show that they belong elsewhere in it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from regulars.engine import Engine
from regulars.history.adding import Addition, with_exports
from regulars.history.lookalikes import repetitions
from regulars.history.parts import only_lines_of
from regulars.history.records import Export, History
from regulars.history.settings import ImportOptions
from regulars.ingest.doubts import outcomes_of
from regulars.ingest.intake import Intake


def settle(
    history: History,
    exports: Sequence[Export],
    how: ImportOptions,
    engine: Engine,
    clean: Callable[[Addition], Intake],
    sources: Mapping[str, str] = {},
) -> Intake:
    """The intake that `clean` makes of the history with the exports.

    One that repeats a source's orders joins that source, and one that would only remove from a named source does not. A
    store whose orders come again under another name is that store. `sources` are those told, by exports' digests.
    """
    joins: dict[str, str | None] = dict(sources)
    same_stores: frozenset[str] = frozenset()
    while True:
        addition = _still_standing(with_exports(history, exports, how, joins), engine)
        intake = clean(replace(addition, same_stores=same_stores))
        moves, stores = _sources_shown(intake) if how.source_name is None else {}, _stores_shown(intake)
        if moves.keys() <= joins.keys() and stores <= same_stores:
            return intake
        joins, same_stores = moves | joins, same_stores | stores


def _still_standing(addition: Addition, engine: Engine) -> Addition:
    """A file that is read again, to the same days, does not bring back the rows that later exports replaced."""
    exports = list(addition.history.exports)
    for place, before in addition.reread.items():
        if before.spans == exports[place].spans:
            parts = only_lines_of(exports[place].parts, before.parts, engine)
            exports[place] = exports[place].model_copy(update={"parts": parts})
    return replace(addition, history=addition.history.having(exports=exports))


def _sources_shown(intake: Intake) -> dict[str, str | None]:
    named = {source.name for source in intake.history.sources if source.named}
    shown: dict[str, str | None] = {}
    for place in intake.addition.new:
        export, met = intake.exports[place], outcomes_of(intake, [place])
        if export.source in named and met["removed"] and not (met["known"] or met["changed"]):
            shown[export.digest] = None
        elif export.source not in named and (same := _same_till(intake, place, met["known"] + met["changed"], named)):
            shown[export.digest] = same
    for found in repetitions(intake.lookalikes, intake.history):
        if found.old_source in named - {found.export.source}:
            shown[found.export.digest] = found.old_source
    return shown


def _same_till(intake: Intake, place: int, met: int, named: set[str]) -> str | None:
    """For an export of a new layout, the source with which it has `met` most of either's orders on their days."""
    export, stored = intake.exports[place], intake.history.days
    if not met or export.source in stored["source"]:
        return None
    theirs = stored.filter(pl.col("day").is_between(export.start.date(), export.end.date()))
    theirs = theirs.filter(~pl.col("source").is_in(list(named)))
    activity = pl.concat(part.activity for part in intake.cleaned)
    own = activity.filter(pl.col("day").is_in(theirs["day"].implode()), file=place)
    most = 2 * met > max(theirs["orders"].sum(), own["orders"].sum())
    return str(theirs["source"][0]) if most and theirs["source"].n_unique() == 1 else None


def _stores_shown(intake: Intake) -> frozenset[str]:
    named, told = {source.name for source in intake.history.sources if source.named}, intake.addition.how.overlap
    return frozenset(
        store
        for found in repetitions(intake.lookalikes, intake.history)
        if found.old_source == found.export.source or not named & {found.old_source, found.export.source}
        if told in ("correct", "keep") or found.is_renaming(intake.history)
        for store in (found.old_store, *found.stores)
    )
