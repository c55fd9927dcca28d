"""Jobs that failed and then passed with nothing changed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

from bot.model.job import Job
from bot.model.run import Run


@dataclass(frozen=True)
class Flaky:
    failures: tuple[tuple[Run, Job], ...]
    """Each was followed by a pass on its commit. Oldest first."""

    @property
    def name(self) -> str:
        return self.failures[0][1].name

    @property
    def lost_seconds(self) -> int:
        return sum(job.listed_seconds for _, job in self.failures)


def find_flaky(runs: Iterable[Run], since: int = 0) -> list[Flaky]:
    """List jobs with a flake that ended at or after `since`, the costliest first."""
    failures: list[tuple[Run, Job]] = []
    on_commit: defaultdict[tuple[int, int, str], list[Run]] = defaultdict(list)
    for run in runs:
        on_commit[run.repo_id, run.workflow_id, run.sha].append(run)
        failed = (job for job in run.jobs if job.failed and job.executed)
        failures += [(run, job) for job in failed if (job.completed_at or 0) >= since]
    passes: defaultdict[tuple[int, int, str, str], list[tuple[Run, Job]]] = defaultdict(list)
    for commit in {(run.repo_id, run.workflow_id, run.sha) for run, _ in failures}:
        for run in on_commit[commit]:
            for job in filter(attrgetter("succeeded"), run.executed_jobs):
                passes[*commit, job.name].append((run, job))
    flakes: defaultdict[tuple[int, int, str], list[tuple[Run, Job]]] = defaultdict(list)
    for run, job in sorted(failures, key=lambda pair: pair[1].started_at or 0):
        later = passes.get((run.repo_id, run.workflow_id, run.sha, job.name), ())
        if any(_follows(run, job, *passed) for passed in later):
            flakes[run.repo_id, run.workflow_id, job.name].append((run, job))
    found = [Flaky(tuple(each)) for each in flakes.values()]
    return sorted(found, key=lambda each: (-each.lost_seconds, -len(each.failures), each.name))


def _follows(run: Run, failed: Job, other_run: Run, passed: Job) -> bool:
    if other_run.id == run.id:
        # Within one attempt, a namesake is another job.
        return passed.attempt > failed.attempt
    return (passed.started_at or 0) > (failed.started_at or 0)
