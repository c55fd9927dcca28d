"""Classify a job's steps as setup, build or test, and add up their times."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct

from bot.model.job import Job, Step

_SETUP_VERBS = (
    r"set[ -]?up|check ?out|install|cache|restore|download|upload|prepare|bootstrap|configure"
    r"|init(?:ialize)?|log ?in|fetch|pull|clone|start|stop|wait"
)
_SETUP_PREFIX = re.compile(rf"(?:{_SETUP_VERBS}|post|complete (?:job|runner)|run actions/\w+)\b")
_INSTALL_COMMAND = re.compile(r"run [^&;]* install\b[^&;]*$")
_MENTIONS_SETUP = re.compile(rf"\b(?:{_SETUP_VERBS}|dependencies|deps|npm ci|uv sync|toolchain)\b")
_BUILD = re.compile(r"\b(?:build|compile)")
_TESTS = re.compile(r"(?<!la)(?<!at)test|\b(?:r?specs?|e2e|jest|cypress|playwright|tox|phpunit)\b")


class StepTotal(Struct, frozen=True):
    name: str
    jobs: int
    seconds: int
    longest_seconds: int


def step_totals(jobs: Iterable[Job]) -> list[StepTotal]:
    """Add steps up by name across jobs, the costliest first. Waits are left out."""
    times: defaultdict[str, defaultdict[int, int]] = defaultdict(lambda: defaultdict(int))
    for job in jobs:
        for step in job.work_steps:
            times[step.name][job.id] += step.seconds or 0
    totals = (
        StepTotal(name, len(by_job), sum(by_job.values()), max(by_job.values()))
        for name, by_job in times.items()
    )
    return sorted(totals, key=lambda total: (-total.seconds, total.name))


@lru_cache(maxsize=4096)
def mentions_tests(text: str) -> bool:
    return bool(_TESTS.search(text.lower()))


@lru_cache(maxsize=4096)
def is_setup(name: str) -> bool:
    """Judge by name: `Install test tools` sets up, and `Test the install` does not."""
    name = name.lower()
    if _SETUP_PREFIX.match(name) or _INSTALL_COMMAND.match(name):
        return True
    return bool(_MENTIONS_SETUP.search(name)) and not mentions_tests(name)


@lru_cache(maxsize=4096)
def is_build(name: str) -> bool:
    return bool(_BUILD.search(name.lower())) and not mentions_tests(name)


def main_step(job: Job) -> Step | None:
    """Find the longest step that is not set-up."""
    work = [step for step in job.work_steps if not is_setup(step.name)]
    return max(work, key=lambda step: step.seconds or 0, default=None)


def covered_seconds(steps: Iterable[Step]) -> int:
    """Measure the time in which any of these steps ran, so that parallel steps count once."""
    total = covered_until = 0
    for start, seconds in sorted([(step.started_at or 0, step.seconds or 0) for step in steps]):
        if not start or start >= covered_until:
            total += seconds
            covered_until = start + seconds if start else 0
        elif start + seconds > covered_until:
            total += start + seconds - covered_until
            covered_until = start + seconds
    return total


def setup_seconds(job: Job) -> int:
    """Measure what each part of a split job repeats: set-up, and a build before its tests.

    Set-up that runs in the background counts only while no work is running.
    """
    steps = job.work_steps
    builds: list[Step] = []
    work: list[Step] = []
    for step in steps:
        if is_setup(step.name):
            continue
        if is_build(step.name):
            builds.append(step)
        else:
            work.append(step)
            if mentions_tests(step.name):
                builds = []
    # If every step is named like setup, assume that the longest one is the real work.
    divisible = work + builds or sorted(steps, key=lambda step: step.seconds or 0)[-1:]
    return min(covered_seconds(steps) - covered_seconds(divisible), job.listed_seconds)
