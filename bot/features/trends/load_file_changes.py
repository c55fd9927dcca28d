"""Find the workflow file changes that explain lasting changes in duration."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from itertools import pairwise

from msgspec.structs import replace

from bot.features.graph.load_graph import load_workflow_files
from bot.features.trends.before_after import RunSample
from bot.features.trends.load_series import TREND_RUNS, default_branch_query
from bot.features.trends.shifts import MIN_RUNS_PER_SIDE
from bot.features.trends.workflow_shifts import (
    START_TOLERANCE_RUNS,
    FileChange,
    WorkflowShift,
    find_workflow_shifts,
)
from bot.history.history import History
from bot.model.durations import DAY
from bot.model.errors import LaptimeError
from bot.model.query import RunQuery
from bot.model.run import PASS_OR_FAIL, Repo, Run

log = logging.getLogger(__name__)

_MONTH_SECONDS = 30 * DAY
_MAX_COUNTED_RUNS = 500
_MAX_RUNS = 200
_MAX_EXPLAINED_SHIFTS = 3


async def with_file_changes(
    history: History, repo: Repo, runs: Sequence[Run], shifts: Sequence[WorkflowShift]
) -> list[WorkflowShift]:
    """Attach a file change to the latest ongoing shifts, where one is found.

    `runs` must be oldest first.
    """
    explained = list(shifts)
    ongoing = [index for index, shift in enumerate(shifts) if shift.is_ongoing]
    for index in ongoing[:_MAX_EXPLAINED_SHIFTS]:
        try:
            change = await _find_file_change(history, repo, runs, shifts[index])
        except LaptimeError as error:
            log.info("Could not read the files near run %s: %s", shifts[index].first_run.id, error)
        else:
            explained[index] = replace(shifts[index], file_change=change)
    return explained


async def load_shifts_after_file_changes(
    history: History,
    repo: Repo,
    workflow_id: int,
    period: tuple[int, int],
    prices: Mapping[str, float],
) -> list[WorkflowShift]:
    """List the default branch's shifts that followed a file change and showed in a period."""
    since, until = period
    query = replace(default_branch_query(repo, workflow_id), before=(until, 0))
    listed = [run for run in await history.cached_runs(repo, query, _MAX_RUNS) if run.jobs_cached]
    recent = sum(run.created_at >= since for run in listed)
    runs = await history.with_jobs(repo, listed[: recent + TREND_RUNS][::-1] if recent else [])
    all_shifts = await history.compute(
        lambda: find_workflow_shifts(runs, RunSample.of(runs, prices), ())
    )
    shifts = [
        shift
        for shift in all_shifts
        if shift.after.runs[:MIN_RUNS_PER_SIDE][-1].created_at >= since
    ]
    explained = await with_file_changes(history, repo, runs, shifts)
    return [shift for shift in explained if shift.file_change]


async def _find_file_change(
    history: History, repo: Repo, runs: Sequence[Run], shift: WorkflowShift
) -> FileChange | None:
    """Find the run nearest to a shift's start whose workflow files differ from the run before."""

    async def contents(run: Run) -> dict[str, object]:
        files = await load_workflow_files(history, repo, run, run.sha)
        read = filter(None, (files.top, *files.called.values()))
        return {str(file.ref): list(file.root.leaves()) for file in read}

    async def changed(old: Run, new: Run) -> str | None:
        before, after = await asyncio.gather(contents(old), contents(new))
        return next((path for path in after if before.get(path, after[path]) != after[path]), None)

    # Failed runs can lie between the last pass at the old level and the first at the new level.
    first_index = [run.id for run in runs].index(shift.first_run.id)
    passes = [index for index in range(first_index) if runs[index].succeeded] or [0]
    start = min(passes[-START_TOLERANCE_RUNS - 1 :])
    near = runs[start : first_index + START_TOLERANCE_RUNS]
    if not await changed(near[0], near[-1]):
        return None
    steps = sorted(pairwise(near), key=lambda pair: abs(pair[1].number - shift.first_run.number))
    for old, new in steps[: 2 * MIN_RUNS_PER_SIDE]:
        if path := await changed(old, new):
            return FileChange(new, path, await _runs_per_month(history, repo, new.workflow_id))
    return None


async def _runs_per_month(history: History, repo: Repo, workflow_id: int) -> int:
    """Estimate a workflow's monthly runs on all branches, since a file change reaches them all."""
    query = RunQuery(workflow_id, conclusions=PASS_OR_FAIL)
    now = history.now()
    runs = await history.search(repo, query, _MAX_COUNTED_RUNS, page_size=100)
    span = min(_MONTH_SECONDS, max(1, now - runs[-1].created_at))
    return round(
        sum(run.created_at >= now - _MONTH_SECONDS for run in runs) * _MONTH_SECONDS / span
    )
