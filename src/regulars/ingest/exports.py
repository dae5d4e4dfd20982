"""The first round: tables become exports, whose rows are typed and on disk."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from hashlib import sha256

import polars as pl

from regulars.engine import Engine
from regulars.history.marks import NOBODY, Marks
from regulars.history.records import Export, Period, place_of
from regulars.history.spans import find_spans
from regulars.ingest.aliases import find_aliases
from regulars.ingest.bundles import days_with_rows
from regulars.ingest.columns.roles import Roles, assign_roles, check_all_orders
from regulars.ingest.columns.witnesses import WITNESSES
from regulars.ingest.receipt import remarks
from regulars.ingest.settings import ReadSettings
from regulars.ingest.sources.tables import HeldRows, InputTable, Piece
from regulars.ingest.values.baskets import find_basket
from regulars.ingest.values.parse import Parsed, parse_piece
from regulars.ingest.values.rows import Divert, ParseJob
from regulars.ingest.values.spelling import Settled, Spelling, Task, parse_settled
from regulars.ingest.values.statuses import ask_unknown
from regulars.ingest.values.text import as_text

FEW_ROWS = 200
_BY_STATUS = {"status", "payment_status", "returned"}


def digests(tables: Sequence[InputTable], engine: Engine) -> list[str]:
    """A digest of each table's content, whatever its name."""
    pieces = engine.map(_digest, [piece for table in tables for piece in table.pieces], "Checking the files")
    return [_short(table.columns, [next(pieces) for _ in table.pieces]) for table in tables]


def _digest(piece: Piece) -> str:
    return piece.digest()


def _short(*values: object) -> str:
    return sha256(repr(values).encode()).hexdigest()[:32]


def parse_tables(
    tables: Sequence[InputTable],
    settings: Sequence[ReadSettings],
    engine: Engine,
    cut: datetime,
    *,
    stored: Sequence[Export] = (),
    precedents: Sequence[Export] = (),
    erased: Marks = NOBODY,
    lasting: bool = False,
    divert: Divert | None = None,
) -> list[tuple[Export, list[Parsed]]]:
    """Parse each table under its own settings, to an export and its pieces. Rows from `cut` on raise no question.

    Args:
        stored: The shop's earlier exports.
        precedents: Those of them that may show how a table is to be read, if it is too small to show that itself.
        erased: The marks of erased customers, whose names must stay as they were marked.
        lasting: Whether the rows are written in the form that a shop keeps.
    """
    if not tables:
        return []
    like = [[export for export in precedents if export.precedent_for(table.headers)] for table in tables]
    roles = _roles(tables, settings, like)
    held = [(export.name, export.columns) for export in stored if export.parts]
    check_all_orders([*held, *((table.name, own.columns) for table, own in zip(tables, roles, strict=True))])
    plans = [
        ParseJob(
            partial(place_of, unit=table.unit, files=table.files or [(0, table.name)]),
            own,
            how,
            cut,
            engine.scratch,
            lasting,
            divert,
        )
        for table, own, how in zip(tables, roles, settings, strict=True)
    ]
    plans = _with_baskets(tables, plans, like)

    def run(tasks: list[Task]) -> list[tuple[Parsed, Spelling]]:
        work = [(plans[t], tables[t].pieces[p], Spelling(told)) for t, p, told in tasks]
        return list(engine.map(parse_piece, work, "Reading rows"))

    parsed = parse_settled(tables, run, settings, list(map(_habits, like, tables, roles)))
    for table, own, (pieces, _) in zip(tables, roles, parsed, strict=True):
        ask_unknown(
            table.name, [some for one in pieces for some in one.unknown], own.columns, sum(p.rows for p in pieces)
        )
    aliases = find_aliases(tables, roles, [pieces for pieces, _ in parsed], stored, settings[0].guests, erased, engine)
    if aliases:  # few files have any
        plans[:] = [replace(plan, aliases=aliases) for plan in plans]
        parsed = parse_settled(tables, run, settings, list(map(_habits, like, tables, roles)))
    return [(_export(table, plan, *own), own[0]) for table, plan, own in zip(tables, plans, parsed, strict=True)]


def _with_baskets(tables: Sequence[InputTable], plans: list[ParseJob], like: list[list[Export]]) -> list[ParseJob]:
    """Tables with the same headers are judged together, as a quiet day's file shows little."""
    kinds: dict[tuple[str, ...], list[int]] = {}
    for n, table in enumerate(tables):
        kinds.setdefault(tuple(table.columns), []).append(n)
    for first, *others in kinds.values():
        sample = pl.concat([tables[n].sample for n in [first, *others[:50]]], how="vertical_relaxed")
        told = {role.strip().lower(): name for role, name in plans[first].settings.map.items()}.get("basket")
        if found := find_basket(sample, plans[first].roles.columns, told, like[first]):
            for n in (first, *others):
                columns = plans[n].roles.columns | {"basket": found[0]}
                columns |= {} if found[0] in (columns.get("item"), columns.get("name")) else {"name": found[0]}
                plans[n] = replace(plans[n], roles=replace(plans[n].roles, columns=columns), basket=found[1])
    return plans


def _roles(tables: Sequence[InputTable], settings: Sequence[ReadSettings], like: Sequence[list[Export]]) -> list[Roles]:
    """Tables with the same columns and settings are read alike, on the evidence of the largest, or of all if small."""
    everywhere = list({column: None for table in tables for column in table.columns})
    keys = [(*table.sample.schema.items(), own.model_dump_json()) for table, own in zip(tables, settings, strict=True)]
    groups: dict[tuple, list[int]] = {}
    for n, key in enumerate(keys):
        groups.setdefault(key, []).append(n)
    roles = {}
    for key, places in groups.items():
        first, *others = sorted((tables[n] for n in places), key=lambda table: (-table.rows, table.name))
        if others and first.rows < FEW_ROWS:
            rows = pl.concat(one.sample for one in [first, *others][:WITNESSES]).unique(maintain_order=True)
            first = replace(first, sample=rows.head(WITNESSES), pieces=[HeldRows(rows.head(WITNESSES), 1)])
        roles[key] = assign_roles(first, settings[places[0]], everywhere, like[places[0]])
    return [roles[key] for key in keys]


def _habits(precedents: Sequence[Export], table: InputTable, roles: Roles) -> dict[str, str]:
    """How to read what the table itself leaves in doubt."""
    habits = {"rate": "fraction", "date_order": roles.layout.date_order}
    habits["decimal"] = "point" if table.plain_numbers else None
    habits["discount"] = "share" if "amount" in roles.columns else None  # then it changes no sale's money
    shown: dict[str, set[str]] = {}
    for export in (export for export in precedents if export.form.split()[-1] == table.form.split()[-1]):  # separators
        for kind, _, choice in export.spellings:
            shown.setdefault(kind, set()).add(choice)
    habits |= {kind: min(choices) for kind, choices in shown.items() if len(choices) == 1}
    return {kind: habit for kind, habit in habits.items() if habit}


def _export(table: InputTable, plan: ParseJob, pieces: list[Parsed], spelling: Settled) -> Export:
    roles, settings = plan.roles, plan.settings
    days = pl.concat(piece.days for piece in pieces).group_by("day").agg(
        pl.col("sales", "amended").sum(), pl.min("first"), pl.max("last", "last_refund")
    )  # fmt: skip
    spans, lines = find_spans(days), [line for piece in pieces for line in piece.lines]
    start, end = _ends(days, spans)
    year = (settings.year or roles.layout.year) if any(piece.yearless for piece in pieces) else None
    actions: list[tuple[str, str]] = sorted(settings.actions.items()) if "action" in roles.columns else []
    actions += sorted(settings.statuses.items()) if roles.columns.keys() & _BY_STATUS else []
    cents = settings.amounts == "cents"
    actions += [("amounts", "cents")] * cents
    ids = table.sample.get_column(roles.columns["customer"]) if "customer" in roles.columns else pl.Series([""])
    return Export(
        name=table.name,
        form=table.form,
        unit=table.unit,
        rows=sum(piece.rows for piece in pieces),
        layout=roles.layout.name,
        headers=table.headers,
        columns=roles.columns,
        attributes=roles.attributes,
        spellings=[(*topic, choice) for topic, choice in sorted((spelling.shown | spelling.chosen).items())],
        year=year,
        skips=settings.unreadable == "skip",
        addresses=as_text(ids).str.contains("@", literal=True).any(),
        by_address=any(piece.by_address for piece in pieces),
        assumptions=table.joined
        + remarks.about_table(roles, year, spelling.chosen)
        + ["The money is in cents."] * cents,
        total=_total(pieces),
        lines=(min(lines, default=0), max(lines, default=0)),
        stores=list({store: None for piece in pieces for store in piece.stores}),
        spans=list(days_with_rows(spans, days["day"])) if table.files else spans,
        files=table.files,
        start=start,
        end=end,
        basket=plan.basket,
        joined=bool(table.joined),
        warnings=table.warnings + roles.warnings,
        offsets=sorted({offset for piece in pieces for offset in piece.offsets}),
        zone=settings.timezone if any(piece.offsets for piece in pieces) else None,
        reading=_short(
            sorted(roles.columns.items()), roles.attributes, sorted(spelling.chosen.items()), year, actions, table.form
        ),
        parts=[part for piece in pieces for part in piece.parts],
    )


def _ends(days: pl.DataFrame, spans: list[Period]) -> tuple[datetime, datetime]:
    """A late refund does not stretch the span, but it does show how recent the export is."""
    inside = days.filter(pl.col("day").is_between(spans[0].first, spans[-1].last)) if spans else days
    soon = inside["last"].max() or datetime.min
    assert isinstance(soon, datetime)
    refunds = [time for time in days["last_refund"].drop_nulls() if time - soon < timedelta(days=366)]
    start, end = inside["first"].min() or datetime.min, max([soon, *refunds])
    assert isinstance(start, datetime)
    return start.replace(second=0, microsecond=0), end.replace(second=0, microsecond=0)


def _total(pieces: list[Parsed]) -> tuple[float, float] | None:
    if not (totals := [total for piece in pieces for total in piece.total_rows]):
        return None
    sums = [sum(some) for some in zip(*(piece.column_sums for piece in pieces), strict=True)]
    pairs = [
        (stated, computed) for stated in (*totals, sum(totals)) for computed in sums
    ]  # subtotals, or a grand total
    stated, computed = min(pairs, key=lambda pair: abs(pair[0] - pair[1]))
    return round(stated, 4), round(computed, 4)
