"""Build runs directly from times, for tests that analyse runs in progress."""

import csv
import gzip
import itertools
from collections import defaultdict

from msgspec.structs import replace

from bot.model.job import Job
from bot.model.run import Run

MONDAY = 1_790_553_600
"""Times in this module are seconds after this moment, 2026-09-28 00:00 UTC."""

_CONCLUSIONS = {"passed": "success", "failed": "failure"}
_ids = itertools.count(1)


def timed_job(name, seconds, created=0, wait=0, result="success", labels=("linux",), **fields):
    start = MONDAY + created + wait
    times = MONDAY + created, start, start + seconds, start + seconds
    job = Job(next(_ids), name, 1, "completed", result, *times, result != "skipped", labels)
    return replace(job, **fields)


def timed_run(*jobs, **fields):
    start = min((job.created_at or job.started_at for job in jobs), default=MONDAY)
    result = "failure" if any(job.failed for job in jobs) else "success"
    run = Run(id=next(_ids), conclusion=result, created_at=start, started_at=start, jobs=jobs)
    return replace(run, **fields)


def as_seen(run, seconds):
    """Return a finished run as GitHub would have listed it `seconds` after MONDAY."""
    now = MONDAY + seconds
    jobs = tuple(_job_as_seen(job, now) for job in run.jobs if job.created_at <= now)
    return replace(run, status="in_progress", conclusion=None, seen_at=now, jobs=jobs)


def _job_as_seen(job, now):
    if job.completed_at <= now:
        return job
    job = replace(job, conclusion=None, completed_at=None, seen_at=now)
    if job.started_at <= now:
        return replace(job, status="in_progress")
    return replace(job, status="queued", started_at=job.created_at, ran=False)


def nightly_series(shared, statuses=("passed", "failed")):
    """Read each real history as runs, oldest first, whose jobs all start at once."""
    series = []
    for path in sorted((shared / "history").glob("*.csv.gz")):
        runs = defaultdict(list)
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                if row["status"] in statuses and (seconds := int(row["seconds"] or 0)):
                    result = _CONCLUSIONS.get(row["status"], "cancelled")
                    runs[row["run_id"]].append(timed_job(row["job"], seconds, result=result))
        series.append([timed_run(*jobs) for jobs in runs.values()])
    assert len(series) == 4
    return series
