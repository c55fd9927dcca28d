"""The runs that a failure is compared with."""

import asyncio
import re
from collections.abc import AsyncIterator
from functools import partial
from itertools import count

from msgspec.structs import replace

from bot.history.history import History
from bot.model.names import passes_globs
from bot.model.query import RunQuery
from bot.model.run import INDIRECT_EVENTS, Repo, Run

_MAX_BASE_RUNS = 6


class BaseBranch:
    """Loads the base branch's runs from before a given run, on demand.

    Later runs are ignored, because they may already include the change that is being diagnosed.
    """

    def __init__(self, history: History, repo: Repo, run: Run, name: str = "") -> None:
        self._history, self._repo, self._run = history, repo, run
        self._name = name or _base_branch_name(repo, run)
        self._is_branch_run = run.series.branch == run.branch
        is_a_push = run.event == "push" and self._is_branch_run
        self._may_be_shared = is_a_push and not (name or run.pull_requests or history.anonymous)
        """A branch that several people push to, such as `develop`, is its own base."""
        self._loaded: list[Run] = []
        self._not_loaded: list[Run] | None = None
        self._load_lock = asyncio.Lock()

    async def runs(self) -> AsyncIterator[Run]:
        """Yield the runs with their steps, latest first, until one has no jobs available."""
        for index in count():
            if index == len(self._loaded):
                await self._load_more(index)
            if index == len(self._loaded) or not self._loaded[index].has_jobs:
                return
            yield self._loaded[index]

    async def _load_more(self, index: int) -> None:
        """Read the latest run alone, as it mostly has every job, and then the rest together."""
        async with self._load_lock:
            if index < len(self._loaded):
                return
            unread, self._not_loaded = self._not_loaded, []
            unread = await self._list_runs() if unread is None else unread
            batch = unread if self._loaded else unread[:1]
            self._loaded += await self._history.with_jobs(self._repo, batch, steps=True)
            self._not_loaded = unread[len(batch) :]

    async def _list_runs(self) -> list[Run]:
        run, repo = self._run, self._repo
        search = partial(
            self._history.search, repo, limit=1 if self._history.anonymous else _MAX_BASE_RUNS
        )
        series = RunQuery.series_of(run, run.sort_key)
        on_default = _is_on_default(repo, run)
        earlier = await search(series) if on_default or self._may_be_shared else []
        if earlier and (on_default or any(map(self._is_by_other_person, earlier))):
            return earlier
        on_branch = RunQuery(run.workflow_id, self._name, head_repo_id=repo.id)
        earlier = await search(
            replace(on_branch, excluded_events=INDIRECT_EVENTS, before=run.sort_key)
        )
        is_a_tag = run.event != "merge_group" and not self._is_branch_run
        return await search(series) if is_a_tag and not earlier else earlier

    def _is_by_other_person(self, earlier: Run) -> bool:
        return earlier.actor != self._run.actor and not earlier.actor.endswith("[bot]")


def _base_branch_name(repo: Repo, run: Run) -> str:
    if queued := re.fullmatch(r"gh-readonly-queue/(.+)/pr-[^/]+", run.branch):
        return queued[1]
    if run.pull_requests and not _is_on_default(repo, run):
        return run.pull_requests[0].base_branch
    return repo.default_branch


def _is_on_default(repo: Repo, run: Run) -> bool:
    on_branch = (run.branch, run.head_repo_id) == (repo.default_branch, repo.id)
    return on_branch and not passes_globs([run.event], INDIRECT_EVENTS)
