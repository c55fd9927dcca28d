"""Polling finds every finished run and stays within GitHub's quota."""

import time
from functools import partial

import pytest

from bot.github.quota import MAX_REQUESTS_PER_MINUTE, Quota, poll_interval
from bot.model.durations import DAY
from bot.notify.ingest import ingest
from bot.notify.poll import Poller
from tests.fakes.github import TOKEN, failure
from tests.fakes.github_world import job
from tests.harness import IN_SLACK


@pytest.fixture
def busy(repo):
    """A repository with three pages of runs in the last month."""
    repo.series([[job("build")]] * 250, until=int(time.time()) - DAY)
    return repo


def test_polling_an_idle_repository_asks_one_address_and_costs_no_quota(
    github, repo, laptime, new_titles
):
    repo.series([[job("build")]] * 5)
    laptime.ask("subscribe acme/widgets", IN_SLACK)
    new_titles()
    spent, github.log = github.used[TOKEN], []

    for _ in range(20):
        new_titles()

    assert github.used[TOKEN] == spent
    assert [(request.path, request.status) for request in github.log] == [
        ("/repos/acme/widgets/actions/runs?per_page=100", 304)
    ] * 20


def test_what_finished_while_laptime_was_down_is_caught_up_past_one_page(repo, slack, start):
    start().ask("subscribe acme/widgets on:all", IN_SLACK)
    for _ in range(130):
        repo.run()

    start().notify()

    assert [post.text.splitlines()[0] for post in slack.posts] == ["Catching up: 130 runs finished"]


def test_an_unfinished_run_is_followed_off_the_first_page(repo, laptime, new_titles):
    laptime.ask("subscribe acme/widgets on:failures", IN_SLACK)
    slow = repo.run(status="in_progress", at=int(time.time()) - DAY)
    new_titles()
    for _ in range(110):
        repo.run(branch="other")
    new_titles()

    slow.finish(job("build", conclusion="failure"))

    assert len(new_titles()) == 1


def test_the_sweep_finds_a_rerun_of_an_old_run(busy, laptime, new_titles):
    laptime.ask("subscribe acme/widgets on:all", IN_SLACK)
    assert [title for _ in range(5) for title in new_titles()] == []

    busy.runs[3].rerun(job("build", 5))

    assert [title for _ in range(20) for title in new_titles()] == [
        "✅ widgets · CI #4 passed in 5s"
    ]


def test_polling_stops_short_of_the_quota_that_commands_need(github, repo, laptime, new_titles):
    laptime.ask("subscribe acme/widgets on:all", IN_SLACK)
    github.used[TOKEN] = 4100
    new_titles()
    run, github.log = repo.run(), []

    assert (new_titles(), github.log) == ([], [])
    assert laptime.data(f"run {run.link}")["total_seconds"] == 60


def test_the_interval_stretches_so_that_the_quota_lasts():
    def interval(remaining, cost):
        return poll_interval(60, cost, [Quota(limit=5000, remaining=remaining, resets_at=3000)], 0)

    assert interval(4900, 500) == 60
    assert interval(3000, 10) == 60
    assert interval(3000, 500) == 750
    assert interval(900, 500) == 3000


def test_the_rate_limit_counts_the_second_list_of_a_poll_with_new_results(github, laptime):
    for number in range(100):
        github.repo(f"acme/service-{number}")
    laptime.ask("subscribe acme/*", IN_SLACK)
    poller, began, github.log = Poller(laptime.app, partial(ingest, laptime.app)), time.time(), []

    for second in range(7):
        laptime.clock.set(began + second)
        laptime.call(poller.step())
        laptime.call(poller.tasks.wait())

    lists = [asked.path for asked in github.log if "/actions/runs?" in asked.path]
    assert len(lists) == 2 * len(set(lists))
    assert 4 <= len(lists) / (MAX_REQUESTS_PER_MINUTE / 60) <= 7


def test_one_repository_that_fails_holds_up_no_other(github, repo, laptime, new_titles):
    other = github.repo("acme/other")
    laptime.ask("subscribe acme/widgets,acme/other on:all", IN_SLACK)
    repo.run(workflow="Mine")
    other.run(workflow="Theirs")
    github.interfere = lambda request: failure(403, "No") if "widgets" in request.path else None
    assert new_titles() == ["✅ other · Theirs #1 passed in 1m 0s"]

    github.interfere = lambda request: None
    laptime.poll(look_up=True)

    assert new_titles() == ["✅ widgets · Mine #1 passed in 1m 0s"]


def test_runs_that_match_no_subscription_are_not_followed_off_the_first_page(
    github, repo, slack, laptime
):
    slack.command("subscribe acme/widgets")
    unapproved = {"fork": True, "event": "pull_request", "conclusion": "action_required"}
    repo.series([[]] * 250, every=60, empty=True, **unapproved)
    laptime.poll()
    github.log.clear()

    laptime.poll()

    assert [asked.path for asked in github.log if "/runs/" in asked.path] == []
