"""The runs of some days, across repositories. One that fails spoils no other."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from bot.analysis.period import Period
from bot.history.history import History
from bot.model.errors import Forbidden, LaptimeError, NotFound, Refused, Unavailable
from bot.model.run import Repo, Run
from bot.queries.outcomes import judged

T = TypeVar("T")
R = TypeVar("R")
_AT_ONCE = 8


@dataclass(frozen=True)
class Scope:
    """What names and patterns cover, as they are now spelt."""

    named: dict[str, list[Repo]]
    left_out: tuple[str, ...] = ()

    @property
    def repos(self) -> list[Repo]:
        return list({repo.id: repo for repos in self.named.values() for repo in repos}.values())


@dataclass(frozen=True)
class Gathered:
    runs: dict[Repo, list[Run]]
    left_out: tuple[str, ...]
    begins: dict[str, int]
    """The repositories whose earliest runs are lost, and the time of the first that is not."""

    @property
    def all_runs(self) -> list[Run]:
        return [run for runs in self.runs.values() for run in runs]


async def each_of(
    items: Sequence[T], read: Callable[[T], Awaitable[R]], *, borne: tuple[type[LaptimeError], ...]
) -> tuple[dict[T, R], list[T]]:
    """Read each item, and list those that failed. If all did, raise what is likeliest to pass."""
    slots, errors = asyncio.Semaphore(_AT_ONCE), dict[T, LaptimeError]()

    async def one(item: T) -> list[tuple[T, R]]:
        try:
            async with slots:
                return [(item, await read(item))]
        except borne as error:
            errors[item] = error
            return []

    found = dict(pair for pairs in await asyncio.gather(*map(one, items)) for pair in pairs)
    if errors and not found:
        raise max(errors.values(), key=lambda error: isinstance(error, Unavailable))
    return found, [item for item in items if item in errors]


async def scope_of(history: History, patterns: Sequence[str], *, lenient: bool = False) -> Scope:
    """Someone who has just typed a name is told what is wrong with it, unless `lenient`."""
    borne = (Unavailable, Forbidden, NotFound, Refused) if lenient else (Unavailable,)
    found, failed = await each_of(patterns, history.expand, borne=borne)
    named = {name if "*" in name else repos[0].name: repos for name, repos in found.items()}
    return Scope(named, tuple(failed))


async def runs_in_period(
    history: History, scope: Scope, since: int, until: int, *, steps: bool = False
) -> Gathered:
    found, failed = await each_of(
        scope.repos,
        lambda repo: history.period(repo, since, until, steps=steps),
        borne=(Unavailable, Forbidden, Refused),
    )
    begins = {repo.name: at for repo in found if (at := await history.missing_before(repo))}
    return Gathered(found, (*scope.left_out, *(repo.name for repo in failed)), begins)


async def judged_period(
    history: History, runs: Iterable[tuple[Repo, list[Run]]], since: int, until: int
) -> Period:
    """Make a period in which a timeout counts as the failure that it is."""
    periods = await history.compute(
        lambda: [(repo, Period.of(own, since, until)) for repo, own in runs]
    )
    by_repo = await asyncio.gather(
        *(judged(history, repo, period.attempts) for repo, period in periods)
    )
    return Period(tuple(run for attempts in by_repo for run in attempts))
