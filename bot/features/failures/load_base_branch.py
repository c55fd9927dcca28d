"""Load the runs that a failure is compared with."""

import asyncio
import logging
from collections.abc import AsyncIterator
from itertools import count, takewhile

from msgspec.structs import replace

from bot.features.failures.base_results import (
    entries_ahead,
    is_too_old,
    order_base_runs,
    possible_targets,
    queue_entry,
)
from bot.history.history import History
from bot.model.durations import MINUTE
from bot.model.errors import Forbidden, NotFound
from bot.model.query import RunQuery
from bot.model.run import INDIRECT_EVENTS, Repo, Run
from bot.model.subscription import on_default_branch

logger = logging.getLogger(__name__)

_MAX_BASE_RUNS = 6
_MAX_QUEUE_RUNS = 30
_RECENT_RUNS = 100


class BaseBranch:
    """Loads the base branch's runs from before a given run, on demand.

    Later runs are ignored, because they may already include the change that is being diagnosed.
    """

    def __init__(self, history: History, repo: Repo, run: Run, name: str = "") -> None:
        self._history, self._repo, self._run = history, repo, run
        self._given_name = name
        self.is_assumed = False
        """Whether the default branch stands in for the unknown target of a fork's pull request."""
        self._loaded: list[Run] = []
        self._not_loaded: list[Run] | None = None
        """The runs whose jobs have yet to be loaded, or None before the runs are listed."""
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
        """Load the latest run first, since it usually has every job, and then all the others."""
        async with self._load_lock:
            if index < len(self._loaded):
                return
            unread, self._not_loaded = self._not_loaded, []
            unread = await self._list_runs() if unread is None else unread
            batch = unread if self._loaded else unread[:1]
            self._loaded += await self._history.with_jobs(self._repo, batch, steps=True)
            self._not_loaded = unread[len(batch) :]

    async def _list_runs(self) -> list[Run]:
        run = self._run
        if own_runs := await self._runs_of_own_branch():
            return own_runs
        base_runs = await self._runs_of_branch(await self._find_name())
        if queue_entry(run.branch):
            return [*await load_entries_ahead(self._history, self._repo, run), *base_runs]
        is_tag = run.series.branch != run.branch
        if is_tag and not base_runs:
            return await self._search(RunQuery.series_of(run))
        return base_runs

    async def _runs_of_own_branch(self) -> list[Run]:
        """List the earlier runs of the default branch, or of a branch that several people share."""
        run = self._run
        on_default = on_default_branch(run, self._repo)
        is_branch_push = run.event == "push" and run.series.branch == run.branch
        has_target = self._given_name or run.pull_requests
        may_be_shared = is_branch_push and not (has_target or self._history.anonymous)
        if not (on_default or may_be_shared):
            return []
        earlier = await self._search(RunQuery.series_of(run))
        if on_default:
            return list(
                takewhile(lambda other: other.succeeded or not is_too_old(other, run), earlier)
            )
        people = {other.actor for other in earlier if not other.actor.endswith("[bot]")}
        return earlier if people - {run.actor} else []

    async def _runs_of_branch(self, name: str) -> list[Run]:
        branch = RunQuery(self._run.workflow_id, name, head_repo_id=self._repo.id)
        runs = await self._search(replace(branch, excluded_events=INDIRECT_EVENTS))
        others = [run for run in runs if run.event != "push"]
        if not others:
            return runs
        pushes = await self._search(replace(branch, event="push"))
        # A path filter can keep this workflow from running on the latest push.
        any_workflow = await self._search(replace(branch, workflow_id=None, event="push"))
        return order_base_runs(self._run, pushes, others, (any_workflow or others)[0].sha)

    async def _find_name(self) -> str:
        run, repo = self._run, self._repo
        if entry := queue_entry(run.branch):
            return entry.base_branch
        if self._given_name:
            return self._given_name
        if run.pull_requests and not on_default_branch(run, repo):
            return run.pull_requests[0].base_branch
        if run.event.startswith("pull_request") and not self._history.anonymous:
            try:
                if name := await self._history.pull_request_base(repo, run):
                    return name
            except (Forbidden, NotFound) as error:
                logger.info("Could not find the pull request of run %s: %s", run.id, error)
            self.is_assumed = run.from_fork and not await self._has_only_one_target()
        return repo.default_branch

    async def _has_only_one_target(self) -> bool:
        """Check that the repository's recent runs show no possible target but the default."""
        runs = await self._history.search(
            self._repo, RunQuery(), _RECENT_RUNS, page_size=_RECENT_RUNS
        )
        return possible_targets(runs) == {self._repo.default_branch}

    async def _search(self, query: RunQuery) -> list[Run]:
        limit = 1 if self._history.anonymous else _MAX_BASE_RUNS
        earlier = replace(query, before=self._run.sort_key)
        return await self._history.search(self._repo, earlier, limit)


async def load_entries_ahead(history: History, repo: Repo, run: Run) -> list[Run]:
    """List the merge queue entries that a run was built on, nearest first."""
    # The runs of entries that are queued together are created in any order.
    query = RunQuery(run.workflow_id, event="merge_group", before=(run.created_at + MINUTE, 0))
    return entries_ahead(run, await history.search(repo, query, _MAX_QUEUE_RUNS))[:_MAX_BASE_RUNS]
