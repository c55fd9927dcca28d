"""Many repositories, watched by polling alone."""

import bisect
import random
import time

from benchmarks.testbed import Row
from tests.fakes.github import TOKEN
from tests.fakes.loopback import eventually

_WINDOW = 180
"""This many seconds simulate GitHub's quota hour, with the quota scaled to match."""


def five_hundred_repositories(testbed):
    github, rng = testbed.github, random.Random(1)
    repos = [github.repo(f"acme/service-{n}") for n in range(500)]
    for repo in repos:
        repo.series([[], []])
    github.limit = 5000
    testbed.serve('[[subscription]]\nchannel = "slack:C1"\nrepo = "acme/*"')

    def spent_after_a_round():
        """Wait until every repository is polled, and return the quota used so far."""
        start = len(github.log)

        def polled():
            return {asked.path for asked in github.log[start:] if "/actions/runs?" in asked.path}

        eventually(lambda: len(polled()) >= len(repos) or time.sleep(0.2), 200)
        time.sleep(2)
        return github.used[TOKEN]

    first, second = spent_after_a_round(), spent_after_a_round()
    yield Row(
        "500 idle repositories",
        f"{first} requests charged for the first round, {second - first} for the next",
        "free when idle",
        first == second,
    )

    github.used[TOKEN], github.limit = 0, 5000 * _WINDOW // 3600
    github.resets_at, replies = int(time.time()) + _WINDOW, []
    while time.time() < github.resets_at - 20:
        for repo in rng.sample(repos, 200):
            repo.run()
        replies.append(testbed.ask(f"jobs {rng.choice(repos).runs[0].link}", "1m 0s").seconds)
        time.sleep(20)
    moments, left = sorted(asked.began for asked in github.log), github.limit - github.used[TOKEN]
    busiest = max(bisect.bisect(moments, moment + 60) - n for n, moment in enumerate(moments))
    refused = sum(asked.status == 403 for asked in github.log)
    yield Row(
        "The same, with more new runs than the quota can follow",
        f"at most {busiest} requests a minute and {github.max_in_flight} at once; {refused} "
        f"refused; {left / github.limit:.0%} of the quota left; {len(replies)} cold commands "
        f"answered, the slowest in {max(replies) * 1000:.0f} ms",
        "900 a minute, none refused",
        busiest <= 900 and not refused,
    )
