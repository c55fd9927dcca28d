"""Diagnose the failures of simulated repositories, and compare the verdicts with the truth."""

import itertools
from collections import Counter
from typing import NamedTuple

from bot.features.failures.load_failures import find_failures
from tests.simulation.history import SimulatedHistory
from tests.simulation.repository import FLAKE_ERROR, KILLS_RUNNER, REPO, SimulatedRepository

EXCUSES = ("inherited", "flaky", "infrastructure")
DISGUISED_DEFINITION = (
    "real bugs whose first failure has the same log and history as a known flake or a lost runner, "
    "so that no rule can tell them apart"
)
_STEPS_PER_REPOSITORY = 200


class Verdict(NamedTuple):
    truth: str
    """`real`, `disguised` or one of `EXCUSES`.

    A disguised failure is real, but so far it is identical to a known flake or a lost runner.
    """
    diagnosis: str
    had_evidence: bool
    missing_suspects: frozenset
    where: tuple
    """The seed, the run, its attempt and the job."""


async def simulate(count):
    """Return the verdicts on `count` failed jobs, each diagnosed at the moment its run ended."""
    verdicts = []
    seeds = itertools.count()
    while len(verdicts) < count:
        seed = next(seeds)
        repository = SimulatedRepository(seed)
        history, judge = SimulatedHistory(repository), Judge(repository)
        for run in repository.finished_attempts(_STEPS_PER_REPOSITORY):
            if run.failed:
                failures = await find_failures(history, REPO, run, timeout_seconds=600)
                verdicts += (judge.verdict(seed, run, failure) for failure in failures.jobs)
            judge.record(run)
    return verdicts[:count]


def confusion_matrix(verdicts):
    return Counter((verdict.truth, verdict.diagnosis) for verdict in verdicts)


def wrongly_excused(verdicts):
    return [
        verdict for verdict in verdicts if verdict.truth == "real" and verdict.diagnosis in EXCUSES
    ]


def recognised(verdicts, truth):
    """Count the failures of one kind that got that diagnosis, and those that had evidence."""
    known = [verdict for verdict in verdicts if verdict.truth == truth and verdict.had_evidence]
    return sum(verdict.diagnosis == truth for verdict in known), len(known)


class Judge:
    """Tracks what the finished runs have shown so far, using only the simulation's own records."""

    def __init__(self, repository):
        self._repository = repository
        self._first_shown_on_base = {}
        self._proven_flaky = set()
        self._failed_commits = {}

    def record(self, run):
        for job in run.attempt_jobs:
            truth = self._repository.truths.get(job.id)
            bugs = (*truth.own_bugs, *truth.inherited_bugs) if truth else ()
            self._failed_commits.setdefault(run.sha, set()).update(bugs)
            for bug in bugs if run.event == "push" else ():
                self._first_shown_on_base[bug] = min(
                    run.id, self._first_shown_on_base.get(bug, run.id)
                )
            for earlier in run.executed_jobs if job.succeeded else ():
                if earlier.name == job.name and earlier.failed:
                    self._proven_flaky.update(self._repository.truths[earlier.id].flaky_tests)

    def verdict(self, seed, run, failure):
        truth = self._repository.truths[failure.job.id]
        if truth.own_bugs:
            kind = "disguised" if self._is_disguised(run, failure.job, truth) else "real"
        elif truth.inherited_bugs:
            kind = "inherited"
        else:
            kind = "flaky" if truth.flaky_tests else "infrastructure"
        had_evidence = self._proven_flaky.issuperset(truth.flaky_tests) and all(
            self._was_shown_on_base(run, bug) for bug in truth.inherited_bugs
        )
        # A change is not asked to answer for its base's bugs, unless it is said to inherit them.
        culprits = truth.own_bugs if kind == "real" else ()
        if kind == failure.diagnosis == "inherited" and had_evidence:
            culprits = [bug for bug in truth.inherited_bugs if bug.error != FLAKE_ERROR]
        missing = {bug.author for bug in culprits} - {item.login for item in failure.suspects}
        where = seed, run.id, run.attempt, failure.job.name
        return Verdict(kind, failure.diagnosis, had_evidence, frozenset(missing), where)

    def _was_shown_on_base(self, run, bug):
        parent = self._repository.commits[run.sha].parent
        ahead_showed_it = run.queued_pr and bug in self._failed_commits.get(parent.sha, ())
        return ahead_showed_it or self._first_shown_on_base.get(bug, run.id) < run.id

    def _is_disguised(self, run, job, truth):
        """Check that no bug has a telltale error, and that none has just failed this job before."""
        if any(bug.error not in (FLAKE_ERROR, KILLS_RUNNER) for bug in truth.own_bugs):
            return False
        earlier = [
            other
            for other_run in self._repository.runs.values()
            if other_run.streak_series == run.streak_series and other_run.id <= run.id
            for other in other_run.executed_jobs
            if other.name == job.name and other.id != job.id and other.id in self._repository.truths
        ]
        return not (
            earlier and set(truth.own_bugs) & set(self._repository.truths[earlier[-1].id].own_bugs)
        )
