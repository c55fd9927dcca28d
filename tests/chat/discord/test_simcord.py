"""The Discord adapter against simcord, a simulator written by others."""

from contextlib import asynccontextmanager
from functools import partial

import pytest
import simcord

from bot.app import open_app
from bot.chat.discord.api import new_client
from bot.chat.in_flight import InFlight
from bot.chat.platforms import chats_by_name, open_platforms
from bot.cli.settings_file import load_settings
from bot.commands.dispatch import Dispatcher
from tests.fakes.github_world import job


@pytest.fixture(autouse=True)
def token(environment):
    environment(DISCORD_TOKEN="simulated")


@asynccontextmanager
async def simulated():
    """Not a fixture: simcord has to be left in the task that entered it."""
    settings = load_settings()
    async with (
        open_platforms(settings) as (platform,),
        open_app(settings, chats_by_name([platform])) as app,
    ):
        client = new_client(settings)
        # simcord swaps the client's HTTP layer, which a command tree takes hold of when made.
        client.setup_hook = partial(
            platform.make_listener(Dispatcher(app), InFlight()).attach, client
        )
        platform.chat._client = client
        async with simcord.run(client) as env:
            guild = env.create_guild()
            channel, member = (
                guild.create_text_channel("ci"),
                guild.add_member(env.create_user("asker")),
            )
            yield member, channel


async def test_a_command_a_button_and_a_page_turn_are_accepted(repo):
    run = repo.run(*(job(f"{n} " + "*_" * 70, conclusion="failure") for n in range(90)))

    async with simulated() as (member, channel):
        summary = (await member.slash(channel, "ci run", run=run.link)).response
        table = (await member.click(summary, label="All jobs")).response
        await member.click(table, label="Next")

        assert (summary.ephemeral, summary.embeds[0].title) == (True, "❌ CI #1 failed after 1m 0s")
        assert table.embeds[0].footer.text == "Page 2 of 5"


async def test_files_typed_options_and_autocomplete_are_accepted(repo):
    link = repo.run().link

    async with simulated() as (member, channel):
        chart = (await member.slash(channel, "ci timeline", run=link, public=True)).response
        table = (await member.slash(channel, "ci jobs", run=link, csv=True, sort="name")).response
        choices = await member.autocomplete(channel, "ci run", "run", "wid")

        assert not chart.ephemeral
        assert [attachment.filename for attachment in chart.attachments] == ["chart.png"]
        assert [attachment.filename for attachment in table.attachments] == ["jobs-1.csv"]
        assert [choice["value"] for choice in choices] == ["acme/widgets"]
