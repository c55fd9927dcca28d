"""Reports on many runs leave the event loop free. These tests count calls, and use no clock."""

import re
import sys
import time
from collections import Counter
from contextlib import contextmanager

import pytest

from bot.model.durations import DAY
from bot.model.schedule import Schedule
from tests.fakes.github_world import job

RUNS, FEW_JOBS, MANY_JOBS = 8, 6, 36
PURE_CODE = re.compile(r"bot\.(model|report|features(?!.*\.load_))\b")


@contextmanager
def calls_on_the_loop(laptime):
    """Count the calls of analysis, model and report code that the event loop's thread makes."""
    calls = Counter()

    def record(frame, event, _):
        module = frame.f_globals.get("__name__", "")
        if event == "call" and PURE_CODE.match(module):
            calls[f"{module}.{frame.f_code.co_name}"] += 1

    async def profile_with(function):
        sys.setprofile(function)

    laptime.call(profile_with(record))
    try:
        yield calls
    finally:
        laptime.call(profile_with(None))


def assert_no_work_for_each_job(small, large):
    assert small.total(), "The profiler saw nothing"
    extra = large - small
    assert extra.total() < MANY_JOBS - FEW_JOBS, extra.most_common(8)


@pytest.fixture
def repos(github):
    """Name two repositories that differ only in how many jobs a run has."""
    sizes = {"acme/small": FEW_JOBS, "acme/large": MANY_JOBS}
    for name, size in sizes.items():
        jobs = [job(f"test ({n})", 100, start=5) for n in range(size)]
        github.repo(name).series([jobs] * RUNS)
    return list(sizes)


@pytest.mark.parametrize(
    "command",
    [
        "digest {} days:7",
        "digest {} csv:yes",
        "cost {} days:7 csv:yes",
        "flaky {} csv:yes",
        "queues {} csv:yes",
        "advise {}",
        "trend {}",
        "compare {} since:#5",
        "slowest {}",
        "runs {}",
    ],
)
def test_a_report_does_no_work_for_each_job_on_the_event_loop(repos, start, command):
    laptime = start()
    for name in repos:
        laptime.ask(command.format(name))
    # A new process has the cache, but no figures that the first answers left in memory.
    laptime = start()
    counts = []
    for name in repos:
        with calls_on_the_loop(laptime) as calls:
            laptime.ask(command.format(name))
        counts.append(calls)

    assert_no_work_for_each_job(*counts)


def test_a_scheduled_digest_does_no_work_for_each_job_on_the_event_loop(repos, slack, start):
    start().ask(f"digest {','.join(repos)}")
    laptime = start()
    counts, now = [], int(time.time())
    at = time.strftime("%H:%M", time.gmtime(now - 120))
    for name in repos:
        schedule = Schedule("slack:C1", (name,), since=now - DAY // 2, at=at, tz="UTC")
        laptime.call(laptime.state.subscriptions.add_schedule(schedule))
        laptime.tick(now)
        with calls_on_the_loop(laptime) as calls:
            laptime.deliver()
        assert name in slack.posts[-1].text
        counts.append(calls)

    assert_no_work_for_each_job(*counts)


def test_a_reply_is_fitted_to_the_platform_off_the_event_loop(repos, chat, laptime):
    with calls_on_the_loop(laptime) as calls:
        reply = chat.command("runs acme/large")

    assert f"#{RUNS}" in reply.text
    assert calls
    assert "bot.report.fitting.shrink_to_fit" not in calls
