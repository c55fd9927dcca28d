"""Giving each row of a run one place, where its name alone leaves several."""

from collections import defaultdict
from collections.abc import Sequence

from bot.features.graph.critical_path import CLOCK_SLACK_SECONDS
from bot.features.graph.matcher import JobMatch, JobMatcher
from bot.model.job import Job
from bot.model.run import Run

_NEVER = 2**62


def is_workflow_job(row: Job) -> bool:
    """Tell a job from a check run that an action added, such as a test report."""
    if row.ran or row.conclusion in ("skipped", "cancelled"):
        return True
    if row.conclusion is None:
        return row.status != "in_progress" or bool(row.labels)
    return bool(row.labels) and not row.succeeded


def match_jobs(run: Run, matcher: JobMatcher) -> dict[int, JobMatch]:
    """Match the rows of every attempt, by id. Those that fit no place are left out."""
    attempts: defaultdict[int, list[Job]] = defaultdict(list)
    for row in filter(is_workflow_job, run.jobs):
        attempts[row.attempt].append(row)
    matches: dict[int, JobMatch] = {}
    for rows in attempts.values():
        matches |= _match_attempt(rows, matcher)
    return matches


def _match_attempt(rows: Sequence[Job], matcher: JobMatcher) -> dict[int, JobMatch]:
    options = [(row, found) for row in rows if (found := matcher.candidates(row.name))]
    if all(len(found) == 1 for _, found in options):
        return {row.id: found[0] for row, found in options}
    matches: dict[int, JobMatch] = {}
    ended: dict[str, int] = {}
    taken: set[JobMatch] = set()
    for row, found in sorted(
        options, key=lambda each: (len(each[1]) > 1, _earliest_timestamp(each[0]))
    ):
        match = matches[row.id] = max(
            found, key=lambda match: _match_score(row, match, ended, taken)
        )
        taken.add(match)
        for place in match.node.path:
            end = (row.completed_at or 0) if row.finished else _NEVER
            ended[place.key] = max(ended.get(place.key, 0), end)
    return matches


def _earliest_timestamp(row: Job) -> int:
    return min(row.created_at or _NEVER, row.started_at or _NEVER)


def _match_score(
    row: Job, match: JobMatch, ended: dict[str, int], taken: set[JobMatch]
) -> tuple[int, ...]:
    """Rank a namesake's places by its times, runner and steps, then by which is still free."""
    job = match.node.job
    needs = (need for place in match.node.path for need in place.needs)
    ready = max((ended.get(need, _NEVER) for need in needs), default=0)
    labels = {label.lower() for label in row.labels}
    titles = {step.name for step in row.steps}
    free = match not in taken
    return (
        ready <= _earliest_timestamp(row) + CLOCK_SLACK_SECONDS,
        free or any(place.job.matrix for place in match.node.path),
        not (row.ran and job.uses and match.exact),
        all(label.lower() in labels or "${{" in label for label in job.runs_on),
        sum(1 if step.title in titles else -1 for step in job.steps) if titles else 0,
        bool(job.condition) if row.conclusion == "skipped" else 0,
        ready,
        free,
    )
