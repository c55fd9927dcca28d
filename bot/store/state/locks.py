"""PostgreSQL's advisory locks. They last as long as their connection, so they have their own."""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import Connection, NullPool, text
from sqlalchemy.exc import DBAPIError

from bot.model.errors import StorageError
from bot.store.state.engines import postgres_engine

SILENCE = 20
"""Seconds after which PostgreSQL ends the connection of a node that has frozen."""
_LOCK = "hashtextextended(:name, 0)"


class LocksLost(Exception):
    """The connection has ended, and every lock with it."""


class Locks:
    def __init__(self, url: str) -> None:
        self._engine = postgres_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT")
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="locks")
        self._db: Connection | None = None

    async def take(self, name: str) -> bool:
        return await self._ask(f"SELECT pg_try_advisory_lock({_LOCK})", name, connect=True)

    async def is_free(self, name: str) -> bool:
        # A shared lock keeps two nodes that ask at once from taking each other for the holder.
        return await self._ask(f"SELECT pg_try_advisory_xact_lock_shared({_LOCK})", name)

    async def confirm(self) -> None:
        await self._ask("SELECT true")

    def close(self) -> None:
        self._thread.submit(self._disconnect)
        self._thread.shutdown(wait=False)

    async def _ask(self, sql: str, name: str = "", *, connect: bool = False) -> bool:
        def ask() -> bool:
            try:
                if connect and not self._db:
                    self._db = self._engine.connect()
                    self._db.exec_driver_sql(f"SET idle_session_timeout = '{SILENCE}s'")
                if self._db:
                    return bool(self._db.scalar(text(sql), {"name": f"laptime {name}"}))
            except DBAPIError:
                self._disconnect()
            raise LocksLost

        return await asyncio.get_running_loop().run_in_executor(self._thread, ask)

    def _disconnect(self) -> None:
        if self._db:
            self._db.invalidate()
            self._db.close()
        self._db = None


async def check_locks(url: str) -> None:
    with contextlib.closing(Locks(url)) as locks:
        try:
            await locks.take("check")
        except LocksLost:
            raise StorageError(
                "Cannot take a lock in PostgreSQL. Check that LAPTIME_QUEUE_URL names version 14 "
                "or newer, directly and not through a pooler."
            ) from None
