"""Load a period's flaky tests, with their cost and their owners."""

import asyncio
from collections.abc import Mapping, Sequence

from more_itertools import flatten
from msgspec.structs import replace

from bot.features.failures.flakes import FlakyJob
from bot.features.failures.flaky_tests import FlakyTest, count_flaky_tests
from bot.features.owners.attribution import owners_of_test
from bot.features.owners.load_owners import load_ownership
from bot.features.owners.ownership import Ownership
from bot.features.test_reports.load_uploads import read_missing
from bot.history.history import History
from bot.model.excerpt import Excerpt
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.model.timespan import Timespan

_READ_TIMEOUT_SECONDS = 5
_MAX_REPOS_READ = 10
"""Only this many of the busiest repositories are checked for reports that have not been read."""


async def load_costliest_tests(
    history: History,
    runs: Mapping[Repo, Sequence[Run]],
    flaky: Sequence[FlakyJob],
    excerpts: Mapping[int, Excerpt],
    timespan: Timespan,
) -> list[FlakyTest]:
    """List flaky tests, the costliest first. `excerpts` has the flakes' logs by job id."""
    active = sorted((repo for repo in runs if runs[repo]), key=lambda repo: -len(runs[repo]))

    async def load(repo: Repo) -> list[FlakyTest]:
        uploads = []
        if not history.artifacts.disabled_reason:
            if repo in active[:_MAX_REPOS_READ]:
                await read_missing(history, repo, timespan.since, _READ_TIMEOUT_SECONDS)
            uploads = await history.artifacts.results.with_flakes(
                repo.id, RunQuery(), timespan.since, timespan.until
            )
        logged = [
            (job, excerpts[job.id].failed_tests)
            for flaky_job in flaky
            for run, job in flaky_job.failures
            if run.repo_id == repo.id and job.id in excerpts
        ]
        tests = await history.compute(count_flaky_tests, repo.name, uploads, logged)
        ownership = await load_ownership(history, repo) if tests else None
        return await history.compute(_with_owners, tests, ownership) if ownership else tests

    tests = flatten(await asyncio.gather(*map(load, active)))
    return sorted(tests, key=lambda test: (-test.lost_seconds, -test.flakes, test.test.id))


def _with_owners(tests: Sequence[FlakyTest], ownership: Ownership) -> list[FlakyTest]:
    return [replace(flaky, owners=owners_of_test(flaky.test, ownership)) for flaky in tests]
