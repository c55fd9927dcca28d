"""Delivery keeps messages in order and retries after chat and GitHub errors."""

import time

import pytest

from bot.model.caller import Caller
from tests.fakes import discord as fake_discord
from tests.fakes import slack as fake_slack
from tests.fakes.github import failure
from tests.fakes.github_world import job
from tests.fakes.loopback import eventually


def chat_error(chat, status):
    if chat.platform == "slack":
        return fake_slack.refusal(
            "ratelimited" if status == 429 else "fatal_error", status, **{"Retry-After": "1"}
        )
    return fake_discord.answer({"retry_after": 0.1}, status, Via="1.1 fake")


def deliver_all(laptime):
    eventually(lambda: laptime.deliver(ignore_delays=True) or not laptime.pending_count())


def retry_after_failing_for(laptime, seconds=20):
    laptime.clock.advance(seconds)
    laptime.deliver(ignore_delays=True)


@pytest.fixture
def subscribed(repo, chat, laptime):
    chat.command("subscribe acme/widgets on:all")


@pytest.mark.parametrize("status", [429, 503])
def test_a_chat_error_delays_messages_and_keeps_their_order(
    repo, chat, laptime, subscribed, status
):
    refusals = [chat_error(chat, status)]
    chat.interfere = lambda method, message: (
        refusals.pop() if refusals and "post" in method.lower() else None
    )
    repo.run()
    repo.run()

    laptime.poll()
    deliver_all(laptime)

    assert (refusals, [post.text[:17] for post in chat.posts]) == (
        [],
        ["✅ widgets · CI #1", "✅ widgets · CI #2"],
    )


@pytest.mark.parametrize("status", [429, 500])
def test_a_github_error_delays_a_message(github, repo, slack, laptime, status):
    slack.command("subscribe acme/widgets on:all")
    repo.run()
    laptime.poll()
    github.interfere = lambda request: (
        failure(status, retry_after=0) if "/jobs" in request.path else None
    )
    laptime.deliver()
    assert slack.posts == []

    github.interfere = lambda request: None
    deliver_all(laptime)

    assert ["Total run time 1m 0s" in post.text for post in slack.posts] == [True]


@pytest.mark.parametrize("reads_history", [True, False])
def test_a_post_whose_response_was_lost_repeats_only_without_history_access(
    repo, chat, laptime, subscribed, reads_history
):
    if chat.platform == "slack":
        chat.scopes |= {"channels:history"} if reads_history else set()
    else:
        chat.shows_history, chat.remembers_nonces = reads_history, False
    losses = [chat_error(chat, 503)]
    chat.after_post = lambda: losses.pop() if losses else None
    repo.run()

    laptime.poll()
    deliver_all(laptime)

    assert len(chat.posts) == (1 if reads_history else 2)


def test_discords_nonce_prevents_the_repeat(repo, discord, laptime):
    discord.command("subscribe acme/widgets on:all")
    losses = [chat_error(discord, 503)]
    discord.after_post = lambda: losses.pop() if losses else None
    repo.run()

    laptime.poll()
    deliver_all(laptime)

    assert len(discord.posts) == 1


def test_a_closed_channel_pauses_alone_says_why_and_loses_nothing(repo, chat, laptime, subscribed):
    chat.command("subscribe acme/widgets on:all", channel=chat.other_channel)
    whole = chat.channels.copy()
    (chat.channels.pop if chat.platform == "slack" else chat.channels.remove)(chat.channel)
    repo.run()
    laptime.notify()

    assert [post.channel for post in chat.posts] == [chat.other_channel]
    assert "paused: " in chat.command("subscriptions").text
    assert "paused" not in chat.command("subscriptions", channel=chat.other_channel).text

    chat.channels = whole
    laptime.deliver(ignore_delays=True)
    assert [post.channel for post in chat.posts] == [chat.other_channel, chat.channel]
    assert "paused" not in chat.command("subscriptions").text


def test_a_notification_that_is_rejected_as_rich_goes_out_plain(repo, chat, laptime, subscribed):
    chat.rejects_rich = True
    repo.run()

    laptime.notify()

    assert ["Total run time 1m 0s" in post.text for post in chat.posts] == [True]


def test_a_repository_that_turns_private_is_no_longer_reported(repo, chat, laptime, subscribed):
    repo.run()
    laptime.poll()
    repo.visibility = "private"

    deliver_all(laptime)

    assert chat.posts == []


def test_a_run_deleted_before_it_is_read_is_still_reported(repo, slack, laptime):
    laptime.ask("subscribe acme/widgets on:all", Caller("slack:C1", "slack:U1"))
    repo.run()
    laptime.poll()
    repo.runs.clear()

    laptime.deliver()
    assert slack.posts == []
    retry_after_failing_for(laptime)

    assert ["deleted before Laptime could read its jobs" in post.text for post in slack.posts] == [
        True
    ]


def test_a_stuck_message_lets_other_workflows_past_but_never_its_own_fix(
    github, repo, slack, laptime
):
    slack.command("subscribe acme/widgets")
    now, failing = int(time.time()), job("build", conclusion="failure")
    broke = repo.run(failing, at=now - 63)
    repo.run(at=now - 62)
    repo.run(failing, at=now - 61, workflow="Docs")
    github.interfere = lambda request: failure(500) if f"{broke.id}/jobs" in request.path else None
    laptime.notify()
    github.interfere = lambda request: None
    laptime.deliver(ignore_delays=True)
    assert [post.text[:17] for post in slack.posts] == [
        "❌ widgets · Docs ",
        "❌ widgets · CI #1",
        "✅ widgets · CI #2",
    ]


def test_a_message_that_is_always_rejected_does_not_close_its_channel_for_good(
    repo, slack, laptime
):
    slack.command("subscribe acme/widgets on:all")
    refusal = fake_slack.refusal
    slack.interfere = lambda method, m: refusal("odd") if "CI #" in m.get("text", "") else None
    repo.run()
    repo.run(workflow="Docs")
    laptime.poll()

    for _ in range(10):
        laptime.sql("UPDATE pauses SET retry_at = 0")
        laptime.deliver()

    assert [post.text[:16] for post in slack.posts] == ["✅ widgets · Docs"]


def test_a_temporary_403_only_delays_a_message(github, repo, slack, laptime):
    slack.command("subscribe acme/widgets on:all")
    repo.run()
    laptime.poll()
    github.interfere = lambda request: failure(403, "Resource protected by SAML enforcement")
    laptime.deliver()

    github.interfere = lambda request: None
    deliver_all(laptime)

    assert len(slack.posts) == 1


def test_a_message_for_a_repository_that_stays_missing_is_dropped(github, repo, slack, laptime):
    slack.command("subscribe acme/widgets on:all")
    repo.run()
    laptime.poll()
    github.repos.clear()
    laptime.deliver()
    retry_after_failing_for(laptime, 800)
    assert laptime.pending_count() == 1
    retry_after_failing_for(laptime, 200)
    assert (laptime.pending_count(), slack.posts) == (0, [])
