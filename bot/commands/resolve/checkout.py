"""Reads the repository and the current commit from the git checkout in the working directory."""

import asyncio
import logging
import subprocess
from collections.abc import Collection

from bot.github.links import parse_link
from bot.model.errors import UsageError

logger = logging.getLogger(__name__)

_GIT_TIMEOUT_SECONDS = 10


async def remote_repo(name: str, hosts: Collection[str]) -> str | int | None:
    """Return the repository of a remote, if it is on one of `hosts`."""
    remote = await asyncio.to_thread(_git, "remote", "get-url", name)
    try:
        return parse_link(remote, hosts).repo if ":" in remote else None
    except UsageError:
        return None


async def head_sha() -> str:
    """Return the current commit's hash, or "" outside a checkout or before its first commit."""
    return await asyncio.to_thread(_git, "rev-parse", "--verify", "HEAD")


def _git(*arguments: str) -> str:
    try:
        output = subprocess.check_output(
            ("git", *arguments),
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_GIT_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.SubprocessError) as error:
        logger.debug("Could not read the checkout: %s", error)
        return ""
    return output.decode(errors="replace").strip()
