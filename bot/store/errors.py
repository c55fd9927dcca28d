"""Builds storage errors. The messages contain no paths, because they can be shown in chat."""

from bot.model.errors import StorageError


def storage_error(name: str, error: BaseException) -> StorageError:
    cause = getattr(error, "strerror", None) or str(error)
    if "not a database" in cause or "malformed" in cause:
        fix = "Restore it from a backup, or move it aside to start afresh."
    else:
        fix = "Check that its disk has space and that Laptime may write in LAPTIME_DATA_DIR."
    return StorageError(f"Cannot use {name}: {cause}. {fix}")


def newer_release_error(name: str) -> StorageError:
    return StorageError(
        f"{name} was written by a newer release of Laptime, and has been left as it is. Upgrade "
        "Laptime, or point it at other data."
    )
