"""A store's format, and bringing it up to date."""

from functools import cache

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, inspect

from mc3d.daemon.records.errors import Problem


def newest_format() -> str:
    """Return the format that this release writes."""
    return _formats()[0]


def format_of(connection: Connection, store: str) -> str | None:
    """Return a store's format, or None for an empty database.

    Refuses a database that this release cannot open. `store` names it in messages.
    """
    version = MigrationContext.configure(connection).get_current_revision()
    if version is None and inspect(connection).get_table_names():
        raise Problem(f"{store} is another program's database. Set another `store`.")
    if version is not None and version not in _formats():
        raise Problem(
            f"{store} was written by a newer mc3d, or by another program. Upgrade mc3d, or set another `store`."
        )
    return version


def upgrade(connection: Connection, store: str, to: str = "head") -> str | None:
    """Run the migrations up to format `to`, and return the format before.

    They run inside the connection's transaction, so the upgrade is done whole or not at all.
    """
    before = format_of(connection, store)
    if before != newest_format():
        command.upgrade(_config(connection), to)
    return before


@cache
def _formats() -> tuple[str, ...]:
    """Return every format, newest first."""
    return tuple(script.revision for script in ScriptDirectory.from_config(_config(None)).walk_revisions())


def _config(connection: Connection | None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "mc3d.daemon.store:migrations")
    return config
