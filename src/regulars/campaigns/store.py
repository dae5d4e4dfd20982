"""Campaigns in the ledger."""

import time
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Literal, NamedTuple

import polars as pl
import sqlalchemy as sa

from regulars.campaigns import sending
from regulars.campaigns.push.answers import ANSWERS, YES_DAYS, overlaid
from regulars.campaigns.records import Campaign
from regulars.core.errors import InputError
from regulars.core.text import listed
from regulars.requests.campaigns import ListSettings
from regulars.store.ledger.campaign_tables import assignments, campaigns, lists, refusals, snapshots
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.live import signed
from regulars.store.ledger.pieces import save_pieces
from regulars.store.ledger.push_tables import tool_answers

Kind = Literal["features", "outcomes"]
PIECE = 50_000  # rows written at a time
LOCK = "campaigns"


class WrittenList(NamedTuple):
    """A list file and how it was written."""

    path: Path
    campaign: int
    settings: ListSettings


class Store:
    """Reads and writes a shop's campaigns. Keys are unsigned here and signed in the database."""

    def __init__(self, ledger: Ledger, shop: Path) -> None:
        self.ledger, self.shop = ledger, shop.resolve()

    def campaigns(self) -> dict[int, Campaign]:
        """Every campaign by its number, oldest first."""
        with self.ledger.reading() as connection:
            rows = connection.execute(campaigns.select().order_by(campaigns.c.id))
            return {row.id: Campaign.model_validate_json(row.record) for row in rows}

    def find(self, name: str, setting: str = "name") -> tuple[int, Campaign]:
        """The campaign of this name, in any case, and its number."""
        known = self.campaigns()
        for number, campaign in known.items():
            if campaign.name.lower() == name.strip().lower():
                return number, campaign
        others = f"Choose from {listed(c.name for c in known.values())}." if known else "None has been planned yet."
        raise InputError(f"--{setting} names {name!r}, which is not a campaign of this shop. {others}", setting=setting)

    def sending_day(self, given: date | None, as_of: date) -> date:
        """`sending_day`, knowing the orders on which campaigns have been measured."""
        measured = (campaign.result.last_day for campaign in self.campaigns().values() if campaign.result)
        return sending.sending_day(given, as_of, max(measured, default=None))

    def add(self, campaign: Campaign, members: pl.DataFrame, known: int) -> int:
        """Record a draw whole or not at all, unless the `known` campaigns that it avoided are no longer all."""
        with self.ledger.writing(LOCK) as connection:
            if connection.scalar(sa.select(sa.func.count()).select_from(campaigns)) != known:
                raise InputError("Another campaign was planned at the same moment. Run this command again.")
            row = {"name": campaign.name.lower(), **_record(campaign)}
            number = connection.execute(campaigns.insert().values(row)).inserted_primary_key[0]  # type: ignore[index]
            arms = members.select(_signed(members["key"]), "customer", "mailed").sort("key")
            for piece in arms.iter_slices(PIECE):
                self._assign(connection, number, piece)
            _save(connection, number, "features", members)
        return number

    def _assign(self, connection: sa.Connection, number: int, arms: pl.DataFrame) -> None:
        """Each driver's own bulk insert, which is several times faster than SQLAlchemy's."""
        insert = f"INSERT INTO {assignments.name} (campaign, key, customer, mailed)"
        if self.ledger.is_file:
            connection.exec_driver_sql(f"{insert} VALUES ({number:d}, ?, ?, ?)", arms.rows())
        else:
            select = f"SELECT {number:d}, * FROM unnest(%s::bigint[], %s::text[], %s::boolean[])"
            connection.exec_driver_sql(f"{insert} {select}", tuple(column.to_list() for column in arms))

    def update(self, number: int, campaign: Campaign, outcomes: pl.DataFrame | None = None) -> None:
        """Replace a campaign's record and, if they are given, its people's outcomes."""
        with self.ledger.writing(LOCK) as connection:
            connection.execute(campaigns.update().where(campaigns.c.id == number).values(_record(campaign)))
            if outcomes is not None:
                connection.execute(snapshots.delete().where(_snapshot(number, "outcomes")))
                _save(connection, number, "outcomes", outcomes)

    def table(self, number: int, kind: Kind, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """A row per person in the campaign. The features also hold `mailed`, `email` and `phone`."""
        query = sa.select(snapshots.c.parquet).where(_snapshot(number, kind)).order_by(snapshots.c.first_key)
        with self.ledger.reading() as connection:
            pieces = connection.scalars(query)
            return pl.concat(pl.read_parquet(piece, columns=list(columns) if columns else None) for piece in pieces)

    def refusals(self, only: list[int] | None = None) -> pl.DataFrame:
        """The `key` of each id or address that has refused, and whether that came `from_file`."""
        wanted = sa.true() if only is None else refusals.c.key.in_([*map(signed, only)])
        with self.ledger.reading() as connection:
            rows = list(map(tuple, connection.execute(refusals.select().where(wanted))))
        table = pl.DataFrame(rows, {"key": pl.Int64, "from_file": pl.Boolean}, orient="row")
        return table.with_columns(pl.col("key").reinterpret(signed=False))

    def replace_refusals(self, before: pl.DataFrame, after: pl.DataFrame) -> None:
        """Write the difference between two tables of `refusals`."""
        gone, new = (a.join(b, on=a.columns, how="anti") for a, b in ((before, after), (after, before)))
        delete = refusals.delete().where(refusals.c.key == sa.bindparam("key"))
        with self.ledger.writing(LOCK) as connection:
            for rows, statement in ((gone, delete), (new, self.ledger.insert(refusals).on_conflict_do_nothing())):
                for piece in rows.with_columns(_signed(rows["key"])).sort("key").iter_slices(PIECE):
                    connection.execute(statement, piece.to_dicts())

    def tool_answers(self, only: list[int] | None = None) -> pl.DataFrame:
        """The mail tool's `ANSWERS` that still count: all, or at least those for `only` some keys."""
        wanted = sa.true() if only is None else sa.or_(*(_spans(key, tool_answers) for key in only))
        with self.ledger.reading() as connection:
            table, day = pl.DataFrame(schema=ANSWERS), None
            for day in sorted(connection.scalars(sa.select(tool_answers.c.day).distinct())):  # a restore adds its own
                pieces = connection.scalars(sa.select(tool_answers.c.parquet).where(tool_answers.c.day == day, wanted))
                table = overlaid(table, pl.concat([table.clear(), *map(pl.read_parquet, pieces)]))
        fresh = day and (sending.today() - date.fromisoformat(day)).days <= YES_DAYS
        return table if fresh else table.filter(~pl.col("consent"))

    def replace_tool_answers(self, answers: pl.DataFrame, day: date) -> None:
        """Keep what it said on that day."""
        with self.ledger.writing(LOCK) as connection:
            connection.execute(tool_answers.delete())
            save_pieces(connection, tool_answers, answers, day=str(day))

    def lists(self) -> list[WrittenList]:
        """The list files that were written, whether or not they are still there."""
        with self.ledger.reading() as connection:
            rows = connection.execute(lists.select()).all()
        return [
            WrittenList(self.shop / r.path, r.campaign, ListSettings(format=r.format, country_code=r.country_code))
            for r in rows
        ]

    def note_list(self, path: Path, number: int, settings: ListSettings) -> None:
        """Remember a list file, so that a customer can be erased from it."""
        place = (path.relative_to(self.shop) if path.is_relative_to(self.shop) else path).as_posix()
        with self.ledger.writing(LOCK) as connection:
            connection.execute(lists.delete().where(lists.c.path == place))
            how = {"format": settings.format, "country_code": settings.country_code}
            connection.execute(lists.insert().values(path=place, campaign=number, **how))

    def draws_of(self, key: int) -> dict[int, bool]:
        """Whether one person was to be mailed, in each campaign that they were in."""
        with self.ledger.reading() as connection:
            pieces = connection.execute(snapshots.select().where(_spans(key), snapshots.c.kind == "features"))
            tables = ((piece.campaign, pl.read_parquet(piece.parquet, columns=["key", "mailed"])) for piece in pieces)
            return {number: mailed for number, table in tables for mailed in table.filter(_is(key))["mailed"]}


def _record(campaign: Campaign) -> dict[str, object]:
    """Its data as of now, without the words that are made from it."""
    return {"record": campaign.model_dump_json(exclude_computed_fields=True), "changed": time.time()}


def _signed(keys: pl.Series) -> pl.Series:
    return keys.reinterpret(signed=True)


def _is(key: int) -> pl.Expr:
    return pl.col("key") == pl.lit(key, pl.UInt64)


def _spans(key: int, pieces: sa.Table = snapshots) -> sa.ColumnElement[bool]:
    return sa.and_(pieces.c.first_key <= signed(key), pieces.c.last_key >= signed(key))


def _snapshot(number: int, kind: str) -> sa.ColumnElement[bool]:
    return sa.and_(snapshots.c.campaign == number, snapshots.c.kind == kind)


def _save(connection: sa.Connection, number: int, kind: Kind, table: pl.DataFrame) -> None:
    save_pieces(connection, snapshots, table, campaign=number, kind=kind)
