"""Find the package, module or workspace of each test, so that tests with one name stay distinct."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from bot.logs.normalize import WORKSPACE_PATH
from bot.logs.roles import TEST_ROLES, Entry, Role

_MAX_MATCHED_CHARS = 400
# Each pattern captures the scope in its only matching group.
_WORKSPACE_HEADING = (
    r"> (@?[\w./-]++)@\S* [\w:-]+(?: \S+)?$"  # npm, pnpm and Lerna
    r"|\W{0,6}> (?:nx run )?(@?[\w./-]++):[\w:-]+(?: |$)"  # Nx
    r"|> (@[\w.-]++/[\w.-]++)$"  # Yarn 1
)
_TURBOREPO_GROUP = r"(@?[\w./-]++):[\w:-]+$"
_YARN_WORKSPACE_HEADING = r"> ([\w.-]++)$"
_MODULE_HEADING = (
    r"\[INFO\] --- .{1,150} @ (\S+) ---"  # Maven
    r"|> Task (:\S+)"  # Gradle
    r"|Running (?:\S+ ){0,2}\(?\S*deps[\\/](\w+)-[0-9a-f]{8,}|Doc-tests (\S+)$"  # Cargo
    r"|Test run for \S*?([^\s\\/]+\.dll)"  # .NET
    r"|==> ([\w.-]+)$"  # Mix
    r"|([\w.-]+): commands\[\d+\]"  # tox
    r"|\[info\] (\w+(?:Spec|Suite|Tests?)):$"  # sbt
    r"|(\S+[._](?:test|spec)\.[cm]?[jt]sx?):$"  # Bun
)
_MODULE_TRAILER = (
    r"(?:FAIL|ok) +(\S++) +(?:[\d.]+s|\(cached\))"  # Go
    r"|error: \w*test failed, to rerun pass [`']([^`']++)"  # Cargo
    r"|Failed! +- Failed: .* - (\S+\.dll)"  # .NET
)
_INLINE_MODULE = r"=== FAIL: (\S+) \w|rspec '?\./([^\s:\[]+)"  # gotestsum and RSpec
_JEST_FILE = r"FAIL +((?:\S++ +)?\S+\.[cm]?[jt]sx?)(?: \(|$)"
_NODE_TEST_FILE = r"(?:test at |location: ')(?:file:/*(?=/))?(\S+\.[cm]?[jt]sx?):\d+:\d+'?$"
_DIRECTORY = (
    r"rootdir: ([^,]+)"  # pytest
    r"|RUN +v\d\S* (\S+)$"  # Vitest
    r"|Test project (\S+)$"  # CTest
    r"|g?make(?:\[\d+\])?: Entering directory [`'](.+)'$"
)
_END_OF_MODULE = r"g?make(?:\[\d+\])?: Leaving directory|\d+ tests? failed:$"
"""Bun repeats its failures after the second of these, without their files."""


def assign_scopes(entries: Sequence[Entry]) -> None:
    """Set each line's `workspace`, and the `module` of each line that names a test."""
    # A task runner interleaves the output of its workspaces, each behind its own prefix.
    streams: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        streams[entry.workspace].append(entry)
    for prefix, stream in streams.items():
        if not prefix:
            _assign_workspaces(stream)
        _assign_modules(stream)
        _assign_node_files(stream)
    _merge_go_packages([entry for entry in entries if entry.role is Role.TEST])


def _assign_workspaces(entries: Sequence[Entry]) -> None:
    workspace = ""
    heading = _WORKSPACE_HEADING
    for entry in entries:
        if entry.text.startswith("yarn workspaces v"):
            heading = f"{_WORKSPACE_HEADING}|{_YARN_WORKSPACE_HEADING}"
        elif entry.line.mark == "group" and (task := _capture(_TURBOREPO_GROUP, entry)):
            workspace = task
        elif "> " in entry.text[:10]:
            workspace = _capture(heading, entry) or workspace
        entry.workspace = workspace


def _assign_modules(entries: Sequence[Entry]) -> None:
    module = jest_file = ""
    awaiting_trailer: list[Entry] = []
    for entry in entries:
        if entry.role in TEST_ROLES:
            inline = _capture(_INLINE_MODULE, entry)
            entry.module = inline or (jest_file if entry.text.startswith(("●", "✕")) else module)
            if not inline:
                awaiting_trailer.append(entry)
        elif trailer := _capture(_MODULE_TRAILER, entry):
            # A trailer is more precise than a heading, and stays in order in a parallel run.
            for test in awaiting_trailer:
                test.module = trailer
            awaiting_trailer.clear()
        elif entry.role is Role.SUITE:
            jest_file = " ".join(_capture(_JEST_FILE, entry).split())
        elif directory := _capture(_DIRECTORY, entry):
            module = _relative_directory(directory)
        elif re.match(_END_OF_MODULE, entry.text):
            module = ""
        else:
            module = _capture(_MODULE_HEADING, entry) or module


def _assign_node_files(entries: Sequence[Entry]) -> None:
    """Use the file that `node:test` prints above a failure, or below it in TAP, as its module."""
    files: dict[str | None, str] = {}
    last_test = None
    for entry, below in pairwise(entries):
        if entry.role in TEST_ROLES:
            last_test = entry
        if file := _capture(_NODE_TEST_FILE, entry):
            test = below if entry.text.startswith("test at") else last_test
            if test and test.role in TEST_ROLES:
                test.module = files[test.test] = re.split(WORKSPACE_PATH, file)[-1]
    # The spec reporter also lists each failure earlier, without its file.
    for entry in entries:
        if entry.role in TEST_ROLES and entry.test in files and not entry.module:
            entry.module = files[entry.test]


def _merge_go_packages(tests: Sequence[Entry]) -> None:
    """Use gotestsum's short package name for a test that `go test` also reports in full."""
    summarized = {(test.test, test.module) for test in tests if test.text.startswith("=== FAIL")}
    only_package = dict(sorted(summarized, key=str))
    for test in tests:
        if not test.text.startswith("--- FAIL"):
            continue
        parts = test.module.split("/")
        suffixes = [*("/".join(parts[start:]) for start in range(len(parts))), "."]
        matching = (suffix for suffix in suffixes if (test.test, suffix) in summarized)
        test.module = next(matching, test.module or only_package.get(test.test, ""))


def _relative_directory(path: str) -> str:
    """Return a directory relative to the checkout, or only its name if it is elsewhere."""
    *checkout, directory = re.split(WORKSPACE_PATH, f"{path}/")
    directory = directory.replace("\\", "/").strip("/")
    return directory if checkout else directory.rpartition("/")[2]


def _capture(pattern: str, entry: Entry) -> str:
    match = re.match(pattern, entry.text[:_MAX_MATCHED_CHARS])
    return match[match.lastindex] if match and match.lastindex else ""
