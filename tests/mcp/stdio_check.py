"""Call every tool of a `laptime` program with the official MCP client, over stdio.

`script/check-install` runs this module as a program, with the path of an installed `laptime`.
"""

import asyncio
import json
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters, stdio_client

from tests.checkout import Checkout
from tests.fakes.github import FakeGitHub
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.harness import ROOT, base_environment, variables_for

CALLS = {
    "wait": ({}, "failures"),
    "why": ({"run": "HEAD"}, "failures"),
    "status": ({}, "broken"),
    "run": ({"run": "HEAD", "workflow": "CI"}, "slowest"),
    "tests": ({"run": "HEAD"}, "headline"),
    "flaky": ({}, "headline"),
    "advise": ({"days": 7}, "headline"),
    "whatif": ({"name": "lint", "drop": True}, "headline"),
}
"""For each tool, its arguments and a key that must not be empty."""


async def call_every_tool(program, github, directory):
    repo = github.repo()
    repo.series([[job("lint"), job("test", 300)]] * 3)
    run = repo.run(job("lint"), job("test", 9, "failure"), sha=Checkout(directory, repo).push())
    github.logs.set(run, "test", pytest_output("test_refresh"))
    environment = base_environment(directory) | variables_for(github)
    # The checkout is left out of the path, so that the program uses its own copy of the package.
    environment["PYTHONPATH"] = str(ROOT / "tests" / "guard")
    server = StdioServerParameters(
        command=str(program), args=["mcp"], env=environment, cwd=directory
    )
    answers = {}
    async with Client(stdio_client(server, sys.__stderr__)) as client:
        for tool in (await client.list_tools()).tools:
            assert tool.annotations.read_only_hint, tool.name
            arguments, key = CALLS[tool.name]
            result = await client.call_tool(tool.name, arguments)
            assert not result.is_error, result.content
            assert json.loads(result.content[0].text) == result.structured_content
            assert result.structured_content[key], result.structured_content
            answers[tool.name] = result.structured_content
    assert answers.keys() == CALLS.keys()
    return answers


if __name__ == "__main__":
    with FakeGitHub() as github, tempfile.TemporaryDirectory() as directory:
        answers = asyncio.run(call_every_tool(Path(sys.argv[1]), github, Path(directory)))
    sys.stdout.write(f"The MCP server answers {', '.join(answers)}\n")
