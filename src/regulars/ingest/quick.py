"""The receipt of one large export in a single pass, where `clean.early` allows that."""

from dataclasses import replace
from datetime import date
from functools import partial

from regulars.engine import Engine
from regulars.history.adding import with_exports
from regulars.history.ids import customer_key
from regulars.history.records import History
from regulars.ingest.clean.cleaning import Cleaning
from regulars.ingest.clean.early import clean_early, stand_apart
from regulars.ingest.clean.products import known_kinds
from regulars.ingest.columns.layouts import GENERIC
from regulars.ingest.columns.roles import assign_roles
from regulars.ingest.exports import parse_tables
from regulars.ingest.intake import SHARD_LINES, Intake, cut_after
from regulars.ingest.sense import needs_rows
from regulars.ingest.settings import ReadSettings
from regulars.ingest.sources.tables import InputTable
from regulars.ingest.values.text import as_text

PIECES = range(4, 400)  # fewer gain nothing; more would need too much memory for the check


def quick_intake(table: InputTable, settings: ReadSettings, engine: Engine, as_of: date | None) -> Intake | None:
    """Enough for the table's receipt, or None if it has to be read the long way."""
    if len(table.pieces) not in PIECES or settings.rate:
        return None
    roles = assign_roles(table, settings, table.columns)
    if "order" not in roles.columns:
        return None
    column = roles.columns["order"]
    some = table.sample.head(table.pieces[0].rows // 2), table.pieces[1].load([column])
    first, later = (as_text(rows.get_column(column)) for rows in some)
    if later.is_in(first.drop_nulls().implode()).any():  # the orders are scattered
        return None
    job = Cleaning(
        cut=cut_after(as_of),
        stock_notes=[roles.layout is GENERIC and "customer" in roles.columns],
        kinds=known_kinds(None, settings, table.headers),
        set_aside=settings.set_aside,
        guests=list(map(customer_key, settings.guests)),
        shards=1 + table.rows // SHARD_LINES,
        folder=engine.scratch,
    )
    ((export, pieces),) = parse_tables([table], [settings], engine, job.cut, divert=partial(clean_early, job))
    early = [piece.diverted for piece in pieces]
    if not stand_apart(early):
        return None
    addition = with_exports(History(), [export])
    intake = Intake(addition, settings, engine, as_of=as_of, shards=job.shards, keep_lines=False, early=early)
    same = replace(intake.job, merge=None, optional=(), countries=(), folder=job.folder) == job
    return intake if same and not needs_rows(intake) else None
