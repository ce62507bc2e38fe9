"""Opening the SQLite file: locked, private, durable and migrated."""

import secrets
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

import filelock
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, select
from sqlalchemy.exc import DBAPIError

from mc3d.daemon.records.errors import Problem
from mc3d.daemon.store import tables
from mc3d.daemon.store.writer import Writer

Result = TypeVar("Result")
Item = TypeVar("Item")

Transaction = Connection
"""What other layers may call the thing that they pass back to this one."""

PRAGMAS = (
    "secure_delete = ON",  # From the first write, or freed pages would keep text for ever.
    "journal_mode = WAL",
    "synchronous = FULL",
    "foreign_keys = ON",
)


class Store:
    def __init__(self, path: Path) -> None:
        path = path.resolve()
        with ExitStack() as opened:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                opened.enter_context(filelock.FileLock(f"{path}.lock", timeout=0.2, thread_local=False))
                path.touch(mode=0o600)
                self._readers, writing = _engine(path, "BEGIN"), _engine(path, "BEGIN IMMEDIATE")
                opened.callback(self._readers.dispose)
                opened.callback(writing.dispose)
                with writing.begin() as connection:
                    _migrate(connection, path)
                    self.hash_key = _hash_key(connection)
            except filelock.Timeout:
                raise Problem(f"Another mc3d is using {path}. Stop it, or set another `store`.") from None
            except (OSError, DBAPIError) as error:
                cause = error.strerror if isinstance(error, OSError) else error.orig
                raise Problem(f"The store {path} cannot be opened: {cause}.") from None
            self._writer = Writer(writing)
            opened.callback(self._writer.close)
            self.close = opened.pop_all().close

    def read(self, work: Callable[[Transaction], Result]) -> Result:
        """Runs on the caller's thread, and sees one consistent state."""
        with self._readers.connect() as connection:
            return work(connection)

    def write(self, work: Callable[[Transaction], Result]) -> Future[Result]:
        return self._writer.submit(work)


def in_use(path: Path) -> bool:
    """Whether a daemon has the store open."""
    try:
        with filelock.FileLock(f"{path.resolve()}.lock", timeout=0):
            return False
    except OSError as error:
        return isinstance(error, filelock.Timeout)


def read_only(path: Path, work: Callable[[Transaction], Result]) -> Result:
    """One consistent look at a store, whether or not a daemon is using it."""
    if not path.is_file():
        raise Problem(f"There is no store at {path}. Name its settings with --config, or a daemon with --url.")
    engine = _engine(path, "BEGIN", pragmas=("query_only = ON",))
    try:
        with engine.connect() as connection:
            head = ScriptDirectory.from_config(alembic_config(connection)).get_current_head()
            if MigrationContext.configure(connection).get_current_revision() != head:
                raise Problem(f"{path} is not in this version's format. If it is older, `mc3d serve` upgrades it.")
            return work(connection)
    except DBAPIError as error:
        raise Problem(f"The store {path} cannot be read: {error.orig}.") from None
    finally:
        engine.dispose()


def in_chunks(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """Pieces that stay under the database's limit on the parameters of one statement."""
    return (items[start : start + 900] for start in range(0, len(items), 900))


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "mc3d.daemon.store:migrations")
    return config


def _engine(path: Path, begin: str, pragmas: Sequence[str] = PRAGMAS) -> Engine:
    # Errors would otherwise quote the parameters, which hold users' text.
    engine = create_engine(URL.create("sqlite", database=str(path)), hide_parameters=True, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # The driver's own BEGIN comes late, and not at all for a read.
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")

    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
    return engine


def _migrate(connection: Connection, path: Path) -> None:
    existing = inspect(connection).get_table_names()
    if existing and "alembic_version" not in existing:
        raise Problem(f"{path} is another program's database. Set another `store`.")
    try:
        command.upgrade(alembic_config(connection), "head")
    except CommandError:
        raise Problem(f"{path} was written by a newer mc3d, or by another program.") from None


def _hash_key(connection: Connection) -> bytes:
    key: bytes | None = connection.scalar(select(tables.keys.c.value).where(tables.keys.c.name == "content"))
    if key is None:
        key = secrets.token_bytes(32)
        connection.execute(tables.keys.insert().values(name="content", value=key))
    return key
