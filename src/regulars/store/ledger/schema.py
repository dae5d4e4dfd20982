"""The ledger's schema version. Alembic loads only when there is something to migrate.

To change the schema, add `migrations/versions/NNNN_what.py` whose `revision` is NNNN, and change the tables to match.
"""

import threading
from functools import cache
from importlib import import_module
from pathlib import Path

import sqlalchemy as sa

from regulars.core.errors import InputError
from regulars.history.marks import Marks

metadata = sa.MetaData()
"""Every table module adds its tables to this."""

MIGRATIONS = Path(__file__).parent / "migrations"
VERSION_TABLE = "ledger_version"
_ALEMBIC = threading.Lock()  # Alembic keeps its context in module globals


def changed_column() -> sa.Column:
    """When a row last changed, in seconds since 1970. Of two ledgers' rows, a restore keeps the later."""
    return sa.Column("changed", sa.Double, nullable=False, server_default="0")


def revisions() -> list[str]:
    """The schema versions that this release knows, oldest first."""
    return sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9][0-9][0-9][0-9]_*.py"))


@cache
def all_tables() -> tuple[sa.Table, ...]:
    """The tables of every module named `*_tables`, each after those that it refers to."""
    for path in Path(__file__).parent.glob("*_tables.py"):
        import_module(f"{__package__}.{path.stem}")
    return tuple(metadata.sorted_tables)


def version_of(connection: sa.Connection, name: str) -> str | None:
    """The schema's revision, if there is a schema. One that is not known is refused."""
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    version, known = connection.scalar(sa.table(VERSION_TABLE, sa.column("version_num")).select()), revisions()
    if version is not None and version not in known:
        raise InputError(
            f"The ledger ({name}) has schema {version}, written by a newer Regulars; this one reads up to "
            f"{known[-1]}. Upgrade Regulars. The ledger was not changed."
        )
    return version


def upgrade(connection: sa.Connection, secret: Marks) -> None:
    """Apply the missing migrations inside the connection's transaction, for the shop that has this secret."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "secret": secret})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with _ALEMBIC:
        command.upgrade(config, "head")
