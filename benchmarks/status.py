"""How quickly a running server answers `status` for many repositories."""

import time

from benchmarks.testbed import Row, median
from bot.model.durations import DAY, HOUR
from tests.fakes.github import TOKEN
from tests.fakes.github_deployments import waiting
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually

_REPOS = 100
_QUIET_SECONDS = 3


def hundred_repositories(testbed):
    github, now = testbed.github, int(time.time())
    for number in range(_REPOS):
        _add_repo(github, number, now)
    testbed.serve('[[subscription]]\nchannel = "slack:C1"\nrepo = "acme/*"')

    def is_idle():
        return len(github.log) > _REPOS and github.log[-1].began < time.monotonic() - _QUIET_SECONDS

    eventually(lambda: is_idle() or time.sleep(0.2), 180)
    expected = "5 broken, 2 awaiting approval, 2 missed"
    first, used = testbed.ask("status", expected), github.used[TOKEN]
    later = median(testbed.ask("status", expected) for _ in range(5))
    yield Row(
        f"`/ci status` over {_REPOS} repositories, with {expected}",
        f"{first} the first time; then {later}, {github.used[TOKEN] - used} charged",
        "1 s",
        max(first.seconds, later.seconds) < 1,
    )


def _add_repo(github, number, now):
    """Add 30 runs of three workflows. One repository in ten has a failure, half of them fixed."""
    repo = github.repo(f"acme/service-{number}")
    if number % 50 == 1:
        repo.series([[]] * 10, every=DAY, until=now - 9 * DAY, workflow="Nightly", event="schedule")
        cron = "on: {schedule: [{cron: '0 3 * * *'}]}"
        github.files.put(repo, {".github/workflows/nightly.yml": cron})
    for workflow in "CI", "Lint", "Docs":
        repo.series([[job("test")]] * 10, until=now - 3 * HOUR, workflow=workflow)
    if number % 10 == 0:
        failed = repo.run(job("test", 60, "failure"), at=now - 2 * HOUR)
        github.logs.set(failed, "test", pytest_output(f"test_{number}"))
    if number % 20 == 0:
        repo.run(job("test"), at=now - HOUR)
    if number % 50 == 2:
        waiting(repo, "production", users=["carol"], at=now - HOUR)
    if number % 10 == 3:
        repo.run(at=now - 60, status="in_progress")
