"""Whether the runner, the network or the disk is to blame. In doubt, it is not."""

import re
from collections.abc import Sequence
from itertools import pairwise

from bot.logs.patterns import phrases
from bot.logs.roles import TEST_ROLES, UNCLASSIFIED_ROLES, Entry, Role

_MAX_LINES_FROM_END = 25
_NEARBY_LINES = 6
_CODE_FAILURE_ROLES = (*TEST_ROLES, Role.SUITE, Role.ASSERTION, Role.DIAGNOSTIC, Role.CRASH)
_OUTAGE_CANDIDATE_ROLES = (Role.CAUSE, Role.ERROR, *UNCLASSIFIED_ROLES)


def mark_outages(entries: Sequence[Entry], command: str, by_an_action: bool) -> None:
    """Give the role to those of the last errors that tell of one."""
    for entry in entries[-1000:]:
        if entry.lines_from_end > _MAX_LINES_FROM_END:
            continue
        # A compiler that cannot write its output reports that like any other error.
        if entry.role is Role.DIAGNOSTIC and entry.text.endswith("space left on device"):
            entry.role = Role.OUTAGE
        elif entry.role in _OUTAGE_CANDIDATE_ROLES:
            nearby = entries[max(entry.index - _NEARBY_LINES, 0) : entry.index + _NEARBY_LINES]
            if _indicates_outage(entry, nearby, command, by_an_action):
                entry.role = Role.OUTAGE


def is_infrastructure(entries: Sequence[Entry], by_an_action: bool) -> bool:
    if any(entry.role in _CODE_FAILURE_ROLES or entry.failure_count for entry in entries):
        return False
    if any(entry.role is Role.LOST for entry in entries):
        return True
    outage = next((entry for entry in reversed(entries) if entry.role is Role.OUTAGE), None)
    if not outage or _has_earlier_failure(
        entries[max(outage.index - _NEARBY_LINES, 0) : outage.index]
    ):
        return False
    # The job may have got over it, and then failed for a reason of its own.
    later = [entry for entry in entries[outage.index + 1 :] if entry not in outage.details]
    if by_an_action:
        # An action marks its failures, so the rest is its tidying up.
        later = [entry for entry in later if entry.role is not Role.PLAIN]
    return (
        all(map(_is_outage_consequence, later))
        and outage.lines_from_end <= _MAX_LINES_FROM_END // 2
    )


def _has_earlier_failure(before: Sequence[Entry]) -> bool:
    """Spot an error of the job's own, after which it said what it was doing next."""
    return any(
        error.role in (Role.CAUSE, Role.ERROR)
        and not (error.is_non_fatal or error.details or _is_outage_consequence(error))
        and re.match(r"[A-Z][a-z]+ing\b", following.text)
        for error, following in pairwise(before)
    )


def _indicates_outage(
    entry: Entry, nearby: Sequence[Entry], command: str, by_an_action: bool
) -> bool:
    text = entry.text.lower()
    if re.search(phrases.NOT_AN_OUTAGE, text):
        return False
    if any(phrase in text for phrase in phrases.OUTAGES):
        return entry.role not in UNCLASSIFIED_ROLES or ": " in text
    if re.search(phrases.LINK_CHECKERS, command.lower()):
        return False
    if re.search(phrases.NO_SUCH_HOST, text) and not re.search(phrases.WELL_KNOWN_HOSTS, text):
        return False
    if not re.search(phrases.NETWORK_ERRORS, text):
        return bool(
            re.search(phrases.POSSIBLE_NETWORK_ERRORS, text) and re.search(phrases.FETCHING, text)
        )
    if by_an_action and entry.line.mark == "error":
        return True
    around = (command, *(entry.text for entry in nearby))
    return any(re.search(phrases.FETCHING, each.lower()) for each in around)


def _is_outage_consequence(entry: Entry) -> bool:
    if entry.role in (Role.PASSED, Role.LIMIT, Role.FILE_CHANGED, Role.TASK):
        return False
    if entry.role not in (*_OUTAGE_CANDIDATE_ROLES, Role.SUMMARY):
        return True
    return bool(re.search(f"{phrases.OUTAGE_CONSEQUENCES}|{phrases.FETCHING}", entry.text.lower()))
