"""The fake GitHub's endpoint that re-runs a run's failed jobs."""

from aiohttp import web

from bot.model.durations import DAY
from tests.fakes.github_shapes import iso
from tests.fakes.github_world import job

_MAX_ATTEMPTS = 51
_REPEATED = ("failure", "timed_out", "cancelled")


class FakeReruns:
    def __init__(self, clock):
        self.clock = clock
        self.started = []
        """The id of the run of each request that started an attempt. `run.finish` ends it."""
        self.requests = []
        """The id of the run of every request."""
        self.may_write = True
        """Whether the credential has Actions: write."""
        self.loses_reply = lambda: False
        """Whether to answer a request that took effect with a gateway error."""

    def answer(self, run):
        if not self.may_write:
            headers = {"x-accepted-github-permissions": "actions=write"}
            return _refusal("Resource not accessible by personal access token", headers)
        if not run:
            return None
        self.requests.append(run.id)
        facts = run.facts
        failed = [
            job(row["name"], status="queued")
            for row in run.jobs
            if row["run_attempt"] == facts["run_attempt"] and row["conclusion"] in _REPEATED
        ]
        if facts["status"] != "completed":
            return _refusal("This workflow is already running")
        if facts["created_at"] < iso(self.clock() - 30 * DAY):
            return _refusal("Unable to retry this workflow run because it was created long ago")
        if not failed or facts["run_attempt"] >= _MAX_ATTEMPTS:
            return _refusal("This workflow run cannot be retried")
        run.rerun(*failed, at=int(self.clock()), status="queued")
        self.started.append(run.id)
        return web.Response(status=502) if self.loses_reply() else web.json_response({}, status=201)


def _refusal(message, headers=None):
    return web.json_response({"message": message}, status=403, headers=headers)
