"""Makes consistent copies of the cache and the state while other processes keep writing.

The files are written to a staging folder first, so that a backup is whole or absent however the
process ends. For a new directory, one rename of that folder publishes them. An existing directory
cannot be replaced, because it may be a mount point or hold other files. There the staging folder
is inside it, and Laptime refuses to open the directory until that folder is gone.
"""

import contextlib
import glob
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bot.model.errors import LaptimeError
from bot.store import cache, state
from bot.store.directory import (
    INCOMPLETE_BACKUP_PREFIX,
    QUEUE_FILE,
    create_private_file,
    refuse_incomplete_backup,
)
from bot.store.errors import storage_error
from bot.store.state.database import Database

_WRITE_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_FSYNC")
"""These errors concern the copy. Any other SQLite error concerns the file that is being read."""


async def back_up(directory: Path, url: str | None, target: Path) -> list[Path]:
    """Copy the data into `target`, and list the files written.

    DBOS's tables are left out, because the state records every message that is still pending.
    """
    refuse_incomplete_backup(directory)
    names = [cache.FILE] if (directory / cache.FILE).exists() else []
    if url or (directory / state.FILE).exists():
        names.append(state.FILE)
    if not names:
        raise LaptimeError(f"There is nothing to back up in {directory}. Check LAPTIME_DATA_DIR.")
    try:
        if any((target / name).exists() for name in (cache.FILE, state.FILE, QUEUE_FILE)):
            raise LaptimeError(f"{target} holds Laptime's files already. Name a new directory.")
        stage = _staged_inside if target.exists() else _staged_beside
        with stage(target) as staging:
            for name in names:
                await _copy(directory / name, url if name == state.FILE else None, staging / name)
    except (OSError, sqlite3.Error) as error:
        raise LaptimeError(
            f"Cannot write a backup to {target}: {getattr(error, 'strerror', None) or error}. "
            "Name a directory that Laptime may write in, on a disk with free space."
        ) from None
    return [target / name for name in names]


async def _copy(source: Path, url: str | None, copy: Path) -> None:
    """Copy the PostgreSQL database at `url`, or else the file `source`."""
    create_private_file(copy)
    if url:
        with contextlib.closing(Database(source, url)) as database:
            await database.copy_to(copy)
    else:
        _copy_sqlite_file(source, copy)
    _flush(copy)


def _copy_sqlite_file(source: Path, copy: Path) -> None:
    try:
        with contextlib.closing(sqlite3.connect(source)) as connection:
            connection.execute("VACUUM INTO ?", [str(copy)])
    except sqlite3.Error as error:
        if error.sqlite_errorname.startswith(_WRITE_ERRORS):
            raise
        raise storage_error(source.name, error) from None


@contextlib.contextmanager
def _staged_beside(target: Path) -> Iterator[Path]:
    """Yield a staging folder that is renamed to `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with _staging_folder(target.parent, f".{target.name}.incomplete-") as staging:
        yield staging
        _flush(staging)
        staging.rename(target)
    _flush(target.parent)


@contextlib.contextmanager
def _staged_inside(target: Path) -> Iterator[Path]:
    """Yield a staging folder whose files move into `target` if the block succeeds."""
    with _staging_folder(target, INCOMPLETE_BACKUP_PREFIX) as staging:
        yield staging
        with contextlib.ExitStack() as on_failure:
            # state.db moves first, because it is the file that cannot be fetched again.
            for copy in sorted(staging.iterdir(), key=lambda path: path.name != state.FILE):
                on_failure.callback(copy.rename(target / copy.name).unlink)
            _flush(target)
            on_failure.pop_all()
    _flush(target)


@contextlib.contextmanager
def _staging_folder(parent: Path, prefix: str) -> Iterator[Path]:
    """Create a temporary folder, and delete any that a killed backup left for the same target."""
    abandoned = list(parent.glob(f"{glob.escape(prefix)}*"))
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as staging:
        for folder in abandoned:
            shutil.rmtree(folder)
        yield Path(staging)


def _flush(path: Path) -> None:
    """Write a file or a directory's entries to the disk, so that they survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
