"""Load the status of the run or commit that a script or an agent waits for."""

from bot.features.runs.load_outcomes import with_cancel_reasons
from bot.features.watches.expected import START_WINDOW_SECONDS, absent_workflows
from bot.features.watches.load_watched import load_watched_runs
from bot.features.watches.wait_status import WaitStatus
from bot.history.history import History
from bot.model.query import RunQuery
from bot.model.run import Repo
from bot.model.watches import WatchTarget

_RECENT_RUNS = 500


async def load_wait_status(history: History, repo: Repo, target: WatchTarget) -> WaitStatus:
    began = history.now()
    watched = await load_watched_runs(history, repo, target)
    runs = await with_cancel_reasons(history, repo, watched.runs)
    if target.run_id or target.workflow_id or not runs:
        return WaitStatus(runs)
    # Loading a commit's runs has also cached the repository's newest runs.
    earlier = RunQuery(before=max(run.sort_key for run in runs))
    recent = await history.cached_runs(repo, earlier, _RECENT_RUNS)
    absent = absent_workflows(runs, recent, repo.default_branch)
    if began < min(run.created_at for run in runs) + START_WINDOW_SECONDS:
        return WaitStatus(runs, expected=absent)
    return WaitStatus(runs, not_started=absent)
