"""Alembic runs this, with the connection that `schema.upgrade` hands it."""

from alembic import context

from regulars.store.ledger.schema import VERSION_TABLE

context.configure(context.config.attributes["connection"], version_table=VERSION_TABLE, transactional_ddl=True)
with context.begin_transaction():
    context.run_migrations()
