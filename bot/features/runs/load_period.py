"""Load a period's runs from several repositories, skipping those that cannot be read."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

from msgspec import Struct

from bot.features.runs.load_outcomes import with_cancel_reasons
from bot.features.runs.period import Period
from bot.history.history import History
from bot.model.errors import Forbidden, LaptimeError, NotFound, Refused, Unavailable
from bot.model.run import Repo, Run

logger = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")
_MAX_CONCURRENT_READS = 8


class RepoScope(Struct, frozen=True):
    """The repositories that some names and patterns match, under their current names."""

    repos_by_pattern: dict[str, list[Repo]]
    unreadable: tuple[str, ...] = ()

    @property
    def repos(self) -> list[Repo]:
        return list(
            {repo.id: repo for repos in self.repos_by_pattern.values() for repo in repos}.values()
        )


class PeriodRuns(Struct, frozen=True):
    runs: dict[Repo, list[Run]]
    unreadable: tuple[str, ...]
    history_starts: dict[str, int]
    """The repositories whose earliest runs are lost, and the time of the first that is not."""

    @property
    def all_runs(self) -> list[Run]:
        return [run for runs in self.runs.values() for run in runs]


async def gather_partial(
    items: Sequence[T],
    read: Callable[[T], Awaitable[R]],
    *,
    tolerate: tuple[type[LaptimeError], ...],
) -> tuple[dict[T, R], list[T]]:
    """Read the items concurrently, and return the results and the items that failed.

    If every item fails, raise one of the errors, preferring a temporary one.
    """
    slots = asyncio.Semaphore(_MAX_CONCURRENT_READS)
    errors: dict[T, LaptimeError] = {}

    async def read_item(item: T) -> list[tuple[T, R]]:
        try:
            async with slots:
                return [(item, await read(item))]
        except tolerate as error:
            logger.info("Could not read %s: %s", getattr(item, "name", item), error)
            errors[item] = error
            return []

    results = dict(pair for pairs in await asyncio.gather(*map(read_item, items)) for pair in pairs)
    if errors and not results:
        raise max(errors.values(), key=lambda error: isinstance(error, Unavailable))
    return results, [item for item in items if item in errors]


async def resolve_scope(
    history: History, patterns: Sequence[str], *, lenient: bool = False
) -> RepoScope:
    """Expand names and patterns into repositories.

    A missing or forbidden repository raises an error, unless `lenient` is set.
    """
    tolerated = (Unavailable, Forbidden, NotFound, Refused) if lenient else (Unavailable,)
    expanded, failed = await gather_partial(patterns, history.expand_pattern, tolerate=tolerated)
    named = {name if "*" in name else repos[0].name: repos for name, repos in expanded.items()}
    return RepoScope(named, tuple(failed))


async def load_period_runs(
    history: History, scope: RepoScope, since: int, until: int, *, steps: bool = False
) -> PeriodRuns:
    runs_by_repo, failed = await gather_partial(
        scope.repos,
        lambda repo: history.period_runs(repo, since, until, steps=steps),
        tolerate=(Unavailable, Forbidden, Refused),
    )
    history_starts = {
        repo.name: at for repo in runs_by_repo if (at := await history.history_start(repo))
    }
    return PeriodRuns(
        runs_by_repo, (*scope.unreadable, *(repo.name for repo in failed)), history_starts
    )


async def period_with_cancel_reasons(
    history: History, runs: Iterable[tuple[Repo, list[Run]]], since: int, until: int
) -> Period:
    """Build a period in which runs cancelled by a timeout count as failures."""
    periods = await history.compute(
        lambda: [(repo, Period.of(repo_runs, since, until)) for repo, repo_runs in runs]
    )
    by_repo = await asyncio.gather(
        *(with_cancel_reasons(history, repo, period.attempts) for repo, period in periods)
    )
    return Period(tuple(run for attempts in by_repo for run in attempts))
