"""Describe the evidence for a diagnosis in one sentence."""

from bot.features.failures.evidence import runner_died
from bot.features.runs import view_run
from bot.model.durations import DAY
from bot.model.excerpt import InfrastructureKind
from bot.model.failure import FLAKE_WINDOW_SECONDS, BaseResult, Failure, Finding
from bot.model.run import Run
from bot.report.fitting import one_line, truncate
from bot.report.report import Span, link

TextParts = tuple[str | Span, ...]

_OUTAGE_TEXTS = {
    InfrastructureKind.BILLING: "was not started because of GitHub billing or a spending limit",
    InfrastructureKind.GITHUB: "was stopped by an error on GitHub's side",
    InfrastructureKind.RUNNER: "was stopped by a problem with its runner",
    InfrastructureKind.DISK: "ran out of disk space",
    InfrastructureKind.NETWORK: "was stopped by the network or a package registry",
    None: "never got a runner, and GitHub gives no reason",
}
_FINDING_TEXTS: dict[Finding | None, str] = {
    "recurring_flake": "has been flaky, but now keeps failing in the same way without passing",
    "recurring_outage": "keeps losing its runner or filling its disk, which it did not do before",
    "pull_request_check": "seems to check the pull request's labels, title, text or approvals",
}


def evidence_text(failure: Failure) -> TextParts:
    """Describe the evidence for a diagnosis, as text that follows the job's name."""
    if failure.is_gate:
        return ("seems only to report that another job failed",)
    if failure.matches_unrelated_legs:
        return ("stopped at the same step as the rest of its matrix, and its log was not read",)
    if failure.finding in _FINDING_TEXTS:
        return (_FINDING_TEXTS[failure.finding],)
    if failure.diagnosis == "flaky":
        return _flake_text(failure)
    if failure.diagnosis == "infrastructure":
        if runner_died(failure.job) and failure.infrastructure_kind is InfrastructureKind.RUNNER:
            return ("seems to have lost its runner",)
        return (_OUTAGE_TEXTS[failure.infrastructure_kind],)
    if not failure.base:
        return ("has no earlier result on the base branch to compare with",)
    return _base_comparison_text(failure, failure.base)


def _base_comparison_text(failure: Failure, base: BaseResult) -> TextParts:
    base_job = (base.failed_jobs or base.jobs)[0]
    where = (
        f" on {short_branch(base.run)} in run ",
        link(f"#{base.run.number}", base.run.job_url(base_job)),
    )
    if failure.finding == "several_causes":
        return "already failed in part", *where, ". The rest looks like a flake or an outage"
    if failure.finding == "assumed_base":
        return "also failed", *where, ", but Laptime could not find the pull request's target"
    if base_job.name != failure.job.name:
        return "failed as another job of its matrix already did", *where
    if failure.diagnosis == "inherited":
        return "already failed the same way", *where
    if not base.failed_jobs and base.pending_run:
        between = view_run.run_link(base.pending_run)
        return (
            "passed",
            *where,
            ", and fails now. Run ",
            between,
            " came in between, and has not ended",
        )
    if not base.failed_jobs:
        return "passed", *where, ", and fails now"
    if failure.diagnosis == "unknown":
        return "also failed", *where, ", but Laptime cannot tell if it was the same way"
    if failure.finding == "worse_than_base":
        return "also failed", *where, ", but by a wider margin here"
    if failure.finding == "more_than_base":
        return "also failed", *where, ", but with more errors here"
    return "failed for another reason", *where


def _flake_text(failure: Failure) -> TextParts:
    flakes = failure.flakes
    if [flake.job_id for flake in flakes] == [failure.job.id]:
        return ("passed when it was run again",)
    times = link("once" if len(flakes) == 1 else f"{len(flakes)} times", flakes[0].url)
    days = max(FLAKE_WINDOW_SECONDS, flakes[0].ended_at - flakes[-1].ended_at) // DAY
    return "failed like this and then passed ", times, f" in {days} days"


def short_branch(run: Run) -> str:
    return truncate(one_line(view_run.branch_label(run)), 40)
