"""Compare a failure with other failures: earlier ones of its series, or other repositories'."""

import hashlib
from collections.abc import Sequence

from bot.features.failures.diagnosis import has_new_failure
from bot.model.diagnoses import Novelty
from bot.model.failure import Failures


def novelty_of(failures: Failures, earlier: Sequence[Failures]) -> Novelty:
    """Compare a failure with the earlier failures of its streak, which are given latest first."""
    if failures.is_outage:
        return "outage"
    # An outage says nothing about the code, so the comparison skips it.
    previous = next((before for before in earlier if not before.is_outage), None)
    if previous is None:
        return "new" if earlier and failures.signature else "unclear"
    if has_new_failure(failures, previous):
        return "new"
    if (_flaky_parts(previous) & failures.signature) - _flaky_parts(failures):
        return "persistent"
    signature = signature_hash(failures)
    return "repeat" if signature and signature == signature_hash(earlier[0]) else "unclear"


def signature_hash(failures: Failures) -> str:
    """Hash the way that a run failed, gate jobs aside. It is empty if any cause is unknown."""
    signatures = [failure.excerpt.signature for failure in failures.jobs if not failure.is_gate]
    if not (signatures and all(signatures)):
        return ""
    parts = sorted({part for signature in signatures for part in signature})
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _flaky_parts(failures: Failures) -> set[str]:
    flaky = (failure for failure in failures.jobs if failure.diagnosis == "flaky")
    return {part for failure in flaky for part in failure.excerpt.signature}
