"""Assigns each job of a run to one job definition, even when its name matches several."""

from collections import defaultdict
from collections.abc import Sequence

from bot.features.graph.critical_path import CLOCK_SLACK_SECONDS
from bot.features.graph.matcher import JobMatch, JobMatcher
from bot.model.job import Job
from bot.model.run import Run

_NEVER = 2**62


def is_workflow_job(job: Job) -> bool:
    """Tell a job from a check run that an action added, such as a test report."""
    if job.ran or job.conclusion in ("skipped", "cancelled"):
        return True
    if job.conclusion is None:
        return job.status != "in_progress" or bool(job.labels)
    return bool(job.labels) and not job.succeeded


def match_jobs(run: Run, matcher: JobMatcher) -> dict[int, JobMatch]:
    """Match the jobs of every attempt to definitions, by job id. Unmatched jobs are omitted."""
    attempts: defaultdict[int, list[Job]] = defaultdict(list)
    for job in filter(is_workflow_job, run.jobs):
        attempts[job.attempt].append(job)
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
    for job, candidates in sorted(
        options, key=lambda option: (len(option[1]) > 1, _earliest_timestamp(option[0]))
    ):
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
    execution: Job, match: JobMatch, end_by_key: dict[str, int], taken: set[JobMatch]
) -> tuple[int, ...]:
    """Score a candidate match for a job whose name is ambiguous.

    Timing counts most. The runner, the steps and whether another job took the match also count.
    """
    job = match.node.job
    needs = (need for node in match.node.path for need in node.needs)
    ready = max((end_by_key.get(need, _NEVER) for need in needs), default=0)
    labels = {label.lower() for label in execution.labels}
    titles = {step.name for step in execution.steps}
    is_unused = match not in taken
    return (
        ready <= _earliest_timestamp(execution) + CLOCK_SLACK_SECONDS,
        is_unused or any(node.job.matrix for node in match.node.path),
        not (execution.ran and job.uses and match.exact),
        all(label.lower() in labels or "${{" in label for label in job.runs_on),
        sum(1 if step.title in titles else -1 for step in job.steps) if titles else 0,
        bool(job.condition) if execution.conclusion == "skipped" else 0,
        ready,
        is_unused,
    )
