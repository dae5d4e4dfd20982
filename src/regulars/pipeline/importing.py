"""Adding files to a shop's history, together with the build that is made from it."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import polars as pl

from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.history.lookalikes import repetitions
from regulars.history.records import History, Import
from regulars.history.refusals import refusals_in
from regulars.history.settings import ImportOptions
from regulars.ingest import ReadSettings, Receipt
from regulars.ingest.doubts import outcomes_of
from regulars.ingest.intake import Intake
from regulars.ingest.receipt.accounts import make_receipt
from regulars.pipeline.imports import shop_coverage
from regulars.pipeline.reading import Inputs, Reading, orders_of, saved_answers, take_in
from regulars.store.erased import erased_anywhere
from regulars.store.folder import LINES, MARKER, Folder
from regulars.store.history import load_history, save_history

SIMULATED = "simulated"
"""The name of the demo's source."""


@dataclass(frozen=True)
class Importing:
    """A build under way."""

    reading: Reading
    """All of the history, with what was added."""
    draft: Path
    added: Import | None
    repeated: list[str]
    """The files that were in the history already."""


@contextmanager
def importing(folder: Folder, inputs: Inputs, given: ReadSettings, how: ImportOptions) -> Iterator[Importing]:
    """Add the inputs to the shop's history, and yield the draft of a build that holds its receipt and clean lines.

    If the block succeeds, the history and the build change together. Otherwise neither does.
    """
    if how.replace and inputs.source is None:
        raise InputError("--replace starts the history afresh, so it needs the files to start from.", setting="source")
    with folder.locked() if (folder.path / MARKER).exists() else nullcontext():  # a refusal leaves no new folder
        state, saved, without = folder.state(), saved_answers(folder.path), erased_anywhere(folder.path)
        before = _starting_point(folder, how.replace)
        if inputs.source is None:
            orders_of(folder, before)
        intake, answers = take_in(replace(inputs, history=before, without=without), given, saved, how)
        orders, refusals = intake.orders(lifting=not how.replace)
        after = intake.merged_history().having(refusals=refusals)
        if added := _record(intake, before, after, how.replace):
            after = after.having(imports=[*after.imports, added], answers=(saved.about_files(), answers.about_files()))
        receipt = make_receipt(intake, shop_coverage(folder, after), _cautions(folder, intake))
        for warning in receipt.warnings:
            log.warning("%s", warning)

        with folder.changing() as change:
            if change.state != state:
                raise InputError(f"Another command changed {folder.path} meanwhile. Run this again.")
            draft = change.new_build()
            reading = Reading(orders.moved_to(draft / LINES), receipt, answers, intake.excluded())
            reading.save(draft)
            yield Importing(reading, draft, added, intake.addition.repeated)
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
            return History(refusals=old.refusals, former_digests=[*old.former_digests, *old.people_digests])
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


def _cautions(folder: Folder, intake: Intake) -> list[str]:
    """Warnings about what the history is made of."""
    cautions, sources = _less_than_before(folder, intake), {export.source for export in intake.standing}
    if SIMULATED in sources and len(sources) > 1:
        cautions.append("This history also holds the demo's simulated orders. For your own alone, use --replace.")
    for found in repetitions(intake.lookalikes, intake.history):
        one_source = found.old_source == found.export.source
        where = f"the store {found.old_store!r}" if one_source else f"the source {found.old_source!r}"
        remedy = "--overlap correct" if one_source else f"--source {found.old_source!r}"
        cautions.append(
            f"{found.orders:,} orders in {found.export.name} are just like those of {where}, and both count. If they "
            f"are the same orders, add the file again with {remedy}."
        )
    return cautions


def _less_than_before(folder: Folder, intake: Intake) -> list[str]:
    """A warning if a shop that kept no history is now given less than its last build was."""
    if not (build := folder.previous()) or (build / LINES).exists():
        return []
    last, now = Receipt.load(build / "receipt"), intake.counts["orders"]
    erased = sum(part.rows["erased"] for part in intake.cleaned)
    days = pl.concat(part.days["day"] for part in intake.cleaned).sort()
    if intake.as_of or (days[0] <= last.first_day and days[-1] >= last.last_day and now + erased >= last.orders):
        return []
    return [
        f"This shop's last build had {last.orders:,} orders from {last.first_day} to {last.last_day}, and kept no "
        f"history of them. These files have {now:,}, from {days[0]} to {days[-1]}. Add the other exports with "
        "`regulars build`, or go back with `regulars imports SHOP --undo`."
    ]
