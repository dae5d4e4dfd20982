"""Adding files to a shop's history, together with the build that is made from it."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import polars as pl

from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.history.records import History, Import, IssuedForecast
from regulars.history.refusals import refusals_in
from regulars.history.settings import ImportOptions
from regulars.ingest import ReadSettings
from regulars.ingest.doubts import outcomes_of
from regulars.ingest.intake import Intake
from regulars.ingest.receipt.accounts import make_receipt
from regulars.pipeline.cautions import cautions
from regulars.pipeline.reading import Inputs, Reading, orders_of, saved_answers, shop_coverage, take_in
from regulars.store.erased import erased_anywhere, note_erased
from regulars.store.folder import LINES, MARKER, Folder
from regulars.store.history import load_history, save_history
from regulars.store.ledger import has_ledger


@dataclass(frozen=True)
class Importing:
    """A build under way."""

    reading: Reading
    """All of the history, with what was added."""
    draft: Path
    added: Import | None
    repeated: list[str]
    """The files that were in the history already."""
    forecasts: list[IssuedForecast]
    """Those that the history keeps. The build brings the list up to date."""


@contextmanager
def importing(folder: Folder, inputs: Inputs, given: ReadSettings, how: ImportOptions) -> Iterator[Importing]:
    """Add the inputs to the shop's history, and yield the draft of a build that holds its receipt and clean lines.

    If the block succeeds, the history and the build change together. Otherwise neither does.
    """
    if how.replace and inputs.source is None:
        raise InputError("--replace starts the history afresh, so it needs the files to start from.", setting="source")
    if has_ledger(folder.path):  # it is opened for its erasures, which only a shop's own folder can do
        folder.claim()
    with folder.locked() if (folder.path / MARKER).exists() else nullcontext():  # a refusal leaves no new folder
        state, saved, without = folder.state(), saved_answers(folder.path), erased_anywhere(folder.path)
        before = _starting_point(folder, how.replace)
        if inputs.source is None and not any(one.has_orders for one in inputs.deliveries):
            orders_of(folder, before)
        intake, answers = take_in(replace(inputs, history=before, without=without), given, saved, how)
        orders, refusals = intake.orders(lifting=not how.replace)
        after = intake.merged_history().having(refusals=refusals)
        if added := _record(intake, before, after, how.replace):
            after = after.having(imports=[*after.imports, added], answers=(saved.about_files(), answers.about_files()))
        receipt = make_receipt(intake, shop_coverage(folder, after), cautions(folder, intake))
        for warning in receipt.warnings:
            log.warning("%s", warning)

        with folder.changing() as change:
            if change.state != state:
                raise InputError(f"Another command changed {folder.path} meanwhile. Run this again.")
            if any(intake.job.erased):  # under a new id, or with new orders that may be refunded later
                note_erased(folder.path, without.adding(intake.job.erased.to_mark()))
            draft = change.new_build()
            reading = Reading(orders.moved_to(draft / LINES), receipt, answers, intake.excluded())
            reading.save(draft)
            yield (build := Importing(reading, draft, added, intake.addition.repeated, list(before.forecasts)))
            after = after.having(forecasts=build.forecasts)
            if added or not after.same_as(before):
                change.state = change.state._replace(history=save_history(after, change))
            change.undo = state if added else change.undo
        reading.remember(folder.path)


def _starting_point(folder: Folder, afresh: bool) -> History:
    """What the files are added to. Refusals are never left behind, even if only the last build still has them."""
    if folder.state().history is not None:
        if not afresh:
            return load_history(folder)
        with suppress(InputError):  # a damaged history can be replaced
            old = load_history(folder, ["refusals"])
            digests = [*old.former_digests, *old.people_digests]
            return History(refusals=old.refusals, former_digests=digests, forecasts=old.forecasts)
    if (build := folder.previous()) and (build / "people.parquet").exists():
        return History(refusals=refusals_in(pl.read_parquet(build / "people.parquet", glob=False)))
    return History()


def _record(intake: Intake, before: History, after: History, replaced: bool) -> Import | None:
    """What the import did, unless it brought nothing."""
    exports, met = [intake.exports[n] for n in intake.addition.new], outcomes_of(intake, intake.addition.new)
    items, people = after.catalogue_digest != before.catalogue_digest, after.people_digests != before.people_digests
    if not (exports or items or people):
        return None
    spans, orders = [span for export in exports for span in export.spans], int(after.days["orders"].sum())
    return Import(
        number=before.next_import,
        day=date.today(),
        replaced=replaced,
        files=[export.name for export in exports],
        sources=sorted({export.source for export in exports}),
        started=[one.name for one in after.sources if before.sources and not one.named and one not in before.sources],
        first_day=min((span.first for span in spans), default=None),
        last_day=max((span.last for span in spans), default=None),
        orders=orders,
        gained=orders - int(before.days["orders"].sum()),
        known=met["known"],
        changed=met["changed"],
        removed=met["removed"],
        catalogue=items,
        customers=people,
    )
