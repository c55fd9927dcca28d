"""A failed attempt is diagnosed once, and every message about it reads the stored result."""

import asyncio
import threading
import time

import pytest
from aiohttp import web

from bot.model.durations import DAY, MINUTE
from tests.fakes.github_events import running
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.harness import IN_SLACK

FAIL = job("test", conclusion="failure")
MISSING_PACKAGE = "npm error 404 Not Found - GET https://registry.example/left-pad - Not found"


@pytest.fixture
def laptime(configure, start):
    configure('[people]\nauthor = ["slack:U9"]\nalice = ["slack:U7"]\nbob = ["slack:U8"]')
    return start()


@pytest.fixture
def fail(github, repo):
    def run(log, where=repo, **options):
        failed = where.run(FAIL, **options)
        github.logs.set(failed, "test", log)
        return failed

    return run


def pings(chat):
    return [post.pings for post in chat.posts]


def test_a_slow_log_delays_a_message_by_at_most_ten_seconds_and_then_edits_it(
    repo, slack, laptime, fail
):
    repo.run(job("test"), at=int(time.time()) - 600)
    laptime.ask("subscribe acme/widgets mention:actor,S6", IN_SLACK)
    requested, released = threading.Event(), threading.Event()

    async def slow_log(request):
        requested.set()
        await asyncio.to_thread(released.wait, 20)
        return web.Response(text=f"{pytest_output('test_auth')}\n##[error]Process completed.")

    fail(slow_log)
    laptime.poll()
    ingested_at = laptime.clock()
    diagnosing = asyncio.run_coroutine_threadsafe(laptime.diagnose(), laptime.loop)
    assert requested.wait(10)
    laptime.clock.set(ingested_at)
    laptime.deliver(diagnose=False)
    assert not slack.posts

    laptime.clock.set(ingested_at + 9)
    laptime.deliver(diagnose=False)
    (post,) = slack.posts
    assert ("did not arrive in time" in post.text, post.pings) == (True, ["<!subteam^S6>"])

    released.set()
    diagnosing.result(20)
    laptime.deliver(ignore_delays=True)
    assert ("test_auth" in post.now.text, "in time" in post.now.text) == (True, False)
    # An edit notifies nobody, so the suspect is mentioned in a reply.
    assert [(reply.parent, reply.pings) for reply in slack.posts[1:]] == [(post.id, ["<@U9>"])]


def test_a_message_that_is_delivered_later_keeps_the_stored_verdict(slack, laptime, fail):
    laptime.ask("subscribe acme/widgets", IN_SLACK)
    failed = fail(pytest_output("test_race"))
    laptime.poll()
    laptime.call(laptime.diagnose())
    failed.rerun(job("test", 20))
    laptime.notify()

    assert "flaky" not in slack.posts[0].text
    link = f"https://github.com/acme/widgets/actions/runs/{failed.id}/attempts/1"
    assert "Probably flaky" in laptime.text(f"why {link}")


def test_a_pending_message_with_no_requested_diagnosis_gets_one_at_delivery(slack, laptime, fail):
    laptime.ask("subscribe acme/widgets", IN_SLACK)
    fail(pytest_output("test_auth"))
    laptime.poll()
    laptime.sql("DELETE FROM diagnoses", "DELETE FROM diagnosis_readers")
    laptime.deliver()

    assert "test_auth" in slack.posts[0].text
    assert laptime.sql("SELECT count(novelty) FROM diagnoses") == [(1,)]


@pytest.mark.parametrize(("mute", "failures"), [(True, 1), (False, 31)])
def test_muted_and_merged_messages_cost_no_diagnosis(laptime, fail, mute, failures):
    laptime.ask("subscribe acme/widgets on:failures", IN_SLACK)
    if mute:
        laptime.ask("mute", IN_SLACK)
    for _ in range(failures):
        fail(pytest_output("test_auth"))
    laptime.notify()

    assert laptime.sql("SELECT count(*), count(failures) FROM diagnoses") == [(failures, 0)]


def test_a_flaky_test_that_breaks_for_good_is_posted_again_with_a_mention(
    repo, slack, laptime, fail
):
    log, yesterday = pytest_output("test_race"), int(time.time()) - DAY
    fail(log, at=yesterday).rerun(job("test"), at=yesterday + 100)
    laptime.ask("subscribe acme/widgets mention:actor", IN_SLACK)
    for actor in "alice", "bob", "bob", "bob":
        fail(log, actor=actor)
        laptime.notify()

    first, second = slack.posts
    assert ("Probably flaky" in first.text, first.pings) == (True, [])
    assert ("probably not a flake" in second.text, second.pings) == (True, ["<@U7>"])


@pytest.mark.parametrize(
    ("earlier_authors", "expected"),
    [(["alice"], ["<@U7>", "<@U8>"]), (["alice", "carol", "dave"], [])],
)
def test_authors_whose_runs_have_not_ended_are_mentioned_unless_there_are_too_many(
    repo, slack, laptime, fail, earlier_authors, expected
):
    repo.run(job("test"), at=int(time.time()) - 600)
    laptime.ask("subscribe acme/widgets mention:actor", IN_SLACK)
    for author in earlier_authors:
        running(repo, "test", actor=author, at=int(time.time()) - 300)
    fail(pytest_output("test_auth"), actor="bob")
    laptime.notify()

    assert pings(slack) == [expected]


def test_a_schedules_actor_is_not_mentioned(slack, laptime, fail):
    laptime.ask("subscribe acme/widgets mention:actor", IN_SLACK)
    fail(pytest_output("test_auth"), event="schedule")
    laptime.notify()

    assert pings(slack) == [[]]


def test_one_signature_in_seven_repositories_is_one_incident_to_its_end(
    github, slack, laptime, fail
):
    *affected, broken = [github.repo(f"acme/service{n}") for n in range(8)]
    laptime.ask("subscribe acme/* mention:actor", IN_SLACK)
    for repository in affected:
        fail(MISSING_PACKAGE, repository)
    laptime.catch_up()
    fail(pytest_output("test_real"), broken)
    laptime.catch_up()

    incident = slack.posts[2]
    assert pings(slack) == [["<@U9>"], ["<@U9>"], [], ["<@U9>"]]
    assert "7 workflows failed in the same way" in incident.now.text

    fail(MISSING_PACKAGE, affected[0])
    for repository in affected:
        repository.run(job("test"))
    laptime.catch_up()
    assert (len(slack.posts), "seems to be over" in incident.now.text) == (4, True)


def test_one_signature_spread_over_more_than_ten_minutes_is_no_incident(
    github, slack, laptime, fail
):
    repos = [github.repo(f"acme/service{n}") for n in range(3)]
    laptime.ask("subscribe acme/*", IN_SLACK)
    for repository in repos:
        fail(MISSING_PACKAGE, repository, at=int(laptime.clock()))
        laptime.catch_up()
        laptime.clock.advance(7 * MINUTE)

    assert [post.text[0] for post in slack.posts] == ["❌"] * 3


def test_an_outage_larger_than_a_backlog_is_one_incident_to_its_end(github, slack, laptime):
    repos = [github.repo(f"acme/service{n}") for n in range(33)]
    laptime.ask("subscribe acme/* mention:actor", IN_SLACK)
    for repository in repos:
        repository.run(job("test", 5, "failure", steps={"Set up job": 5}))
    laptime.catch_up()
    assert (pings(slack), "33 workflows failed" in slack.posts[1].now.text) == ([[], []], True)

    for repository in repos:
        repository.run(job("test"))
    laptime.catch_up()
    assert (len(slack.posts), "seems to be over" in slack.posts[1].now.text) == (2, True)
