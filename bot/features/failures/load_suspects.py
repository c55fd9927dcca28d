"""Load the earlier runs and the commits that show where each failure began."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial
from itertools import dropwhile, takewhile

from msgspec.structs import replace

from bot.features.failures.base_results import other_shards, queue_entry
from bot.features.failures.diagnosis import is_outage
from bot.features.failures.load_base_branch import load_entries_ahead
from bot.features.failures.load_reported_tests import ReportLoader
from bot.features.failures.rules import is_external
from bot.features.failures.suspects import (
    Observation,
    actor_made_change,
    find_origins,
    is_measurably_worse,
    is_new_interruption,
    is_traced,
    pull_number,
    suspects_from_runs,
)
from bot.features.runs.fixes import has_passed, is_absent, skipped_step
from bot.history.history import History
from bot.model.errors import Forbidden, NotFound, Unavailable
from bot.model.events import MERGE_QUEUE_BOT
from bot.model.excerpt import Excerpt
from bot.model.failure import Failure, Failures
from bot.model.job import Job
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.model.suspects import Origin, Suspect

logger = logging.getLogger(__name__)

_MAX_EARLIER_RUNS = 30
_BATCH_SIZE = 6
_MAX_TRACED_JOBS = 12
_MAX_PULL_LOOKUPS = 8
_RECENT_RUNS = 100


async def with_origins(
    history: History, repo: Repo, failures: Failures, deadline: float
) -> Failures:
    """Add each failure's origins. Failures that cannot be traced by the deadline get none."""
    if history.anonymous:
        return failures
    tracer = _Tracer(history, repo, deadline)
    origins: dict[int, tuple[Origin, ...]] = {}

    async def trace(failure: Failure) -> None:
        try:
            async with asyncio.timeout_at(deadline):
                origins[failure.job.id] = await tracer.trace(failures.run, failure)
        except (TimeoutError, Unavailable, Forbidden, NotFound) as error:
            logger.info("Could not find where job %s began to fail: %r", failure.job.id, error)

    traceable = [failure for failure in failures.jobs if _has_suspects(failure)]
    await asyncio.gather(*map(trace, traceable[:_MAX_TRACED_JOBS]))
    traced = (
        replace(failure, origins=origins.get(failure.job.id, ())) for failure in failures.jobs
    )
    return replace(failures, jobs=tuple(traced))


def _has_suspects(failure: Failure) -> bool:
    return not failure.is_gate and (failure.diagnosis == "inherited" or not failure.unrelated)


class _Tracer:
    """Traces the failures of one run, and shares their requests."""

    def __init__(self, history: History, repo: Repo, deadline: float) -> None:
        self._history, self._repo, self._deadline = history, repo, deadline
        self._reports = ReportLoader(history, repo, deadline)
        self._lock = asyncio.Lock()
        self._earlier: dict[int, list[Run]] = {}
        self._suspects: dict[tuple[str, str], tuple[Suspect, ...]] = {}

    async def trace(self, run: Run, failure: Failure) -> tuple[Origin, ...]:
        job, excerpt, base = failure.job, failure.excerpt, failure.base
        if failure.diagnosis == "inherited" and base and base.failed_jobs and not run.queued_pr:
            run, job = base.run, base.failed_jobs[0]
        earlier = await self._earlier_runs(run)
        observations: list[Observation] = []
        while len(observations) < len(earlier) and not is_traced(excerpt, observations):
            # The previous run is usually enough, so it is read alone.
            batch = earlier[len(observations) :][: _BATCH_SIZE if observations else 1]
            async with self._lock:
                batch = await self._history.with_jobs(self._repo, batch, steps=True)
            observations += await asyncio.gather(
                *(self._observe_shards(other, job, excerpt) for other in batch)
            )
        # A job that only runs on a schedule is missing from the runs of pushes.
        observations = [
            observed if observed.run.event == run.event else replace(observed, absent=False)
            for observed in observations
        ]
        complete = len(earlier) < _MAX_EARLIER_RUNS
        origins = find_origins(run, excerpt, observations, complete=complete)
        return tuple([await self._with_commits(origin, [run, *earlier]) for origin in origins])

    async def _earlier_runs(self, run: Run) -> list[Run]:
        async with self._lock:
            if run.id not in self._earlier:
                self._earlier[run.id] = await self._list_earlier_runs(run)
        return self._earlier[run.id]

    async def _list_earlier_runs(self, run: Run) -> list[Run]:
        """List the runs before one in its series, newest first.

        A scheduled or manual run also follows pushes. A merge queue entry follows the entries
        ahead of it, and then its base branch.
        """
        search = partial(self._history.search, self._repo, limit=_MAX_EARLIER_RUNS)
        if entry := queue_entry(run.branch):
            base = RunQuery(run.workflow_id, entry.base_branch, "push", run.repo_id)
            ahead = await load_entries_ahead(self._history, self._repo, run)
            # Later pushes are not part of what the entries were built on.
            return [*ahead, *await search(replace(base, before=[run, *ahead][-1].sort_key))]
        series = RunQuery.series_of(run, run.sort_key)
        found = await search(series)
        if run.event in ("schedule", "workflow_dispatch"):
            found += await search(replace(series, event="push"))
        return sorted(found, key=lambda other: other.sort_key, reverse=True)

    async def _observe_shards(self, run: Run, job: Job, excerpt: Excerpt) -> Observation:
        """Observe a job and, if tests failed, the other shards in which they may have run."""
        shards = other_shards(job, run) if excerpt.tests else []
        own, *others = await asyncio.gather(
            *(
                self._observe(excerpt, run, replace(job, name=other.name), is_outage(job, excerpt))
                for other in (job, *shards)
            )
        )
        if own.failure and (
            is_measurably_worse(excerpt, own.failure) or is_new_interruption(excerpt, own.failure)
        ):
            return Observation(run, passed=True)
        return replace(own, other_shards=tuple(others))

    async def _observe(self, own: Excerpt, run: Run, job: Job, traces_outage: bool) -> Observation:
        """Observe a job. An outage shows nothing, unless a recurring one is being traced."""
        if has_passed(run, job):
            return Observation(run, passed=True)
        # A job that reaches its time limit is reported as cancelled.
        ended_alike = (
            other
            for other in run.final_jobs
            if other.name == job.name and (other.failed or other.conclusion == job.conclusion)
        )
        failed = next(ended_alike, None)
        if not failed or skipped_step(run, job):
            return Observation(run, absent=is_absent(run, job.name))
        log = await self._history.read_log(self._repo, run, failed, self._deadline)
        excerpt = (await self._reports.to_compare(own, run, failed, log)).excerpt
        is_chance = is_outage(failed, excerpt) and (
            not traces_outage or any(map(is_external, excerpt.failed_steps))
        )
        says_nothing = is_chance or not (failed.failed or excerpt.timed_out)
        return Observation(run, failure=None if says_nothing else excerpt)

    async def _with_commits(self, origin: Origin, earlier: Sequence[Run]) -> Origin:
        """Replace the suspects that the runs show with the authors of every commit in the range."""
        first, good_sha = origin.first_run, origin.last_good_sha
        # A pull request's range can hold a merge of its base, whose authors did not change it.
        if good_sha == first.sha or first.event.startswith("pull_request"):
            return origin
        if first.queued_pr:
            since_first = dropwhile(lambda run: run.id != first.id, earlier)
            in_range = list(takewhile(lambda run: run.sha != good_sha, since_first))
            runs = in_range[::-1] if good_sha else [first]
            return replace(origin, suspects=await self._run_authors(runs, good_sha))
        if not good_sha and first.event != "push":
            # Nothing shows that this scheduled or manual run has ever passed on other code.
            return replace(origin, suspects=())
        if not (good_sha or len(earlier) > _MAX_EARLIER_RUNS):
            # There is no range to compare, and only the first run's commit may lack a login.
            own = await self._run_authors([first], "")
            others = (suspect for suspect in origin.suspects if suspect.sha != first.sha)
            return replace(origin, suspects=(*others, *own))
        if not good_sha:
            return origin
        async with self._lock:
            if (key := (good_sha, first.sha)) not in self._suspects:
                suspects = await self._commit_authors(good_sha, first.sha)
                if not suspects:
                    runs = await self._runs_in_range(origin, earlier)
                    suspects = await self._run_authors(runs, good_sha)
                self._suspects[key] = suspects
        return replace(origin, suspects=self._suspects[key])

    async def _commit_authors(self, good_sha: str, bad_sha: str) -> tuple[Suspect, ...]:
        try:
            commits = await self._history.commits_between(self._repo, good_sha, bad_sha)
        except (Unavailable, Forbidden, NotFound) as error:
            logger.debug("Could not compare two commits of %s: %s", self._repo.name, error)
            return ()
        return tuple(commit for commit in commits if commit.author not in ("", MERGE_QUEUE_BOT))

    async def _runs_in_range(self, origin: Origin, earlier: Sequence[Run]) -> list[Run]:
        """List the runs after the last good one up to the first bad one, oldest first."""
        first = origin.first_run
        runs = [first, *(run for run in earlier if run.sort_key < first.sort_key)]
        if first.event != "push":
            # Another workflow's runs show who pushed, even if this one does not run on pushes.
            pushes = RunQuery(None, first.branch, "push", first.head_repo_id, before=first.sort_key)
            runs += await self._history.search(self._repo, pushes, _MAX_EARLIER_RUNS)
        since = min(run.sort_key for run in runs if run.sha == origin.last_good_sha)
        in_range = (run for run in runs if run.sort_key > since)
        return sorted(in_range, key=lambda run: run.sort_key)

    async def _run_authors(self, runs: Sequence[Run], good_sha: str) -> tuple[Suspect, ...]:
        """Name the actors of runs, or the pull request's author where the actor changed nothing."""
        runs = [await self._as_queue_entry(run) for run in runs]
        numbers = {pull_number(run) for run in runs if not actor_made_change(run)}
        authors = {}
        for number in sorted(filter(None, numbers))[-_MAX_PULL_LOOKUPS:]:
            try:
                authors[number] = (await self._history.pull_request(self._repo, number)).author
            except (Unavailable, Forbidden, NotFound) as error:
                logger.debug("Could not read #%s of %s: %s", number, self._repo.name, error)
                authors[number] = await self._first_pusher(number)
        return suspects_from_runs(runs, good_sha, authors)

    async def _as_queue_entry(self, run: Run) -> Run:
        """Replace a push of the merge queue with its entry, which names the pull request."""
        if run.actor != MERGE_QUEUE_BOT or pull_number(run):
            return run
        entries = await self._recent_runs("merge_group")
        entry = next((other for other in entries if other.sha == run.sha), None)
        return replace(run, branch=entry.branch, event=entry.event) if entry else run

    async def _first_pusher(self, number: int) -> str:
        """Name the actor of a pull request's earliest recent run, who is usually its author."""
        for run in reversed(await self._recent_runs("pull_request")):
            if any(pull.number == number for pull in run.pull_requests):
                return run.actor
        return ""

    async def _recent_runs(self, event: str) -> list[Run]:
        query = RunQuery(event=event)
        return await self._history.search(self._repo, query, _RECENT_RUNS, page_size=_RECENT_RUNS)
