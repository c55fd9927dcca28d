"""Loads what the re-run rule needs, asks GitHub for a re-run, and replays the rule on a period."""

import asyncio
import logging
from collections.abc import Awaitable, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.features.failures import rerun_policy as policy
from bot.features.failures.flakes import FlakyJob
from bot.features.failures.load_failures import find_failures
from bot.features.failures.load_flakes import read_flake_log
from bot.features.graph.load_graph import load_run_graph
from bot.history.history import History
from bot.model.errors import LaptimeError, Unavailable
from bot.model.failure import Failure
from bot.model.query import RunQuery
from bot.model.reruns import Skip
from bot.model.run import Repo, Run
from bot.model.timespan import Timespan

logger = logging.getLogger(__name__)

_PAGE_SIZE = 100
_MAX_REPLAYED_RUNS = 50
_REPLAY_TIMEOUT_SECONDS = 5


class Replay(Struct, frozen=True):
    """What the re-run rule would have done in a period, without its budget and pause."""

    eligible: Sequence[Run] = ()
    unchecked: int = 0
    """The number of failed runs that were left out because of a limit or an error."""


async def check_current_list(history: History, repo: Repo, run: Run) -> Skip | None:
    """Check that no newer run or attempt exists. A filtered list can lag, so none is used."""
    async for page in history.pages(repo, RunQuery(), _PAGE_SIZE):
        if skip := policy.check_newest(run, page):
            return skip
        if current := next((other for other in page if other.id == run.id), None):
            return Skip("already_rerun") if current.attempt > run.attempt else None
        if page[-1].created_at < run.created_at:
            break
    raise Unavailable("GitHub's list of runs does not show the run yet.")


async def request_rerun(history: History, repo: Repo, run: Run) -> None:
    """Ask GitHub once to re-run the failed jobs. If the reply is lost, read the run's attempt."""
    try:
        await history.rerun_failed_jobs(run)
    except Unavailable as error:
        logger.warning("No reply to the re-run of run %s of %s: %s", run.id, repo.name, error)
        if (await history.fetch_run(repo, run.id)).attempt == run.attempt:
            raise


async def replay_rule(
    history: History,
    runs_by_repo: Mapping[Repo, Sequence[Run]],
    flaky: Sequence[FlakyJob],
    timespan: Timespan,
) -> Replay:
    """Apply the rule to the latest failed runs of a period, as of the time when each failed."""
    candidates = await history.compute(_replay_candidates, runs_by_repo, timespan)
    deadline = asyncio.get_running_loop().time() + _REPLAY_TIMEOUT_SECONDS
    chosen = [] if history.anonymous else candidates[:_MAX_REPLAYED_RUNS]
    verdicts: dict[int, bool] = {}
    repos = {run.id: repo for repo, run in chosen}
    flakes = (pair for job in flaky for pair in job.failures if pair[0].id in repos)

    async def replay(repo: Repo, run: Run) -> None:
        verdicts[run.id] = await _would_rerun(history, repo, run)

    try:
        async with asyncio.timeout_at(deadline):
            # A diagnosis reads only the latest flakes, which are too late for most of these runs.
            await _run_all(
                read_flake_log(history, repos[run.id], run, job, deadline) for run, job in flakes
            )
            await _run_all(replay(repo, run) for repo, run in chosen)
    except TimeoutError:
        logger.info("Timed out while replaying the re-run rule")
    eligible = [run for _, run in chosen if verdicts.get(run.id)]
    return Replay(eligible, len(candidates) - len(verdicts))


async def _run_all(work: Iterable[Awaitable[object]]) -> None:
    """Run the work concurrently. An error from GitHub about one run does not stop the others."""

    async def run_one(awaitable: Awaitable[object]) -> None:
        try:
            await awaitable
        except LaptimeError as error:
            logger.info("Could not replay the re-run rule for a run: %s", error)

    await asyncio.gather(*map(run_one, work))


def _replay_candidates(
    runs_by_repo: Mapping[Repo, Sequence[Run]], timespan: Timespan
) -> list[tuple[Repo, Run]]:
    """List the first failed attempts that pass the checks which need no request, latest first."""
    candidates = [
        (repo, attempt)
        for repo, runs in runs_by_repo.items()
        for attempt in _newest_when_failed(runs)
        if timespan.since <= attempt.approximate_end < timespan.until
        if not policy.check_trigger(attempt)
    ]
    return sorted(candidates, key=lambda candidate: -candidate[1].approximate_end)


def _newest_when_failed(runs: Sequence[Run]) -> Iterator[Run]:
    """Yield each run's first failed attempt, unless its branch had a newer run when it ended."""
    following: dict[tuple[int, int, str], Run] = {}
    for run in sorted(runs, key=lambda run: run.sort_key, reverse=True):
        branch = policy.branch_key(run)
        failed = next((attempt for attempt in run.attempts() if attempt.failed), None)
        newer = following.get(branch)
        if failed and not (newer and newer.created_at <= failed.approximate_end):
            yield failed
        following[branch] = run


async def _would_rerun(history: History, repo: Repo, run: Run) -> bool:
    (loaded,) = await history.with_jobs(repo, [run], steps=True)
    run = run.with_jobs_of(loaded)
    failures = await find_failures(history, repo, run)
    failures = replace(failures, jobs=tuple(map(_without_hindsight, failures.jobs)))
    if policy.check_failures(failures):
        return False
    return not policy.check_workflow((await load_run_graph(history, repo, run)).graph)


def _without_hindsight(failure: Failure) -> Failure:
    """Undo a verdict of flaky that rests only on this failure's own re-run or on later flakes."""
    started_at = failure.job.started_at or 0
    was_known = any(flake.ended_at <= started_at for flake in failure.flakes)
    if failure.diagnosis == "flaky" and not was_known:
        return replace(failure, diagnosis="unknown")
    return failure
