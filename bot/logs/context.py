"""Find context lines, which are the only evidence when no pattern matches a tool's output."""

from collections.abc import Collection, Sequence

from bot.logs.ranking import is_in_passing_log
from bot.logs.roles import IGNORED_ROLES, VAGUE_ROLES, Entry, Role

_SEARCHED_LINES = 300
_LAST_LINES = 4
_CONTEXT_RADIUS_LINES = 20


def last_lines(entries: Sequence[Entry], passing: Collection[int]) -> list[Entry]:
    """List the step's last informative lines, in reverse order."""
    informative = [
        entry
        for entry in entries[-_SEARCHED_LINES:]
        if entry.role not in (*IGNORED_ROLES, *VAGUE_ROLES)
    ]
    unusual = [entry for entry in reversed(informative) if not is_in_passing_log(entry, passing)]
    return unusual[:_LAST_LINES]


def context_lines(entries: Sequence[Entry], reason: Entry, passing: Collection[int]) -> list[Entry]:
    """List the lines around the reason: those with error keywords first, then the nearest."""
    around = entries[
        max(reason.index - _CONTEXT_RADIUS_LINES, 0) : reason.index + _CONTEXT_RADIUS_LINES
    ]
    informative = [
        entry
        for entry in around
        if not (entry.is_non_fatal or entry.role in (*IGNORED_ROLES, *VAGUE_ROLES))
    ]
    # The quarter breaks ties in favour of the line below the reason.
    informative.sort(
        key=lambda entry: (entry.role is not Role.HINT, abs(entry.index - reason.index - 0.25))
    )
    return [
        entry
        for entry in informative
        if entry is not reason and not is_in_passing_log(entry, passing)
    ]


def summary_line(entries: Sequence[Entry]) -> list[Entry]:
    """Return the line that counts the failures, as a list of zero or one entries."""
    summaries = [entry for entry in entries if entry.role is Role.SUMMARY]
    return [entry for entry in summaries if entry.failure_count][-1:] or summaries[-1:]


def exit_line(entries: Sequence[Entry]) -> list[Entry]:
    """Return the last generic failure line, if any, preferring a tool's to the runner's."""
    exits = [entry for entry in entries if entry.role is Role.GENERIC]
    from_tools = [
        entry for entry in exits if entry.line.mark != "error" or "exit code" not in entry.text
    ]
    return from_tools[-1:] or exits[-1:]
