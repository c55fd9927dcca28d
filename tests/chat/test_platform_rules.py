"""Slack and Discord rules that affect a new installation: permissions, limits and channels."""

import pytest

from bot.commands.table import COMMANDS
from tests.fakes import discord_guild
from tests.fakes.discord_messages import tree_size
from tests.fakes.github_world import job
from tests.fakes.slack import refusal

SECRET = "The secret plan"


@pytest.fixture
def allowed(github, environment):
    environment(LAPTIME_ALLOW="acme/*")
    repo = github.repo("acme/secret", "private")
    repo.run(title=SECRET)
    return repo


def test_allow_works_in_a_direct_message_with_the_bot_and_in_no_other(allowed, slack, laptime):
    slack.channels["D7"] = {}

    assert SECRET in slack.command("run acme/secret", channel="D1").text
    assert "no access rule" in slack.command("run acme/secret", channel="D7").text


def test_allow_covers_a_subscription_in_that_direct_message(allowed, slack, laptime):
    slack.command("subscribe acme/secret on:all", channel="D1")
    allowed.run(title=SECRET, ago=0)

    laptime.notify()

    assert [(post.channel, SECRET in post.text) for post in slack.posts] == [("D1", True)]


def test_a_private_channel_is_told_to_invite_the_bot_if_that_would_help(allowed, slack, laptime):
    there, missing, other = (
        slack.command(f"run {name}", channel="CUNSEEN").text
        for name in ("acme/secret", "acme/absent", "other/secret")
    )

    assert ("/invite @Laptime" in there, "/invite" in other) == (True, False)
    assert there.replace("secret", "absent") == missing


def test_sharing_and_charts_use_the_web_api(repo, slack, laptime):
    private = slack.command(f"timeline {repo.run(job('a'), job('b')).link}")
    shared = slack.click(private, "Share")

    assert [(reply.private, list(reply.files)) for reply in (private, shared)] == [
        (True, ["chart.png"]),
        (False, ["chart.png"]),
    ]
    assert (slack.calls["chat.postEphemeral"], slack.calls["chat.postMessage"]) == (1, 1)


@pytest.mark.parametrize("code", ["not_in_channel", "fatal_error"])
def test_the_response_url_is_used_when_the_web_api_refuses(repo, slack, laptime, code):
    slack.interfere = lambda method, _: refusal(code) if method.startswith("chat.") else None

    private = slack.command(f"timeline {repo.run().link}")
    shared = slack.click(private, "Share")

    assert (private.private, "Timeline of CI #1" in private.text) == (True, True)
    assert shared.raw["response_type"] == "in_channel"


@pytest.mark.parametrize(
    ("roles", "granted", "words"),
    [
        ({"55": False}, 0, "@role 55 will ping nobody"),
        ({}, 0, "has no role 55"),
        ({"55": True}, 0, None),
        ({"55": False}, discord_guild.MENTION_EVERYONE, None),
    ],
)
def test_a_role_that_would_ping_nobody_is_named(repo, discord, laptime, roles, granted, words):
    discord.guild.roles = roles
    discord.guild.granted |= granted

    text = discord.command("subscribe acme/widgets mention:<@&55>").text

    assert words in text if words else "ping nobody" not in text


def test_a_forum_cannot_be_subscribed(repo, discord, laptime):
    discord.guild.kinds["101"] = discord_guild.FORUM

    assert "is a forum, which takes no" in discord.command("subscribe acme/widgets").text


def test_both_commands_are_within_discords_limits(discord, laptime):
    main, channel, menu = discord.tree

    assert (main["name"], channel["name"], menu["name"]) == ("ci", "ci-channel", "Explain this run")
    assert {option["name"] for option in channel["options"]} == {
        *("subscribe", "unsubscribe", "schedule", "unschedule", "subscriptions", "mute", "repo")
    }
    listed = len(main["options"]) + len(channel["options"])
    assert listed == sum(command.surfaces == "all" for command in COMMANDS)
    for command in main, channel:
        assert len(command["options"]) <= 25
        assert tree_size(command) <= 8000


def test_hints_in_discord_name_the_channel_command(repo, discord, laptime):
    for command, hint in [
        ("why", "as in /ci why owner/repo, or set a default with /ci-channel repo owner/repo"),
        ("watch actor:octocat", "/ci-channel subscribe"),
        ("subscriptions", "/ci-channel subscribe or /ci-channel schedule"),
        ("subscribe acme/widgets", "/ci-channel unsubscribe 1"),
        ("schedule acme/widgets", "/ci-channel unschedule 1"),
        ("unsubscribe 9", "/ci-channel subscriptions"),
        ("mute 2h", "/ci-channel mute off"),
        ("help", "/ci-channel subscribe"),
        ("help mute", "For example: /ci-channel mute 2h"),
        ("help why", "For example: /ci why"),
    ]:
        assert hint in discord.command(command).text, command


def test_a_thread_can_be_subscribed_with_only_thread_permissions(repo, discord, laptime):
    discord.guild.kinds["102"] = discord_guild.THREAD
    discord.guild.granted = discord_guild.VIEW | 1 << 14 | 1 << 38

    assert "Subscribed" in discord.command("subscribe acme/widgets", channel="102").text
