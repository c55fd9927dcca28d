"""How many messages a subscription would have made last week."""

import asyncio
from collections.abc import Iterable, Sequence

from bot.history.history import History
from bot.model.durations import DAY
from bot.model.notice import Standing, is_wanted, outcome_of
from bot.model.query import RunQuery
from bot.model.run import Lane, Repo, Run
from bot.model.subscription import Subscription

_WEEK = 7 * DAY
_MOST_PAGES = 30
"""The answer is only a guide, and someone is waiting for it."""


async def forecast(
    history: History, repos: Sequence[Repo], wish: Subscription, now: int
) -> tuple[int, bool]:
    """Count the messages, and say whether every run of the week was looked at."""
    sample = repos[:_MOST_PAGES]
    pages = min(5, _MOST_PAGES // len(sample))

    async def one(repo: Repo) -> tuple[int, bool]:
        if wish.filters.workflow:
            await history.lists.workflows(repo)
        whole, read = True, 0
        async for page in history.lists.pages(repo, RunQuery(), 100, cached=False):
            read += 1
            if (past_the_week := page[-1].created_at < now - _WEEK) or read == pages:
                whole = past_the_week or len(page) < 100
                break
        runs = await history.cache.runs.search(repo.id, RunQuery(), 100 * read)
        allowed = (run for run in reversed(runs) if run.over and wish.filters.allow(run, repo))
        return _messages(allowed, wish.on, now - _WEEK), whole

    counts = await asyncio.gather(*map(one, sample))
    whole = len(sample) == len(repos) and not history.source.outage
    return sum(number for number, _ in counts), whole and all(each for _, each in counts)


def _messages(runs: Iterable[Run], triggers: tuple[str, ...], since: int) -> int:
    lanes: dict[Lane, Standing] = {}
    messages = 0
    for run in runs:
        outcome = outcome_of(run)
        turn = lanes.get(run.lane, Standing()).turn(outcome)
        if turn:
            lanes[run.lane] = Standing(run.updated_at if turn == "broke" else None)
        messages += run.updated_at >= since and is_wanted(triggers, outcome, turn)
    return messages
