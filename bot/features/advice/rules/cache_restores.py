"""Finds out which executions of a job restored a cache, from their logs or their step times."""

import re
from collections import Counter
from collections.abc import Mapping

from msgspec import Struct

from bot.features.advice.rules.build_steps import is_dependency_update, restores_cache
from bot.features.advice.rules.step_times import MIN_PASSES, seconds_in, step_names
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory
from bot.model.build_log import BuildLog
from bot.model.job import Job
from bot.model.workflow_file import StepDefinition

_MAX_MISS_SECONDS = 3
_MIN_TRANSFER_SECONDS = 8
_ONLY_RESTORES = re.compile(r"(?i)actions/cache(?:/restore)?@|rust-cache@")


class Restores(Struct, frozen=True):
    """The passes of one job that restored one of its caches, and the passes that did not."""

    step: StepDefinition | None
    """None if the cache cannot be matched to a step, as when a local action restores it."""
    hits: list[Job]
    misses: list[Job]
    inferred: bool
    """Whether some of the results come from step times and not from logs."""


def find_restores(
    workflow: WorkflowHistory, history: JobHistory, logs: Mapping[int, BuildLog]
) -> list[Restores]:
    """List the hits and misses of each cache that a job restores."""
    steps = [step for step in history.node.job.steps if restores_cache(step)]
    counts = Counter(len(log.restores) for log in logs.values() if log.restores)
    logged_count = max(counts, key=counts.__getitem__, default=0)
    if not steps and not logged_count:
        return []
    passes = [
        job
        for jobs in history.passes.values()
        for job in jobs
        if not is_dependency_update(workflow.run_by_job_id[job.id])
    ]
    # The logs list caches in order, so they identify steps only if every step is listed.
    cache_steps = steps if logged_count in (0, len(steps)) else [None] * logged_count
    restores = []
    for position, step in enumerate(cache_steps):
        logged = {
            job_id: log.restores[position]
            for job_id, log in logs.items()
            if len(log.restores) == len(cache_steps)
        }
        timed = _hits_by_step_time(history, step, passes) if step else {}
        if any(timed.get(job_id, hit) != hit for job_id, hit in logged.items()):
            timed = {}
        results = timed | logged
        hits = [job for job in passes if results.get(job.id)]
        misses = [job for job in passes if results.get(job.id) is False]
        restores.append(Restores(step, hits, misses, inferred=len(results) > len(logged)))
    return restores


def _hits_by_step_time(
    history: JobHistory, step: StepDefinition, passes: list[Job]
) -> dict[int, bool]:
    """Infer hits from the restore step's time, by job id.

    A small cache is restored as quickly as a miss. So a quick restore counts as a miss only if the
    same job has also had slow restores, or if saving the cache then took long.
    """
    titles = [other.title for other in history.node.job.steps]
    if not _ONLY_RESTORES.search(step.uses) or titles.count(step.title) > 1:
        return {}
    names = step_names(history, [step])
    post_names = {f"Post {name}" for name in names}
    timed = [
        (job, ran.seconds or 0)
        for job in passes
        for ran in job.steps
        if ran.name in names and ran.conclusion == "success"
    ]
    slow = Counter(job.name for job, seconds in timed if seconds >= _MIN_TRANSFER_SECONDS)
    return {
        job.id: seconds > _MAX_MISS_SECONDS
        or (slow[job.name] < MIN_PASSES and seconds_in(job, post_names) < _MIN_TRANSFER_SECONDS)
        for job, seconds in timed
    }
