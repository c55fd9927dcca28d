"""The MCP server, as a coding agent meets it: its start, `wait`, and the size of `why`."""

import asyncio
import gzip
import json
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median

from mcp import Client, StdioServerParameters, stdio_client

from benchmarks.testbed import Row
from tests.checkout import Checkout
from tests.fakes.github_events import end_job
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.harness import ROOT
from tests.live_runs import running

LOGS = ROOT.parent / "shared" / "data" / "logs"
STARTS = 3
POLL_SECONDS = 5


def mcp_server(testbed):
    starts = [asyncio.run(_time_start(testbed)) for _ in range(STARTS)]
    seconds = median(starts)
    yield Row("`laptime mcp`, from start to its tools", f"{seconds:.2f} s", "2.5 s", seconds <= 2.5)
    yield from asyncio.run(_wait(testbed))
    if LOGS.is_dir():
        yield asyncio.run(_why_sizes(testbed))


@asynccontextmanager
async def _connect(testbed):
    server = StdioServerParameters(
        command=str(Path(sys.executable).with_name("laptime")),
        args=["mcp"],
        env=testbed.environment,
        cwd=testbed.directory,
    )
    async with Client(stdio_client(server)) as client:
        yield client


async def _time_start(testbed):
    began = time.monotonic()
    async with _connect(testbed) as client:
        assert (await client.list_tools()).tools
        return time.monotonic() - began


async def _wait(testbed):
    github, repo = testbed.github, testbed.github.repo()
    repo.series([[job("lint", 300), job("test", 600)]] * 10)
    run = running(repo, sha=Checkout(testbed.directory, repo).push())
    async with _connect(testbed) as client:
        waiting = asyncio.create_task(client.call_tool("wait"))
        await _end_of_requests(github)
        first_idle = len(github.log)
        await _end_of_requests(github)
        await _end_of_requests(github)
        idle = github.log[first_idle:]
        # The job fails just after a poll, which is the worst moment.
        end_job(run, "test", "failure")
        github.logs.set(run, "test", pytest_output("test_refresh"))
        failed_at = time.monotonic()
        answer = (await waiting).structured_content
        seconds = time.monotonic() - failed_at
    assert "test_refresh" in answer["failures"][0]["reason"], answer
    free = sum(request.status == 304 for request in idle)
    return (
        Row(
            "`wait`, from a job's failure to its reason", f"{seconds:.1f} s", "10 s", seconds <= 10
        ),
        Row("Two polls with no change", f"{free} of {len(idle)} are 304", "all", free == len(idle)),
    )


async def _end_of_requests(github):
    """Wait for some requests, and then for a second without any."""
    before = len(github.log)
    async with asyncio.timeout(6 * POLL_SECONDS):
        while len(github.log) == before or time.monotonic() - github.log[-1].ended < 1:  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def _why_sizes(testbed):
    testbed.github.latency, sizes = 0, []
    async with _connect(testbed) as client:
        for label in json.loads((LOGS / "labels.json").read_bytes()):
            repo = testbed.github.repo(f"acme/{label['case']}")
            repo.run(job("test"), at=int(time.time()) - 3600)
            run = repo.run(job("test", 600, "failure", steps={}))
            log = gzip.decompress((LOGS / label["case"] / "failed.log.gz").read_bytes())
            testbed.github.logs.set(run, "test", log)
            result = await client.call_tool("why", {"run": run.link})
            assert result.structured_content["failures"][0]["lines"], label["case"]
            sizes.append(len(result.content[0].text))
    measured = f"median {median(sizes):,.0f} characters, at most {max(sizes):,}"
    return Row(f"`why` on {len(sizes)} real logs", measured, "under 4,000", max(sizes) < 4000)
