"""Creates private files in the data directory, and checks the directory before it is used."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from bot.model.errors import LaptimeError, StorageError
from bot.store.errors import storage_error

QUEUE_FILE = "queue.db"
INCOMPLETE_BACKUP_PREFIX = "incomplete-backup-"
"""A backup into an existing directory keeps a folder with this prefix there until it is whole."""


def create_private_file(path: Path) -> None:
    """Create an empty file that only its owner can read, unless the file exists.

    The data names private repositories. SQLite would create the file readable by everyone, and
    gives its journal files the mode of the database.
    """
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)


def refuse_incomplete_backup(directory: Path) -> None:
    """Raise if a backup into this directory is still being written, or was interrupted."""
    if any(directory.glob(f"{INCOMPLETE_BACKUP_PREFIX}*")):
        raise StorageError(
            "The data directory holds a backup that did not finish, so data may be missing. "
            "Point LAPTIME_DATA_DIR at another backup."
        )


@contextlib.contextmanager
def lock_data_directory(directory: Path) -> Iterator[None]:
    """Lock the directory against a second `serve`. The lock is released when the process ends."""
    path = directory / "serve.lock"
    with contextlib.ExitStack() as stack:
        try:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The timeout gives a server that is shutting down time to release the lock.
            lock = stack.enter_context(contextlib.closing(sqlite3.connect(path, timeout=5)))
            lock.execute("BEGIN EXCLUSIVE")
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                raise storage_error(path.name, error) from None
            raise LaptimeError(
                f"Another laptime serve is using {directory}. Stop it, or set LAPTIME_DATA_DIR."
            ) from None
        yield


def prepare_queue_file(directory: Path) -> Path:
    """Create the file for DBOS's queues and enable WAL, which DBOS does not do itself."""
    path = directory / QUEUE_FILE
    try:
        create_private_file(path)
        with contextlib.closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
    except (OSError, sqlite3.Error) as error:
        raise storage_error(path.name, error) from None
    return path
