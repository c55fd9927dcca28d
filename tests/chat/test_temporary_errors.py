"""A temporary error delays a message. It neither drops the message nor makes it plainer."""

import pytest
from aiohttp import web

from bot.model.errors import Unavailable
from bot.report.report import Report
from tests.fakes import discord as fake_discord
from tests.fakes.github_events import end_run, running
from tests.harness import IN_SLACK

MIGRATIONS = ["team_added_to_org", "org_login_required"]


@pytest.mark.parametrize("code", ["update_failed", "external_channel_migrating", *MIGRATIONS])
def test_a_slack_edit_is_retried_in_its_best_form(repo, slack, laptime, code):
    laptime.ask("subscribe acme/widgets on:commits", IN_SLACK)
    run = running(repo, "test")
    laptime.catch_up()
    end_run(run)
    slack.temporary_error = code
    laptime.poll()
    laptime.deliver(ignore_delays=True)
    assert (slack.calls["chat.update"], slack.posts[0].edits) == (1, [])

    slack.temporary_error = None
    laptime.deliver(ignore_delays=True)

    assert "✅" in slack.posts[0].now.text
    assert "rich_text" in str(slack.posts[0].now.raw)


@pytest.mark.parametrize("code", MIGRATIONS)
def test_a_migration_does_not_close_the_channel(slack, laptime, code):
    slack.temporary_error = code

    with pytest.raises(Unavailable, match=code):
        laptime.call(laptime.app.chats["slack"].post("slack:C1", Report("Hi"), "key"))


@pytest.mark.parametrize(
    "answer",
    [
        lambda: fake_discord.refusal(400, 40004),
        lambda: fake_discord.refusal(403, 40006),
        lambda: fake_discord.refusal(408, 0),
        lambda: web.Response(status=403, text="<html>Blocked</html>", content_type="text/html"),
    ],
    ids=["sending disabled", "feature disabled", "timeout", "a proxy's page"],
)
def test_a_temporary_discord_error_raises_unavailable(discord, laptime, answer):
    poster = laptime.app.chats["discord"]
    posted = laptime.call(poster.post("discord:101", Report("First"), "key"))
    discord.interfere = lambda method, body: answer()

    with pytest.raises(Unavailable):
        laptime.call(poster.edit("discord:101", posted, Report("Second"), "key"))
    with pytest.raises(Unavailable):
        laptime.call(poster.is_member("discord:101", "discord:7"))
