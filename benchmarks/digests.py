"""How quickly `serve` answers webhooks while it computes large digests."""

import statistics
import time

import httpx

from benchmarks.load import SECRET
from benchmarks.scale import fill_cache
from benchmarks.testbed import Row

_DIGESTS = 8
_RUNS_A_WEEK = 400
_TARGET_SECONDS = 0.25
_TIMEOUT_SECONDS = 300


def webhooks_during_digests(testbed):
    github, slack = testbed.github, testbed.slack
    large = fill_cache(testbed, "acme/large", _RUNS_A_WEEK, weeks=3, steps_a_job=15)
    # A private repository's event is written to the cache too, which the digests are reading.
    watched = github.repo("acme/watched", "private")
    settings = '[[subscription]]\nchannel = "slack:C2"\nrepo = "acme/watched"\non = "failures"'
    serve = testbed.serve(settings, GITHUB_WEBHOOK_SECRET=SECRET, LAPTIME_ALLOW="acme/*")
    command = f"digest {large.name} days:7"
    testbed.ask(command, f"{_RUNS_A_WEEK} runs")

    with httpx.Client(verify=False, timeout=20) as client:

        def time_webhook():
            time.sleep(0.1)
            body, headers = github.webhook(watched.run(), SECRET)
            began = time.monotonic()
            answer = client.post(f"{serve.url}/github/webhook", content=body, headers=headers)
            assert answer.status_code == 202
            return time.monotonic() - began

        idle = [time_webhook() for _ in range(20)]
        began = time.monotonic()
        asked = [slack.send_command(command, user=f"U{n + 1}") for n in range(_DIGESTS)]
        busy = []
        while not all(number in slack.replies for number in asked):
            assert time.monotonic() < began + _TIMEOUT_SECONDS, serve.log
            busy.append(time_webhook())

    replies = [slack.replies[number] for number in asked]
    assert all(f"{_RUNS_A_WEEK} runs" in reply.text for reply in replies), replies[0].text
    yield Row(
        "Webhooks while eight digests of 20,000 jobs are computed",
        f"the slowest of {len(busy)} in {max(busy) * 1000:,.0f} ms, "
        f"median {statistics.median(busy) * 1000:,.0f} ms "
        f"({statistics.median(idle) * 1000:,.0f} ms when idle); "
        f"all digests answered in {max(reply.at for reply in replies) - began:.1f} s",
        "250 ms",
        max(busy) < _TARGET_SECONDS,
    )
