"""The format of the verdict table, and a builder for the runs that its cases need.

A case is a function of `(world, twin)`. It builds a repository's history, changing one fact if
`twin` is true, and returns what Laptime says about it.
"""

import importlib
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tests.fakes.github_logs import as_log
from tests.fakes.github_world import job
from tests.harness import IN_SLACK

DAY = 86_400


class Case(NamedTuple):
    observe: Callable
    expected: object
    twin: object


def case(expected, *, twin):
    assert expected != twin
    return lambda observe: Case(observe, expected, twin)


def all_cases(pattern="*"):
    """Collect the cases of the matching modules in this folder, by name."""
    paths = sorted(Path(__file__).parent.glob(f"{pattern}.py"))
    modules = [importlib.import_module(f"{__package__}.{path.stem}") for path in paths]
    return {
        name: value
        for module in modules
        for name, value in vars(module).items()
        if isinstance(value, Case)
    }


class World:
    """One repository on the fake GitHub. Each run starts ten minutes after the one before."""

    def __init__(self, github, laptime, name, slack=None):
        self.github, self.laptime, self.repo = github, laptime, github.repo(name)
        self.slack = slack
        self._times = itertools.count(int(github.clock()) - DAY, 600)

    def run(self, logs=None, *other_jobs, pr=None, base="main", days_ago=None, **more):
        """Add a run. `logs` is the result of the job `test`, or a dict of results by job name.

        A result is None for a pass, a failed step's output, or a dict of outputs by step name.
        """
        logs = logs if isinstance(logs, dict) else {"test": logs}
        at = next(self._times) - ((days_ago or 1) - 1) * DAY
        if pr:
            more = self._pull_request_facts(pr, base, more.get("fork", False)) | more
        run = self.repo.run(*map(_job_for, logs.items()), *other_jobs, at=at, **more)
        if pr:
            self.repo.pulls[pr] = run.facts["head_sha"]
        return self._set_logs(run, logs)

    def rerun(self, run, logs=None):
        logs = logs if isinstance(logs, dict) else {"test": logs}
        run.rerun(*map(_job_for, logs.items()), at=next(self._times))
        return self._set_logs(run, logs)

    def enqueue(self, pr, parent, logs=None, **more):
        """Add a merge queue entry that is built on the commit of the run `parent`."""
        branch = f"gh-readonly-queue/main/pr-{pr}-{parent.facts['head_sha']}"
        facts = {"branch": branch, "event": "merge_group", "actor": "github-merge-queue[bot]"}
        return self.run(logs, **facts | more)

    def annotate(self, run, text):
        self.github.notes[run.jobs[-1]["id"]] = [text]
        return run

    def subscribe(self, logs=None):
        """Subscribe a channel after a passing run. Later runs begin after the subscription."""
        self.run(logs)
        self.laptime.ask(f"subscribe {self.repo.name} branch:* mention:actor", IN_SLACK)
        self.continue_from_now()

    def continue_from_now(self):
        """Make later runs begin after the present moment."""
        self._times = itertools.count(int(self.github.clock()) + 1, 600)

    def mentioned(self, run):
        """Deliver, and list who is mentioned about a run, or return None if nothing is posted."""
        seen = len(self.slack.posts)
        self.laptime.catch_up()
        posts = [post for post in self.slack.posts[seen:] if f"CI #{run.number} " in post.text]
        pings = [ping for post in posts for ping in post.pings]
        return [ping.strip("<@U>").lower() for ping in pings] if posts else None

    def failure(self, run):
        """Return the JSON of `why` for a run's most urgent failure."""
        return self.laptime.data(f"why {run.link}")["failures"][0]

    def diagnosis(self, run):
        return self.failure(run)["diagnosis"]

    def flaky_jobs(self):
        return [job["name"] for job in self.laptime.data(f"flaky {self.repo.name}")["jobs"]]

    def _pull_request_facts(self, number, base, fork):
        branch, repo = f"fix-{number}", self.repo
        repo.pull_refs[number] = f"{'guest' if fork else 'acme'}:{branch}", base
        side = {"sha": "0" * 40, "repo": {"id": repo.id, "name": "widgets", "url": repo.api}}
        pull = {"id": number, "number": number, "url": repo.api}
        pull |= {"head": side | {"ref": branch}, "base": side | {"ref": base}}
        return {"branch": branch, "event": "pull_request", "pull_requests": [] if fork else [pull]}

    def _set_logs(self, run, logs):
        for name, result in logs.items():
            if result is None:
                continue
            row = next(row for row in reversed(run.jobs) if row["name"] == name)
            parts = []
            for step, output in zip(row["steps"], _steps_of(result).values(), strict=True):
                step["conclusion"] = "failure"
                parts.append(as_log(row | {"steps": [step]}, output).splitlines(keepends=True))
            # Only the whole log has the runner's first and last lines.
            steps = (line for lines in parts for line in lines[1:-1])
            self.github.logs.set(run, name, b"".join((parts[0][0], *steps, parts[-1][-1])))
        return run


def _steps_of(result):
    return result if isinstance(result, dict) else {"Run make check": result}


def _job_for(item):
    name, result = item
    conclusion = "success" if result is None else "failure"
    steps = dict.fromkeys(_steps_of(result), 60)
    return job(name, 60 * len(steps), conclusion, steps=steps)
