"""Reading orders for a verb: from files, from a shop's history, or from files that are added to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.engine import Engine, LocalEngine
from regulars.history import Orders
from regulars.history.adding import Addition
from regulars.history.coverage import Coverage, coverage
from regulars.history.marks import NOBODY, Marks
from regulars.history.records import Export, History
from regulars.history.settings import Closure, HistorySettings, ImportOptions
from regulars.ingest import ReadSettings, Receipt, Source
from regulars.ingest.bundles import bundled
from regulars.ingest.connectors import merging
from regulars.ingest.connectors.base import Delivery
from regulars.ingest.connectors.renumbering import renumbered
from regulars.ingest.doubts import check, tolerated
from regulars.ingest.exports import digests, parse_tables
from regulars.ingest.intake import Intake, cut_after
from regulars.ingest.joins.prices import at_stored_prices
from regulars.ingest.joins.relating import Related, relate
from regulars.ingest.quick import quick_intake
from regulars.ingest.read import open_orders, with_side_tables
from regulars.ingest.receipt.accounts import make_receipt
from regulars.ingest.rezoning import rezoned, zone_of
from regulars.ingest.settings import Question, SavedAnswers
from regulars.ingest.settling import settle
from regulars.ingest.sources.opening import paths_in
from regulars.pipeline.answers import ask, for_side_tables, settings_for, to_remember
from regulars.store.erased import erased_anywhere
from regulars.store.export import write_table
from regulars.store.folder import MARKER, Folder
from regulars.store.history import load_history
from regulars.store.settings import read_settings, write_settings

EXCLUDED = "excluded.csv"


@dataclass(frozen=True)
class Reading:
    """Clean orders and the account of how they were read."""

    orders: Orders
    receipt: Receipt
    answers: SavedAnswers
    excluded: pl.LazyFrame
    exports: Sequence[Export] = ()
    """What `read` took the orders from."""

    def save(self, build: Path) -> None:
        """Write the receipt and the excluded rows into a new build."""
        self.receipt.save(build / "receipt")
        (build / "public").mkdir(exist_ok=True)
        write_table(self.excluded, build / "public" / EXCLUDED)

    def remember(self, folder: Path) -> None:
        """Keep the answers in the folder's `regulars.toml`."""
        write_settings(folder, "input", self.answers)


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """What a verb was given to read."""

    source: Source = None
    """Exports. There may be none if the `history` has orders."""
    items: Source = None
    customers: Source = None
    deliveries: Sequence[Delivery] = ()
    """What connectors have fetched, in place of `source`."""
    history: History | None = None
    """What they are added to. Without one, the rows are not made to be kept."""
    known: History | None = None
    """A history that they are not added to, but whose catalogue, joins and ways of reading they may rely on."""
    as_of: date | None = None
    without: Marks = NOBODY
    """The marks of customers to leave out."""
    engine: Engine = field(default_factory=LocalEngine)
    keep_lines: bool = True


def read(
    source: Source,
    given: ReadSettings,
    folder: Path | None = None,
    *,
    without: Marks | None = None,
    gaps: bool = True,
    **inputs: Any,
) -> Reading:
    """Read orders with the settings given, over those saved in the folder, and change nothing.

    Args:
        source: Exports, or else a shop folder, whose history is then read under its own settings.
        without: The marks of customers to leave out of exports: by default, those erased from the folder's shop.
        gaps: Whether to warn of those in a shop's history.
        inputs: The other fields of `Inputs`.
    """
    inputs = {name: value for name, value in inputs.items() if value is not None}
    if without is None:
        without = erased_anywhere(folder) if folder else NOBODY
    saved, covered = saved_answers(folder), None
    if shop := shop_in(source):
        without = erased_anywhere(shop.path)
        history = orders_of(shop, load_history(shop))
        intake, _ = take_in(Inputs(history=history, without=without, **inputs), given, saved_answers(shop.path))
        covered = shop_coverage(shop, history) if gaps else None
    else:
        intake, saved = take_in(Inputs(source=source, without=without, **inputs), given, saved)
    receipt = make_receipt(intake, covered)
    for warning in receipt.warnings:
        log.warning("%s", warning)
    return Reading(intake.orders()[0], receipt, saved, intake.excluded(), intake.exports)


def shop_in(source: Source) -> Folder | None:
    """The shop, if that is all that a source names."""
    alone = len(source) == 1 if isinstance(source, list | tuple) else True
    paths = paths_in(source) if alone else []
    return Folder(paths[0]) if paths and (paths[0] / MARKER).exists() else None


def orders_of(shop: Folder, history: History) -> History:
    """The shop's history, or an error if it holds no orders."""
    if history.parts():
        return history
    earlier = " It was built before shops kept their orders." if shop.current_id() else ""
    raise InputError(
        f"{shop.path} has no history of orders.{earlier} Add every export that you have, as in: "
        "regulars build orders.csv --out SHOP",
        setting="source",
    )


def saved_answers(folder: Path | None) -> SavedAnswers:
    """The `[input]` table of a folder's settings."""
    return read_settings(folder, "input", SavedAnswers) if folder else SavedAnswers()


def closures_of(shop: Folder) -> list[Closure]:
    """The days on which the shop's settings say that it was closed."""
    return read_settings(shop.path, "history", HistorySettings).closed


def shop_coverage(shop: Folder, history: History) -> Coverage:
    """The days that a shop's history covers."""
    return coverage(history, closures_of(shop))


def take_in(
    inputs: Inputs, given: ReadSettings, saved: SavedAnswers, how: ImportOptions | None = None
) -> tuple[Intake, SavedAnswers]:
    """Parse, merge and clean, asking whatever is left open if someone is there to answer. Gives the answers too."""
    how, engine, lasting = how or ImportOptions(), inputs.engine, inputs.history is not None
    given = merging.with_shop_facts(given, saved, inputs.deliveries)
    live = [(one.table, one) for one in inputs.deliveries if one.table]
    if inbox := next((one for one in inputs.deliveries if one.files), None):
        inputs = replace(inputs, source=list(inbox.files))
    if zone := given.timezone or saved.timezone or zone_of(inputs.history):
        given = given.changed(timezone=zone)
        inputs = replace(inputs, history=inputs.history and rezoned(inputs.history, zone, engine))
    stored, opened = inputs.history.exports if inputs.history else [], Related([], inputs.items, inputs.customers)
    earlier = inputs.known.exports if inputs.known and not stored else stored
    precedents = [one for one in earlier if (how.source_name or one.source).casefold() == one.source.casefold()]
    if inputs.source is not None:
        named = [name for one in (given, saved, *saved.earlier) for name in one.map.values()]
        beside = [inputs.items, inputs.customers]
        opened = Related(open_orders(inputs.source, given.encoding or saved.encoding, engine, named, beside), *beside)
    while True:
        try:
            joining = for_side_tables(given.over(saved.for_headers(saved.headers)), saved)
            related = relate(opened, joining, inputs.history or inputs.known, engine.scratch)
            files = bundled(related.tables, joining.map)
            tables, origins = [*files, *(one for one, _ in live)], [*[inbox] * len(files), *(one for _, one in live)]
            inputs = replace(inputs, items=related.items, customers=related.customers)
            marks = digests(tables, engine) if lasting else [""] * len(tables)
            settings = settings_for(tables, marks, given, saved, stored, precedents)
            settings = list(map(merging.with_answers, settings, origins))
            shared = settings[0] if settings else given.over(saved.for_headers(saved.headers))
            alone = len(tables) == 1 and not inputs.keep_lines and inputs.items is None and inputs.customers is None
            if not (intake := quick_intake(tables[0], shared, engine, inputs.as_of) if alone else None):
                parsed = parse_tables(
                    tables,
                    settings,
                    engine,
                    cut_after(inputs.as_of),
                    stored=stored,
                    precedents=precedents,
                    erased=inputs.without,
                    lasting=lasting,
                )
                exports = [
                    one.model_copy(update={"digest": mark}) for (one, _), mark in zip(parsed, marks, strict=True)
                ]
                if how.overlap != "correct":
                    exports = [at_stored_prices(one, precedents, engine) for one in exports]
                history, exports, sources = merging.admitted(inputs.history or History(), exports, origins, zone)
                clean = partial(_cleaned, inputs, shared, for_side_tables(shared, saved))
                intake = settle(history, exports, how, engine, clean, sources)
            check(intake)
            break
        except Question as question:
            if settled := question.settled(given):
                given = settled
            elif (answer := ask(question)) is None:
                raise
            elif answer.keys() <= ImportOptions.model_fields.keys():
                how = how.changed(**answer)
            else:
                given = ReadSettings.checked(answer).over(given)
    reused = [f"{code}={rate:g}" for code, rate in saved.rate.items() if intake.job.rates and code not in given.rate]
    if reused:
        log.warning("Using the rates saved in regulars.toml: %s. Give --rate to change them.", ", ".join(reused))
    saved = to_remember(tables, settings, saved) if tables else saved.including(shared)
    return intake, saved.changed(tolerated=tolerated(intake))


def _cleaned(inputs: Inputs, settings: ReadSettings, beside: ReadSettings, addition: Addition) -> Intake:
    addition = renumbered(addition, inputs.engine.scratch)
    history = merging.with_delivered_tables(addition.history, inputs.deliveries)
    history = with_side_tables(history, inputs.items, inputs.customers, beside)
    return Intake(
        replace(addition, history=history),
        settings,
        inputs.engine,
        as_of=inputs.as_of,
        without=inputs.without,
        keep_lines=inputs.keep_lines,
        lasting=inputs.history is not None,
    )
