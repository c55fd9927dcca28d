"""Assigns each job of a run to one job definition, even when its name matches several."""

from collections.abc import Sequence
from typing import NamedTuple

from more_itertools import map_reduce

from bot.features.graph.critical_path import CLOCK_SLACK_SECONDS
from bot.features.graph.matcher import JobMatch, JobMatcher
from bot.model.job import Job
from bot.model.run import Run

_NEVER = 2**62


class _MatchScore(NamedTuple):
    """How well a definition fits a job. Earlier fields count more, and higher values are better."""

    needs_ended_in_time: bool
    is_available: bool
    """Whether no other job has taken the match, or a matrix lets several jobs share it."""
    kind_fits: bool
    """False if the job ran but the definition only calls another workflow."""
    runner_fits: bool
    step_agreement: int
    """The number of the definition's steps that the job has, less the number that it lacks."""
    explains_skip: bool
    needs_ended_at: int
    is_unused: bool


def is_workflow_job(job: Job) -> bool:
    """Tell a job from a check run that an action added, such as a test report."""
    if job.ran or job.conclusion in ("skipped", "cancelled"):
        return True
    if job.conclusion is None:
        return job.status != "in_progress" or bool(job.labels)
    return bool(job.labels) and not job.succeeded


def match_jobs(run: Run, matcher: JobMatcher) -> dict[int, JobMatch]:
    """Match the jobs of every attempt to definitions, by job id. Unmatched jobs are omitted."""
    attempts = map_reduce(filter(is_workflow_job, run.jobs), lambda job: job.attempt)
    matches: dict[int, JobMatch] = {}
    for jobs in attempts.values():
        matches |= _match_attempt(jobs, matcher)
    return matches


def _match_attempt(jobs: Sequence[Job], matcher: JobMatcher) -> dict[int, JobMatch]:
    options = [(job, candidates) for job in jobs if (candidates := matcher.candidates(job.name))]
    if all(len(candidates) == 1 for _, candidates in options):
        return {job.id: candidates[0] for job, candidates in options}
    matches: dict[int, JobMatch] = {}
    end_by_key: dict[str, int] = {}
    taken: set[JobMatch] = set()

    def unambiguous_then_earliest(option: tuple[Job, Sequence[JobMatch]]) -> tuple[bool, int]:
        job, candidates = option
        return len(candidates) > 1, _earliest_timestamp(job)

    for job, candidates in sorted(options, key=unambiguous_then_earliest):
        match = matches[job.id] = max(
            candidates, key=lambda match: _match_score(job, match, end_by_key, taken)
        )
        taken.add(match)
        for node in match.node.path:
            end = (job.completed_at or 0) if job.finished else _NEVER
            end_by_key[node.key] = max(end_by_key.get(node.key, 0), end)
    return matches


def _earliest_timestamp(job: Job) -> int:
    return min(job.created_at or _NEVER, job.started_at or _NEVER)


def _match_score(
    job: Job, match: JobMatch, end_by_key: dict[str, int], taken: set[JobMatch]
) -> _MatchScore:
    """Score a candidate match for a job whose name is ambiguous.

    Timing counts most. The runner, the steps and whether another job took the match also count.
    """
    definition = match.node.job
    needs = (need for node in match.node.path for need in node.needs)
    ready = max((end_by_key.get(need, _NEVER) for need in needs), default=0)
    labels = {label.lower() for label in job.labels}
    titles = {step.name for step in job.steps}
    is_unused = match not in taken
    runner_fits = all(label.lower() in labels or "${{" in label for label in definition.runs_on)
    step_agreement = 0
    if titles:
        step_agreement = sum(1 if step.title in titles else -1 for step in definition.steps)
    return _MatchScore(
        needs_ended_in_time=ready <= _earliest_timestamp(job) + CLOCK_SLACK_SECONDS,
        is_available=is_unused or any(node.job.matrix for node in match.node.path),
        # A call is listed as a job only when it was skipped.
        kind_fits=not (job.ran and definition.uses and match.exact),
        runner_fits=runner_fits,
        step_agreement=step_agreement,
        explains_skip=job.conclusion == "skipped" and bool(definition.condition),
        needs_ended_at=ready,
        is_unused=is_unused,
    )
