"""`on:commits`: how soon a failed job is in chat, and what runs in progress cost."""

import random
import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from benchmarks.load import SECRET
from benchmarks.testbed import Row
from tests.fakes.github import TOKEN
from tests.fakes.github_events import end_job, end_run, job_webhook, running
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually

_JOBS = [f"test ({n})" for n in range(20)]
_SETTINGS = '[[subscription]]\nchannel = "slack:C1"\nrepo = "acme/*"\non = "commits"'
_WINDOW, _SCALE = 180, 20
"""This many seconds simulate GitHub's quota hour, and polling is sped up to match."""


def _with_history(repo):
    repo.series([[job(name, 600) for name in _JOBS]] * 20)
    return repo


def failed_job(testbed):
    github, slack, lags = testbed.github, testbed.slack, []
    repo = _with_history(github.repo())
    slack.limits_rates = True
    serve = testbed.serve(_SETTINGS, GITHUB_WEBHOOK_SECRET=SECRET)
    eventually(lambda: any("/runs?" in asked.path for asked in github.log))
    for number in range(40):
        run = running(repo, *_JOBS)
        serve.post("/github/webhook", *github.webhook(run, SECRET))
        eventually(lambda: slack.posts[2 * number :])  # noqa: B023
        time.sleep(1.5)
        hook = job_webhook(run, end_job(run, _JOBS[0], "failure"), SECRET)
        github.logs.set(run, _JOBS[0], "ok\n" * 5000 + pytest_output(f"test_{number}"))
        began = time.monotonic()
        serve.post("/github/webhook", *hook)
        (reply,) = eventually(lambda: slack.posts[2 * number + 1 :])  # noqa: B023
        assert f"test_{number} " in reply.text, reply.text
        lags.append(reply.at - began)
        serve.post("/github/webhook", *github.webhook(end_run(run), SECRET))
    p95 = statistics.quantiles(lags, n=20)[-1]
    yield Row(
        "From a failed job's webhook to its lines in chat, 40 times",
        f"median {statistics.median(lags):.2f} s, p95 {p95:.2f} s",
        "p95 2 s",
        p95 < 2,
    )


def runs_in_progress(testbed):
    github, slack, rng = testbed.github, testbed.slack, random.Random(1)
    repos = [_with_history(github.repo(f"acme/service-{n}")) for n in range(10)]
    old = github.repo("other/asked-about").series([[job("build")]] * 20)
    runs = [running(repo, *_JOBS, workflow="CI") for repo in repos for _ in range(10)]
    github.limit, github.resets_at = 5000, int(time.time()) + _WINDOW
    testbed.serve(_SETTINGS, LAPTIME_POLL_SECONDS=str(60 // _SCALE))
    replies = []
    while time.time() < github.resets_at - 15:
        for run in runs:
            end_job(run, rng.choice(_JOBS))
        replies.append(testbed.ask(f"jobs {old.pop().link}", "1m 0s").seconds)
        time.sleep(9)
    refused, left = (
        sum(asked.status == 403 for asked in github.log),
        github.limit - github.used[TOKEN],
    )
    yield Row(
        f"100 runs in progress on polling alone, an hour's quota in {_WINDOW} s",
        f"{len(slack.posts)} messages, {slack.calls['chat.update']} edits; {refused} "
        f"requests refused; {left / github.limit:.0%} of the quota left; {len(replies)} cold "
        f"commands answered, the slowest in {max(replies) * 1000:.0f} ms",
        "none refused",
        not refused and len(slack.posts) == 100,
    )


def many_runs(testbed):
    github, slack = testbed.github, testbed.slack
    watched = {f"C{n}": github.repo(f"acme/service-{n}") for n in range(100)}
    slack.channels |= {channel: {"is_member": True} for channel in watched}
    table = '[[subscription]]\nchannel = "slack:{}"\nrepo = "{}"\non = "all"\n'
    toml = "".join(table.format(channel, repo.name) for channel, repo in watched.items())
    serve = testbed.serve(toml, GITHUB_WEBHOOK_SECRET=SECRET)
    eventually(lambda: sum("/runs?" in asked.path for asked in github.log) >= 2 * len(watched), 120)
    specs = [job(name) for name in _JOBS[:5]]
    began, cpu = time.monotonic(), _cpu_seconds(serve)
    runs = [repo.run(*specs) for repo in watched.values() for _ in range(10)]

    with httpx.Client(verify=False, timeout=20) as client, ThreadPoolExecutor(16) as senders:

        def send(run):
            body, headers = github.webhook(run, SECRET)
            return client.post(f"{serve.url}/github/webhook", content=body, headers=headers)

        assert {answer.status_code for answer in senders.map(send, runs)} == {202}
    eventually(lambda: len(slack.posts) >= len(runs) or time.sleep(0.2), 600)

    seconds = slack.posts[-1].at - began
    yield Row(
        "1,000 runs over 100 repositories, posted",
        f"{seconds:.0f} s, {_cpu_seconds(serve) - cpu:.0f} s of it CPU",
        "30 s",
        seconds < 30,
    )


def _cpu_seconds(serve):
    return float(re.search(r"(?m)^process_cpu_seconds_total (.*)", serve.get("/metrics").text)[1])
