"""Helpers that advance a run in progress job by job and build its webhooks."""

import json
from datetime import datetime

from tests.fakes import github_shapes as shapes
from tests.fakes.github import signed
from tests.fakes.github_world import job


def running(repo, *names, **more):
    """Start a run whose jobs have been running for a minute."""
    return repo.run(
        *(job(name, status="in_progress") for name in names), status="in_progress", **more
    )


def end_job(run, name, conclusion="success"):
    row = next(candidate for candidate in reversed(run.jobs) if candidate["name"] == name)
    began = int(datetime.fromisoformat(row["started_at"]).timestamp())
    row |= job(name, conclusion=conclusion).facts(began)
    return row


def end_run(run):
    """Complete the run, with all its unfinished jobs passing."""
    for row in run.jobs:
        if row["status"] != "completed":
            end_job(run, row["name"])
    own = (row for row in run.jobs if row["run_attempt"] == len(run.attempts))
    conclusion = "failure" if any(row["conclusion"] == "failure" for row in own) else "success"
    run.attempts[-1] |= {
        "status": "completed",
        "conclusion": conclusion,
        "updated_at": shapes.iso(run.repo.clock()),
    }
    return run


def job_webhook(run, row, secret):
    event = {
        "action": row["status"],
        "workflow_job": row,
        "repository": shapes.full_repo(run.repo.api, run.repo),
    }
    return signed(json.dumps(event).encode(), secret, "workflow_job")
