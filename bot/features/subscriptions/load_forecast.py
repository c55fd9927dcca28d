"""How many messages a subscription would have made last week."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from bot.features.runs.load_period import gather_partial
from bot.features.runs.outcome import matches_triggers, result_of, series_change
from bot.history.history import History
from bot.model.durations import DAY
from bot.model.errors import Unavailable
from bot.model.query import RunQuery
from bot.model.run import Repo, Result, Run, Series
from bot.model.subscription import Subscription

_WEEK_SECONDS = 7 * DAY
_MAX_PAGES = 30
"""The answer is only a guide, and someone is waiting for it."""


async def estimate_weekly_messages(
    history: History, repos: Sequence[Repo], subscription: Subscription, now: int
) -> tuple[int, bool]:
    """Count last week's would-be messages, and say whether the count is complete."""
    sample = repos[:_MAX_PAGES]
    pages = min(5, _MAX_PAGES // len(sample))

    async def count_for_repo(repo: Repo) -> tuple[int, bool]:
        if subscription.filters.workflow:
            await history.workflows(repo)
        complete = True
        pages_read = 0
        async for page in history.pages(repo, RunQuery(), 100):
            pages_read += 1
            if (past_the_week := page[-1].created_at < now - _WEEK_SECONDS) or pages_read == pages:
                complete = past_the_week or len(page) < 100
                break
        runs = await history.cached_runs(repo, RunQuery(), 100 * pages_read)
        allowed = (
            (run, applicable.on)
            for run in reversed(runs)
            if run.is_final and (applicable := subscription.for_run(run, repo))
        )
        return _count_messages(allowed, now - _WEEK_SECONDS), complete

    counts, failed = await gather_partial(sample, count_for_repo, tolerate=(Unavailable,))
    read_every_repo = len(sample) == len(repos) and not (failed or history.stale)
    read_whole_week = all(complete for _, complete in counts.values())
    return sum(count for count, _ in counts.values()), read_every_repo and read_whole_week


def _count_messages(runs: Iterable[tuple[Run, tuple[str, ...]]], since: int) -> int:
    known: defaultdict[Series, list[Result]] = defaultdict(list)
    messages = 0
    commits = set()
    for run, triggers in runs:
        result = result_of(run)
        earlier = known[run.series]
        transition = series_change(result, earlier).transition
        known[run.series] = [result] if result.outcome == "passed" else [*earlier, result]
        if run.updated_at >= since and matches_triggers(triggers, run, result.outcome, transition):
            messages += 1
        if run.created_at >= since and "commits" in triggers:
            commits.add(run.sha)
    return messages + len(commits)
