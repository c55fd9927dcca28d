"""The fake GitHub's artifacts. A download is a redirect to the storage host that logs use."""

import io
import itertools
import zipfile
from datetime import datetime
from xml.sax.saxutils import quoteattr

from aiohttp import web

from tests.fakes.github_shapes import iso

_RESULT_TAGS = {
    "passed": "",
    "failed": "<failure/>",
    "skipped": "<skipped/>",
    "flaky": "<flakyFailure/>",
    "timed out": '<failure message="TimeoutError: no answer"/>',
    "crashed": '<error type="builtins.NameError" message="x is not defined"/>',
    "retried after a timeout": '<flakyFailure type="TimeoutError"/>',
}


def junit(tests, suite="pytest", file="tests/test_app.py"):
    """Write a JUnit report. `tests` maps each name to its seconds, its result, or both."""
    cases = []
    for name, value in tests.items():
        values = value if isinstance(value, tuple) else (value,)
        seconds = next((item for item in values if not isinstance(item, str)), 1)
        result = next((item for item in values if isinstance(item, str)), "passed")
        module = file.removesuffix(".py").replace("/", ".")
        cases.append(
            f"<testcase classname={quoteattr(module)} name={quoteattr(name)} "
            f'file={quoteattr(file)} time="{seconds}">{_RESULT_TAGS[result]}</testcase>'
        )
    return f'<testsuites><testsuite name="{suite}">{"".join(cases)}</testsuite></testsuites>'


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return buffer.getvalue()


class FakeArtifacts:
    def __init__(self, logs):
        self._logs = logs
        self._ids = itertools.count(7_000_000_001)
        self._rows = {}

    def add(self, run, name, content, job=None, **raw):
        """Upload an artifact as the last act of a job, or of the run, and return its id.

        Text is one report in a zip, a dict is the zip's files, and bytes are sent as they are. A
        function answers the storage host's request, as for a log. `raw` overrides JSON fields.
        """
        content = {"junit.xml": content} if isinstance(content, str) else content
        body = zipped(content) if isinstance(content, dict) else content
        ended = max(
            row["completed_at"]
            for row in run.jobs
            if job in (None, row["name"]) and row["completed_at"]
        )
        created_at = iso(datetime.fromisoformat(ended).timestamp() - 1)
        number = raw.pop("id", None) or next(self._ids)
        url = f"{run.repo.api}/repos/{run.repo.name}/actions/artifacts/{number}"
        self._logs.bodies[number] = body
        self._rows[number] = {
            "id": number,
            "node_id": f"MDg6{number}",
            "name": name,
            "size_in_bytes": len(body) if isinstance(body, bytes) else 1000,
            "url": url,
            "archive_download_url": f"{url}/zip",
            "expired": False,
            "digest": None,
            "created_at": created_at,
            "updated_at": created_at,
            "expires_at": None,
            "workflow_run": {
                "id": run.id,
                "repository_id": run.repo.id,
                "head_repository_id": run.facts.get("head_repository", {}).get("id", run.repo.id),
                "head_branch": run.facts["head_branch"],
                "head_sha": run.facts["head_sha"],
            },
            **raw,
        }
        return number

    def delete_all(self, run):
        """Remove a run's artifacts, as "Re-run all jobs" does."""
        for row in self.listed(run.repo, run):
            del self._rows[row["id"]]

    @property
    def downloads(self):
        """The id of each artifact that the storage host was asked for."""
        return [number for number in self._logs.downloads if number in self._rows]

    def listed(self, repo, run=None):
        rows = (
            row
            for row in self._rows.values()
            if row["workflow_run"]["repository_id"] == repo.id
            and (run is None or row["workflow_run"]["id"] == run.id)
        )
        return sorted(rows, key=lambda row: -row["id"])

    def redirect(self, request, repo, number):
        row = self._rows.get(int(number))
        if not row or row["workflow_run"]["repository_id"] != repo.id:
            return None
        if "Authorization" not in request.headers:
            return web.json_response({"message": "Requires authentication"}, status=401)
        if row["expired"]:
            return web.json_response({"message": "Artifact has expired"}, status=410)
        return self._logs.storage_redirect(request, row["id"])
