"""Diagnose a run for a report on many runs, preferring a diagnosis that was already made."""

import asyncio

from bot.features.failures.load_failures import find_failures
from bot.features.runs.load_broken import with_steps
from bot.history.history import History
from bot.history.known_diagnoses import KnownDiagnoses
from bot.model.diagnoses import DiagnosisKey
from bot.model.durations import DAY, MINUTE
from bot.model.failure import Failures
from bot.model.run import Repo, Run

_TIMEOUT_SECONDS = 4


async def load_known_failures(
    history: History, known: KnownDiagnoses, repo: Repo, run: Run, *, diagnose: bool
) -> Failures | None:
    """Return an attempt's known diagnosis. If it has none, make one only if `diagnose` is set."""
    key = DiagnosisKey(repo.id, run.id, run.attempt)
    if (failures := await known.find(key)) or not diagnose or history.anonymous:
        return failures
    (run,) = await with_steps(history, repo, [run])
    loop = asyncio.get_running_loop()
    deadline = loop.time() + _TIMEOUT_SECONDS
    failures = await find_failures(history, repo, run, timeout_seconds=_TIMEOUT_SECONDS)
    has_gaps = any(failure.missing_reason for failure in failures.jobs)
    is_partial = has_gaps or history.stale or loop.time() >= deadline
    known.remember(key, failures, MINUTE if is_partial else DAY)
    return failures
