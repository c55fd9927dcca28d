"""Apply the re-run rule in simulated repositories, and measure what it costs and saves."""

import random
from collections import Counter

from msgspec.structs import replace

from bot.features.failures import rerun_policy as policy
from bot.features.failures.load_failures import find_failures
from bot.model.durations import MINUTE
from bot.model.reruns import DEFAULT_RERUNS_PER_DAY, Rerun
from tests.simulation.history import SimulatedHistory
from tests.simulation.repository import REPO, SimulatedRepository
from tests.simulation.scoring import Judge

_STEPS_PER_REPOSITORY = 200
_REACTION_SECONDS = 10 * MINUTE, 50 * MINUTE
"""The assumed range of time until a person re-runs a failure that their change did not cause."""


class Experiment:
    """Runs repositories with or without the rule. The simulated workflow deploys nothing."""

    def __init__(self, *, automatic):
        self.automatic = automatic
        self.causes = Counter()
        """The automatic re-runs, by the most serious true cause of their failures."""
        self.passed = self.runner_seconds = 0
        self.seconds_to_green = []
        """For each run that passed, the time from its creation and its number of attempts."""

    async def run(self, repositories):
        for seed in range(repositories):
            await self._run_repository(seed)
        return self

    async def _run_repository(self, seed):
        repository, rng = SimulatedRepository(seed, rerun_rate=0), random.Random(seed)
        history, judge = SimulatedHistory(repository), Judge(repository)
        reruns = {}
        for run in repository.finished_attempts(_STEPS_PER_REPOSITORY):
            if run.id in reruns and run.attempt == reruns[run.id].attempt + 1:
                self.passed += run.succeeded
                self.runner_seconds += run.attempt_seconds
                state = "passed" if run.succeeded else "failed" if run.failed else "cancelled"
                reruns[run.id] = replace(reruns[run.id], state=state, finished_at=repository.now)
            if run.succeeded and not run.queued_pr:
                self.seconds_to_green.append((repository.now - run.created_at, run.attempt))
            if run.failed and not run.queued_pr:
                failures = await find_failures(history, REPO, run, timeout_seconds=600)
                causes = {judge.verdict(seed, run, failure).truth for failure in failures.jobs}
                if self.automatic and _allows(repository, failures, reruns):
                    now = repository.now
                    reruns[run.id] = Rerun(REPO.id, run.id, run.attempt, now, requested_at=now)
                    self.causes[min(causes, key=_SERIOUSNESS.index)] += 1
                    repository.rerun(run)
                elif causes <= {"flaky", "infrastructure"} and run.attempt < 3:
                    repository.rerun(run, delay=rng.randint(*_REACTION_SECONDS))
            judge.record(run)


_SERIOUSNESS = "real", "disguised", "inherited", "flaky", "infrastructure"


def _allows(repository, failures, reruns):
    run = failures.run
    return run.id not in reruns and not (
        policy.check_trigger(run)
        or policy.check_failures(failures)
        or policy.check_newest(run, repository.listed_runs.values())
        or policy.check_limits(list(reruns.values()), DEFAULT_RERUNS_PER_DAY, repository.now)
    )
