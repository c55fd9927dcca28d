"""The fake GitHub's files."""

import base64
from textwrap import dedent

from aiohttp import web


class FakeFiles:
    def __init__(self):
        self.forbidden = False
        """Whether the token lacks Contents: read."""
        self.tree_limit = 100_000
        """A tree with more entries than this is truncated."""
        self._contents = {}

    def put(self, repo, files, *refs):
        """Set files by path, at these commits and branches or else at all. None deletes one."""
        for path, text in files.items():
            content = dedent(text).lstrip("\n").encode() if isinstance(text, str) else text
            self._contents |= {(repo.id, path, ref): content for ref in refs or [None]}

    def answer(self, request, repo, path):
        if self.forbidden:
            return _forbidden()
        everywhere = self._contents.get((repo.id, path, None))
        content = self._contents.get((repo.id, path, request.query.get("ref", "main")), everywhere)
        if content is None:
            return None
        if "raw" in request.headers["Accept"]:
            return web.Response(body=content)
        encoded = base64.encodebytes(content).decode()
        return {"type": "file", "path": path, "encoding": "base64", "content": encoded}

    def tree(self, request, repo, ref):
        """List the default branch's files. A directory's hash is its path in hexadecimal."""
        if self.forbidden:
            return _forbidden()
        prefix = "" if ref == "main" else bytes.fromhex(ref).decode()
        contents = {
            path: content
            for wanted in (None, "main")
            for (repo_id, path, at), content in self._contents.items()
            if (repo_id, at) == (repo.id, wanted) and path.startswith(prefix)
        }
        kinds = {}
        for path in sorted(path for path, content in contents.items() if content is not None):
            names = path.removeprefix(prefix).split("/")
            for depth in range(1, len(names) + 1 if "recursive" in request.query else 2):
                kinds["/".join(names[:depth])] = "blob" if depth == len(names) else "tree"
        entries = [
            {"path": path, "type": kind, "sha": f"{prefix}{path}/".encode().hex()}
            for path, kind in kinds.items()
        ]
        truncated = len(entries) > self.tree_limit
        return {"sha": ref, "tree": entries[: self.tree_limit], "truncated": truncated}


def _forbidden():
    return web.json_response(
        {"message": "Resource not accessible by personal access token"},
        status=403,
        headers={"x-accepted-github-permissions": "contents=read"},
    )
