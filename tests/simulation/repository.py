"""A seeded repository in which the true cause of every failure is known.

People push to main, open pull requests and use a merge queue. Their commits break and fix tests.
Runs overlap, end out of order, get cancelled, skip jobs, flake and meet outages.
"""

import heapq
import itertools
import random
from typing import NamedTuple

from msgspec.structs import replace

from bot.model.job import Job, Step, mark_carried_over
from bot.model.run import PullRequest, Repo, Run

REPO = Repo(1, "acme/widgets", True, "main", 0)
JOBS = ("test (1)", "test (2)", "e2e")
AUTHORS = ("ann", "bo", "cy", "di", "ed", "flo", "gus")
FLAKY_TESTS = ("test_sync", "test_socket", "test_e2e_upload")
FLAKE_ERROR = "TimeoutError"
KILLS_RUNNER = "kills its runner"
NETWORK = "git fetch", "fatal: unable to access 'x.git': Could not resolve host: github.com"
SHUTDOWN = "pytest", "##[error]The runner has received a shutdown signal."
_ERRORS = ("NameError", "KeyError", "ValueError")
_STEP_SECONDS = 300


class Bug(NamedTuple):
    test: str
    error: str
    author: str
    sha: str


class Commit(NamedTuple):
    sha: str
    author: str
    parent: "Commit | None"
    bugs: tuple = ()
    shard_offset: int = 0
    """Adding test files moves the other tests between shards."""


class Truth(NamedTuple):
    """Why one execution of a job failed."""

    own_bugs: tuple
    """The bugs of the change that the run is for."""
    inherited_bugs: tuple
    flaky_tests: tuple
    outage: bool


class SimulatedRepository:
    def __init__(self, seed, rerun_rate=0.4):
        self.now = 1_790_000_000
        self.runs, self.listed_runs = {}, {}
        """The current state of each run by its id, with and without its jobs."""
        self.logs, self.truths = {}, {}
        """The failed steps' output and the true causes, by job id."""
        self.commits, self.pull_authors = {}, {}
        self._random, self._rerun_rate = random.Random(seed), rerun_rate
        self._ids = itertools.count(1)
        self._endings, self._tested, self._pulls, self._queue = [], {}, {}, []
        self._delayed_reruns = []
        self._outage_until = 0
        self._main = self._commit("founder", None, ())
        self._start(self._main, (), "main", "push")

    def finished_attempts(self, steps):
        """Advance time, and yield each attempt at the moment that it ends."""
        actions = (self._push_to_main, self._push_to_pull, self._enqueue, self._nightly)
        for _ in range(steps):
            next_step = self.now + _STEP_SECONDS
            while self._endings and self._endings[0][0] <= next_step:
                self.now, _, run = heapq.heappop(self._endings)
                self._show(run)
                yield run
                self._react_to(run)
            self.now = next_step
            while self._delayed_reruns and self._delayed_reruns[0][0] <= self.now:
                self.rerun(self.runs[heapq.heappop(self._delayed_reruns)[1]])
            if self._chance(0.015):
                self._outage_until = self.now + 1000
            self._random.choices(actions, (30, 45, 22, 3))[0]()

    def rerun(self, run, delay=0):
        """Run the failed jobs of a finished run again, now or after some seconds."""
        if delay:
            heapq.heappush(self._delayed_reruns, (self.now + delay, run.id))
            return
        self._execute(replace(run, attempt=run.attempt + 1), [job.name for job in run.failed_jobs])

    def _chance(self, probability):
        return self._random.random() < probability

    def _commit(self, author, parent, bugs):
        offset = (parent.shard_offset if parent else 0) + self._chance(0.05)
        commit = Commit(f"{next(self._ids):040x}", author, parent, tuple(bugs), offset)
        self.commits[commit.sha] = commit
        return commit

    def _new_bug(self, author, sha):
        """Break a test. It may be a flaky one, or one that main already fails in another way."""
        recent = {bug[:2] for commit in list(self.commits.values())[-60:] for bug in commit.bugs}
        tests = [f"test_{kind}{number}" for kind in ("unit_", "e2e_") for number in range(8)]
        choices = sorted({*itertools.product((*tests, *FLAKY_TESTS), _ERRORS)} - recent)
        return Bug(*self._random.choice(choices), author, sha)

    def _push_to_main(self, merged=None):
        author = self.pull_authors[merged] if merged else self._random.choice(AUTHORS)
        kept = [bug for bug in self._main.bugs if merged or self._chance(0.6)]
        commit, own = self._commit(author, self._main, kept), ()
        if not merged and self._chance(0.2):
            own = (self._new_bug(author, commit.sha),)
            kept = [bug for bug in kept if bug.test != own[0].test]
        self._main = self.commits[commit.sha] = commit._replace(bugs=(*kept, *own))
        facts = {"actor": "github-merge-queue[bot]", "title": f"Merge (#{merged})"}
        self._start(self._main, own, "main", "push", **(facts if merged else {}))

    def _push_to_pull(self):
        idle = sorted(self._pulls.keys() - {number for number, _, _ in self._queue})
        number = self._random.choice(idle) if idle and self._chance(0.6) else next(self._ids)
        author = self.pull_authors.setdefault(number, self._random.choice(AUTHORS))
        own = [bug for bug in self._pulls.get(number, ()) if self._chance(0.4)]
        commit = self._commit(author, self._main, ())
        if self._chance(0.25):
            own.append(self._new_bug(author, commit.sha))
        elif self._chance(0.03):
            # At first these look exactly like a known flake or a lost runner.
            error = self._random.choice((FLAKE_ERROR, KILLS_RUNNER))
            own.append(Bug(self._random.choice(FLAKY_TESTS), error, author, commit.sha))
        self._pulls[number] = own
        commit = self.commits[commit.sha] = commit._replace(bugs=(*self._main.bugs, *own))
        pulls = (PullRequest(number, "main"),)
        self._start(commit, own, f"fix-{number}", "pull_request", pull_requests=pulls)

    def _enqueue(self):
        idle = sorted(self._pulls.keys() - {number for number, _, _ in self._queue})
        if not idle:
            return
        number = self._random.choice(idle)
        parent, own = self._queue[-1][1] if self._queue else self._main, self._pulls[number]
        inherited = (bug for bug in parent.bugs if bug not in own)
        commit = self._commit(self.pull_authors[number], parent, (*inherited, *own))
        branch = f"gh-readonly-queue/main/pr-{number}-{parent.sha}"
        run = self._start(commit, own, branch, "merge_group", actor="github-merge-queue[bot]")
        self._queue.append((number, commit, run.id))

    def _nightly(self):
        self._start(self._main, (), "main", "schedule", actor="cron-editor")

    def _react_to(self, run):
        if run.event == "merge_group":
            self._queue = [entry for entry in self._queue if entry[2] != run.id]
            if run.succeeded:
                del self._pulls[run.queued_pr]
                self._push_to_main(merged=run.queued_pr)
        elif self.runs[run.id].failed and run.attempt < 3 and self._chance(self._rerun_rate):
            self.rerun(run)

    def _start(self, commit, own_bugs, branch, event, **facts):
        number = next(self._ids)
        run = Run(number, REPO.id, REPO.name, number, workflow_id=1, workflow="CI", has_jobs=True)
        facts = {"actor": commit.author, "title": "A change", "head_repo_id": REPO.id} | facts
        run = replace(run, branch=branch, event=event, sha=commit.sha, created_at=self.now, **facts)
        self._tested[run.id] = commit, tuple(own_bugs)
        self._execute(run, JOBS)
        return run

    def _execute(self, run, names):
        end = self.now + self._random.randint(120, 800)
        cancelled = run.event in ("push", "pull_request") and self._chance(0.08)
        jobs = [self._run_job(run, name, end, cancelled) for name in names]
        last = (job for job in run.jobs if job.attempt == run.attempt - 1)
        copies = [
            replace(job, id=next(self._ids), attempt=run.attempt)
            for job in last
            if job.name not in names
        ]
        run = replace(run, started_at=self.now, updated_at=self.now)
        self._show(replace(run, status="in_progress", conclusion=None))
        failed = any(job.failed for job in jobs)
        ended = replace(
            run,
            conclusion="cancelled" if cancelled else "failure" if failed else "success",
            updated_at=end,
            cached_attempt=run.attempt,
            jobs=mark_carried_over((*run.jobs, *copies, *jobs)),
        )
        heapq.heappush(self._endings, (end, run.id, ended))

    def _run_job(self, run, name, end, cancelled):
        job = Job(
            next(self._ids),
            name,
            run.attempt,
            "completed",
            "success",
            *[self.now] * 2,
            end,
            end,
            True,
        )
        if name == "e2e" and run.event == "push" and run.attempt == 1 and self._chance(0.25):
            return replace(job, conclusion="skipped", ran=False)
        if cancelled:
            return replace(job, conclusion="cancelled")
        truth, outputs = self._run_tests(run, name)
        self.truths[job.id], self.logs[job.id] = truth, outputs
        failed = dict(outputs)
        conclusions = {
            command: "failure" if command in failed else "success"
            for command in ("git fetch", "pytest")
        }
        if list(failed) == ["git fetch"]:
            conclusions["pytest"] = "skipped"
        steps = (
            Step(number, f"Run {command}", conclusion, 60)
            for number, (command, conclusion) in enumerate(conclusions.items(), start=1)
        )
        return replace(job, conclusion="failure" if failed else "success", steps=tuple(steps))

    def _run_tests(self, run, name):
        commit, own_bugs = self._tested[run.id]
        # Only `e2e` runs its tests under `if: always()`.
        is_offline = self.now < self._outage_until and self._chance(0.7)
        if is_offline and name != "e2e":
            return Truth((), (), (), True), (NETWORK,)
        if self._chance(0.004):
            return Truth((), (), (), True), (SHUTDOWN,)
        # A test shows its latest bug. A bug that only repeats an earlier one changes nothing.
        distinct = {}
        for bug in commit.bugs:
            distinct.setdefault((bug.test, bug.error), bug)
        bugs = {bug.test: bug for bug in distinct.values() if _job_of(bug.test, commit) == name}
        fatal = [bug for bug in bugs.values() if bug.error == KILLS_RUNNER]
        shown = fatal or bugs.values()
        flaky = [
            test
            for test in FLAKY_TESTS
            if _job_of(test, commit) == name and test not in bugs and self._chance(0.06)
        ]
        errors = {bug.test: bug.error for bug in shown} | dict.fromkeys(flaky, FLAKE_ERROR)
        outputs = [SHUTDOWN] if fatal else [("pytest", _pytest_output(errors))] if errors else []
        truth = Truth(
            tuple(bug for bug in shown if bug in own_bugs),
            tuple(bug for bug in shown if bug not in own_bugs),
            () if fatal else tuple(flaky),
            is_offline,
        )
        return truth, (NETWORK, *outputs) if is_offline else tuple(outputs)

    def _show(self, run):
        self.runs[run.id], self.listed_runs[run.id] = run, replace(run, jobs=())


def _job_of(test, commit):
    return "e2e" if "e2e" in test else JOBS[(sum(test.encode()) + commit.shard_offset) % 2]


def _pytest_output(errors):
    failed = (f"FAILED tests/test_app.py::{test} - {errors[test]}: no" for test in sorted(errors))
    total = f"=== {len(errors)} failed, 412 passed in 9.21s ==="
    return "\n".join(("=== short test summary info ===", *failed, total))
