"""`timeout`: a job with no limit that hung."""

import math
import statistics
from collections.abc import Iterator

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory, job_edits

_MIN_PASSES = 3
_MIN_TIMEOUT_MINUTES = 10
_ROUND_TO_MINUTES = 5


def timeout(seen: WorkflowHistory) -> Iterator[Recommendation]:
    for history in seen.jobs:
        if not history.node.job.timeout_minutes:
            yield from _recommend_timeout(seen, history)


def _recommend_timeout(seen: WorkflowHistory, history: JobHistory) -> Iterator[Recommendation]:
    stopped = [row for row in history.executions if not row.succeeded]
    if not any(row.listed_seconds > _MIN_TIMEOUT_MINUTES * 60 for row in stopped):
        return
    callers = (
        job_history
        for other in seen.repo_workflows
        for job_history in other.jobs
        if job_history.definition_key == history.definition_key
    )
    passes = [
        row.listed_seconds for history in callers for row in history.executions if row.succeeded
    ]
    if len(passes) < _MIN_PASSES:
        return
    place, median, longest = history.node, round(statistics.median(passes)), max(passes)
    # What has never passed, a leg or an event's work, may simply be long, and gets the same limit.
    events = {seen.run_by_job_id[row.id].event for row in history.executions if row.succeeded}
    unproven = [
        row.listed_seconds
        for row in stopped
        if row.name not in history.passes
        or (row.conclusion == "failure" and seen.run_by_job_id[row.id].event not in events)
    ]
    wanted = max(2 * median, 1.5 * max([longest, *unproven])) / 60
    minutes = max(_MIN_TIMEOUT_MINUTES, _ROUND_TO_MINUTES * math.ceil(wanted / _ROUND_TO_MINUTES))
    hangs = [row for row in stopped if row.listed_seconds > minutes * 60]
    if not hangs:
        return
    limited = place.job.node.with_value(["timeout-minutes"], minutes, before="steps")
    yield seen.recommend(
        "timeout",
        place,
        place.job.line,
        edits=job_edits(place.file, {place.job.id: limited}),
        savings=[seen.saving_for(row, minutes * 60) for row in hangs],
        evidence={
            "hangs": len(hangs),
            "longest_hang_seconds": max(row.listed_seconds for row in hangs),
            "median_seconds": median,
            "longest_pass_seconds": longest,
            "limit_minutes": minutes,
        },
    )
