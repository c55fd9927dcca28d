"""The series of runs that shifts are looked for in."""

from msgspec.structs import replace

from bot.features.trends.before_after import is_full_pass
from bot.history.history import History
from bot.model.query import RunQuery
from bot.model.run import INDIRECT_EVENTS, PASS_OR_FAIL, Repo, Run

TREND_RUNS = 30


def default_branch_query(repo: Repo, workflow_id: int) -> RunQuery:
    return RunQuery(
        workflow_id,
        repo.default_branch,
        head_repo_id=repo.id,
        conclusions=PASS_OR_FAIL,
        excluded_events=INDIRECT_EVENTS,
    )


async def load_trend_runs(history: History, repo: Repo, query: RunQuery, size: int) -> list[Run]:
    """Fetch the latest runs that passed or failed, with their steps, oldest first."""
    query = replace(query, conclusions=PASS_OR_FAIL)
    found = await history.search(repo, query, size, page_size=50 if size <= 50 else 100)
    loaded = await history.with_jobs(repo, found, steps=True)
    if found and not any(run.has_jobs for run in loaded):
        await history.require_jobs(repo, found[0])
    return [run for run in reversed(loaded) if run.has_jobs]


async def load_full_passes(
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
    found = [run for run in listed if run.sort_key >= since]
    # Only its rows tell whether a re-run was partial.
    spare = sum(run.attempt > 1 for run in found)
    loaded = await history.with_jobs(repo, found[: want + spare], steps=steps)
    if found and not any(run.has_jobs for run in loaded):
        await history.require_jobs(repo, found[0])
    return await history.compute(lambda: list(filter(is_full_pass, loaded))[:want])
