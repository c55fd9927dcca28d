"""Reports that spread over several lines, none of which a pattern could tell alone."""

import re
from itertools import pairwise, takewhile

from bot.logs.patterns import phrases
from bot.logs.roles import ERROR_ROLES, UNCLASSIFIED_ROLES, Entry, Role

_MAX_REPORT_LINES = 12
_RECLASSIFIABLE_ROLES = (*UNCLASSIFIED_ROLES, Role.ERROR, Role.CAUSE)


def classify_multiline_reports(entries: list[Entry]) -> None:
    _name_numbered_tests(entries)
    _mark_phpstan_rows(entries)
    _mark_powershell_errors(entries)
    _mark_go_test_logs(entries)
    _mark_gradle_causes(entries)
    _mark_cargo_causes(entries)
    _mark_last_traced_command(entries)
    _promote_fatal_warnings(entries)


def _name_numbered_tests(entries: list[Entry]) -> None:
    """Read `1) suite`, which Mocha continues on the lines below, up to a colon."""
    listing = False
    for entry in entries:
        listing = listing or bool(re.fullmatch(r"\d+ failing|Failures:", entry.text))
        if (
            not listing
            or entry.role not in UNCLASSIFIED_ROLES
            or not re.match(r"\d+\)( |$)", entry.text)
        ):
            continue
        title = [each for each in entries[entry.index : entry.index + 8] if each.text]
        end = next((at for at, entry in enumerate(title) if entry.text.endswith(":")), 0)
        if any(
            entry.role in (*ERROR_ROLES, Role.DETAIL) or entry.text == "Message:"
            for entry in title[1 : end + 1]
        ):
            end = 0
        name = " ".join(entry.text for entry in title[: end + 1]).partition(" ")[2]
        last = title[end]
        last.role = Role.TEST if last.text.endswith(":") else Role.TEST_MENTION
        last.test, last.location = name.removesuffix(":"), title[end - 1] if end else None


def _mark_phpstan_rows(entries: list[Entry]) -> None:
    """Read PHPStan's rows, which are no more than a number and words."""
    in_table = False
    for entry in entries:
        if entry.text.startswith("Line  "):
            in_table = True
        elif in_table and re.match(r":?\d+ {2,}\S", entry.text):
            entry.role = Role.DIAGNOSTIC
        elif not entry.text:
            in_table = False


def _mark_powershell_errors(entries: list[Entry]) -> None:
    """Find the message, which PowerShell lays out like the source that it quotes above it."""
    for heading, message in zip(entries, entries[3:], strict=False):
        if heading.text == "Line |" and message.text.startswith("| "):
            message.role = Role.CAUSE


def _mark_go_test_logs(entries: list[Entry]) -> None:
    """Find what a failed Go test logged: below its result, or with `-v` just above it."""
    for entry in entries:
        if entry.role is not Role.TEST or not entry.text.startswith(("--- FAIL", "=== FAIL")):
            continue
        above = entries[max(entry.index - _MAX_REPORT_LINES, 0) : entry.index][::-1]
        for side in (above, entries[entry.index + 1 : entry.index + 4]):
            inside = takewhile(lambda entry: entry.line.indent and not entry.test, side)
            for logged in inside:
                if re.match(r"\w+\.go:\d+: \S", logged.text):
                    logged.role = Role.ASSERTION


def _mark_gradle_causes(entries: list[Entry]) -> None:
    """Read the chain of causes under Gradle's heading, of which the deepest says most."""
    for entry in entries:
        if entry.text != "* What went wrong:":
            continue
        below = entries[entry.index + 1 : entry.index + _MAX_REPORT_LINES]
        report = takewhile(lambda entry: entry.text and not entry.text.startswith("* T"), below)
        chain = [entry for entry in report if entry is below[0] or entry.text.startswith("> ")]
        causes = [entry for entry in chain if entry.role in _RECLASSIFIABLE_ROLES]
        for cause in causes:
            cause.role = Role.CAUSE
        if causes:
            deepest = max(causes, key=lambda entry: (entry.line.indent, entry is not below[0]))
            deepest.has_reason = True
            deepest.location = next(
                (entry for entry in chain if entry.text.startswith("Exec")), None
            )


def _mark_cargo_causes(entries: list[Entry]) -> None:
    """Read the chain of causes. The deepest is often a bare error number, so take the longest."""
    below = (cause for heading, cause in pairwise(entries) if heading.text == "Caused by:")
    causes = [entry for entry in below if entry.role in _RECLASSIFIABLE_ROLES]
    for cause in causes:
        cause.role = Role.CAUSE
    if causes:
        max(causes, key=lambda entry: len(entry.text)).has_reason = True


def _mark_last_traced_command(entries: list[Entry]) -> None:
    """Under `set -x`, a command that is the last thing printed failed without a word."""
    said = (entry for entry in reversed(entries) if entry.text and entry.role is not Role.GENERIC)
    if (last := next(said, None)) and last.text.startswith("+ ") and not last.line.indent:
        last.role = Role.HINT


def _promote_fatal_warnings(entries: list[Entry]) -> None:
    """Count warnings as errors where the tool ends by saying that it does."""
    endings = (entry.text.lower() for entry in entries[-60:] if entry.role is not Role.NOISE)
    if not any(re.search(phrases.WARNINGS_ARE_ERRORS, text) for text in endings):
        return
    warnings = [entry for entry in entries if entry.role is Role.WARNING]
    located = [entry for entry in warnings if re.search(r"\w[:(]\[?\d", entry.text[:200])]
    for warning in located or warnings:
        warning.role = Role.DIAGNOSTIC
