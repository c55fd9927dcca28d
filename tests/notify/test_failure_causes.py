"""A failure's cause decides who is mentioned, and whether and where it is posted."""

import time

import pytest

from bot.model.durations import DAY
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.harness import IN_SLACK

FAIL = job("test", conclusion="failure")
OUTAGE = "OSError: [Errno 28] No space left on device"


@pytest.fixture
def fail(github, repo):
    def run(*tests, log=None, **more):
        failed = repo.run(FAIL, **more)
        if tests or log:
            github.logs.set(failed, "test", log or pytest_output(*tests))
        return failed

    return run


@pytest.fixture
def laptime(configure, start):
    configure('[people]\nauthor = ["slack:U9"]')
    return start()


def test_the_actor_is_mentioned_only_for_failures_they_may_have_caused(repo, slack, laptime, fail):
    flaked = fail("test_race", at=int(time.time()) - DAY)
    flaked.rerun(job("test"), at=int(time.time()) - DAY + 100)
    laptime.ask("subscribe acme/widgets on:failures branch:* mention:actor,S6", IN_SLACK)
    cases = [
        (True, lambda: fail("test_auth")),
        (False, lambda: fail("test_auth", branch="a", event="pull_request")),
        (False, lambda: fail("test_race", branch="b", event="pull_request")),
        (False, lambda: fail(log=OUTAGE, branch="c", event="pull_request")),
        (True, lambda: fail(branch="d", event="pull_request")),
    ]
    for _, make in cases:
        make()
        laptime.notify()

    assert [post.pings for post in slack.posts] == [
        ["<!subteam^S6>", *(["<@U9>"] if pinged else [])] for pinged, _ in cases
    ]
    new, inherited, *_ = (post.text for post in slack.posts)
    assert ("broke main" in new, "test_auth - assert 1 == 2" in new) == (True, True)
    assert ("broke" in inherited, "Probably not this change" in inherited) == (False, True)


def test_on_changes_posts_when_a_failing_workflow_fails_in_a_new_way(
    slack, laptime, fail, new_titles
):
    laptime.ask("subscribe acme/widgets mention:actor", IN_SLACK)
    for tests in ["test_a"], ["test_a"], ["test_a", "test_b"], [], ["test_c"]:
        fail(*tests)

    assert new_titles() == [
        "❌ widgets · CI #1 failed after 1m 0s: broke main",
        "❌ widgets · CI #3 failed after 1m 0s, in a new way",
    ]
    assert [post.pings for post in slack.posts] == [["<@U9>"]] * 2


def test_an_outage_neither_hides_a_break_nor_makes_an_old_one_new(
    github, repo, laptime, fail, new_titles
):
    def lose_a_runner():
        lost = repo.run(job("test", 60, "failure", steps={}))
        github.notes[lost.jobs[0]["id"]] = ["The hosted runner lost communication with the server."]

    laptime.ask("subscribe acme/widgets", IN_SLACK)
    counts = []
    for tests in [], ["test_a"], [], ["test_a"], [], ["test_a", "test_b"]:
        fail(*tests) if tests else lose_a_runner()
        counts.append(len(new_titles()))

    assert counts == [1, 1, 0, 0, 0, 1]


def test_an_outage_with_a_gate_job_is_still_an_incident(github, slack, laptime):
    repos = [github.repo(f"acme/service-{n}") for n in range(6)]
    laptime.ask("subscribe acme/* mention:actor", IN_SLACK)
    for repository in repos:
        gate = job("ci-ok", 4, "failure", created=6, start=8)
        run = repository.run(job("test", 5, "failure", steps={"Set up job": 5}), gate)
        github.logs.set(run, "ci-ok", "Error: a needed job failed")
    laptime.catch_up()

    assert len(slack.posts) <= 2
    assert not any(post.pings for post in slack.posts)


def test_a_failure_matching_two_triggers_mentions_its_author_once(slack, laptime, fail):
    laptime.ask("subscribe acme/widgets on:changes,commits mention:actor", IN_SLACK)
    fail("test_a")
    laptime.catch_up()

    assert [ping for post in slack.posts for ping in post.pings] == ["<@U9>"]


def test_a_digest_dates_a_failure_from_its_own_run_and_not_from_an_outage(laptime, fail):
    fail(log=OUTAGE, at=int(time.time()) - 8000, actor="alice")
    fail("test_a", at=int(time.time()) - 7000, actor="bob")

    text = laptime.text("digest acme/widgets")

    # The outage kept the first commit from being tested.
    assert "test: since run #2, suspects: alice, bob" in text


def test_a_failure_like_the_one_before_is_a_reply_under_the_first(repo, chat, laptime, fail):
    chat.shows_history = True
    chat.command("subscribe acme/widgets on:failures")
    for tests in ["test_a"], ["test_a"], ["test_a"], ["test_b"], ["test_b"], [], []:
        fail(*tests)
    repo.run(job("test"))
    fail("test_b")
    laptime.notify()

    a, b = chat.posts[0].id, chat.posts[3].id
    assert [post.parent for post in chat.posts] == [None, a, a, None, b, None, None, None]
