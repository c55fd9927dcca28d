"""Load the series of runs that is searched for lasting changes in duration."""

from msgspec.structs import replace

from bot.features.trends.before_after import is_full_pass
from bot.history.history import History
from bot.model.query import RunQuery
from bot.model.run import INDIRECT_EVENTS, PASS_OR_FAIL, Repo, Run

TREND_RUNS = 30


def default_branch_query(repo: Repo, workflow_id: int) -> RunQuery:
    """Build the query for a workflow's passed and failed runs on the default branch."""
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
    listed = await history.search(repo, query, size, page_size=50 if size <= 50 else 100)
    loaded = await history.with_jobs(repo, listed, steps=True)
    if listed and not any(run.has_jobs for run in loaded):
        await history.require_jobs(repo, listed[0])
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
    candidates = [run for run in listed if run.sort_key >= since]
    # Only its jobs show whether a re-run was partial, so load one spare run for each re-run.
    spare = sum(run.attempt > 1 for run in candidates)
    loaded = await history.with_jobs(repo, candidates[: want + spare], steps=steps)
    if candidates and not any(run.has_jobs for run in loaded):
        await history.require_jobs(repo, candidates[0])
    return await history.compute(lambda: list(filter(is_full_pass, loaded))[:want])
