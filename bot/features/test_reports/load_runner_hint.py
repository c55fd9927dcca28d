"""Find out from a run's logs which test runner it uses."""

import asyncio
import re
from collections.abc import Sequence

from bot.features.test_reports.runner_hints import RunnerHint, recognize_runner
from bot.history.history import History
from bot.model.job import Job
from bot.model.run import Repo, Run

_MAX_LOGS = 3


async def find_runner_hint(history: History, repo: Repo, runs: Sequence[Run]) -> RunnerHint | None:
    """Look in the logs of the jobs that are the most likely to run tests, and in their steps."""
    by_name = {job.name.partition(" (")[0]: job for run in runs[::-1] for job in run.final_jobs}
    jobs = sorted(by_name.values(), key=_likelihood, reverse=True)[:_MAX_LOGS]
    logs = await asyncio.gather(*(history.read_log_start(repo, job) for job in jobs))
    steps = "\n".join(f"##[group]{step.name}" for job in jobs for step in job.steps)
    for text in (*logs, steps):
        if hint := await history.compute(recognize_runner, text):
            return hint
    return None


def _likelihood(job: Job) -> tuple[bool, int]:
    names = " ".join([job.name, *(step.name for step in job.steps)])
    return bool(re.search(r"(?i)test|spec|e2e", names)), job.listed_seconds
