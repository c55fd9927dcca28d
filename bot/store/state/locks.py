"""PostgreSQL advisory locks. They end with their connection, so they use a dedicated one."""

import asyncio
import logging
import uuid
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import Connection, NullPool, text
from sqlalchemy.exc import DBAPIError

from bot.model.errors import StorageError
from bot.store.state.engines import create_database, postgres_engine

logger = logging.getLogger(__name__)

IDLE_TIMEOUT_SECONDS = 20
"""Seconds after which PostgreSQL ends the connection of a node that has frozen."""
_CHECK_TRIES = 4
_LOCK_KEY_SQL = "hashtextextended(:name, 0)"


class LocksLost(Exception):
    """The connection has ended, and every lock with it."""


class Locks:
    def __init__(self, url: str) -> None:
        self._engine = postgres_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT")
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="locks")
        self._db: Connection | None = None

    async def try_acquire(self, name: str) -> bool:
        return await self._query(
            f"SELECT pg_try_advisory_lock({_LOCK_KEY_SQL})", name, connect=True
        )

    async def is_free(self, name: str) -> bool:
        # The lock is shared, so that two nodes that check at once do not mistake each other for the
        # holder.
        return await self._query(f"SELECT pg_try_advisory_xact_lock_shared({_LOCK_KEY_SQL})", name)

    async def check_connection(self) -> None:
        await self._query("SELECT true")

    def close(self) -> None:
        self._thread.submit(self._disconnect)
        self._thread.shutdown(wait=False)

    async def _query(self, sql: str, name: str = "", *, connect: bool = False) -> bool:
        def execute() -> bool:
            try:
                if connect and not self._db:
                    self._db = self._engine.connect()
                    self._db.exec_driver_sql(
                        f"SET idle_session_timeout = '{IDLE_TIMEOUT_SECONDS}s'"
                    )
                if self._db:
                    return bool(self._db.scalar(text(sql), {"name": f"laptime {name}"}))
            except DBAPIError as error:
                logger.debug("The connection that holds the locks failed: %s", type(error.orig))
                self._disconnect()
            raise LocksLost

        return await asyncio.get_running_loop().run_in_executor(self._thread, execute)

    def _disconnect(self) -> None:
        if self._db:
            self._db.invalidate()
            self._db.close()
        self._db = None


async def check_locks(url: str) -> None:
    """Refuse a database whose locks do not last. Call this before anything is written to it."""
    try:
        exclusive = await asyncio.to_thread(_locks_are_exclusive, url)
    except DBAPIError as error:
        # The driver's message can contain the database's address, so it is left out.
        raise StorageError(
            f"Cannot take a lock in PostgreSQL ({type(error.orig).__name__}). Check "
            "LAPTIME_DATABASE_URL, and that the server is running and is version 14 or newer."
        ) from None
    if not exclusive:
        raise StorageError(
            "PostgreSQL is reached through a pooler in transaction mode, such as PgBouncer, which "
            "cannot hold Laptime's locks. Set LAPTIME_DATABASE_URL to the database's direct "
            "address, or to a pooler in session mode."
        )


def _locks_are_exclusive(url: str) -> bool:
    """Return whether a lock stays with the connection that took it and excludes a second one."""
    create_database(url)
    engine = postgres_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT")
    # A unique name keeps nodes that start together from failing each other's check.
    name = {"name": f"laptime check {uuid.uuid4()}"}
    take = text(f"SELECT pg_try_advisory_lock({_LOCK_KEY_SQL})")
    release = text(f"SELECT pg_advisory_unlock({_LOCK_KEY_SQL})")
    with engine.connect() as first, engine.connect() as second:
        # This setting is new in version 14.
        first.exec_driver_sql("SHOW idle_session_timeout")
        first.execute(take, name)
        # A busy pooler may send one try to another backend, where it fails as it should.
        shared = any(second.scalar(take, name) for _ in range(_CHECK_TRIES))
        if shared:
            second.execute(release, name)
        return bool(first.scalar(release, name)) and not shared
