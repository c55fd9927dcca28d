"""Classify error reports that span several lines, which no single-line pattern can match."""

import re
from itertools import pairwise, takewhile

from bot.logs.patterns import phrases
from bot.logs.roles import ERROR_ROLES, UNCLASSIFIED_ROLES, Entry, Role

_MAX_REPORT_LINES = 12
_RECLASSIFIABLE_ROLES = (*UNCLASSIFIED_ROLES, Role.ERROR, Role.CAUSE)


def classify_multiline_reports(entries: list[Entry]) -> None:
    _ignore_action_cleanup(entries)
    _ignore_nested_test_runs(entries)
    _name_hung_go_tests(entries)
    _mark_wrapped_exceptions(entries)
    _name_numbered_tests(entries)
    _mark_phpstan_rows(entries)
    _mark_powershell_errors(entries)
    _mark_go_test_logs(entries)
    _mark_gradle_causes(entries)
    _mark_cargo_causes(entries)
    _mark_last_traced_command(entries)
    _promote_fatal_warnings(entries)


def _ignore_action_cleanup(entries: list[Entry]) -> None:
    """Ignore the commands that an action ran after the one that its final error blames."""
    final = next((entry for entry in reversed(entries) if entry.line.mark == "error"), None)
    blamed = final and re.search(r"The process '([^']++)' failed", final.text)
    if not final or not blamed:
        return
    commands = [entry for entry in entries[: final.index] if entry.text.startswith("[command]")]
    for command, following in reversed(list(pairwise([*commands, final]))):
        if blamed[1] in command.text:
            for entry in entries[following.index : final.index]:
                if entry.line.mark != "error" and entry.role in _RECLASSIFIABLE_ROLES:
                    entry.role = Role.NOISE
            return


def _ignore_nested_test_runs(entries: list[Entry]) -> None:
    """Ignore a Playwright run that a test started, after which the outer run's results continue."""
    starts: list[Entry] = []
    has_summary = False
    for entry in entries:
        if starts and entry.workspace != starts[0].workspace:
            continue
        if re.match(r"Running \d+ tests? using \d+ worker", entry.text):
            outer_has_ended = has_summary and len(starts) == 1
            starts = [entry] if outer_has_ended else [*starts[:1], entry]
            has_summary = False
        elif starts and re.match(r"\d+ (?:failed|passed)\b", entry.text):
            has_summary = True
        elif has_summary and len(starts) > 1 and re.match(r"[✓✘] +\d+ ", entry.text):
            for nested in entries[starts.pop().index : entry.index]:
                if nested.workspace == entry.workspace:
                    nested.role, nested.failure_count = Role.NOISE, 0
            has_summary = False


def _name_hung_go_tests(entries: list[Entry]) -> None:
    """Mark the tests that Go lists as running at its timeout. They get no `--- FAIL` line."""
    for panic, heading in pairwise(entries):
        if heading.text != "running tests:" or not panic.text.startswith("panic: test timed out"):
            continue
        for entry in entries[heading.index + 1 : heading.index + _MAX_REPORT_LINES]:
            if not (running := re.fullmatch(r"(\S+) \([\d.hms]+\)", entry.text)):
                break
            entry.role, entry.test = Role.TEST, running[1]
            panic.role = heading.role = Role.NOISE
            entry.text = f"{panic.text}: {entry.text}"


def _mark_wrapped_exceptions(entries: list[Entry]) -> None:
    """Mark each exception that a later `Caused by:` with a message explains."""
    wrappers: list[Entry] = []
    for entry in entries:
        if entry.role is Role.NOISE:
            continue
        if not re.match(r"Caused by: [\w.$]++(?:: \S|$)", entry.text):
            wrappers = []
        elif entry.text.count(": ") > 1:
            while wrappers:
                wrappers.pop().is_superseded = True
        if entry.role is Role.CAUSE:
            wrappers.append(entry)


def _name_numbered_tests(entries: list[Entry]) -> None:
    """Name the tests in a numbered list.

    Mocha continues `1) suite` on the following lines, up to a colon.
    """
    in_failure_list = False
    for entry in entries:
        if not in_failure_list and re.fullmatch(r"\d+ failing|Failures:", entry.text):
            in_failure_list = True
        if (
            not in_failure_list
            or entry.role not in UNCLASSIFIED_ROLES
            or not re.match(r"\d+\)( |$)", entry.text)
        ):
            continue
        title = [line for line in entries[entry.index : entry.index + 8] if line.text]
        end = next((at for at, entry in enumerate(title) if entry.text.endswith(":")), 0)
        if any(
            entry.role in (*ERROR_ROLES, Role.DETAIL) or entry.text == "Message:"
            for entry in title[1 : end + 1]
        ):
            end = 0
        name = " ".join(entry.text for entry in title[: end + 1]).partition(" ")[2]
        last = title[end]
        last.role = Role.TEST if last.text.endswith(":") else Role.TEST_MENTION
        last.test = name.removesuffix(":")
        last.location = title[end - 1] if end else None


def _mark_phpstan_rows(entries: list[Entry]) -> None:
    """Mark the rows of PHPStan's table, which have only a line number and a message."""
    in_table = False
    for entry in entries:
        if entry.text.startswith("Line  "):
            in_table = True
        elif in_table and re.match(r":?\d+ {2,}\S", entry.text):
            entry.role = Role.DIAGNOSTIC
        elif not entry.text:
            in_table = False


def _mark_powershell_errors(entries: list[Entry]) -> None:
    """Mark PowerShell's error message, which is formatted like the quoted source above it."""
    for heading, message in zip(entries, entries[3:], strict=False):
        if heading.text == "Line |" and message.text.startswith("| "):
            message.role = Role.CAUSE


def _mark_go_test_logs(entries: list[Entry]) -> None:
    """Mark a failed Go test's messages, which are below its result, or above it with `-v`."""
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
    """Mark the causes under Gradle's "What went wrong", and prefer the deepest as the reason."""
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
    """Mark Cargo's chain of causes.

    The longest is preferred as the reason, since the deepest is often only an error number.
    """
    below = (cause for heading, cause in pairwise(entries) if heading.text == "Caused by:")
    causes = [entry for entry in below if entry.role in _RECLASSIFIABLE_ROLES]
    for cause in causes:
        cause.role = Role.CAUSE
    if causes:
        max(causes, key=lambda entry: len(entry.text)).has_reason = True


def _mark_last_traced_command(entries: list[Entry]) -> None:
    """Mark a `set -x` trace at the very end of the output: that command failed silently."""
    printed = (
        entry for entry in reversed(entries) if entry.text and entry.role is not Role.GENERIC
    )
    if (last := next(printed, None)) and last.text.startswith("+ ") and not last.line.indent:
        last.role = Role.HINT


def _promote_fatal_warnings(entries: list[Entry]) -> None:
    """Treat warnings as errors if the tool's last lines say that warnings are fatal."""
    endings = (entry.text.lower() for entry in entries[-60:] if entry.role is not Role.NOISE)
    if not any(re.search(phrases.WARNINGS_ARE_ERRORS, text) for text in endings):
        return
    warnings = [entry for entry in entries if entry.role is Role.WARNING]
    located = [entry for entry in warnings if re.search(r"\w[:(]\[?\d", entry.text[:200])]
    for warning in located or warnings:
        warning.role = Role.DIAGNOSTIC
