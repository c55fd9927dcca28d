"""Why a run failed: each job's lines and diagnosis, and since when, within a time limit."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Awaitable, Sequence
from dataclasses import replace
from functools import partial
from itertools import starmap
from typing import TypeVar

from bot.analysis.diagnosis import (
    by_urgency,
    diagnose,
    is_inherited,
    is_outage,
    judged_by_its_matrix,
    result_for,
    skipped_the_step,
    stand_in_for,
)
from bot.analysis.flakes import Flaky
from bot.analysis.outcome import BAD, culprits, outcome_of
from bot.history.history import History
from bot.model.errors import Forbidden, NotFound, Unavailable
from bot.model.excerpt import Excerpt
from bot.model.failure import FLAKE_WINDOW, BaseResult, Failure, Failures, Flake, Reading, Streak
from bot.model.job import Job
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.queries.base_branch import BaseBranch
from bot.queries.flakes import FLAKES_READ, read_flake, recent_flaky
from bot.queries.jobs import timed_out_among
from bot.queries.outcomes import judged
from bot.queries.streaks import streak_of

T = TypeVar("T")

PATIENCE = 8
MOST_JOBS = 12
"""Of one run, whose logs are read. The rest of an answer's logs are those compared with them."""
_MOST_JOBS_WITHOUT_A_TOKEN = 2
_NAMESAKES = 3


async def find_failures(
    history: History,
    repo: Repo,
    run: Run,
    *,
    only: Sequence[Job] | None = None,
    base_branch: str = "",
    seconds: float = PATIENCE,
) -> Failures:
    """Look into a run's failed jobs so far, or `only` some. What is not known in time is left out.

    The run needs its rows and steps.
    """
    if not (only or run.failed_jobs or run.failed or run.conclusion == "cancelled"):
        return Failures(run)
    inquiry = _Inquiry(history, repo, run, base_branch, seconds)
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout_at(inquiry.deadline):
            await inquiry.hold(only)
    return inquiry.findings()


class _Inquiry:
    """Gathers evidence side by side, so that there is an answer whenever it is stopped."""

    def __init__(
        self, history: History, repo: Repo, run: Run, base_branch: str, seconds: float
    ) -> None:
        self.deadline = asyncio.get_running_loop().time() + seconds
        self._history, self._repo, self._run = history, repo, run
        self._base = BaseBranch(history, repo, run, base_branch)
        self._read = partial(history.reading, repo, deadline=self.deadline)
        self._jobs: list[Job] = culprits(run)
        self._readings: dict[int, Reading] = {}
        self._unread: dict[int, Reading] = {}
        self._bases: dict[int, BaseResult] = {}
        self._undecided: dict[int, Run] = {}
        self._flakes: dict[int, dict[int, Flake]] = {}
        self._flaky: dict[RunQuery, list[Flaky]] = {}
        self._finding_flaky = asyncio.Lock()
        self._streaks: dict[int, Streak] = {}

    async def hold(self, only: Sequence[Job] | None) -> None:
        if only:
            self._jobs = list(only)
        else:
            await _borne(self._add_timeouts())
        if not (self._jobs or self._run.failed):
            return
        most = _MOST_JOBS_WITHOUT_A_TOKEN if self._history.anonymous else MOST_JOBS
        jobs = _varied(self._jobs)
        unread = Reading(missing=f"Only {most} of a run's failed jobs are looked into at once.")
        self._unread = {job.id: unread for job in jobs[most:]}
        work = (
            *map(self._latest_result, jobs),
            self._trace(self._run),
            *map(self._examine, jobs[:most]),
        )
        await asyncio.gather(*map(_borne, work))
        if source := self._source_of(self.findings()):
            await _borne(self._trace(source))

    def findings(self) -> Failures:
        late = Reading(missing="The log did not arrive in time.")
        read = [
            self._diagnosed(job, self._readings.get(job.id, late))
            for job in self._jobs
            if job.id not in self._unread
        ]
        unread = (
            judged_by_its_matrix(self._diagnosed(job, self._unread[job.id]), read)
            for job in self._jobs
            if job.id in self._unread
        )
        found = Failures(self._run, by_urgency([*read, *unread]))
        return replace(found, streak=self._streaks.get((self._source_of(found) or self._run).id))

    def _diagnosed(self, job: Job, reading: Reading) -> Failure:
        base, flakes = self._bases.get(job.id), self._flakes.get(job.id, {}).values()
        base = base and replace(base, undecided=self._undecided.get(job.id))
        return diagnose(self._run, job, reading, base, flakes)

    @staticmethod
    def _source_of(found: Failures) -> Run | None:
        """Find the base branch's run that a wholly excused one has inherited from."""
        bases = (each.base for each in found.jobs if each.diagnosis == "inherited")
        return next((base.run for base in bases if base and found.excused), None)

    async def _add_timeouts(self) -> None:
        """Find the jobs that reached their time limit, which GitHub reports as cancelled."""
        history, run = self._history, self._run
        if run.conclusion == "cancelled" and run.cancelled_as == "other":
            (self._run,) = await judged(history, self._repo, [run])
            self._jobs = culprits(self._run)
        if run.failed_jobs:
            self._jobs += await timed_out_among(history, self._repo, run, run.jobs)

    async def _examine(self, job: Job) -> None:
        reading = await self._read(self._run, job, find_pass=partial(self._pass_of, job))
        self._readings[job.id] = reading
        inherited = await _borne(self._inherits(job, reading.excerpt))
        if not (inherited or self._history.anonymous):
            await self._find_flakes(job, reading)

    async def _inherits(self, job: Job, excerpt: Excerpt) -> bool:
        """Compare a job with its latest result, or if that says too little, with the one before."""
        if not excerpt.signature:
            return False
        passed_since: set[str] = set()
        async for run in self._base.runs():
            own = result_for(job, run)
            base = own or stand_in_for(job, run)
            if base and passed_since.isdisjoint(each.name for each in base.jobs):
                theirs = [(j, (await self._read(run, j)).excerpt) for j in base.failed[:_NAMESAKES]]
                base = replace(base, signatures=tuple(each.signature for _, each in theirs))
                inherited = is_inherited(self._run, job, excerpt, base)
                if own or inherited:
                    self._bases[job.id] = base
                cut_short = theirs and all(starmap(is_outage, theirs))
                if inherited or (own and not (cut_short or skipped_the_step(job, base))):
                    return inherited
            passed_since |= {e.name for e in run.final_jobs if e.succeeded and e.name != job.name}
        return False

    async def _latest_result(self, job: Job) -> BaseResult | None:
        async for run in self._base.runs():
            if result := result_for(job, run):
                return self._bases.setdefault(job.id, result)
            if not run.finished and run.series == self._run.series:
                self._undecided[job.id] = run
        return None

    async def _pass_of(self, job: Job) -> Job | None:
        base = await _borne(self._latest_result(job))
        return base.jobs[0] if base and not base.failed else None

    async def _find_flakes(self, job: Job, reading: Reading) -> None:
        since, signature = self._run.created_at - FLAKE_WINDOW, reading.excerpt.signature
        kept = await self._history.flakes(self._run, job, since) if signature else []
        known = self._flakes[job.id] = {each.job_id: each for each in kept}
        # With no signature to match, only this commit's own runs can say anything.
        query = RunQuery(self._run.workflow_id, sha=None if signature else self._run.sha)
        async with self._finding_flaky:
            if query not in self._flaky:
                self._flaky[query] = await recent_flaky(self._history, self._repo, query, since)
        found = [p for each in self._flaky[query] if each.name == job.name for p in each.failures]
        wanted = [(r, j) for r, j in found if j.id not in known and (signature or j.id == job.id)]

        async def read(run: Run, flake: Job) -> None:
            excerpt = await read_flake(self._history, self._repo, run, flake, self.deadline)
            ended = flake.completed_at or run.updated_at
            known[flake.id] = Flake(flake.id, run.job_url(flake), ended, excerpt.signature)

        await asyncio.gather(*(read(*each) for each in wanted[-FLAKES_READ:]))

    async def _trace(self, run: Run) -> None:
        if run.over and outcome_of(run) not in BAD:
            return
        self._streaks[run.id] = await streak_of(self._history, self._repo, run)


def _varied(jobs: Sequence[Job]) -> list[Job]:
    """Put first one job for each step that failed, then a second for each, and so on."""
    seen: Counter[str] = Counter()

    def turn(job: Job) -> int:
        seen[step := job.failed_step.name if job.failed_step else ""] += 1
        return seen[step]

    return sorted(sorted(jobs, key=lambda job: (job.completed_at or 0, job.name)), key=turn)


async def _borne(work: Awaitable[T]) -> T | None:
    """Go on without a piece of evidence that GitHub will not give."""
    with contextlib.suppress(Unavailable, Forbidden, NotFound):
        return await work
    return None
