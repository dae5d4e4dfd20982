"""The weeks in the ledger."""

import io
import time
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl
import sqlalchemy as sa

from regulars.campaigns.weekly.records import Programme, Standing, Week
from regulars.core.errors import InputError
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.live import signed
from regulars.store.ledger.week_tables import week_choices, weeks

PIECE = 20_000  # people in one row of `week_choices`
LOCK = "campaigns"  # since each kind of list avoids the other's people
CHOICES = pl.Schema(
    {
        "key": pl.UInt64,
        "address": pl.UInt64,
        "arm": pl.Int8,
        "held_out": pl.Boolean,
        "probability": pl.Float64,
        "reason": pl.String,
        "lift": pl.Float32,
        "baseline": pl.Float32,
    }
)
"""A row for each person in a week's draw. The fields are those of `Mailing`, and `arm` is its `chosen`. `address` is
the key of the address of someone who has a message."""


class Choice(NamedTuple):
    """What one person was given in one week."""

    day: date
    message: str
    held_out: bool
    """If so, they were not sent it."""
    probability: float
    reason: str


class WeekStore:
    """Reads and writes a shop's weeks, each known by the day for which it was planned."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger

    def programme(self) -> Programme:
        """Every week, and how they stood when last reviewed."""
        with self.ledger.reading() as connection:
            rows = connection.execute(sa.select(weeks.c.record, weeks.c.standing).order_by(weeks.c.day)).all()
        standing = next((Standing.model_validate_json(row.standing) for row in rows[::-1] if row.standing), Standing())
        return Programme(weeks=[Week.model_validate_json(row.record) for row in rows], standing=standing)

    def sent(self) -> list[Week]:
        """The weeks that went out, oldest first."""
        return [week for week in self.programme().weeks if week.sent]

    def add(self, week: Week, choices: pl.DataFrame, known: list[Week]) -> None:
        """Record a draw whole, in place of an unsent one of that day, unless the weeks are no longer those `known`."""
        day, keys = str(week.start), choices["key"].reinterpret(signed=True)
        with self.ledger.writing(LOCK) as connection:
            now = connection.scalars(sa.select(weeks.c.record).order_by(weeks.c.day))
            if [Week.model_validate_json(record) for record in now] != known:
                raise InputError("Another week was planned at the same moment. Run this command again.")
            for table in (weeks, week_choices):
                connection.execute(table.delete().where(table.c.day == day))
            connection.execute(weeks.insert().values(day=day, **_record(week)))
            order = keys.arg_sort()
            for start in range(0, len(order), PIECE):
                rows = order[start : start + PIECE]
                choices[rows].write_parquet(buffer := io.BytesIO(), statistics=False, compression_level=1)
                span = {"first_key": keys[rows[0]], "last_key": keys[rows[-1]]}
                connection.execute(week_choices.insert().values(day=day, parquet=buffer.getvalue(), **span))

    def update(self, week: Week) -> None:
        """Replace a week's record."""
        with self.ledger.writing(LOCK) as connection:
            connection.execute(weeks.update().where(weeks.c.day == str(week.start)).values(_record(week)))

    def keep_review(self, standing: Standing, evidence: dict[date, bytes]) -> None:
        """Replace the standing, and the evidence of some weeks."""
        with self.ledger.writing(LOCK) as connection:
            for start, saved in evidence.items():
                connection.execute(weeks.update().where(weeks.c.day == str(start)).values(evidence=saved))
            latest = connection.scalar(sa.select(sa.func.max(weeks.c.day)))
            connection.execute(weeks.update().where(weeks.c.standing.is_not(None)).values(standing=None))
            connection.execute(weeks.update().where(weeks.c.day == latest).values(standing=standing.model_dump_json()))

    def evidence(self) -> dict[date, bytes]:
        """That of each week which has been learnt from."""
        query = sa.select(weeks.c.day, weeks.c.evidence).where(weeks.c.evidence.is_not(None))
        with self.ledger.reading() as connection:
            return {date.fromisoformat(day): bytes(saved) for day, saved in connection.execute(query)}

    def choices(self, start: date, columns: list[str] | None = None, near: np.ndarray | None = None) -> pl.DataFrame:
        """A week's `CHOICES`: all, or at least those of the sorted keys `near`."""
        query = sa.select(week_choices.c.parquet).where(week_choices.c.day == str(start))
        if near is not None:
            halves = [half for half in np.split(near, [np.searchsorted(near, np.uint64(2**63))]) if len(half)]
            first, last = week_choices.c.first_key, week_choices.c.last_key
            spans = [sa.and_(first <= signed(int(half[-1])), last >= signed(int(half[0]))) for half in halves]
            query = query.where(sa.or_(sa.false(), *spans))
        with self.ledger.reading() as connection:
            pieces = [pl.read_parquet(piece, columns=columns) for piece in connection.scalars(query)]
        return pl.concat(pieces) if pieces else pl.DataFrame(schema=CHOICES).select(columns or CHOICES.names())

    def contacted(self, start: date) -> pl.Series:
        """The keys of the ids and addresses of those who had a message that week, or would have but were held out."""
        people = self.choices(start, ["key", "address", "arm"]).filter(pl.col("arm") > 0)
        return pl.concat([people["key"], people["address"]])

    def given_to(self, key: int) -> list[Choice]:
        """The messages that were chosen for one person, oldest first."""
        mine, found = (pl.col("key") == pl.lit(key, pl.UInt64), pl.col("arm") > 0), []
        for week in self.sent():
            for row in self.choices(week.start, near=np.array([key], np.uint64)).filter(mine).iter_rows(named=True):
                name = week.messages[row["arm"] - 1].name
                found.append(Choice(week.sent or week.start, name, row["held_out"], row["probability"], row["reason"]))
        return found


def _record(week: Week) -> dict[str, object]:
    return {"record": week.model_dump_json(), "changed": time.time()}
