"""Find the latest failed run of several repositories."""

from collections.abc import Callable, Sequence

from bot.features.failures.load_streaks import first_failure_among
from bot.features.runs.load_period import gather_partial
from bot.features.runs.load_recent import refresh_recent_runs
from bot.history.history import History
from bot.model.errors import LaptimeError
from bot.model.job import FAILED_CONCLUSIONS
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

_NOT_PASSED = RunQuery(conclusions=(*FAILED_CONCLUSIONS, "cancelled"))
_MAX_CANDIDATES = 100


async def find_latest_failure_across(
    history: History,
    repos: Sequence[Repo],
    wanted: Callable[[Run, Repo], bool],
    max_age_seconds: float,
) -> tuple[tuple[Repo, Run] | None, list[Repo]]:
    """Return the wanted run that failed last, and the repositories that could not be read."""

    async def candidates(repo: Repo) -> list[tuple[Repo, Run]]:
        await refresh_recent_runs(history, repo, max_age_seconds)
        runs = await history.cached_runs(repo, _NOT_PASSED, _MAX_CANDIDATES)
        newest = await history.cached_runs(repo, RunQuery(), _MAX_CANDIDATES)
        runs += (run for run in newest if run.attempt > 1 and not run.finished)
        return [(repo, run) for run in runs if wanted(run, repo)]

    found, unreadable = await gather_partial(repos, candidates, tolerate=(LaptimeError,))
    pairs = (pair for repo_pairs in found.values() for pair in repo_pairs)
    newest_first = sorted(pairs, key=lambda pair: -pair[1].updated_at)
    return await first_failure_among(history, newest_first), unreadable
