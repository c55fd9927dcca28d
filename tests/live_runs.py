"""Builders for runs that have been in progress or queued for some time."""

import time

from tests.fakes import github_events
from tests.fakes.github_events import end_job, end_run
from tests.fakes.github_world import job

MINUTE, HOUR, DAY = 60, 3600, 86_400
GPU = ("self-hosted", "gpu")


def ago(seconds):
    return int(time.time()) - seconds


def running(repo, *names, age=MINUTE, **more):
    return github_events.running(repo, *names or ("lint", "test"), at=ago(age), **more)


def queued(repo, jobs=1, age=HOUR, labels=GPU, **more):
    specs = (job(f"train ({n})", status="queued", labels=labels) for n in range(jobs))
    return repo.run(*specs, at=ago(age), status=more.pop("status", "queued"), **more)


def cancel(run):
    for row in run.jobs:
        if row["status"] != "completed":
            end_job(run, row["name"], "cancelled")
    end_run(run).attempts[-1]["conclusion"] = "cancelled"


def title(post):
    return post.text.partition("\n")[0]
