"""Accesses the state database from threads, so that the event loop is never blocked."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError

from bot.model.clock import Clock
from bot.model.errors import StorageError
from bot.store.directory import create_private_file, refuse_incomplete_backup
from bot.store.errors import storage_error
from bot.store.state.engines import (
    POSTGRES_THREADS,
    create_database,
    postgres_engine,
    sqlite_engine,
    transaction,
)
from bot.store.state.migrations import copy_once, migrate

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S", bound="Store")
_CALL_TIMEOUT_SECONDS = 60


class Database:
    """The state database, migrated on first use. With a `url`, an existing file is imported."""

    def __init__(self, path: Path, url: str | None) -> None:
        self._path = path
        self._url = url
        self.engine = postgres_engine(url, pool_pre_ping=True) if url else sqlite_engine(path)
        self._threads = ThreadPoolExecutor(
            POSTGRES_THREADS if url else 1, thread_name_prefix="state"
        )
        self._open_lock = threading.Lock()
        self._ready = False

    async def call(self, work: Callable[[Engine], R]) -> R:
        def when_ready() -> R:
            self._open()
            return work(self.engine)

        try:
            async with asyncio.timeout(_CALL_TIMEOUT_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._threads, when_ready)
        except (DataError, IntegrityError):
            raise
        except (OSError, sqlite3.Error, DBAPIError) as error:
            cause = getattr(error, "orig", error)
            if not self._url or isinstance(cause, sqlite3.Error):
                raise storage_error(self._path.name, cause) from None
            # The driver's message can contain the database's address, so it is left out.
            raise StorageError(
                f"Cannot use PostgreSQL ({type(cause).__name__}). Check LAPTIME_DATABASE_URL, and "
                "that the server is running."
            ) from None

    async def open(self) -> None:
        await self.call(lambda engine: None)

    async def verify(self) -> None:
        """Check a SQLite file for corruption. PostgreSQL is only connected to."""

        def check(engine: Engine) -> None:
            with engine.connect() as db:
                if not self._url and db.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                    raise sqlite3.DatabaseError("the file is malformed")

        await self.call(check)

    async def copy_to(self, path: Path) -> None:
        """Write a consistent snapshot of the state to a SQLite file."""
        await self.call(
            lambda engine: _with_sqlite_file(path, lambda file: copy_once(engine, file))
        )

    def close(self) -> None:
        self._threads.shutdown(wait=not self._url, cancel_futures=True)
        self.engine.dispose()

    def _open(self) -> None:
        with self._open_lock:
            if self._ready:
                return
            refuse_incomplete_backup(self._path.parent)
            if self._url:
                create_database(self._url)
            else:
                create_private_file(self._path)
            migrate(self.engine, "The PostgreSQL database" if self._url else self._path.name)
            if self._url and self._path.exists():
                _with_sqlite_file(self._path, lambda file: copy_once(file, self.engine))
            self._ready = True


def _with_sqlite_file(path: Path, work: Callable[[Engine], None]) -> None:
    file = sqlite_engine(path)
    try:
        migrate(file, path.name)
        work(file)
    finally:
        file.dispose()


class Store:
    """Base class for a group of queries. `reads` or `writes` gives each method a connection."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self.database = database
        self.clock = clock


_Method = Callable[Concatenate[S, Connection, P], R]
_Bound = Callable[Concatenate[S, P], Coroutine[Any, Any, R]]


def reads(method: _Method[S, P, R]) -> _Bound[S, P, R]:
    return _with_connection(method, Engine.connect)


def writes(method: _Method[S, P, R]) -> _Bound[S, P, R]:
    """Run a method as one transaction."""
    return _with_connection(method, transaction)


def _with_connection(method: _Method[S, P, R], connect: Callable[[Engine], Any]) -> _Bound[S, P, R]:
    async def call(store: S, /, *args: P.args, **kwargs: P.kwargs) -> R:
        def work(engine: Engine) -> R:
            with connect(engine) as db:
                return method(store, db, *args, **kwargs)

        return await store.database.call(work)

    return call
