"""Test log downloads: their limits, what is stored, and the fallbacks when one fails."""

import asyncio
import gzip
import random
import subprocess
import sys
import tracemalloc

import pytest
from aiohttp import web

from bot.features.failures.load_failures import MAX_DIAGNOSED_JOBS, find_failures
from bot.history.logs import MAX_LOG_DOWNLOADS
from bot.model.caller import TERMINAL_USER
from tests.fakes.github import TOKEN, after, missing_permission
from tests.fakes.github_logs import as_log, pytest_output
from tests.fakes.github_world import job

REFRESH = pytest_output("test_refresh")
PASSING = b"2026-01-01T00:00:00.0000000Z tests/test_app.py::test_other PASSED\n" * 1000
DISTANT_LINE = "A line far from the failure"
SECRETS = ("ghp_" + "a1B2" * 9, "hunter2hunter2")
LEAKING = pytest_output(
    "test_push", error=f"401 for {SECRETS[0]} at https://ci:{SECRETS[1]}@db.test/x"
)


async def endless(request):
    while True:
        yield PASSING


async def dripping(request):
    while True:
        yield b"still here\n"
        await asyncio.sleep(0.05)


@pytest.fixture
def single_failure(laptime):
    def ask(run):
        (found,) = laptime.data(f"why {run.link}")["failures"]
        return found

    return ask


def test_a_log_is_fetched_once_and_without_the_token(github, add_run, single_failure, laptime):
    run = add_run(REFRESH)

    async def ask_concurrently():
        asking = (asyncio.to_thread(single_failure, run) for _ in range(3))
        return await asyncio.gather(*asking)

    first, *others = asyncio.run(ask_concurrently())

    assert others == [first, single_failure(run)]
    assert github.logs.downloads == [run.jobs[0]["id"]]
    assert [request.token for request in github.log if request.path.endswith("/logs")] == [TOKEN]


def test_credentials_in_a_log_or_an_annotation_reach_neither_chat_nor_disk(
    github, add_run, chat, laptime
):
    run = add_run(
        f"{DISTANT_LINE}\n" + "tests/test_app.py::test_other PASSED\n" * 100 + LEAKING,
        job("e2e", 9, "failure"),
    )
    github.notes[run.jobs[1]["id"]] = [f"Error: denied for {SECRETS[0]}"]

    reply = chat.command(f"why {run.link}")
    more = chat.click(reply, "More lines")
    laptime.close()

    files = laptime.app.settings.data_dir.iterdir()
    disk = b"".join(path.read_bytes() for path in files if path.is_file()).decode("latin-1")
    for place in (str(reply.raw), str(more.raw), disk):
        assert "test_push" in place
        assert "denied for" in place
        assert not [secret for secret in (*SECRETS, DISTANT_LINE) if secret in place]


def test_a_log_that_cannot_be_read_is_reported_with_the_reason(
    add_run, single_failure, monkeypatch
):
    monkeypatch.setattr("bot.history.log_reading.MAX_LOG_BYTES", 600_000)
    add_run(REFRESH)

    for log, missing in (
        (endless, "so its end was not read"),
        (PASSING * 20, "so its end was not read"),
        (random.Random(1).randbytes(100_000), "is not text"),
        (b"", "shows no failure"),
        (lambda _: web.Response(status=503), "could not be read"),
        (lambda _: web.Response(status=302, headers={"Location": "/on"}), "could not be read"),
    ):
        found = single_failure(add_run(log, pr=7))
        assert missing in found["missing"]
        assert (found["step"], found["lines"], found["diagnosis"]) == ("Run pytest", [], "unknown")


def test_a_line_of_20_mb_does_not_hide_the_failure(add_run, single_failure):
    found = single_failure(add_run("x" * 20_000_000 + "\n" + REFRESH))

    assert found["tests"] == ["tests/test_app.py::test_refresh"]
    assert max(map(len, found["lines"])) <= 200


def test_a_compressed_log_is_decompressed_incrementally(github, add_run, single_failure):
    run = add_run(REFRESH)
    body = gzip.compress(b"x" * 30_000_000 + b"\n" + as_log(run.jobs[0], REFRESH), 6)
    github.logs.set(
        run, "test", lambda _: web.Response(body=body, headers={"Content-Encoding": "gzip"})
    )
    single_failure(add_run(REFRESH, workflow="Warm-up"))

    tracemalloc.start()
    try:
        found, (_, peak) = single_failure(run), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert found["tests"] == ["tests/test_app.py::test_refresh"]
    assert peak < 15_000_000


@pytest.mark.parametrize("log", [dripping, lambda _: after(60)], ids=["dripping", "silent"])
def test_a_slow_log_times_out_and_is_retried_later(github, repo, add_run, laptime, log):
    run = add_run({"test": log, "lint": REFRESH})

    async def missing_reasons(seconds):
        history = laptime.app.history(TERMINAL_USER)
        which = await history.run(repo.id, run.id, None)
        found = await find_failures(history, *which, timeout_seconds=seconds)
        return {failure.job.name: failure.missing_reason for failure in found.jobs}

    laptime.ask(f"why {run.link} name:lint")
    assert laptime.call(missing_reasons(2)) == {
        "lint": "",
        "test": "The log did not arrive in time.",
    }
    github.logs.set(run, "test", REFRESH)
    assert laptime.call(missing_reasons(30)) == {"lint": "", "test": ""}


def test_an_expired_log_falls_back_to_the_annotations(github, add_run, single_failure):
    run = add_run(REFRESH)
    github.logs.expired.add(run.jobs[0]["id"])
    github.notes[run.jobs[0]["id"]] = ["Process completed with exit code 1.", "KeyError: 'exp'"]

    found = single_failure(run)

    assert (found["reason"], "expired" in found["missing"]) == ("KeyError: 'exp'", True)


def test_a_refusal_names_the_permission(github, add_run, single_failure):
    github.interfere = lambda request: (
        missing_permission("actions=read") if request.path.endswith("/logs") else None
    )

    assert "actions=read" in single_failure(add_run(REFRESH))["missing"]


@pytest.mark.parametrize(
    ("variables", "why"),
    [({"LAPTIME_READ_LOGS": "false"}, "turned off"), ({"GITHUB_TOKEN": ""}, "Set GITHUB_TOKEN")],
)
def test_no_log_is_requested_when_disabled_or_without_a_token(
    github, add_run, environment, start, variables, why
):
    environment(**variables)

    assert why in start().text(f"why {add_run(REFRESH).link}")
    assert not [request for request in github.log if request.path.endswith("/logs")]


def test_the_logs_read_for_one_answer_are_bounded_and_unread_jobs_are_unknown(
    github, add_run, laptime
):
    matrix = {f"test ({n})": REFRESH for n in range(MAX_DIAGNOSED_JOBS + 2)}
    for workflow in ("CI", "More"):
        add_run(matrix, workflow=workflow)
        add_run(matrix, workflow=workflow, pr=7, sha="c" * 40)

    failures = laptime.data("why acme/widgets#7")["failures"]

    assert len(github.logs.downloads) == MAX_LOG_DOWNLOADS
    assert sum(bool(failure["lines"]) for failure in failures) <= 2 * MAX_DIAGNOSED_JOBS
    assert {failure["diagnosis"] for failure in failures if not failure["lines"]} == {"unknown"}


def test_a_run_that_passed_loads_neither_state_nor_the_log_reader(add_run):
    command = [sys.executable, "-X", "importtime", "-m", "bot", "run", add_run().link, "--json"]

    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert "bot.features.failures.load_failures" in imported
    assert ("sqlalchemy" in imported, "bot.logs" in imported) == (False, False)
