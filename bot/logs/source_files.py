"""Find the source files that failed tests and compiler or linter errors name."""

import posixpath
import re
from collections.abc import Sequence

from bot.logs.error_kinds import report_lines
from bot.logs.normalize import WORKSPACE_PATH
from bot.logs.roles import Entry, Role

_EXTENSIONS = (
    r"pyi?|pyx|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|groovy|cs|fs|rb|php|swift|dart|exs?"
    r"|c|cc|cpp|cxx|h|hpp|mm?|sh|tf|s?css|html|mdx?|rst|ya?ml|json|toml|xml|sql|proto|jl|R|lua|zig"
)
_PATH = rf"(?<![\w./\\@:-])(?:file://)?((?:[A-Z]:)?[\w./\\@+-]+\.(?:{_EXTENSIONS}))(?![\w./\\-])"
_THIRD_PARTY = r"(?:^|/)(?:node_modules|site-packages|\.venv)/"


def diagnostic_files(entries: Sequence[Entry]) -> list[str]:
    """List the distinct files that compiler and linter errors refer to."""
    paths = (
        _find_path(
            f"{entry.location.text if entry.location else ''} {entry.text}", _directory(entry)
        )
        for entry in entries
        if entry.role is Role.DIAGNOSTIC
    )
    return list(dict.fromkeys(filter(None, paths)))


def file_of_test(test: Entry, entries: Sequence[Entry]) -> str | None:
    """Return the file in a test's name or module, or else the first in the test's report."""
    directory = _directory(test)
    if test.text.startswith(("--- FAIL", "=== FAIL")):
        # A Go import path starts with the module's name, which is usually `host/owner/repository`.
        directory = re.sub(
            r"^(?:git\w+\.com/[^/]+|\w+\.[\w.]+)/[^/]+(?:/v\d+)?(?:/|$)", "", test.module
        )
    elif ".py::" in test.text:
        directory = test.module
    texts = [test.module, test.text, *(entry.text for entry in report_lines(test, entries))]
    paths = (_find_path(text, directory) for text in texts)
    return next(filter(None, paths), None)


def _directory(entry: Entry) -> str:
    """Return the workspace's directory where it is known. Only pnpm prints it."""
    return entry.workspace if "/" in entry.workspace and entry.workspace[0] != "@" else ""


def _find_path(text: str, directory: str) -> str | None:
    match = re.search(_PATH, text[:400])
    if not match or match[1].startswith("Node."):
        return None
    *checkout, path = re.split(WORKSPACE_PATH, match[1])
    path = path.replace("\\", "/")
    if re.match(r"/|[A-Z]:", path) or re.search(_THIRD_PARTY, path):
        return None
    if not checkout:
        path = posixpath.join(directory, path)
    # A leading `..` leads from a build directory back to the sources.
    return re.sub(r"^(?:\.\./)+", "", posixpath.normpath(path))
