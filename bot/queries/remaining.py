"""The time that a run in progress has left."""

import asyncio
from collections.abc import Sequence

from bot.analysis.remaining import TimeLeft, needs_to_come, time_left
from bot.analysis.usual import FEWEST_TIMES
from bot.history.history import History
from bot.model.run import Repo, Run
from bot.queries.baseline import find_baseline, on_any_branch
from bot.queries.files import run_graph


async def find_time_left(history: History, repo: Repo, run: Run) -> TimeLeft | None:
    """Estimate it for a run that has its rows, fetching earlier runs where a token allows."""
    if run.finished or not (earlier := await _earlier_runs(history, repo, run)):
        return None
    graph, _ = await run_graph(history, repo, run)
    return await asyncio.to_thread(lambda: time_left(run, earlier, needs_to_come(graph, earlier)))


async def _earlier_runs(history: History, repo: Repo, run: Run) -> Sequence[Run]:
    """Search GitHub the first time, and after that only for rows that another answer left out."""
    if history.anonymous or await history.previous_known(run):
        earlier = (await find_baseline(history, repo, run)).history
        too_few = len(await history.cached(repo, on_any_branch(run), FEWEST_TIMES)) < FEWEST_TIMES
        if earlier or too_few or history.anonymous:
            return earlier
    with history.optional():
        return (await find_baseline(history, repo, run, thorough=True)).history
    return ()
