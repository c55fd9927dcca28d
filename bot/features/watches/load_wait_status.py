"""Load the status of the run or commit that a script or an agent waits for."""

from msgspec.structs import replace

from bot.features.runs.load_commit import find_queue_runs
from bot.features.runs.load_current import refresh_unfinished
from bot.features.runs.load_outcomes import with_cancel_reasons
from bot.features.watches.expected import (
    START_WINDOW_SECONDS,
    absent_chained_workflows,
    absent_workflows,
    chained_workflows_may_start,
)
from bot.features.watches.load_watched import load_watched_runs
from bot.features.watches.wait_status import WaitStatus
from bot.history.history import History
from bot.model.query import RunQuery
from bot.model.run import Repo
from bot.model.watches import WatchTarget

_RECENT_RUNS = 500


async def load_wait_status(history: History, repo: Repo, target: WatchTarget) -> WaitStatus:
    """Load the status of `target.sha`, with the merge queue runs of `target.pr`, or of one run."""
    began = history.now()
    own = (await load_watched_runs(history, repo, replace(target, pr=0))).runs
    queued = []
    if target.pr and own:
        queued = await find_queue_runs(history, repo, target.pr, own, target.workflow_id)
        queued = await refresh_unfinished(history, repo, queued, began)
        queued = await history.with_jobs(repo, queued, steps=True)
    runs = await with_cancel_reasons(history, repo, [*own, *queued])
    if target.run_id or target.workflow_id or not runs:
        return WaitStatus(runs)
    # Loading a commit's runs has also cached the repository's newest runs.
    earlier = RunQuery(before=max(run.sort_key for run in own))
    recent = await history.cached_runs(repo, earlier, _RECENT_RUNS)
    is_new = began < min(run.created_at for run in own) + START_WINDOW_SECONDS
    absent = absent_workflows(own, recent, repo.default_branch)
    chained = absent_chained_workflows(own, recent, repo.default_branch)
    expected = {
        *(absent if is_new else ()),
        *(chained if chained_workflows_may_start(own, began) else ()),
    }
    return WaitStatus(runs, sorted(expected), sorted({*absent, *chained} - expected), is_new)
