"""Warnings about what a shop's history is made of, once files have been added to it."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from regulars.core.shell import argument
from regulars.history.lookalikes import repetitions
from regulars.ingest import Receipt
from regulars.ingest.columns.roles import given_roles
from regulars.ingest.intake import Intake
from regulars.store.folder import LINES, Folder

SIMULATED = "simulated"
"""The name of the demo's source."""


def cautions(folder: Folder, intake: Intake) -> list[str]:
    """All of them."""
    found, sources = [*_counted_twice(intake), *_lost_columns(intake)], {export.source for export in intake.standing}
    if SIMULATED in sources and len(sources) > 1:
        found.append("This history also holds the demo's simulated orders. For your own alone, use --replace.")
    if (build := folder.previous()) and not (build / LINES).exists():  # it was built before shops kept a history
        found += [*_fewer_orders(build, intake), *_fewer_details(build, intake)]
    return found


def _counted_twice(intake: Intake) -> Iterator[str]:
    for found in repetitions(intake.lookalikes, intake.history):
        one_source = found.old_source == found.export.source
        where = f"the store {found.old_store!r}" if one_source else f"the source {found.old_source!r}"
        remedy = "--overlap correct" if one_source else f"--source {argument(found.old_source)}"
        yield (
            f"{found.orders:,} orders in {found.export.name} are just like those of {where}, and both count. If they "
            f"are the same orders, add the file again with {remedy}."
        )


def _lost_columns(intake: Intake) -> Iterator[str]:
    stored = [export for n, export in enumerate(intake.exports) if n not in intake.addition.new]
    latest = {export.source: export for export in sorted(stored, key=lambda export: export.end)}
    for export in (intake.exports[n] for n in intake.addition.new if intake.exports[n].source in latest):
        lost = given_roles(latest[export.source].columns) - given_roles(export.columns)
        for role, word in (("customer", "customer"), ("item", "product"), ("amount", "money")):
            if role in lost:
                yield (
                    f"{export.name} does not give the {word}, as {latest[export.source].name} did. Export it again "
                    f"with that column, or name the column with --map {role}=COLUMN."
                )


def _fewer_orders(build: Path, intake: Intake) -> Iterator[str]:
    last, now = Receipt.load(build / "receipt"), intake.counts["orders"]
    erased = sum(part.rows["erased"] for part in intake.cleaned)
    days = pl.concat(part.days["day"] for part in intake.cleaned).sort()
    if not intake.as_of and (days[0] > last.first_day or days[-1] < last.last_day or now + erased < last.orders):
        yield (
            f"This shop's last build had {last.orders:,} orders from {last.first_day} to {last.last_day}, and kept no "
            f"history of them. These files have {now:,}, from {days[0]} to {days[-1]}. Add the other exports with "
            "“regulars build”, or go back with “regulars imports SHOP --undo”."
        )


def _fewer_details(build: Path, intake: Intake) -> Iterator[str]:
    had = pl.read_parquet_schema(path) if (path := build / "people.parquet").exists() else {}
    if lost := [name for name in ("email", "phone", "consent") if name in had.keys() - (intake.people_schema() or {})]:
        yield (
            f"This shop's last build knew its customers' {' and '.join(lost)}, and these files do not. Add the table "
            "of customers once more, with --customers: from then on it is kept."
        )
