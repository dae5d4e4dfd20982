"""How deliveries enter an import: their settings, what their exports cover, their side tables and their cursors."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from hashlib import sha256
from zoneinfo import ZoneInfo

import polars as pl

from regulars.history.records import Export, History, Period
from regulars.history.side_tables import with_catalogue, with_people
from regulars.ingest.catalogue import read_catalogue
from regulars.ingest.connectors.base import Delivery
from regulars.ingest.settings import ReadSettings
from regulars.ingest.side_tables import by_key, read_people

_FOR_ALL = ("rate", "currency", "timezone", "stray_dates", "huge_amounts", "busy_accounts")
_NO_EDGES = 0, 2**32 - 1


def with_shop_facts(given: ReadSettings, saved: ReadSettings, deliveries: Sequence[Delivery]) -> ReadSettings:
    """The settings, over the sources' answers about the whole history, and a zone and currency if it has none."""
    for one in deliveries:
        facts = {"timezone": one.zone, "currency": one.currency}
        facts = {name: value for name, value in facts.items() if value and not getattr(saved, name)}
        answers = one.settings.answers.model_dump(exclude_unset=True, include=set(_FOR_ALL))
        given = given.over(ReadSettings.checked(facts | answers))
    return given


def with_answers(settings: ReadSettings, delivery: Delivery | None) -> ReadSettings:
    """How to read a table that came in a delivery."""
    answers = delivery.settings.answers.model_dump(exclude_unset=True, exclude=set(_FOR_ALL)) if delivery else {}
    return ReadSettings.checked(answers).over(settings) if answers else settings


def admitted(
    history: History, exports: Sequence[Export], origins: Sequence[Delivery | None], zone: str | None
) -> tuple[History, list[Export], dict[str, str]]:
    """The history with its cursors moved past the exports that were delivered, the exports, and their named sources."""
    cursors, sources, marked = dict(history.cursors), dict[str, str](), list(exports)
    for place, one in ((place, one) for place, one in enumerate(origins) if one):
        marked[place] = export = _as_pulled(exports[place], one, history, zone)
        sources |= {export.digest: one.settings.source} if one.settings.source else {}
    for name, one in {one.name: one for one in origins if one}.items():
        days = [
            span.last for export, other in zip(marked, origins, strict=True) if other is one for span in export.spans
        ]
        sold = max(filter(None, [one.cursor.sold, *days]), default=None)
        cursors[name] = one.cursor.model_copy(update={"sold": sold, "files": [*one.cursor.files, *one.files.values()]})
    return history.having(cursors=cursors), marked, sources


def _as_pulled(export: Export, delivery: Delivery, history: History, zone: str | None) -> Export:
    """An export that removes no order. Unless it is a file, it is the latest word on its orders, and holds them whole.

    It covers the days since the pull before it, whichever older orders it has news of.
    """
    if delivery.kind == "file":
        return export.model_copy(update={"pulled": "file"})

    def local(moment: datetime) -> datetime:
        return moment.astimezone(ZoneInfo(zone) if zone else UTC).replace(tzinfo=None, second=0, microsecond=0)

    spans, first = export.spans, delivery.cursor.sold
    if delivery.visible_from:
        first = max(first or date.min, local(delivery.visible_from).date())
    if first and spans:
        spans = [Period(first=first, last=spans[-1].last)] if spans[-1].last >= first else []
    return export.model_copy(
        update={
            "pulled": delivery.kind,
            "digest": sha256(f"{export.digest} {history.next_import}".encode()).hexdigest()[:32],  # never a repeat
            "lines": _NO_EDGES,
            "spans": spans,
            "end": max(export.end, local(delivery.known_until)) if delivery.known_until else export.end,
        }
    )


def with_delivered_tables(history: History, deliveries: Sequence[Delivery]) -> History:
    """The history with the sources' catalogues, as one, and their customers."""
    if items := [one.items for one in deliveries if one.items is not None]:
        history = with_catalogue(history, read_catalogue(pl.concat(items, how="diagonal"), ReadSettings(), None))
    listed = history.refusals.filter("listed")
    refused = pl.col("key").is_in(pl.concat([listed["key"], listed["address"]]).drop_nulls().implode())
    for one in (one for one in deliveries if one.people is not None and len(one.people)):
        people = by_key(read_people(one.people, ReadSettings()), by_address=False)
        lifting = refused & pl.col("consent") if "consent" in people else pl.lit(False)
        if one.is_first and "consent" in people:  # it may be older than a table's no
            people = people.with_columns(consent=pl.when(~lifting).then("consent"))
        if len(people := _news(people, history.people, lifting)):
            history = with_people(history, people, occasion=f"{one.name} {history.next_import}")
        if (cursor := history.cursors.get(one.name)) and cursor.account == one.cursor.account:
            moved = cursor.model_copy(update={"heard": one.cursor.heard})
            history = history.having(cursors=history.cursors | {one.name: moved})
    return history


def _news(people: pl.DataFrame, known: pl.DataFrame | None, lifting: pl.Expr) -> pl.DataFrame:
    """Those who have changed, or lift a refusal. Everyone is read each time, so that no refusal can be missed."""
    if known is None:
        return people
    both = people.join(known.select(name for name in people.columns if name in known), on="key", how="left")
    differs = (
        pl.col(name).is_not_null() & (pl.col(name).ne_missing(pl.col(f"{name}_right")) if name in known else True)
        for name in people.drop("key", "customer").columns
    )
    return both.filter(pl.any_horizontal(lifting, *differs)).select(people.columns)
