"""The fake GitHub's logs: a redirect from the API to a storage host of its own."""

import inspect
import secrets
from datetime import UTC, datetime
from textwrap import dedent

from aiohttp import web

from tests.fakes.loopback import Server

EXIT = "##[error]Process completed with exit code 1."
_NO_BLOB = "<?xml version='1.0'?><Error><Code>BlobNotFound</Code></Error>"


def pytest_output(*tests, error="assert 1 == 2"):
    """Return what pytest prints last when these tests of tests/test_app.py fail."""
    failed = (f"FAILED tests/test_app.py::{name} - {error}" for name in tests)
    heading, count = "=== short test summary info ===", f"{len(tests)} failed, 412 passed"
    return "\n".join((heading, *failed, f"=== {count} in 9.21s ==="))


def as_log(row, output):
    """Put a tool's output in the runner's format, as that of a job's last step."""
    step = (row["steps"] or [row])[-1]
    began, ended = step["started_at"], step["completed_at"] or step["started_at"]
    command = step["name"].removeprefix("Run ").partition("\n")[0]
    heading = [f"##[group]Run {command}", f"\x1b[36;1m{command}\x1b[0m", "##[endgroup]"]
    body = dedent(output).strip("\n").split("\n") + (
        [EXIT] if row["conclusion"] == "failure" else []
    )
    lines = [(began, line) for line in ("Current runner version: '2.330.0'", *heading)]
    lines += [(ended, line) for line in (*body, "Post job cleanup.")]
    return ("\ufeff" + "".join(f"{_stamp(at)} {line}\n" for at, line in lines)).encode()


def _stamp(iso):
    return datetime.fromisoformat(iso).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.1234567Z")


class FakeLogs:
    def __init__(self):
        self.bodies, self.expired = {}, set()
        self.downloads = []
        """The id of each job whose log the storage host was asked for."""
        self._storage = None

    def set(self, run, name, log):
        """Give the latest job of this name its log, and return the job's id.

        Text is its last step's output, and bytes are the whole log. A function is given the
        storage host's request, and returns a response or is an async generator of chunks.
        """
        row = next(row for row in reversed(run.jobs) if row["name"] == name)
        self.bodies[row["id"]] = as_log(row, log) if isinstance(log, str) else log
        return row["id"]

    def redirect(self, request, job):
        if "Authorization" not in request.headers:
            return web.json_response(
                {"message": "Must have admin rights to Repository."}, status=403
            )
        if job["id"] in self.expired:
            return web.json_response({"message": "Gone"}, status=410)
        if job["id"] not in self.bodies or job["status"] != "completed":
            return web.Response(status=404, text=_NO_BLOB, content_type="application/xml")
        return self.storage_redirect(request, job["id"])

    def storage_redirect(self, request, number):
        self._storage = self._storage or _Storage(self, request.get_extra_info("sslcontext"))
        link = f"{self._storage.url}/{number}?sig={self._storage.signature}"
        return web.Response(status=302, headers={"Location": link})

    def close(self):
        if self._storage:
            self._storage.__exit__()
            assert not self._storage.violations


class _Storage(Server):
    def __init__(self, logs, tls):
        super().__init__(tls)
        self._logs, self.signature = logs, secrets.token_hex(8)

    async def handle(self, request):
        if "Authorization" in request.headers or request.query.get("sig") != self.signature:
            self.violations.append(
                f"{request.path}: credentials were sent, or the link was changed"
            )
            return web.Response(status=403, text="<Error/>", content_type="application/xml")
        self._logs.downloads.append(job_id := int(request.path[1:]))
        body = self._logs.bodies[job_id]
        if isinstance(body, bytes):
            return web.Response(body=body, content_type="text/plain")
        answer = body(request)
        if not inspect.isasyncgen(answer):
            return await answer if inspect.isawaitable(answer) else answer
        response = web.StreamResponse(headers={"Content-Type": "text/plain"})
        await response.prepare(request)
        try:
            async for chunk in answer:
                await response.write(chunk)
        except ConnectionError:
            await answer.aclose()
        return response
