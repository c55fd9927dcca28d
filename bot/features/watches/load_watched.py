"""The runs that a watch is on, as they stand now."""

from msgspec import Struct

from bot.features.runs.load_commit import latest_queue_entry
from bot.features.runs.load_current import (
    RUNS_PER_PAGE,
    latest_per_workflow,
    load_newest_runs,
    refresh_unfinished,
)
from bot.history.history import History
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.model.watches import WatchTarget


class WatchedRuns(Struct, frozen=True):
    runs: list[Run]
    """The runs with their jobs. For a commit, the latest run of each workflow, oldest first."""
    closed: bool = False
    """Whether it is a pull request that has been closed or merged."""


async def load_watched_runs(history: History, repo: Repo, target: WatchTarget) -> WatchedRuns:
    """Fetch a watch's runs. Raise NotFound if its run or pull request no longer exists."""
    if target.run_id:
        run = await history.fetch_run(repo, target.run_id)
        return WatchedRuns(await history.with_jobs(repo, [run], steps=True))
    began = history.now()
    sha = target.sha
    closed = False
    if target.pr:
        pull = await history.pull_request(repo, target.pr)
        sha, closed = pull.sha, not pull.open
    # A filtered list comes from a search index, which can be behind.
    await load_newest_runs(history, repo)
    commit_runs = await history.search(
        repo, RunQuery(target.workflow_id, sha=sha), RUNS_PER_PAGE, page_size=RUNS_PER_PAGE
    )
    latest = latest_per_workflow(commit_runs)
    if target.pr and commit_runs:
        in_queue = RunQuery(target.workflow_id, event="merge_group")
        listed = await history.cached_runs(repo, in_queue, RUNS_PER_PAGE)
        latest += latest_queue_entry(listed, target.pr, min(run.created_at for run in commit_runs))
    runs = await refresh_unfinished(history, repo, latest, began)
    return WatchedRuns(await history.with_jobs(repo, runs, steps=True), closed)
