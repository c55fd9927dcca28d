"""Compare a failure with other failures: earlier ones of its series, or other repositories'."""

import hashlib
from collections.abc import Sequence

from bot.features.failures.diagnosis import has_new_failure
from bot.model.diagnoses import Novelty
from bot.model.failure import Diagnosis, Failure, Failures


def novelty_of(failures: Failures, earlier: Sequence[Failures]) -> Novelty:
    """Compare a failure with the earlier failures of its streak, which are given latest first."""
    if failures.is_outage:
        return "outage"
    # An outage says nothing about the code, so the comparison skips it.
    previous = next((before for before in earlier if not before.is_outage), None)
    if earlier and _outage_keeps_recurring(failures, earlier[0]):
        return "persistent"
    if previous is None:
        is_explained = failures.signature or _began_here(failures, ())
        return "new" if earlier and is_explained else "unclear"
    is_other_run = previous.run.id != failures.run.id
    if has_new_failure(failures, previous) or (
        is_other_run and _began_here(failures, previous.jobs)
    ):
        return "new"
    if _jobs_with(previous, "inherited") & _jobs_with(failures, "new"):
        return "persistent"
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


def _jobs_with(failures: Failures, diagnosis: Diagnosis) -> set[str]:
    causes = (failure for failure in failures.jobs if not failure.is_gate)
    return {failure.job.name for failure in causes if failure.diagnosis == diagnosis}


def _outage_keeps_recurring(failures: Failures, previous: Failures) -> bool:
    excused = _jobs_with(previous, "infrastructure")
    return any(
        failure.finding == "recurring_outage" and failure.job.name in excused
        for failure in failures.jobs
    )


def _began_here(failures: Failures, before: Sequence[Failure]) -> bool:
    """Check whether a failure with no excuse was traced to this very run.

    This finds what signatures miss: another kind of error, a worse size, an unidentified error.
    """
    unread = {
        failure.job.name for failure in (*before, *failures.jobs) if not failure.excerpt.lines
    }
    return any(
        origin.first_run.id == failures.run.id
        for failure in failures.jobs
        if not (failure.unrelated or failure.job.name in unread)
        for origin in failure.origins
    )
