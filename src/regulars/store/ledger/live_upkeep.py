"""Keeping the service's tables usable: proving that they can be written, and rolling up old replies."""

import os
from collections import Counter
from datetime import UTC, datetime

import sqlalchemy as sa

from regulars.store.ledger import live_tables as tables
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.live import insert_rows

KEPT = 30 * 24 * 3600  # seconds for which every reply is kept
BATCH = 2000  # replies rolled up in one transaction, for which events wait


def try_writing(ledger: Ledger, size: int) -> None:
    """Commit a write of about so many bytes that leaves nothing behind, as events would be committed."""
    with ledger.writing("live") as connection:
        connection.execute(tables.clock.update().values(tick=tables.clock.c.tick))
        trial = tables.impressions.insert().values(id="trial", at=0, model="", items=os.urandom(size // 2).hex())
        connection.execute(trial)
        connection.execute(tables.impressions.delete().where(tables.impressions.c.id == "trial"))


def roll_up(ledger: Ledger, now: float, after: str = "") -> str | None:
    """Replace a batch of old replies by their counts. Gives the `after` for the next batch, or None after the last.

    A reply that an event names is kept, and results need no other. Which visitors were which customer is kept too, so
    that erasing a customer still finds their visits.
    """
    reply = tables.impressions.c
    with ledger.writing("live") as connection:
        oldest = sa.select(reply.id, reply.at).where(reply.id > after).order_by(reply.id).limit(BATCH).subquery()
        last = connection.scalar(sa.select(sa.func.max(oldest.c.id)).where(oldest.c.at < now - KEPT))
        if last is None:
            return None
        unnamed = ~sa.exists().where(tables.events.c.reply == reply.id)
        going = reply.id > after, reply.id <= last, reply.at < now - KEPT, unnamed
        rows = connection.execute(sa.select(*reply["at", "model", "key", "visitor"]).where(*going)).all()
        counts = Counter((datetime.fromtimestamp(at, UTC).date().isoformat(), model) for at, model, _, _ in rows)
        adding = "(day, model) DO UPDATE SET replies = reply_counts.replies + excluded.replies"
        insert_rows(connection, tables.reply_counts, [(*group, count) for group, count in counts.items()], adding)
        insert_rows(connection, tables.visits, [(key, visitor) for *_, key, visitor in rows if key and visitor])
        connection.execute(tables.impressions.delete().where(*going))
    return last
