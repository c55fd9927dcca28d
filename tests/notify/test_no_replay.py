"""Old results are not announced again, and downtime produces a single catch-up message."""

import time

import pytest

from bot.model.durations import DAY, HOUR
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job, noisy
from tests.harness import IN_SLACK


@pytest.mark.parametrize("earlier", ["", "on:all"])
def test_a_new_subscription_does_not_replay_an_old_slowdown(
    repo, slack, laptime, new_titles, earlier
):
    times = noisy((600, 25), (900, 18))
    repo.series([[job("test", t)] for t in times[:25]], until=int(time.time()) - DAY)
    if earlier:
        laptime.ask(f"subscribe acme/widgets {earlier}", IN_SLACK)
    repo.series([[job("test", t)] for t in times[25:-1]])
    laptime.poll()
    laptime.sql("UPDATE messages SET state = 'sent'")
    laptime.ask("subscribe acme/widgets on:slow", IN_SLACK)

    repo.run(job("test", times[-1]))
    new_titles()

    assert [post.text for post in slack.posts if "slowdown" in post.text] == []


@pytest.mark.parametrize(("on", "every"), [("all,slow", 0), ("changes,slow,commits", HOUR)])
def test_a_repository_that_appeared_during_downtime_is_one_catch_up(
    github, repo, slack, start, on, every
):
    laptime = start()
    laptime.ask(f"subscribe acme/* on:{on}", IN_SLACK)
    laptime.poll()
    laptime.sql(
        f"UPDATE subscriptions SET since = since - {8 * DAY}",
        f"UPDATE facts SET value = value - {7 * DAY} WHERE name LIKE 'listed %'",
    )
    young = github.repo("acme/young")
    jobs = (
        [job("test", t, "failure" if 60 < n < 70 else "success")]
        for n, t in enumerate(noisy((600, 130), (900, 20)))
    )
    for run in young.series(jobs, every=every, until=int(time.time()) - 1000)[61:70]:
        github.logs.set(run, "test", pytest_output(f"test_{run.number}"))

    laptime = start()
    for _ in range(4):
        laptime.notify()

    assert [post.text.splitlines()[0] for post in slack.posts] == ["Catching up: 150 runs finished"]
