"""The series of runs that shifts are looked for in."""

from dataclasses import replace

from bot.analysis.before_after import is_whole_pass
from bot.history.history import History
from bot.model.query import RunQuery
from bot.model.run import DECISIVE, GUEST_EVENTS, Repo, Run

TREND_RUNS = 30


def default_branch_runs(repo: Repo, workflow_id: int) -> RunQuery:
    return RunQuery(
        workflow_id,
        repo.default_branch,
        head_repo_id=repo.id,
        conclusions=DECISIVE,
        not_events=GUEST_EVENTS,
    )


async def trend_runs(history: History, repo: Repo, query: RunQuery, size: int) -> list[Run]:
    """Fetch the latest runs that passed or failed, with their steps, oldest first."""
    query = replace(query, conclusions=DECISIVE)
    found = await history.search(repo, query, size, page_size=50 if size <= 50 else 100)
    loaded = await history.with_jobs(repo, found, steps=True)
    if found and not any(run.has_rows for run in loaded):
        await history.loaded(repo, found[0])
    return [run for run in reversed(loaded) if run.has_rows]


async def whole_passes(
    history: History,
    repo: Repo,
    query: RunQuery,
    want: int,
    *,
    steps: bool = False,
    since: tuple[int, int] = (0, 0),
) -> list[Run]:
    """Fetch the latest runs that passed with all their jobs, newest first."""
    listed = await history.search(repo, replace(query, conclusions=("success",)), 2 * want)
    found = [run for run in listed if run.order >= since]
    # Only its rows tell whether a re-run was partial.
    spare = sum(run.attempt > 1 for run in found)
    loaded = await history.with_jobs(repo, found[: want + spare], steps=steps)
    if found and not any(run.has_rows for run in loaded):
        await history.loaded(repo, found[0])
    return await history.compute(lambda: list(filter(is_whole_pass, loaded))[:want])
