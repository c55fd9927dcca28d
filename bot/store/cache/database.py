"""Accesses one SQLite file from a dedicated thread, so that the event loop is never blocked."""

import asyncio
import functools
import sqlite3
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlite_utils

from bot.model.clock import Clock
from bot.store.directory import create_private_file, refuse_incomplete_backup
from bot.store.errors import newer_release_error, storage_error

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S", bound="Store")

Migration = Callable[[sqlite_utils.Database], None]


class Database:
    """A SQLite database that is opened and migrated on first use."""

    def __init__(self, path: Path, migrations: Sequence[Migration]) -> None:
        self.path = path
        self._migrations = migrations
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=path.name)
        self._db: sqlite_utils.Database | None = None

    @property
    def db(self) -> sqlite_utils.Database:
        if self._db is None:
            self._db = self._open()
        return self._db

    async def call(self, work: Callable[[], R]) -> R:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        except (OSError, sqlite3.DatabaseError) as error:
            if isinstance(error, sqlite3.ProgrammingError | sqlite3.IntegrityError):
                raise
            raise storage_error(self.path.name, error) from None

    async def open(self) -> None:
        await self.call(lambda: self.db)

    async def verify(self) -> None:
        """Check the file for corruption. This reads every page, so it is slow on a large file."""
        (result,) = await self.call(lambda: self.db.execute("PRAGMA quick_check(1)").fetchone())
        if result != "ok":
            raise storage_error(self.path.name, sqlite3.DatabaseError("the file is malformed"))

    async def close(self) -> None:
        if self._db:
            await self.call(self._db.close)
        self._thread.shutdown()

    def _open(self) -> sqlite_utils.Database:
        refuse_incomplete_backup(self.path.parent)
        create_private_file(self.path)
        db = sqlite_utils.Database(self.path, execute_plugins=False)
        try:
            self._migrate(db)
        except BaseException:
            db.close()
            raise
        return db

    def _migrate(self, db: sqlite_utils.Database) -> None:
        migrations = sqlite_utils.Migrations("laptime")
        for migration in self._migrations:
            migrations()(migration)
        known = {migration.__name__ for migration in self._migrations}
        if any(applied.name not in known for applied in migrations.applied(db)):
            raise newer_release_error(self.path.name)
        db.enable_wal()
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA foreign_keys = ON")
        if migrations.pending(db):
            in_transaction(db, lambda: migrations.apply(db))


def in_transaction(db: sqlite_utils.Database, work: Callable[[], R]) -> R:
    # A deferred transaction that reads first fails at once if another process is writing.
    db.execute("BEGIN IMMEDIATE")
    try:
        result = work()
        db.commit()
    except BaseException:
        db.rollback()
        raise
    return result


def execute_schema(db: sqlite_utils.Database, schema: str) -> None:
    """Run statements one by one: `executescript` would commit the migration's transaction."""
    for statement in schema.split(";\n"):
        db.execute(statement)


class Store:
    """Base class for a group of queries. Decorate each method with `reads` or `writes`."""

    def __init__(self, database: Database, host: str, clock: Clock) -> None:
        self.database = database
        self.host = host
        self.clock = clock

    @property
    def db(self) -> sqlite_utils.Database:
        return self.database.db


def reads(
    method: Callable[Concatenate[S, P], R],
) -> Callable[Concatenate[S, P], Coroutine[Any, Any, R]]:
    """Run a method on the database's thread."""

    async def call(store: S, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await store.database.call(functools.partial(method, store, *args, **kwargs))

    return call


def writes(
    method: Callable[Concatenate[S, P], R],
) -> Callable[Concatenate[S, P], Coroutine[Any, Any, R]]:
    """Run a method on the database's thread, as one transaction."""

    def run_in_transaction(store: S, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return in_transaction(store.db, lambda: method(store, *args, **kwargs))

    return reads(run_in_transaction)
