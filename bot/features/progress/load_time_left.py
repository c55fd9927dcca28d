"""Load the history needed to estimate how long a run has left."""

import asyncio
from collections.abc import Sequence

from bot.features.graph.load_graph import load_run_graph
from bot.features.progress.time_left import TimeLeft, estimate_time_left, pending_job_needs
from bot.features.runs.load_baseline import find_baseline, on_any_branch
from bot.features.runs.usual_range import MIN_SAMPLES
from bot.history.history import History
from bot.model.run import Repo, Run


async def find_time_left(history: History, repo: Repo, run: Run) -> TimeLeft | None:
    """Estimate the time left for a run whose jobs are loaded. With a token, fetch earlier runs."""
    if run.finished or not (earlier := await _earlier_runs(history, repo, run)):
        return None
    graph, _ = await load_run_graph(history, repo, run)
    return await asyncio.to_thread(
        lambda: estimate_time_left(run, earlier, pending_job_needs(graph, earlier))
    )


async def estimate_progress(
    history: History, repo: Repo, runs: Sequence[Run]
) -> list[tuple[Run, TimeLeft | None]]:
    """Pair each run with the estimate of its time left."""
    estimates = await asyncio.gather(*(find_time_left(history, repo, run) for run in runs))
    return list(zip(runs, estimates, strict=True))


async def _earlier_runs(history: History, repo: Repo, run: Run) -> Sequence[Run]:
    """Load earlier runs, searching GitHub only the first time or if cached runs lack their jobs."""
    if history.anonymous or await history.is_previous_known(run):
        earlier = (await find_baseline(history, repo, run)).history
        too_few = (
            len(await history.cached_runs(repo, on_any_branch(run), MIN_SAMPLES)) < MIN_SAMPLES
        )
        if earlier or too_few or history.anonymous:
            return earlier
    with history.tolerate_unavailable():
        return (await find_baseline(history, repo, run, thorough=True)).history
    return ()
