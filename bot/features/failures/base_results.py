"""Choose the runs and jobs of the base branch that a failed job is compared with."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from bot.features.runs.job_names import matrix_stem
from bot.model.durations import DAY
from bot.model.failure import BaseResult
from bot.model.job import Job
from bot.model.refs import queued_pull_number
from bot.model.run import Run

_MAX_UNPUSHED_RUN_AGE_SECONDS = 7 * DAY
_SHARD_FRACTION = r"(?<![\d.])\d+(?: ?/ ?|[ _-]of[ _-])\d+(?![\d.])"
_LABELLED_SHARD = r"(?i)\b(shard|chunk|split|part(?:ition)?|group|batch|slice)[ _:=#-]*\d+"
_WHOLE_NUMBER = r"(?<![a-zA-Z\d.])(\d{1,4})(?![a-zA-Z\d.])"
_PLATFORM_OR_VERSION = (
    r"\d|ubuntu|linux|windows|macos|darwin|alpine|debian|fedora|latest|stable|beta|nightly|lts"
    r"|msrv|pypy|gcc|clang|msvc|chrom|firefox|webkit|debug|release|^(?:true|false)$"
)
_MAX_FIRST_SHARD = 2
"""Shards are numbered from about 1. Versions, such as Node's 20 and 22, are not."""


class QueueEntry(NamedTuple):
    number: int
    base_branch: str
    base_sha: str
    """The commit that the entry was built on: the entry ahead, or the base branch's head."""


def queue_entry(ref: str) -> QueueEntry | None:
    """Parse a merge queue branch, `gh-readonly-queue/BASE/pr-NUMBER-SHA`."""
    number = queued_pull_number(ref)
    if number is None:
        return None
    base_branch = ref.partition("/")[2].rpartition("/")[0]
    return QueueEntry(number, base_branch, ref.rpartition("-")[2])


def is_too_old(base_run: Run, run: Run) -> bool:
    """Check whether a run that no push started is too old to say what is broken now."""
    age = run.created_at - base_run.created_at
    return base_run.event != "push" and age > _MAX_UNPUSHED_RUN_AGE_SECONDS


def order_base_runs(run: Run, pushes: Sequence[Run], others: Sequence[Run], head: str) -> list[Run]:
    """List the base's runs that count, the most relevant first. The inputs are newest first.

    A scheduled or manual run counts only for the base's `head` commit. It comes after that
    commit's push runs, so it decides only for jobs that have no result in them.
    """
    current = [other for other in others if other.sha == head and not is_too_old(other, run)]
    return sorted([*pushes, *current], key=lambda base_run: base_run.sha != head)


def possible_targets(runs: Iterable[Run]) -> set[str]:
    """List the branches that some runs show to be pushed to, or targeted by a pull request."""
    targets: set[str] = set()
    for run in runs:
        targets.update(pull.base_branch for pull in run.pull_requests)
        if entry := queue_entry(run.branch):
            targets.add(entry.base_branch)
        elif run.event == "push" and run.series.branch == run.branch:
            targets.add(run.branch)
    return targets


def entries_ahead(run: Run, queue_runs: Sequence[Run]) -> list[Run]:
    """List the queue entries that a run was built on, nearest first, up to one that passed."""
    ahead: list[Run] = []
    number = run.queued_pr
    while (entry := queue_entry(run.branch)) and not (ahead and run.succeeded):
        parent = next((other for other in queue_runs if other.sha == entry.base_sha), None)
        if not parent or parent in ahead:
            break
        ahead.append(parent)
        run = parent
    # Entries that contain an earlier entry of this pull request also contain its change.
    return list(takewhile(lambda other: other.queued_pr != number, reversed(ahead)))[::-1]


def find_base_result(job: Job, run: Run) -> BaseResult | None:
    """Find the same job's result in another run, in the last attempt that has one."""
    # A job that reaches its time limit is reported as cancelled.
    ends = ("success", job.conclusion)
    for attempt in reversed(run.attempts()):
        named = (other for other in attempt.final_jobs if other.name == job.name and other.finished)
        if found := tuple(other for other in named if other.failed or other.conclusion in ends):
            return BaseResult(attempt, found)
    return None


def skipped_failed_step(job: Job, base: BaseResult) -> bool:
    """Check whether the base job passed but skipped the step that now fails."""
    conclusions = {
        step.conclusion
        for base_job in base.jobs
        for step in base_job.steps
        if job.failed_step and step.name == job.failed_step.name
    }
    return not base.failed_jobs and conclusions == {"skipped"}


def related_failed_jobs(job: Job, base_run: Run) -> list[Job]:
    """List a run's other failed jobs that can stand in for a job.

    These are its other shards, and the rest of its matrix if fail-fast cancelled it.
    """
    shards = other_shards(job, base_run)
    was_cancelled = any(
        other.name == job.name and other.conclusion == "cancelled" for other in base_run.final_jobs
    )
    return [
        other
        for other in base_run.failed_jobs
        if other.name != job.name
        and (other in shards or (was_cancelled and _run_the_same_code(job.name, other.name)))
    ]


def _run_the_same_code(name: str, other: str) -> bool:
    """Check whether two jobs of a matrix differ in a platform or version, and not in a package."""
    words, other_words = (set(re.findall(r"[\w.+-]+", text.lower())) for text in (name, other))
    return matrix_stem(name) == matrix_stem(other) and all(
        re.search(_PLATFORM_OR_VERSION, word) for word in words ^ other_words
    )


def other_shards(job: Job, run: Run) -> list[Job]:
    """List the last execution of each of a job's other shards in a run."""
    names = [other.name for other in run.jobs]
    return [
        other
        for other in run.final_jobs
        if other.name != job.name and are_shards(job.name, other.name, names)
    ]


def are_shards(name: str, other: str, all_names: Iterable[str]) -> bool:
    """Check whether two job names differ at most in the number of a shard."""
    first, second = _split_at_numbers(name), _split_at_numbers(other)
    if first == second:
        return True
    if first[::2] != second[::2]:
        return False
    index, *more = (index for index, part in enumerate(first) if part != second[index])
    numbers = (
        int(parts[index])
        for parts in (first, second, *map(_split_at_numbers, all_names))
        if parts[:index] == first[:index] and parts[index + 1 :] == first[index + 1 :]
        if len(parts) == len(first)
    )
    return not more and min(numbers) <= _MAX_FIRST_SHARD


def _split_at_numbers(name: str) -> list[str]:
    """Split a name into alternating text and numbers, without numbers that are clearly shards."""
    name = re.sub(_LABELLED_SHARD, r"\1 #", re.sub(_SHARD_FRACTION, "#", name))
    return re.split(_WHOLE_NUMBER, name)
