"""Upgrading, backing up and moving a store."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Connection, MetaData, Table, func, inspect, select

from mc3d.daemon.records.errors import Problem
from mc3d.daemon.store import schema, tables
from mc3d.daemon.store.backend import Backend
from mc3d.daemon.store.connections import backend_for, explained, transaction
from mc3d.daemon.store.sqlite import SqliteFile

ROWS_AT_ONCE = 1000


def upgrade(url: str) -> tuple[str | None, str]:
    """Create the store or bring it up to date. Return its format before (None if it was empty) and after."""
    with transaction(backend := backend_for(url), "write") as connection:
        return schema.upgrade(connection, backend.name), schema.newest_format()


def back_up(url: str, path: Path) -> None:
    """Write one moment of either kind of store to a SQLite file, while daemons go on.

    The backup stays in the store's format, even if that is an older one.
    """
    source = backend_for(url)
    with transaction(source, "read") as reading, tempfile.TemporaryDirectory(dir=path.parent) as folder:
        version, draft = _format(source, reading), SqliteFile(Path(folder) / path.name)
        if isinstance(source, SqliteFile):
            draft.path.touch(mode=0o600)
            with explained(source, "backed up"):
                source.copy_to(draft.path)
        else:
            with transaction(draft, "write") as writing:
                _copy_rows(reading, draft, writing, version)
        with draft.path.open("rb") as file:
            os.fsync(file.fileno())
        draft.path.replace(path)


def copy(source_url: str, target_url: str) -> dict[str, int]:
    """Copy a store into an empty one, whole or not at all, and upgrade the copy. Return each table's row count."""
    source, target = backend_for(source_url), backend_for(target_url)
    with transaction(source, "read") as reading:
        version = _format(source, reading)
        if source.in_use(reading):
            raise Problem(f"A daemon is using {source.name}, and what it stores next would be left behind. Stop it.")
        with transaction(target, "write") as writing:
            _clear_if_unused(target, writing)
            counts = _copy_rows(reading, target, writing, version)
            schema.upgrade(writing, target.name)
    return counts


def _format(backend: Backend, connection: Connection) -> str:
    if (version := schema.format_of(connection, backend.name)) is None:
        raise Problem(f"{backend.name} is empty, so there is nothing to copy. Check that it is the right store.")
    return version


def _clear_if_unused(target: Backend, connection: Connection) -> None:
    """Drop the tables of a store that was set up or served but never given a pair. Refuse one with pairs."""
    if schema.format_of(connection, target.name) is None:
        return
    if connection.scalar(select(tables.pairs.c.seq).limit(1)) is not None:
        raise Problem(f"{target.name} holds pairs already. Copy into an empty store.")
    if target.shared and target.in_use(connection):
        raise Problem(f"A daemon is using {target.name}. Stop it.")
    our_tables = {*tables.metadata.tables, "alembic_version"}
    _reflect(connection, lambda name: name in our_tables).drop_all(connection)


def _copy_rows(reading: Connection, target: Backend, writing: Connection, version: str) -> dict[str, int]:
    schema.upgrade(writing, target.name, to=version)
    counts = {}
    for table in _reflect(writing, lambda name: name != "alembic_version").sorted_tables:
        source = Table(table.name, MetaData(), autoload_with=reading, resolve_fks=False)
        query = select(source).order_by(*source.primary_key).execution_options(yield_per=ROWS_AT_ONCE)
        for rows in reading.execute(query).partitions():
            writing.execute(table.insert(), [row._asdict() for row in rows])
        counts[table.name] = writing.scalar(select(func.count()).select_from(table)) or 0
        if (serial := table.autoincrement_column) is not None:
            last = max(writing.scalar(select(func.max(serial))) or 0, _last_id_issued(reading, table.name, serial.name))
            if last:
                target.continue_ids(writing, table.name, serial.name, last)
    return counts


def _last_id_issued(connection: Connection, table: str, column: str) -> int:
    """Return the last id that the database gave out for a column.

    It may be above every id that is left, and a position in the sample must never be given out twice.
    """
    if connection.dialect.name == "postgresql":
        return connection.scalar(select(func.pg_sequence_last_value(func.pg_get_serial_sequence(table, column)))) or 0
    if not inspect(connection).has_table("sqlite_sequence"):
        return 0
    return connection.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)).scalar() or 0


def _reflect(connection: Connection, wanted: Callable[[str], bool]) -> MetaData:
    """Return the wanted tables as the database has them, whichever format it is in."""
    metadata = MetaData()
    metadata.reflect(connection, only=lambda name, _: wanted(name))
    return metadata
