"""Decide whether a step's final error is an infrastructure failure. In doubt, it is not."""

import re
from collections.abc import Sequence
from itertools import pairwise

from bot.logs.patterns import phrases
from bot.logs.ranking import is_vague
from bot.logs.roles import TEST_ROLES, UNCLASSIFIED_ROLES, Entry, Role
from bot.model.excerpt import InfrastructureKind

_MAX_LINES_FROM_END = 25
_NEARBY_LINES = 6
_MAX_RETRY_LINES = 200
_CODE_FAILURE_ROLES = (*TEST_ROLES, Role.SUITE, Role.ASSERTION, Role.DIAGNOSTIC, Role.CRASH)
_OUTAGE_CANDIDATE_ROLES = (Role.CAUSE, Role.ERROR, *UNCLASSIFIED_ROLES)
_KIND_PATTERNS = (
    (InfrastructureKind.BILLING, phrases.BILLING_REFUSAL),
    (InfrastructureKind.DISK, r"space left|enough space|disk (?:space|quota)"),
    (InfrastructureKind.RUNNER, r"could not get lock|connect to the docker daemon"),
    (
        InfrastructureKind.GITHUB,
        r"github(?:usercontent)?\.com|github actions|be acquired|not acquired"
        r"|no server is currently|(?:api|secondary) rate limit|respond to your request"
        rf"|executing your query|correlation id|^gh: |automatically notified"
        rf"|[a-z]artifact|{phrases.ACTION_DOWNLOAD}",
    ),
)
_BARE_SERVER_ERROR = (
    r"(?:service unavailable|bad gateway|gateway time-?out|internal server error)\.?"
    r"(?: correlation id: \S+)?"
)
_ANY_NETWORK_ERROR = f"{phrases.NETWORK_ERRORS}|{phrases.POSSIBLE_NETWORK_ERRORS}"
_GITHUB_ACTION = r"Run (?:actions/(?!github-script)|github/)"


def mark_outages(entries: Sequence[Entry], command: str, is_action: bool) -> None:
    """Give the OUTAGE role to the last errors that report one, unless a real error follows."""
    for entry in entries[-1000:]:
        if entry.lines_from_end > _MAX_LINES_FROM_END:
            continue
        # A compiler that cannot write its output reports that like any other error.
        if entry.role is Role.DIAGNOSTIC and entry.text.endswith("space left on device"):
            entry.role = Role.OUTAGE
        elif entry.role in _OUTAGE_CANDIDATE_ROLES:
            if _indicates_outage(entry, _nearby(entries, entry), command, is_action):
                entry.role = Role.OUTAGE
        elif entry.role is Role.WARNING and not entry.lines_from_end and _warns_of_outage(entry):
            entry.role = Role.OUTAGE
    _supersede_transient_errors(entries[-_MAX_RETRY_LINES:])


def infrastructure_kind(entries: Sequence[Entry], is_action: bool) -> InfrastructureKind | None:
    """Return the infrastructure that failed, or None if the failure may be the project's own."""
    cause = _final_outage(entries, is_action)
    if not cause:
        return None
    for kind, pattern in _KIND_PATTERNS:
        if re.search(pattern, cause.text.lower()):
            return kind
    if cause.role is Role.LOST:
        return InfrastructureKind.RUNNER
    if _mentions(phrases.ACTION_DOWNLOAD, _nearby(entries, cause)):
        return InfrastructureKind.GITHUB
    return InfrastructureKind.NETWORK


def _supersede_transient_errors(entries: Sequence[Entry]) -> None:
    """Mark the network errors after which the step went on to fail with another error."""
    transient = f"{_ANY_NETWORK_ERROR}|^npm \\S+ network"
    has_real_error = has_error = is_retried = False
    for entry in reversed(entries):
        text = entry.text.lower()
        is_candidate = entry.role in (Role.OUTAGE, Role.CAUSE, Role.ERROR, Role.HINT)
        is_retried |= has_error and bool(re.search(r"retrying|trying again|attempt #?\d", text))
        if not is_candidate:
            continue
        if entry.role is Role.OUTAGE or re.search(transient, text):
            entry.is_superseded |= has_real_error or is_retried
        elif entry.role is not Role.HINT or _is_permanent(entry):
            has_real_error |= not (is_vague(entry) or _is_outage_consequence(entry))
        has_error |= not is_vague(entry) and not re.search(phrases.RETRY, text)


def _final_outage(entries: Sequence[Entry], is_action: bool) -> Entry | None:
    if any(entry.role in _CODE_FAILURE_ROLES or entry.failure_count for entry in entries):
        return None
    if lost := next((entry for entry in entries if entry.role is Role.LOST), None):
        return lost
    outage = next((entry for entry in reversed(entries) if entry.role is Role.OUTAGE), None)
    if not outage:
        return None
    if _has_earlier_failure(entries[max(outage.index - _NEARBY_LINES, 0) : outage.index]):
        return None
    # The job may have recovered, and then failed for a reason of its own.
    later = entries[outage.index + 1 :]
    if any(_is_permanent(entry) for entry in later if entry.role is not Role.NOISE):
        return None
    details = set(outage.details)
    later = [entry for entry in later if entry not in details]
    if is_action:
        # An action marks its failures, so its other lines are only clean-up.
        later = [entry for entry in later if entry.role is not Role.PLAIN]
    is_final = outage.lines_from_end <= _MAX_LINES_FROM_END // 2
    return outage if is_final and all(map(_is_outage_consequence, later)) else None


def _has_earlier_failure(before: Sequence[Entry]) -> bool:
    """Tell whether the job reported an error of its own and then started another task."""
    return any(
        error.role in (Role.CAUSE, Role.ERROR)
        and not (error.is_non_fatal or error.details or _is_outage_consequence(error))
        and re.match(r"[A-Z][a-z]+ing\b", following.text)
        for error, following in pairwise(before)
    )


def _indicates_outage(entry: Entry, nearby: Sequence[Entry], command: str, is_action: bool) -> bool:
    text = entry.text.lower()
    if re.search(phrases.NOT_AN_OUTAGE, text):
        return False
    if _is_permanent(entry):
        return False
    if _is_damaged_download(entry, nearby):
        return True
    if any(phrase in text for phrase in phrases.OUTAGES):
        return entry.role not in UNCLASSIFIED_ROLES or ": " in text
    if re.search(phrases.LINK_CHECKERS, command.lower()):
        return False
    if re.search(phrases.NO_SUCH_HOST, text) and not re.search(phrases.WELL_KNOWN_HOSTS, text):
        return False
    if entry.line.mark == "error" and _is_github_error(text, nearby, command):
        return True
    return _is_failed_transfer(entry, nearby, command, is_action)


def _is_failed_transfer(
    entry: Entry, nearby: Sequence[Entry], command: str, is_action: bool
) -> bool:
    """Tell whether a line reports a network error while something was being fetched."""
    text = entry.text.lower()
    if text.startswith(("curl: (", "wget: ")) and _is_downloading(entry, nearby, command):
        return bool(re.search(_ANY_NETWORK_ERROR, text))
    if not re.search(phrases.NETWORK_ERRORS, text):
        # Cargo and uv put the download on one line, and its error on the next.
        is_chained = text.startswith(("caused by", "├─▶", "╰─▶")) or any(
            line.index == entry.index - 1 and line.text == "Caused by:" for line in nearby
        )
        is_fetching = _mentions(phrases.FETCHING, nearby if is_chained else [entry])
        return is_fetching and bool(re.search(phrases.POSSIBLE_NETWORK_ERRORS, text))
    if is_action and entry.line.mark == "error":
        return True
    return bool(re.search(phrases.FETCHING, command.lower())) or _mentions(phrases.FETCHING, nearby)


def _is_downloading(error: Entry, nearby: Sequence[Entry], command: str) -> bool:
    """Tell whether curl or wget was downloading. Their errors often do not name the host."""
    above = [entry.text.lower() for entry in nearby if entry.index < error.index]
    sources = (command.lower(), *above)
    if any(re.search(f"{phrases.PROBE}|{phrases.LOCAL_HOSTS}", text) for text in sources):
        return False
    download = rf"{phrases.DOWNLOAD_COMMAND}|^(?:\w+: |\W+)?downloading\b"
    return any(re.search(download, text) for text in sources)


def _is_github_error(text: str, nearby: Sequence[Entry], command: str) -> bool:
    """Recognise the short errors that the runner and GitHub's own actions report for an outage."""
    if _mentions(phrases.ACTION_DOWNLOAD, nearby):
        return bool(re.search(_ANY_NETWORK_ERROR, text))
    if re.match(_GITHUB_ACTION, command):
        return "server error" in text
    # An exit code shows that a step ran, so the error may be from the project's own server.
    step_ran = command or _mentions("exit code", nearby)
    return not step_ran and bool(re.fullmatch(_BARE_SERVER_ERROR, text))


def _is_permanent(entry: Entry) -> bool:
    """Tell whether an error would recur on a retry. Some outages use words such as "denied"."""
    text = entry.text.lower()
    is_outage = any(phrase in text for phrase in phrases.OUTAGES)
    return not is_outage and bool(re.search(phrases.PERMANENT_ERRORS, text))


def _warns_of_outage(entry: Entry) -> bool:
    """Recognise the outages that the runner and Android's SDK manager explain only in a warning."""
    if _mentions(phrases.ACTION_DOWNLOAD, [entry]):
        return _mentions(_ANY_NETWORK_ERROR, [entry])
    return _is_damaged_download(entry, [entry])


def _is_damaged_download(entry: Entry, nearby: Sequence[Entry]) -> bool:
    is_damaged = _mentions(phrases.DAMAGED_ARCHIVE, [entry])
    return is_damaged and _mentions(phrases.DOWNLOAD_STARTED, nearby)


def _nearby(entries: Sequence[Entry], entry: Entry) -> Sequence[Entry]:
    return entries[max(entry.index - _NEARBY_LINES, 0) : entry.index + _NEARBY_LINES]


def _mentions(pattern: str, entries: Sequence[Entry]) -> bool:
    return any(re.search(pattern, entry.text.lower()) for entry in entries)


def _is_outage_consequence(entry: Entry) -> bool:
    if entry.role in (Role.PASSED, Role.LIMIT, Role.FILE_CHANGED, Role.TASK):
        return False
    if entry.role not in (*_OUTAGE_CANDIDATE_ROLES, Role.SUMMARY):
        return True
    if _is_permanent(entry):
        return False
    return bool(re.search(f"{phrases.OUTAGE_CONSEQUENCES}|{phrases.FETCHING}", entry.text.lower()))
