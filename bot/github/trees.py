"""Lists a branch's files with the Git trees API, which truncates a large tree."""

from collections import deque
from typing import ClassVar
from urllib.parse import quote

from msgspec import Struct

from bot.github.api import GitHub
from bot.github.client import Unprocessable
from bot.model.owners import FileListing

_MAX_REQUESTS = 40
_MAX_FILES = 500_000


class _Entry(Struct, frozen=True, gc=False):
    path: str
    type: str
    sha: str


class _Tree(Struct, frozen=True):
    tree: list[_Entry]
    truncated: bool = False
    worth_keeping: ClassVar[bool] = False
    """History caches the paths, which are far smaller than the response."""


async def list_files(github: GitHub, repo: str, branch: str) -> FileListing:
    """List a branch's files. A truncated tree is listed again, one subdirectory at a time."""
    paths: list[str] = []
    pending = deque([("", branch, True)])
    is_complete = True
    for _ in range(_MAX_REQUESTS):
        if not pending or len(paths) > _MAX_FILES:
            break
        prefix, ref, recursive = pending.popleft()
        address = f"/repos/{repo}/git/trees/{quote(ref, safe='')}"
        url = github.client.url(address, recursive=int(recursive))
        try:
            tree = (await github.client.get(url, _Tree, repo, github.reserve)).content
        except Unprocessable:
            # The repository is empty.
            return FileListing()
        if tree.truncated and recursive:
            pending.appendleft((prefix, ref, False))
            continue
        is_complete = is_complete and not tree.truncated
        paths += (prefix + entry.path for entry in tree.tree if entry.type == "blob")
        if not recursive:
            directories = (entry for entry in tree.tree if entry.type == "tree")
            pending += ((f"{prefix}{entry.path}/", entry.sha, True) for entry in directories)
    return FileListing(tuple(paths), is_complete and not pending)
