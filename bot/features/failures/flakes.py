"""Find the jobs that failed and then passed on the same code."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from msgspec import Struct

from bot.features.failures.base_results import other_shards, queue_entry
from bot.model.job import Job
from bot.model.run import Run

_MAX_GATE_SECONDS = 60
"""A gate job only checks the results of other jobs, so it is short."""
_UNKNOWN_PULL = 0
_PULL_REQUEST_CHECK_NAME = (
    r"\b(label(s|l?ed|l?er|l?ing)?|titles?|description|approv(als?|ed|ers?)|reviewers?|milestone"
    r"|checklist|task ?list|cla|wip|work in progress|assignees?|required reviews?"
    r"|(check|require|enforce|verify) reviews?|reviews? (check|gate|policy)|conventional (pr|pull)"
    r"|linked issues?|do not merge|semantic (pr|pull)|(pr|pull request) (body|lint|name|template)"
    r"|(lint|validate) (pr|pull request))\b"
)
_WORD_BREAK = r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"
_CODE_CHECK_NAME = r"\b(tests?|specs?|e2e|build|compile)\b"


class FlakyJob(Struct, frozen=True):
    failures: tuple[tuple[Run, Job], ...]
    """The failures that were followed by a pass on the same code, oldest first."""

    @property
    def name(self) -> str:
        return self.failures[0][1].name

    @property
    def lost_seconds(self) -> int:
        return sum(job.listed_seconds for _, job in self.failures)


def find_flaky_jobs(runs: Sequence[Run], since: int = 0, until: float = math.inf) -> list[FlakyJob]:
    """List jobs with a flake that ended between two times, the costliest first.

    Runs without jobs still help: they show whether a queued pull request's code changed.
    """
    on_commit: defaultdict[Hashable, list[Run]] = defaultdict(list)
    failures: defaultdict[tuple[int, int, str], list[tuple[Run, Job]]] = defaultdict(list)
    for run in runs:
        on_commit[tested_code_key(run)].append(run)
        for job in run.jobs:
            if job.failed and job.executed and since <= (job.completed_at or 0) < until:
                failures[run.repo_id, run.workflow_id, job.name].append((run, job))

    queue = _MergeQueue(runs)

    def is_flake(run: Run, job: Job) -> bool:
        same_code = (
            other
            for other in on_commit[tested_code_key(run)]
            if other.sha == run.sha or queue.is_retry(run, job, other)
        )
        return not is_pull_request_check(run, job) and _passed_later(run, job, same_code)

    flaky_jobs = []
    for job_failures in failures.values():
        if all(
            _follows_other_failure(run, job, include_cancelled=True) for run, job in job_failures
        ):
            continue
        if flakes := [(run, job) for run, job in job_failures if is_flake(run, job)]:
            flakes.sort(key=lambda pair: pair[1].started_at or 0)
            flaky_jobs.append(FlakyJob(tuple(flakes)))
    return sorted(flaky_jobs, key=lambda job: (-job.lost_seconds, -len(job.failures), job.name))


def is_pull_request_check(run: Run, job: Job) -> bool:
    """Guess from its names whether a job checks a pull request's labels, title or approvals."""
    if not run.event.startswith(("pull_request", "merge_group")):
        return False
    step = job.failed_step.name if job.failed_step else ""
    # The most specific name that says anything decides.
    for name in (step, job.name, run.workflow):
        words = re.sub(_WORD_BREAK, " ", name).lower()
        if re.search(_CODE_CHECK_NAME, words):
            return False
        if re.search(_PULL_REQUEST_CHECK_NAME, words):
            return True
    return False


def tested_code_key(run: Run) -> Hashable:
    """Return a key that is equal for runs that may have tested the same code in the same way."""
    if entry := queue_entry(run.branch):
        return run.repo_id, run.workflow_id, entry.base_branch, entry.number
    # The same commit can take other steps on another ref, such as a deploy on main alone.
    commit = run.repo_id, run.workflow_id, run.sha, run.series.branch
    if run.event in ("push", "merge_group"):
        return commit
    if run.event == "workflow_dispatch":
        # GitHub does not report the inputs, but a `run-name` may contain them.
        return (*commit, run.title) if run.title != run.workflow else commit
    # A pull request's run tests a merge with a base that moves, so only its re-runs are equal.
    return (*commit, run.event) if run.event == "schedule" else run.id


class _MergeQueue:
    """Compares the merge queue entries of one pull request, each of which is a new commit."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self._on_commit: defaultdict[tuple[int, str], list[Run]] = defaultdict(list)
        self._pushes: defaultdict[tuple[int, int], dict[str, int]] = defaultdict(dict)
        """When each head commit first ran, by repository and pull request."""
        for run in runs:
            if run.event in ("push", "merge_group"):
                self._on_commit[run.workflow_id, run.sha].append(run)
            if run.event == "pull_request":
                # GitHub names no pull request on the runs of a fork or of a merged pull request.
                for number in [pull.number for pull in run.pull_requests] or [_UNKNOWN_PULL]:
                    times = self._pushes[run.repo_id, number]
                    times[run.sha] = min(run.created_at, times.get(run.sha, run.created_at))

    def is_retry(self, failed: Run, job: Job, later: Run) -> bool:
        """Check that nothing but chance can explain why a job failed in only the first entry."""
        entry = queue_entry(failed.branch)
        if not entry:
            return False
        # The failure may have come from the commit that the first entry was built on.
        for base in self._on_commit[failed.workflow_id, entry.base_sha]:
            skipped = any(other.name == job.name and not other.ran for other in base.jobs)
            if skipped or not base.succeeded:
                return False
        # On another commit, the failing test may have moved to another shard.
        return all(shard.succeeded for shard in other_shards(job, later)) and not any(
            failed.created_at < pushed_at <= later.created_at
            for number in (entry.number, _UNKNOWN_PULL)
            for pushed_at in self._pushes[failed.repo_id, number].values()
        )


def failed_gate_jobs(run: Run) -> list[Job]:
    """List the short jobs that failed after another job did, as an `if: always()` gate does."""
    return [job for job in run.failed_jobs if job.ran and _follows_other_failure(run, job)]


def _follows_other_failure(run: Run, job: Job, *, include_cancelled: bool = False) -> bool:
    others = (other for other in run.jobs if other.attempt == job.attempt and other.id != job.id)
    ends = (
        other.completed_at
        for other in others
        if (other.failed and other.ran) or (include_cancelled and other.conclusion == "cancelled")
    )
    brief = job.listed_seconds <= _MAX_GATE_SECONDS
    return brief and any(end and end <= (job.started_at or 0) for end in ends)


def _passed_later(run: Run, failed: Job, runs: Iterable[Run]) -> bool:
    """Check whether a failed job passed later on the same code.

    Jobs with the same name cannot be told apart, so all of them must pass in one attempt.
    """
    attempts: defaultdict[tuple[int, int], list[Job]] = defaultdict(list)
    for other in runs:
        for job in other.jobs:
            if job.name == failed.name and not job.is_report_check:
                attempts[other.id, job.attempt].append(job)
    same_name_count = len(attempts.pop((run.id, failed.attempt)))

    def is_later(run_id: int, job: Job) -> bool:
        if run_id == run.id:
            return job.attempt > failed.attempt
        return (job.started_at or 0) > (failed.started_at or 0)

    return any(
        len(jobs) >= same_name_count
        and all(job.succeeded for job in jobs)
        and any(job.executed and is_later(run_id, job) for job in jobs)
        for (run_id, _), jobs in attempts.items()
    )
