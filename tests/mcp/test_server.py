"""The MCP server, through the official client."""

import asyncio
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp import Client

from bot.app import open_app
from bot.cli.settings_file import load_settings
from bot.commands.dispatch import Dispatcher
from bot.commands.table import COMMANDS
from bot.mcp import server
from bot.mcp.content import tool_content
from bot.mcp.tools import TOOLS
from bot.report.report import Report
from tests.checkout import Checkout
from tests.fakes.clock import FakeSleep
from tests.fakes.github import after
from tests.fakes.github_events import end_job
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.live_runs import running
from tests.mcp.stdio_check import call_every_tool


@pytest.fixture
def sleep(clock):
    return FakeSleep(clock)


@pytest.fixture
def connect(github, clock, sleep):
    @asynccontextmanager
    async def client():
        async with (
            open_app(load_settings(), clock=clock, sleep=sleep) as app,
            Client(server.build_server(Dispatcher(app))) as connected,
        ):
            yield connected

    return client


async def test_every_tool_answers_over_stdio(github, tmp_path):
    answers = await call_every_tool(Path(sys.executable).with_name("laptime"), github, tmp_path)

    assert answers["wait"]["state"] == "failed"
    assert answers["why"]["failures"][0]["diagnosis"] == "new"
    assert answers["wait"]["failures"][0]["lines"] == answers["why"]["failures"][0]["lines"]
    assert "untrusted" in answers["why"]["untrusted"]


@pytest.mark.parametrize("name", ["run", "why"])
async def test_the_content_is_the_commands_json(github, repo, connect, cli, name):
    repo.series([[job("lint"), job("test", 9)]] * 2)
    run = repo.run(job("lint"), job("test", 9, "failure"))
    github.logs.set(run, "test", pytest_output("test_refresh"))
    printed = (await asyncio.to_thread(cli, name, run.link, "--json")).json

    async with connect() as client:
        result = await client.call_tool(name, {"run": run.link})

    assert printed.items() <= result.structured_content.items()


async def test_why_explains_head_or_says_that_it_does_not(repo, connect, tmp_path):
    checkout = Checkout(tmp_path, repo)
    repo.run(sha=(sha := checkout.push()))
    other = repo.run(job("test", 9, "failure"), branch="other", actor="colleague")

    async with connect() as client:
        pushed = (await client.call_tool("why")).structured_content
        checkout.commit()
        unpushed = (await client.call_tool("why")).structured_content

    assert (sha[:7] in pushed["headline"], pushed["failures"]) == (True, [])
    assert unpushed["run"]["id"] == other.id
    assert "has not been pushed" in str(unpushed["notes"])


async def test_wait_returns_at_its_timeout_and_then_at_the_first_failure(
    github, repo, connect, sleep, tmp_path
):
    repo.series([[job("lint", 300), job("test", 600)]] * 6)
    run = running(repo, sha=Checkout(tmp_path, repo).push())
    github.logs.set(run, "lint", "")
    sleep.after(60, lambda: end_job(run, "test", "failure"))

    async with connect() as client:
        first = (await client.call_tool("wait")).structured_content
        waited = sleep.slept
        second = (await client.call_tool("wait", {"run": run.id, "timeout": 99})).structured_content

    assert (first["state"], first["failures"]) == ("running", [])
    assert 30 < waited <= 50
    assert first["remaining_seconds"] == pytest.approx(490, abs=30)
    assert (second["state"], second["failures"][0]["name"]) == ("failed", "test")
    assert sleep.slept <= 65


async def test_no_tool_reads_a_local_file_or_writes_anywhere(github, repo, connect, tmp_path):
    files = ["failed.log", "usage.txt", "junit.xml"]
    for name in files:
        (tmp_path / name).write_text(pytest_output("test_refresh"))
    run = repo.run(job("lint"), job("test", 9, "failure"))
    Checkout(tmp_path, repo)
    methods, opened, recording = set(), [], [True]
    github.interfere = lambda request: methods.add(request.method)
    sys.addaudithook(
        lambda event, args: recording and event == "open" and opened.append(str(args[0]))
    )
    before = set(tmp_path.iterdir())

    async with connect() as client:
        for tool in TOOLS:
            assert tool.command in COMMANDS
            # `watch` stores a watch only in chat.
            assert tool.command.is_read_only or tool.name == "wait"
            target = tool.options[0].name
            calls = [{target: path} for name in files for path in (name, str(tmp_path / name))]
            calls += [
                {target: run.link, option.name: files[0]}
                for option in tool.command.options
                if option.kind == "text"
            ]
            for arguments in calls:
                await client.call_tool(tool.name, arguments)
            for name in "csv", "chart", "durations", "base", "public":
                refusal = await client.call_tool(tool.name, {target: run.link, name: "new.png"})
                assert f"has no argument “{name}”" in refusal.content[0].text
    recording.clear()

    assert not [path for path in opened if path.endswith(tuple(files))]
    assert set(tmp_path.iterdir()) - before == {tmp_path / "data"}
    assert methods == {"GET"}


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("rerun", {}, "The tools are wait, why"),
        ("why", {"rnu": "HEAD"}, "Did you mean run?"),
        ("why", {"run": ["a", "b"]}, "run: takes one value"),
        ("why", {"run": "HEAD"}, "Give a link to the commit"),
        ("wait", {"timeout": "20m"}, "timeout: takes a whole number"),
        ("flaky", {}, "Name one"),
    ],
)
async def test_an_error_names_the_fix(connect, name, arguments, message):
    async with connect() as client:
        result = await client.call_tool(name, arguments)

    assert result.is_error
    assert message in result.content[0].text


async def test_a_slow_call_ends_before_the_client_gives_up(github, connect, monkeypatch):
    monkeypatch.setattr(server, "CALL_TIMEOUT_SECONDS", 0.05)
    github.interfere = lambda request: after(0.3)

    async with connect() as client:
        result = await client.call_tool("advise", {"repos": "acme/widgets"})

    assert "call it again" in result.content[0].text


def test_long_lists_are_cut_and_counted_but_an_edit_stays_whole():
    edits = [{"new": ["a", "b"]}, {"new": ["c"]}]
    advice = [{"tests": ["a", "b", "c"], "edits": edits}] * 4

    content = tool_content(Report("Advice", data={"advice": advice, "unread": []}), top=1)

    assert content["advice"] == [{"tests": ["a"], "edits": edits}]
    assert (content["top"], content["omitted"]) == (1, {"advice": 3, "advice[].tests": 2})
