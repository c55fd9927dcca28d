"""Recommends `timeout-minutes` for a job that has no timeout and has hung."""

import math
import statistics
from collections.abc import Iterator

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.simulation import JobOverride
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory, ids_of, job_edits

_MIN_PASSES = 3
_MIN_TIMEOUT_MINUTES = 10
_ROUND_TO_MINUTES = 5


def timeout(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    for history in workflow.jobs:
        if not history.node.job.timeout_minutes:
            yield from _recommend_timeout(workflow, history)


def _recommend_timeout(workflow: WorkflowHistory, history: JobHistory) -> Iterator[Recommendation]:
    unsuccessful = [job for job in history.executions if not job.succeeded]
    if not any(job.listed_seconds > _MIN_TIMEOUT_MINUTES * 60 for job in unsuccessful):
        return
    callers = (
        job_history
        for other in workflow.repo_workflows
        for job_history in other.jobs
        if job_history.definition_key == history.definition_key
    )
    passes = [
        job.listed_seconds for history in callers for job in history.executions if job.succeeded
    ]
    if len(passes) < _MIN_PASSES:
        return
    node = history.node
    median = round(statistics.median(passes))
    longest = max(passes)
    # A matrix leg or an event that has never passed may just be slow, so the limit allows for it.
    events = {workflow.run_by_job_id[job.id].event for job in history.executions if job.succeeded}
    never_passed_seconds = [
        job.listed_seconds
        for job in unsuccessful
        if job.name not in history.passes
        or (job.conclusion == "failure" and workflow.run_by_job_id[job.id].event not in events)
    ]
    wanted = max(2 * median, 1.5 * max([longest, *never_passed_seconds])) / 60
    minutes = max(_MIN_TIMEOUT_MINUTES, _ROUND_TO_MINUTES * math.ceil(wanted / _ROUND_TO_MINUTES))
    hangs = [job for job in unsuccessful if job.listed_seconds > minutes * 60]
    if not hangs:
        return
    limited = node.job.node.with_value(["timeout-minutes"], minutes, before="steps")
    yield workflow.recommend(
        "timeout",
        node,
        node.job.line,
        edits=job_edits(node.file, {node.job.id: limited}),
        overrides=[JobOverride(ids_of(hangs), minutes * 60)],
        evidence={
            "hangs": len(hangs),
            "longest_hang_seconds": max(job.listed_seconds for job in hangs),
            "median_seconds": median,
            "longest_pass_seconds": longest,
            "limit_minutes": minutes,
        },
    )
