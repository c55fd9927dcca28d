"""One run against another, job by job."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.analysis.usual import UsualRange, usual_ranges, usual_sum
from bot.model.job import Job
from bot.model.run import Run


@dataclass(frozen=True)
class JobChange:
    name: str
    job: Job | None
    base: Job | None
    verdict: str
    usual: UsualRange | None
    seconds: int | None
    """The change, where the job succeeded in both runs."""


@dataclass(frozen=True)
class Comparison:
    run: Run
    base: Run | None
    jobs: tuple[JobChange, ...]
    """Biggest change first."""
    verdict: str

    @property
    def common(self) -> list[JobChange]:
        return [each for each in self.jobs if each.seconds is not None]

    @property
    def change_seconds(self) -> int | None:
        return sum(each.seconds or 0 for each in self.common) if self.common else None

    @property
    def base_seconds(self) -> int:
        return sum(each.base.listed_seconds for each in self.common if each.base)

    @property
    def verdicts(self) -> Counter[str]:
        return Counter(each.verdict for each in self.jobs)


def compare(run: Run, base: Run | None, history: Sequence[Run] = ()) -> Comparison:
    """Compare with `base`, and judge each time by the job's successes in `history`."""
    ranges = usual_ranges(history)
    now, before = run.successes, base.successes if base else {}
    base_jobs = base.final_by_name if base else {}
    changes = []
    for key in run.final_by_name | base_jobs:
        job, base_job, usual = run.final_by_name.get(key), base_jobs.get(key), ranges.get(key)
        seconds = now[key] - before[key] if key in now and key in before else None
        if seconds is not None:
            verdict: str = usual.verdict(now[key]) if usual else "unknown"
        elif base is None:
            verdict = "unknown"
        else:
            verdict = "gone" if job is None else "new" if base_job is None else "not_comparable"
        changes.append(JobChange(key[0], job, base_job, verdict, usual, seconds))
    changes.sort(key=lambda each: (each.seconds is None, -abs(each.seconds or 0), each.name))
    common = [key for key in now if key in before]
    whole = usual_sum(common, ranges, history)
    verdict = whole.verdict(sum(now[key] for key in common)) if whole else "unknown"
    return Comparison(run, base, tuple(changes), verdict)


def shares_too_little(run: Run, previous: Run) -> bool:
    """Tell whether a previous run failed too early to say much about this one."""
    now = run.successes.keys()
    return previous.failed and 2 * len(now & previous.successes.keys()) < len(now)


def step_seconds(job: Job) -> Counter[str]:
    times: Counter[str] = Counter()
    for step in job.steps:
        times[step.name] += step.seconds or 0
    return times


def moved_step(before: Iterable[Job], after: Iterable[Job], change: int) -> tuple[str, int] | None:
    """Name the step behind at least a third of a job's change, and how far it moved."""
    old = [step_seconds(job) for job in before if job.steps]
    new = [step_seconds(job) for job in after if job.steps]
    if not (old and new and change):
        return None
    names = sorted({name for times in (*old, *new) for name in times})
    moves = {name: _middle(new, name) - _middle(old, name) for name in names}
    name = max(names, key=lambda name: moves[name] / change)
    return (name, moves[name]) if moves[name] / change >= 1 / 3 else None


def _middle(jobs: list[Counter[str]], step: str) -> int:
    return sorted(times[step] for times in jobs)[len(jobs) // 2]
