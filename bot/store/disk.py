"""Detects a data directory on a disk that is lost at the next deploy."""

import os
import re
from pathlib import Path

from bot.model.errors import LaptimeError

MOUNT_TABLE = Path("/proc/self/mounts")

_LOSS = "so subscriptions and pending messages would be lost"
_OTHERWISE = "To accept the loss, set LAPTIME_EPHEMERAL=true (ephemeral = true in the settings)."


def require_lasting_disk(directory: Path, *, require_volume: bool) -> None:
    """Raise an error that names the fix if state in `directory` would not outlast a deploy."""
    if "DYNO" in os.environ:
        raise LaptimeError(
            f"This host loses its disk at each restart, {_LOSS}. Add a PostgreSQL database and "
            f"set LAPTIME_DATABASE_URL. {_OTHERWISE}"
        )
    if require_volume and not is_on_volume(directory.resolve(), _read_mount_table()):
        raise LaptimeError(
            f"No volume is mounted at {directory}, {_LOSS} with this container. Mount one, or set "
            f"LAPTIME_DATABASE_URL to a PostgreSQL database. {_OTHERWISE}"
        )


def is_on_volume(directory: Path, mount_table: str) -> bool:
    """Return whether a directory's mount is neither the container's root nor memory."""
    # The kernel's table also lists bind mounts within one device, which os.path.ismount misses.
    filesystems = {}
    for line in mount_table.splitlines():
        _, escaped, filesystem, *_ = line.split(" ")
        mount_point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), escaped)
        filesystems[Path(mount_point)] = filesystem
    for path in (directory, *directory.parents)[:-1]:
        if path in filesystems:
            return filesystems[path] not in ("tmpfs", "ramfs")
    return False


def _read_mount_table() -> str:
    try:
        return os.fsdecode(MOUNT_TABLE.read_bytes())
    except OSError as error:
        raise LaptimeError(
            f"Cannot read {MOUNT_TABLE} to look for a volume: {error.strerror}. If the data "
            "directory lasts, set LAPTIME_REQUIRE_VOLUME=false."
        ) from None
