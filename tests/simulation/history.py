"""An in-memory stand-in for `History`, fast enough to diagnose thousands of failures.

Logs go through the real parser. `tests/features/failures/test_verdicts.py` covers the real
`History` and the requests that it makes.
"""

from fnmatch import fnmatchcase
from functools import cache
from itertools import islice
from types import SimpleNamespace

from bot.model.excerpt import Excerpt
from bot.model.failure import Flake, LogResult
from bot.model.run import PullDetails
from bot.model.suspects import Suspect
from tests.logs import builders

_EQUAL_FIELDS = ("workflow_id", "branch", "event", "head_repo_id", "sha", "number", "actor")


@cache
def parse(outputs):
    """Parse a log whose failed steps are given as pairs of a command and its output."""
    steps = (builders.step(output, command, at=at) for at, (command, output) in enumerate(outputs))
    return builders.read(builders.job(*steps))


class SimulatedHistory:
    """Answers with what GitHub would show at the simulation's current time."""

    anonymous = False
    artifacts = SimpleNamespace(disabled_reason="The simulation has no test reports.")

    def __init__(self, repository):
        self._repository = repository
        self._flakes = {}

    def now(self):
        return self._repository.now

    async def codeowners(self, repo):
        return ""

    async def compute(self, work, *args):
        return work(*args)

    async def cached_runs(self, repo, query, limit):
        wanted = [(name, value) for name in _EQUAL_FIELDS if (value := getattr(query, name))]
        runs = reversed(self._repository.listed_runs.values())
        for name, value in wanted:
            runs = _with_value(runs, name, value)
        return list(islice((run for run in runs if _matches(run, query)), limit))

    async def search(self, repo, query, limit, page_size=None):
        return await self.cached_runs(repo, query, limit)

    async def with_jobs(self, repo, runs, steps=False):
        return [self._repository.runs[run.id] for run in runs]

    async def read_log(self, repo, run, job, deadline, find_pass=None):
        return LogResult(parse(self._repository.logs[job.id]))

    async def annotations(self, repo, run, job):
        return ["The run was canceled by @someone."]

    async def read_annotations(self, repo, run, job):
        return Excerpt()

    async def pull_request(self, repo, number):
        return PullDetails("", "", True, "main", self._repository.pull_authors[number])

    async def commits_between(self, repo, good_sha, bad_sha):
        commit, commits = self._repository.commits[bad_sha], []
        while commit and commit.sha != good_sha:
            commits.append(Suspect(commit.author, commit.sha))
            commit = commit.parent
        return commits[::-1] if commit else []

    async def mark_flake(self, run, job):
        excerpt = parse(self._repository.logs[job.id])
        flake = Flake(job.id, "", job.completed_at, excerpt.signature, excerpt.failed_tests)
        self._flakes.setdefault(job.name, {})[job.id] = flake

    async def flakes(self, run, job, since):
        flakes = self._flakes.get(job.name, {}).values()
        return [flake for flake in flakes if flake.ended_at >= since]


def _with_value(runs, name, value):
    return (run for run in runs if getattr(run, name) == value)


def _matches(run, query):
    return (
        (not query.before or run.sort_key < query.before)
        and query.run_id in (None, run.id)
        and query.ref_family in (None, run.series.branch)
        and (not query.conclusions or run.conclusion in query.conclusions)
        and (not query.statuses or run.status in query.statuses)
        and (not query.events or run.event in query.events)
        and not any(fnmatchcase(run.event, event) for event in query.excluded_events)
    )
