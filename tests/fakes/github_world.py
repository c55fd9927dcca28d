"""Repositories and runs for the fake GitHub, built in a few words."""

import hashlib
import itertools
import random
from dataclasses import dataclass, field

from tests.fakes import github_shapes as shapes
from tests.fakes.github_shapes import iso


@dataclass
class JobSpec:
    """Times are seconds from the start of the attempt. `raw` overrides fields of the JSON."""

    name: str
    seconds: int = 60
    conclusion: str | None = "success"
    start: int = 0
    created: int = 0
    status: str = "completed"
    labels: tuple = ("ubuntu-latest",)
    steps: dict | None = None
    raw: dict = field(default_factory=dict)

    def facts(self, began):
        start, done = began + self.start, self.status == "completed"
        ran = self.conclusion != "skipped" and self.status in ("completed", "in_progress")
        lengths = {"Run": self.seconds} if self.steps is None else self.steps
        edges = list(itertools.accumulate(lengths.values(), initial=start))
        steps = [
            {
                "number": number,
                "name": name,
                "status": "completed",
                "conclusion": self.conclusion if number == len(lengths) else "success",
                "started_at": iso(edges[number - 1]),
                "completed_at": iso(edges[number]),
            }
            for number, name in enumerate(lengths, start=1)
        ]
        return {
            "name": self.name,
            "status": self.status,
            "conclusion": self.conclusion if done else None,
            "created_at": iso(began + self.created),
            "started_at": iso(start),
            "completed_at": iso(start + self.seconds) if done else None,
            "labels": list(self.labels),
            "runner_id": 1 if ran else None,
            "runner_name": "GitHub Actions 1" if ran else None,
            "steps": steps if ran and done else [],
            **self.raw,
        }


job = JobSpec


def noisy(*levels):
    """Return durations within 4% of each level. A level is (seconds, number of runs)."""
    rng = random.Random(1)
    return [round(mean * rng.uniform(0.96, 1.04)) for mean, runs in levels for _ in range(runs)]


class FakeRun:
    def __init__(self, repo, attempts, jobs=()):
        self.repo = repo
        self.attempts = attempts
        self.jobs = list(jobs)
        self.pending_deployments, self.reviews = [], []
        self.lists_jobs = True
        """Just after a dispatch, the list of jobs can be a 404 while the run itself answers."""
        self.id = attempts[0]["id"]
        self.number = attempts[0]["run_number"]
        self.link = f"{shapes.SERVER}/{repo.name}/actions/runs/{self.id}"

    @property
    def facts(self):
        """A re-run keeps the run's first `created_at`."""
        return self.attempts[-1] | {"created_at": self.attempts[0]["created_at"]}

    def finish(self, *specs, at=None, conclusion=None, **raw):
        """End the latest attempt, with these jobs in place of any unfinished ones."""
        self.jobs = [row for row in self.jobs if row["status"] == "completed"]
        self._fill(
            specs,
            _start_for(specs, self.repo.clock()) if at is None else at,
            "completed",
            conclusion,
            raw,
        )
        return self

    def rerun(self, *specs, at=None, status="completed", conclusion=None, **raw):
        """Run these jobs again. The others are copied into the new attempt, as GitHub does."""
        at = _start_for(specs, self.repo.clock()) if at is None else at
        last, again = self.attempts[-1], {spec.name for spec in specs}
        kept = [
            r
            for r in self.jobs
            if r["run_attempt"] == last["run_attempt"] and r["name"] not in again
        ]
        fresh = {"run_attempt": last["run_attempt"] + 1, "created_at": iso(at)}
        self.jobs += [row | fresh | {"id": next(self.repo.ids)} for row in kept]
        self._fill(specs, at, status, conclusion, raw, last | fresh)
        return self

    def _fill(self, specs, at, status, conclusion, raw, new_attempt=None):
        facts = new_attempt or self.attempts[-1]
        self.jobs += [
            shapes.job(self.repo.api, self.repo, facts, next(self.repo.ids))
            | {"run_attempt": facts["run_attempt"], **spec.facts(at)}
            for spec in specs
        ]
        results = {spec.conclusion for spec in specs}
        worst = next(
            (result for result in ("failure", "cancelled") if result in results), "success"
        )
        done = status == "completed"
        facts = facts | {
            "status": status,
            "conclusion": (conclusion or worst) if done else None,
            "run_started_at": iso(at),
            "updated_at": iso(at + (_length(specs) if done else 0)),
            **raw,
        }
        self.attempts = [*self.attempts[: None if new_attempt else -1], facts]


class FakeRepo:
    def __init__(self, api, ids, name, visibility, clock):
        self.clock = clock
        self.api, self.ids, self.name, self.visibility = api, ids, name, visibility
        self.id = next(ids) % 1_000_000
        self.runs = []
        self.workflows = {}
        self.pulls, self.closed_pulls = {}, set()
        self.pull_refs = {}
        """By number, a pull request's head as `owner:branch` and its base branch."""
        self.pull_authors = {}
        self.changed_files = {}
        """The paths that a comparison lists, by its head commit."""
        self.commits = []
        """Each commit's hash, author and message, oldest first. Only these can be compared."""
        self.workflow_states = {}
        """By name. `deleted` and `required` (by a ruleset) are left out of the list."""
        self.workflow_updates = {}
        """By name, when a workflow was last enabled or disabled."""
        self.indexed_until = None
        """A list with a filter lacks the runs that began after this."""
        self._numbers = {}

    def run(self, *specs, at=None, workflow="CI", branch="main", event="push", **more):
        """Add a run that began `at`, or else one that has just ended."""
        specs = specs if specs or more.pop("empty", False) else (job("build"),)
        at, run_id = _start_for(specs, self.clock()) if at is None else at, next(self.ids)
        workflow_id = self.workflows.setdefault(workflow, self.id * 100 + len(self.workflows))
        self._numbers[workflow] = self._numbers.get(workflow, 0) + 1
        facts = {
            "id": run_id,
            "name": workflow,
            "run_number": self._numbers[workflow],
            "run_attempt": 1,
            "workflow_id": workflow_id,
            "path": f".github/workflows/{workflow.lower()}.yml",
            "display_title": more.pop("title", "Fix the widget"),
            "head_branch": branch,
            "head_sha": more.pop("sha", hashlib.sha1(str(run_id).encode()).hexdigest()),
            "event": event,
            "actor": shapes.user(self.api, more.pop("actor", "author")),
            "created_at": iso(at),
        }
        if more.pop("fork", False):
            facts["head_repository"] = shapes.brief_repo(self.api, 999, "guest/fork", False)
        run = FakeRun(self, [facts])
        run._fill(specs, at, more.pop("status", "completed"), more.pop("conclusion", None), more)
        self.runs.append(run)
        return run

    def series(self, runs, *, every=3600, until=None, **more):
        """Add runs, each given as its jobs, oldest first and evenly spaced."""
        runs, until = list(runs), until or int(self.clock())
        first = until - len(runs) * every
        return [self.run(*jobs, at=first + n * every, **more) for n, jobs in enumerate(runs)]


def _length(specs):
    return max((spec.start + spec.seconds for spec in specs), default=0)


def _start_for(specs, now):
    return int(now) - _length(specs)
