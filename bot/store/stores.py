"""The data directory: two files, and the stores that live in them."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from bot.model.durations import DAY
from bot.model.errors import LaptimeError
from bot.store import history_schema, state_schema
from bot.store.channels import ChannelStore
from bot.store.database import Database, explain
from bot.store.etags import ETagStore
from bot.store.outbox import Outbox
from bot.store.repos import RepoStore
from bot.store.results import ResultStore
from bot.store.runs import RunStore
from bot.store.subscriptions import SubscriptionStore

FILES = ("history.db", "state.db", "queue.db")

MEMORY = 45 * DAY
"""How long results and deliveries are remembered: longer than a run can be run again."""


class Stores:
    def __init__(self, directory: Path, host: str) -> None:
        self._history = Database(directory / "history.db", history_schema.MIGRATIONS)
        self._state = Database(directory / "state.db", state_schema.MIGRATIONS)
        self.repos = RepoStore(self._history, host)
        self.runs = RunStore(self._history, host)
        self.etags = ETagStore(self._history)
        self.channels = ChannelStore(self._state)
        self.subscriptions = SubscriptionStore(self._state)
        self.outbox = Outbox(self._state)
        self.results = ResultStore(self._state, self.outbox)

    async def open(self) -> None:
        """Find any fault in the files now, rather than at their first use."""
        await self._history.open()
        await self._state.open()

    async def verify(self) -> None:
        await self._history.verify()
        await self._state.verify()

    async def close(self) -> None:
        await self._history.close()
        await self._state.close()

    async def prune(self, now: int, retention_days: int, step_retention_days: int) -> None:
        await self.prune_history(now, now - retention_days * DAY, now - step_retention_days * DAY)
        await self.channels.prune(now - retention_days * DAY)
        await self.results.prune(now - MEMORY)
        await self.outbox.prune(now - MEMORY)

    async def prune_history(self, now: int, runs_before: int, steps_before: int) -> None:
        while await self.runs.prune(runs_before, steps_before):
            pass
        await self.etags.prune(now - 30 * DAY)


@contextlib.contextmanager
def sole_server(directory: Path) -> Iterator[None]:
    """Keep a second `serve` out. SQLite's lock ends with the process, however that ends."""
    path = directory / "serve.lock"
    with contextlib.ExitStack() as stack:
        try:
            # The wait is for one that is just shutting down.
            lock = stack.enter_context(contextlib.closing(sqlite3.connect(path, timeout=5)))
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise explain(path, error) from None
            raise LaptimeError(
                f"Another laptime serve is using {directory}. Stop it, or set LAPTIME_DATA_DIR."
            ) from None
        yield


def prepare_queue_file(directory: Path) -> Path:
    """Make the file that DBOS keeps its queues in. DBOS does not turn WAL on itself."""
    path = directory / "queue.db"
    try:
        with contextlib.closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.Error as error:
        raise explain(path, error) from None
    return path


def back_up(directory: Path, target: Path) -> list[Path]:
    """Copy each file as of one moment, while others go on writing to it."""
    # queue.db stays behind: state.db knows every message that is still owed.
    sources = [path for name in FILES[:2] if (path := directory / name).exists()]
    if not sources:
        raise LaptimeError(f"There is nothing to back up in {directory}. Check LAPTIME_DATA_DIR.")
    if any((target / name).exists() for name in FILES):
        raise LaptimeError(f"{target} holds Laptime's files already. Name a new directory.")
    copies = [target / source.name for source in sources]
    try:
        target.mkdir(mode=0o700, parents=True, exist_ok=True)
        for source, copy in zip(sources, copies, strict=True):
            with contextlib.closing(sqlite3.connect(source)) as connection:
                connection.execute("VACUUM INTO ?", [str(copy)])
    except (OSError, sqlite3.Error) as error:
        # Half a backup would pass for a whole one.
        for copy in filter(Path.exists, copies):
            copy.unlink()
        raise explain(target, error) from None
    return copies
