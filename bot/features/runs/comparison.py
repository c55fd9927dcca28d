"""Compare two runs, job by job."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from bot.features.runs.usual_range import UsualRange, usual_range_of_sum, usual_ranges
from bot.model.job import Job, describe_status
from bot.model.run import Run


class JobChange(Struct, frozen=True):
    name: str
    job: Job | None
    base: Job | None
    verdict: str
    """One of "slower", "faster", "usual", "unknown", "new", "gone" and "not_comparable"."""
    usual_range: UsualRange | None
    change_seconds: int | None
    """The change in the job's time, or None unless it passed in both runs."""
    state: str | None = None
    """The job's state in this run, such as "passed". None if the run has no such job."""
    base_state: str | None = None


class StepChange(NamedTuple):
    name: str
    seconds: int
    """The change in the step's median time. It is negative if the step became faster."""


class Comparison(Struct, frozen=True):
    run: Run
    base: Run | None
    jobs: tuple[JobChange, ...]
    """The change of every job in either run, the biggest first."""
    verdict: str
    """How the comparable jobs' total time compares with its usual range."""

    @property
    def comparable_jobs(self) -> list[JobChange]:
        return [change for change in self.jobs if change.change_seconds is not None]

    @property
    def change_seconds(self) -> int | None:
        return (
            sum(change.change_seconds or 0 for change in self.comparable_jobs)
            if self.comparable_jobs
            else None
        )

    @property
    def base_seconds(self) -> int:
        return sum(change.base.listed_seconds for change in self.comparable_jobs if change.base)


def compare(run: Run, base: Run | None, history: Sequence[Run] = ()) -> Comparison:
    """Compare with `base`, and judge each time by the job's successes in `history`."""
    ranges = usual_ranges(history)
    now = run.passed_job_seconds
    before = base.passed_job_seconds if base else {}
    jobs = run.final_by_name
    base_jobs = base.final_by_name if base else {}
    # Jobs that share a name cannot be paired if one run has more of them.
    uneven = {name for name, rank in jobs.keys() ^ base_jobs.keys() if rank}
    common = {
        (name, rank): seconds
        for (name, rank), seconds in now.items()
        if (name, rank) in before and name not in uneven
    }
    changes = []
    for key in jobs | base_jobs:
        name, _ = key
        job, base_job = jobs.get(key), base_jobs.get(key)
        usual = ranges.get(key)
        state = _job_state(run, name, job)
        base_state = _job_state(base, name, base_job) if base else None
        seconds = now[key] - before[key] if key in common else None
        if seconds is not None:
            verdict: str = usual.verdict(now[key]) if usual else "unknown"
        elif base is None:
            verdict = "unknown"
        elif state and base_state:
            verdict = "not_comparable"
        else:
            verdict = "new" if state else "gone"
        changes.append(JobChange(name, job, base_job, verdict, usual, seconds, state, base_state))
    changes.sort(
        key=lambda change: (
            change.change_seconds is None,
            -abs(change.change_seconds or 0),
            change.name,
        )
    )
    whole = usual_range_of_sum(list(common), ranges, history)
    verdict = whole.verdict(sum(common.values())) if whole else "unknown"
    return Comparison(run, base, tuple(changes), verdict)


def _job_state(run: Run, name: str, job: Job | None) -> str | None:
    if job:
        return "passed" if run.is_saved_page else describe_status(job.status, job.conclusion)
    idle = (job for job in run.latest_jobs if not (job.executed or job.is_report_check))
    if placeholder := next((job for job in idle if _is_placeholder_for(job.name, name)), None):
        return describe_status(placeholder.status, placeholder.conclusion)
    # GitHub lists a job only once all that it needs has ended.
    return None if run.is_final and run.jobs else "not started"


def _is_placeholder_for(idle: str, name: str) -> bool:
    """Check whether a job that did not run stands for the job called `name`.

    GitHub lists a skipped matrix or reusable workflow as a single job.
    """
    stem, expression, _ = idle.partition("${{")
    starts = (stem,) if expression and stem else (f"{idle} (", f"{idle} / ")
    return name == idle or name.startswith(starts)


def has_too_few_common_jobs(run: Run, previous: Run) -> bool:
    """Tell whether a previous run failed too early to say much about this one."""
    now = run.passed_job_seconds.keys()
    return previous.failed and 2 * len(now & previous.passed_job_seconds.keys()) < len(now)


def step_seconds(job: Job) -> Counter[str]:
    times: Counter[str] = Counter()
    for step in job.work_steps:
        times[step.name] += step.seconds or 0
    return times


def most_changed_step(
    before: Iterable[Job], after: Iterable[Job], change: int
) -> StepChange | None:
    """Name the step behind at least a third of a job's change, and how far it moved."""
    old = [step_seconds(job) for job in before if job.steps]
    new = [step_seconds(job) for job in after if job.steps]
    if not (old and new and change):
        return None
    names = sorted({name for times in (*old, *new) for name in times})
    moves = {
        name: _median_step_seconds(new, name) - _median_step_seconds(old, name) for name in names
    }
    if not names:
        return None
    name = max(names, key=lambda name: moves[name] / change)
    return StepChange(name, moves[name]) if moves[name] / change >= 1 / 3 else None


def _median_step_seconds(jobs: list[Counter[str]], step: str) -> int:
    return sorted(times[step] for times in jobs)[len(jobs) // 2]
