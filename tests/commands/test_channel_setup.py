"""Test the commands that add, list and remove a channel's subscriptions and digests."""

import re
import time

import pytest

from bot.model.errors import LaptimeError
from bot.model.subscription import Subscription
from tests.fakes.github_world import job
from tests.harness import IN_SLACK


def test_the_confirmation_says_what_will_be_posted_and_how_often(repo, chat, laptime):
    repo.series(
        [
            [job("a", conclusion=conclusion)]
            for conclusion in ("success", "failure", "failure", "success")
        ],
        branch="release/1",
    )

    reply = chat.command("subscribe acme/widgets on:failures branch:release/*,!release/0")

    assert not reply.private
    assert "whenever a run fails.\nThat is for branch release/* other than release/0." in reply.text
    assert "Last week that would have been about 2 messages." in reply.text
    assert re.search("To stop: /ci(-channel)? unsubscribe 1", reply.text)


def test_subscribing_checks_the_repository_and_the_channel_first(repo, slack, discord, laptime):
    slack.channels["C2"]["is_member"] = False
    discord.granted = 1024

    replies = {
        "no access rule": slack.command("subscribe acme/nope"),
        "/invite @Laptime": slack.command("subscribe acme/widgets", channel="C2"),
        "Give it: Send Messages, Embed Links": discord.command("schedule acme/widgets"),
    }

    assert all(words in reply.text and reply.private for words, reply in replies.items())
    assert laptime.ask("subscriptions").title == "No subscriptions or digests"


def test_subscribing_requires_a_token(repo, environment, start):
    environment(GITHUB_TOKEN="")

    with pytest.raises(LaptimeError, match="takes a token"):
        start().ask("subscribe acme/widgets", IN_SLACK)


def test_a_digest_uses_the_callers_time_zone_in_slack_unless_one_is_named(repo, slack, laptime):
    assert "every day at 09:00 Asia/Tokyo" in slack.command("schedule acme/widgets").text
    assert (
        "every Friday at 17:00 Europe/Berlin"
        in slack.command("schedule acme/* at:5pm tz:europe/berlin every:fri").text
    )
    assert "Removed 2 digests" in slack.command("unschedule all").text


def test_only_a_channels_own_entries_can_be_removed_and_none_from_the_settings(
    repo, slack, laptime
):
    from_file = Subscription("slack:C1", "acme/widgets", from_settings=True)
    laptime.call(laptime.state.subscriptions.sync_from_settings([from_file], [], int(time.time())))
    slack.command("subscribe acme/widgets on:all")
    slack.command("subscribe ACME/widgets on:all")

    assert "2 subscriptions" in slack.command("subscriptions").text
    assert "from the settings file" in slack.command("subscriptions").text
    assert "can only be removed there" in slack.command("unsubscribe 1").text
    assert "No subscription here matches 2" in slack.command("unsubscribe 2", channel="C2").text
    assert "Removed 1 subscription" in slack.command("unsubscribe acme/widgets").text


def test_unsubscribing_drops_pending_messages(repo, slack, laptime):
    slack.command("subscribe acme/widgets on:all")
    repo.run()
    laptime.poll()

    slack.command("unsubscribe 1")
    laptime.deliver()

    assert slack.posts == []


def test_a_confirmation_points_out_an_older_subscription_and_a_mistyped_workflow(
    repo, slack, laptime
):
    repo.run(workflow="Tests")
    slack.command("subscribe acme/widgets on:all")

    text = slack.command("subscribe acme/widgets workflow:Tetss").text

    assert "To end that: /ci unsubscribe 1" in text
    assert "Did you mean Tests?" in text


def test_unsubscribing_from_one_repository_drops_only_its_messages(github, repo, slack, laptime):
    other = github.repo("acme/gadgets")
    slack.command("subscribe acme/widgets,acme/gadgets on:all")
    repo.run()
    other.run()
    laptime.poll()

    slack.command("unsubscribe acme/widgets")
    laptime.deliver()

    assert ["acme/gadgets" in post.text for post in slack.posts] == [True]


def test_subscriptions_lists_what_is_muted(repo, slack, laptime):
    repo.run()
    laptime.ask("mute 2h repo:acme/widgets workflow:ci", IN_SLACK)

    report = laptime.ask("subscriptions", IN_SLACK)

    assert [mute["repo_id"] for mute in report.data["mutes"]] == [repo.id]
    assert "CI in acme/widgets · for another " in laptime.text("subscriptions", IN_SLACK)
