"""Provide a fixture that adds runs with failure logs to the fake GitHub."""

import itertools
import time

import pytest

from tests.fakes.github_world import job


@pytest.fixture
def add_run(github, repo):
    """Add a run ten minutes after the last. A job given a log fails; a job given None passes."""
    times = itertools.count(int(time.time()) - 86_400, 600)

    def add_one(logs=None, *others, pr=None, base="main", **more):
        logs = logs if isinstance(logs, dict) else {"test": logs}
        jobs = [
            job(name, 60, "success" if log is None else "failure", steps={"Run pytest": 60})
            for name, log in logs.items()
        ]
        if pr:
            sides = {"sha": "0" * 40, "repo": {"id": repo.id, "name": "widgets", "url": repo.api}}
            pull = {"id": pr, "number": pr, "url": repo.api}
            pull |= {"head": sides | {"ref": f"fix-{pr}"}, "base": sides | {"ref": base}}
            more = {"branch": f"fix-{pr}", "event": "pull_request", "pull_requests": [pull]} | more
        run = repo.run(*jobs, *others, at=next(times), **more)
        if pr:
            repo.pulls[pr] = run.facts["head_sha"]
        for name, log in logs.items():
            if log is not None:
                github.logs.set(run, name, log)
        return run

    def add_flake(log, **more):
        return add_one(log, **more).rerun(job("test"), at=next(times))

    add_one.flake = add_flake
    return add_one
