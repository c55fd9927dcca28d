"""Asking GitHub what has happened in one repository since the last look."""

import contextlib
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from itertools import islice

from bot.github.api import GitHub
from bot.history.lists import RERUN_WINDOW
from bot.model.durations import DAY
from bot.model.errors import LaptimeError, NotFound
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.notify.reserves import SPARE_TIME
from bot.store.results import Cursor

_PAGE = 100
_FOLLOW_FOR = 35 * DAY
"""GitHub's limit on a run, approvals included. Some stay queued for a year all the same."""
_POLLS_BETWEEN_SWEEPS = 15


@dataclass(frozen=True)
class Sighting:
    runs: list[Run]
    cursor: Cursor
    pages: int


class Poller:
    """Every address asked is a fixed one, so that an unchanged answer is a free 304."""

    def __init__(self, github: GitHub) -> None:
        self._github = github
        self._sweep: AsyncIterator[list[Run]] | None = None
        self._rest = 0

    async def look(
        self, repo: Repo, cursor: Cursor | None, wanted: Callable[[Run], bool]
    ) -> Sighting:
        """Past the newest page, only a run that is `wanted` is followed to its end."""
        now, pages = int(time.time()), 0
        seen: dict[int, Run] = {}
        async for page in self._github.runs(repo.name, RunQuery(), _PAGE):
            pages += 1
            seen |= {run.id: run for run in page}
            if not cursor or page[-1].id <= cursor.newest_run_id or _too_old(page, now):
                break
        in_view = set(islice(seen, _PAGE))
        newest = max([*seen, cursor.newest_run_id if cursor else 0])
        if cursor and len(seen) >= _PAGE and not _too_old(list(seen.values()), now):
            swept = await self._sweep_on(repo, now)
            seen, pages = {run.id: run for run in swept} | seen, pages + bool(swept)
        for run_id in cursor.unfinished - seen.keys() if cursor else ():
            pages += 1
            with contextlib.suppress(NotFound):
                seen[run_id] = await self._github.run(repo.name, run_id)
        going = (
            run for run in seen.values() if not run.over and (run.id in in_view or wanted(run))
        )
        unfinished = frozenset(run.id for run in going if run.updated_at > now - _FOLLOW_FOR)
        return Sighting(list(seen.values()), Cursor(now, newest, unfinished), pages)

    async def _sweep_on(self, repo: Repo, now: int) -> list[Run]:
        """Read one more page of the last 30 days: a re-run keeps its old place in the list."""
        if self._rest:
            self._rest -= 1
            return []
        sweep = self._sweep or self._github.leaving(SPARE_TIME).runs(repo.name, RunQuery(), _PAGE)
        page: list[Run] = []
        with contextlib.suppress(LaptimeError):
            page = await anext(sweep, page)
        ended = not page or _too_old(page, now)
        self._sweep, self._rest = (None, _POLLS_BETWEEN_SWEEPS) if ended else (sweep, 0)
        return page


def _too_old(page: list[Run], now: int) -> bool:
    return page[-1].created_at < now - RERUN_WINDOW
