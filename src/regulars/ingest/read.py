"""Files and tables to clean orders, on their own or added to a history."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date

from regulars.core.errors import InputError
from regulars.core.progress import working
from regulars.core.text import plain
from regulars.engine import Engine, LocalEngine
from regulars.history.adding import with_exports
from regulars.history.marks import NOBODY, Marks
from regulars.history.orders import Orders
from regulars.history.records import History
from regulars.history.side_tables import with_catalogue, with_people
from regulars.ingest.catalogue import read_catalogue
from regulars.ingest.columns.vocabulary import KNOWN
from regulars.ingest.doubts import check
from regulars.ingest.exports import parse_tables
from regulars.ingest.intake import Intake, cut_after
from regulars.ingest.joins.relating import Related, relate
from regulars.ingest.receipt.accounts import EXCLUDED_HEADER, make_receipt
from regulars.ingest.receipt.receipt import Receipt
from regulars.ingest.settings import Question, ReadSettings
from regulars.ingest.side_tables import by_key, read_people
from regulars.ingest.sources.opening import Opener, Source, paths_in
from regulars.ingest.sources.tables import InputTable


def open_orders(
    source: Source, encoding: str | None, engine: Engine, named: Collection[str] = (), beside: Sequence[Source] = ()
) -> list[InputTable]:
    """The tables that have rows in a source, but for files read `beside` it. `named` columns mark the header."""
    with working("Opening the files"):
        opener = Opener(engine.scratch, encoding, KNOWN | set(map(plain, named)), paths_in(beside))
        tables = opener.tables(source)
    tables = [table for table in tables if table.columns != EXCLUDED_HEADER] or tables
    if not any(table.pieces and not table.spare for table in tables):
        raise InputError(f"{tables[0].name} has no orders: there are no rows under its header. Export it again.")
    return [table for table in tables if table.pieces]


def with_side_tables(
    history: History, items: Source | None, customers: Source | None, settings: ReadSettings
) -> History:
    """The history with a catalogue and a table of customers added."""
    exports = history.exports[::-1]

    def header(role: str) -> str | None:
        return next((export.columns[role] for export in exports if role in export.columns), None)

    if items is not None:
        history = with_catalogue(history, read_catalogue(items, settings, header("item")))
    if customers is not None:
        people = read_people(customers, settings, header("customer"))
        history = with_people(history, by_key(people, any(export.addresses for export in exports)))
    return history


def read_orders(
    source: Source,
    settings: ReadSettings | None = None,
    *,
    items: Source | None = None,
    customers: Source | None = None,
    as_of: date | None = None,
    shards: int | None = None,
    without: Marks = NOBODY,
) -> tuple[Orders, Receipt]:
    """Read and clean orders that belong to no shop, leaving out the customers who are marked in `without`."""
    settings, engine = settings or ReadSettings(), LocalEngine()
    tables = open_orders(source, settings.encoding, engine, settings.map.values(), [items, customers])
    related = relate(Related(tables, items, customers), settings, None, engine.scratch)
    tables, items, customers = related.tables, related.items, related.customers
    parsed = parse_tables(tables, [settings] * len(tables), engine, cut_after(as_of), erased=without)
    addition = with_exports(History(), [export for export, _ in parsed])
    addition = replace(addition, history=with_side_tables(addition.history, items, customers, settings))
    while True:
        try:
            check(intake := Intake(addition, settings, engine, as_of=as_of, shards=shards, without=without))
            return intake.orders()[0], make_receipt(intake)
        except Question as question:
            if (settled := question.settled(settings)) is None:
                raise
            settings = settled
