"""Load a repository's scheduled workflows, and find the ones that have stopped.

Every request is conditional, so repeating this for an idle repository uses no quota.
"""

import asyncio
import logging
from collections.abc import Sequence

from msgspec.structs import replace

from bot.features.missed_runs.lateness import RUNS_COMPARED, grace_seconds, next_due, parse_crons
from bot.history.history import History
from bot.model.bounded_yaml import UnreadableFile
from bot.model.errors import Forbidden, NotFound
from bot.model.missed_runs import Cron, RepoSchedules, ScheduledWorkflow
from bot.model.query import RunQuery
from bot.model.run import Repo, Run, Workflow

logger = logging.getLogger(__name__)

_LISTED_RUNS = 100


async def load_missed(
    history: History, repo: Repo, max_age_seconds: float = 0
) -> list[ScheduledWorkflow]:
    """List a repository's missed schedules, asking GitHub only if the last check is too old."""
    now, schedules = history.now(), await history.cached_schedules(repo)
    if not schedules.checked_at or now - schedules.checked_at >= max_age_seconds:
        with history.tolerate_unavailable():
            try:
                schedules = await load_schedules(history, repo)
            except (Forbidden, NotFound) as error:
                logger.info("Could not list the workflows of %s: %s", repo.name, error)
    return [
        schedule
        for schedule in schedules.workflows
        # A run that was not overdue at the last check may have been created since.
        if schedule.is_missed(schedules.checked_at)
        and not await _has_resumed(history, repo, schedule)
    ]


async def load_schedules(history: History, repo: Repo) -> RepoSchedules:
    """Fetch and cache the scheduled workflows, except those that a person disabled or deleted."""
    now, cached = history.now(), await history.cached_schedules(repo)
    previous = {schedule.workflow.id: schedule for schedule in cached.workflows}
    workflows = await history.workflows(repo)
    runs = await history.search(
        repo, RunQuery(event="schedule"), _LISTED_RUNS, page_size=_LISTED_RUNS
    )
    # A frequent schedule can push a stopped one off the list.
    is_complete = len(runs) < _LISTED_RUNS

    async def load(workflow: Workflow) -> ScheduledWorkflow | None:
        own_runs = [run for run in runs if run.workflow_id == workflow.id]
        may_be_scheduled = workflow.active and (own_runs or not is_complete)
        if not (may_be_scheduled or workflow.disabled_for_inactivity):
            return None
        crons = await _load_crons(history, repo, workflow)
        changed_at = _changed_at(workflow, crons, previous.get(workflow.id), now)
        schedule = ScheduledWorkflow(repo.id, workflow, crons, changed_at)
        timed = await history.compute(_with_runs, schedule, own_runs)
        if crons != () and (not is_complete or timed.is_missed(now)):
            query = RunQuery(workflow.id, event="schedule")
            own_runs = await history.search(repo, query, RUNS_COMPARED)
            timed = await history.compute(_with_runs, schedule, own_runs)
        return timed

    in_files = (workflow for workflow in workflows if workflow.path.startswith(".github/"))
    loaded = await asyncio.gather(*map(load, in_files))
    if any(staleness.repo == repo.name.lower() for staleness in history.stale):
        # The cache cannot tell a missed run from one that Laptime has not seen.
        return cached
    schedules = RepoSchedules(now, tuple(filter(None, loaded)))
    await history.cache_schedules(repo, schedules)
    return schedules


async def _load_crons(history: History, repo: Repo, workflow: Workflow) -> tuple[Cron, ...] | None:
    """Return a workflow's cron entries: none if its file is gone, or None if it is unreadable."""
    try:
        content = await history.current_file(repo, workflow.path)
        return await history.compute(parse_crons, content)
    except NotFound:
        logger.debug("The default branch of %s has no %s", repo.name, workflow.path)
        return ()
    except (Forbidden, UnreadableFile) as error:
        logger.debug("Could not read %s in %s: %s", workflow.path, repo.name, error)
        return None


def _changed_at(
    workflow: Workflow, crons: tuple[Cron, ...] | None, previous: ScheduledWorkflow | None, now: int
) -> int:
    """Return when the schedule last changed, or when its workflow was last enabled."""
    if previous and previous.crons is not None and crons is not None and previous.crons != crons:
        return now
    enabled_at = workflow.updated_at if workflow.active else 0
    return max(enabled_at, previous.changed_at if previous else 0)


def _with_runs(schedule: ScheduledWorkflow, runs: Sequence[Run]) -> ScheduledWorkflow:
    """Add the latest of a workflow's scheduled runs, and the time when the next is expected."""
    if not runs:
        return schedule
    last, crons = runs[0], schedule.crons or ()
    expected_at = next_due(crons, max(last.created_at, schedule.changed_at))
    grace = grace_seconds(crons, [run.created_at for run in runs])
    return replace(
        schedule,
        last_run_at=last.created_at,
        last_run_url=last.url,
        actor=last.actor,
        expected_at=expected_at,
        overdue_at=expected_at and expected_at + grace,
    )


async def _has_resumed(history: History, repo: Repo, schedule: ScheduledWorkflow) -> bool:
    latest = await history.cached_runs(repo, RunQuery(schedule.workflow.id, event="schedule"), 1)
    return any(run.created_at > (schedule.last_run_at or 0) for run in latest)
