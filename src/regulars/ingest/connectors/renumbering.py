"""Giving the rows of Square's exports the ids that its API has for them, so that the merge sees them as one.

An export may list a refund under the id of its sale, where the API gives it an id of its own, and Square does not
promise that the two agree on any id. So an event, the sale or the refund in some rows, is also known by time and money.
The API lists every event, so the few that this leaves are looked for again, by their customer and goods.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from regulars.core.errors import InputError
from regulars.core.text import counted, listed
from regulars.history.adding import Addition
from regulars.history.parts import Part, write_part
from regulars.history.records import Export
from regulars.history.twins import PAYMENT_DELAY
from regulars.ingest.columns.vendors import SQUARE
from regulars.ingest.doubts import FEW_ORDERS

MOMENT = timedelta(minutes=2)
"""The most by which the till and the API differ on when one payment was made."""
_EVENT = ["number", "time", "back"]
_ROLES = {"store": pl.String, "customer": pl.String, "item": pl.String, "status": pl.String}
_BACK = ((pl.col("amount") < 0) | (pl.col("quantity") < 0)).fill_null(False)


def renumbered(addition: Addition, scratch: Path) -> Addition:
    """With the ids of a new pull in the stored exports of its source, and all that are known in the new exports."""
    history, exports = addition.history, list(addition.history.exports)
    if "square" not in history.cursors:
        return addition
    places = [n for n, one in enumerate(exports) if one.layout == SQUARE and one.parts]
    stored, fresh = ([n for n in places if (n in addition.new) == is_new] for is_new in (False, True))
    pulls = [n for n in fresh if exports[n].is_live]
    for n in (n for n in places if not exports[n].is_live):
        known = (exports[other] for other in (pulls if n in stored else stored + pulls))
        exports[n], doubts = _with_ids(exports[n], [one for one in known if one.source == exports[n].source], scratch)
        if doubts:  # only a new export's warnings are shown
            new = n if n in fresh else pulls[0]
            exports[new] = exports[new].model_copy(update={"warnings": [*exports[new].warnings, *doubts]})
    return replace(addition, history=history.having(exports=exports))


def _with_ids(export: Export, others: Sequence[Export], scratch: Path) -> tuple[Export, list[str]]:
    """The export, and warnings of what may still count twice."""
    others = [one for one in others if max(one.start, export.start) <= min(one.end, export.end) + PAYMENT_DELAY]
    if not others:
        return export, []
    theirs = pl.concat(_events(one) for one in others)
    own = _as_they_have_it(_events(export), theirs)
    own, theirs = _during(own, theirs), _during(theirs, own)
    left, rest = own.join(theirs, on=_EVENT[::2], how="anti"), theirs.join(own, on=_EVENT[::2], how="anti")
    ids = [left.clear().with_columns(id="number")]

    def meet(kind: str | bool, same: list[str], within: timedelta) -> None:
        nonlocal left, rest
        while len(pairs := _nearest(left.filter(kind), rest, ["store", "back", *same], within)):
            ids.append(pairs)
            left = left.join(pairs, on=_EVENT, how="anti")
            rest = rest.join(pairs.select("back", number="id"), on=_EVENT[::2], how="anti")

    meet(True, ["cents"], MOMENT)
    meet("back", [], MOMENT)
    meet("back", ["cents"], PAYMENT_DELAY)
    _check_met(export, own, left, rest := rest.filter("live"))
    # A later pull has only the changes to earlier days, so it shows nothing by lacking their events.
    first = min((span.first for one in others for span in one.spans), default=date.max)
    left, rest = left.filter("stands", pl.col("at").dt.date() >= first), rest.filter("stands")
    meet(True, ["customer", "goods"], PAYMENT_DELAY)
    found = pl.concat(ids).select(*_EVENT, "id")
    parts = [_renumber(part, found, scratch) for part in export.parts]
    return export.model_copy(update={"parts": parts}), list(_doubts(export, left, rest))


def _events(export: Export) -> pl.DataFrame:
    """Each is `at` a time by which it is compared."""
    blank = pl.DataFrame(schema=_ROLES)
    rows = (part.read(["number", "time", "amount", "quantity", *_ROLES]) for part in export.parts)
    lines = pl.concat([*rows, blank], how="diagonal_relaxed").drop_nulls(["number", "time"]).with_columns(back=_BACK)
    events = lines.group_by(_EVENT).agg(
        pl.first("store", "customer").fill_null(""),
        cents=(pl.sum("amount") * 100).round(),
        goods=pl.struct("item", pl.col("quantity").cast(pl.Float64)).hash().sum(),
        stands=pl.col("status").ne_missing("cancelled").any(),
    )
    return events.with_columns(pl.col("cents").cast(pl.Int64), at="time", live=export.is_live)


def _as_they_have_it(own: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    """The sales whose ids agree show whether a store has another name or clock on the other side."""
    both = own.filter(~pl.col("back")).join(theirs, on=_EVENT[::2])
    stores = both.group_by("store").agg(pl.min("store_right"), shift=(pl.col("at_right") - pl.col("at")).median())
    moved = {"store": pl.coalesce("store_right", "store"), "at": pl.col("at") + pl.col("shift").fill_null(timedelta())}
    return own.join(stores, on="store", how="left").with_columns(**moved).select(own.columns)


def _during(events: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    spans = others.group_by("store").agg(first=pl.min("at") - MOMENT, last=pl.max("at") + MOMENT)
    return events.join(spans, on="store").filter(pl.col("at").is_between("first", "last")).select(events.columns)


def _nearest(own: pl.DataFrame, theirs: pl.DataFrame, same: list[str], within: timedelta) -> pl.DataFrame:
    """Some events with the `id` of their counterpart. None is used twice."""
    theirs = theirs.select(*same, id="number", then="at").sort("then", "id")
    pairs = own.sort("at", "number").join_asof(
        theirs, left_on="at", right_on="then", by=same, strategy="nearest", tolerance=within, check_sortedness=False
    )
    pairs = pairs.drop_nulls("id").sort((pl.col("at") - pl.col("then")).abs(), "number")
    return pairs.unique(["id", "back"], keep="first").drop("then")


def _check_met(export: Export, own: pl.DataFrame, left: pl.DataFrame, pulled: pl.DataFrame) -> None:
    """Where each side has more that the other lacks than both have, they cannot be told to be the same or not."""
    for back, kind in ((False, "sales"), (True, "refunds")):
        every, unmet, others = (len(events.filter(back=back)) for events in (own, left, pulled))
        if min(unmet, others) > max(FEW_ORDERS, every - unmet):
            raise InputError(
                f"{export.name} and what was fetched from Square cover the same days and locations, but {unmet:,} of "
                f"its {every:,} {kind} match by neither id nor time and amount, and might count twice. Do without the "
                "export: `regulars imports --undo` takes one back. If it is another account's, give either a source "
                "of its own, with --source NAME or with source under [connect.square].",
                setting="source",
            )


def _doubts(export: Export, left: pl.DataFrame, pulled: pl.DataFrame) -> Iterator[str]:
    """Where only one side has more than the other, nothing counts twice."""
    for back, kind in ((False, "sale"), (True, "refund")):
        own, theirs = (events.filter(back=back).sort("time")["number"] for events in (left, pulled))
        if len(own) and len(theirs):
            yield (
                f"{export.name} has {counted(len(own), kind)} that Square did not send ({listed(own)}), and Square "
                f"sent {len(theirs):,} of those days that it lacks ({listed(theirs)}). Any that are the same count "
                "twice. If so, give them Square's ids in the export, and add it again with --overlap correct."
            )


def _renumber(part: Part, ids: pl.DataFrame, scratch: Path) -> Part:
    rows = part.read(["number", "time", "amount", "quantity"]).with_columns(back=_BACK)
    found = rows.join(ids, on=_EVENT, how="left", maintain_order="left")["id"]
    return write_part(part.read().with_columns(number=pl.coalesce(found, "number")), scratch) if found.count() else part
