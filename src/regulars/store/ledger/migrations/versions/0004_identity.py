"""Whose ledger it is, and erased customers as keyed marks in place of their keys."""

from uuid import uuid4

import sqlalchemy as sa
from alembic import context, op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    secret, connection = context.config.attributes["secret"], op.get_bind()
    identity = op.create_table(
        "identity", sa.Column("id", sa.String, primary_key=True), sa.Column("shop", sa.String, nullable=False)
    )
    op.bulk_insert(identity, [{"id": uuid4().hex, "shop": secret.fingerprint}])
    op.create_table("backups", sa.Column("id", sa.String, primary_key=True))

    erased = connection.execute(sa.text('SELECT "key", tick FROM erasures')).all()
    connection.execute(sa.text('DELETE FROM refusals WHERE "key" IN (SELECT "key" FROM erasures)'))
    op.drop_table("erasures")
    erasures = op.create_table(
        "erasures",
        sa.Column("mark", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("tick", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(
        erasures, [{"mark": (secret.mark(key) + 2**63) % 2**64 - 2**63, "tick": tick} for key, tick in erased]
    )
