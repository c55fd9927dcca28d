"""Receives Discord's commands, clicks, mentions and autocomplete requests, and answers them."""

import asyncio
import contextlib
import json
import logging
from collections.abc import Callable, Mapping
from functools import partial

import discord
from aiohttp.typedefs import Handler
from discord import app_commands

from bot.chat.discord.api import signed_in_client, translate_errors
from bot.chat.discord.embeds import Message, as_edit, message_variants
from bot.chat.discord.invite import missing_permissions
from bot.chat.discord.mentions import parent_scopes, read_mention
from bot.chat.discord.poster import REFUSAL_ERRORS, DiscordChat
from bot.chat.discord.tree import command_groups
from bot.chat.in_flight import InFlight
from bot.chat.mentions import answer_mention
from bot.chat.posting import log_and_ignore, render_chart, send_with_fallback
from bot.commands.buttons import decode
from bot.commands.definition import Command, Option, Request
from bot.commands.dispatch import Dispatcher
from bot.commands.parsing import parse_arguments
from bot.commands.pasted_links import EXPLAIN_LABEL, request_from_message
from bot.commands.suggestions import suggest
from bot.model.caller import Caller
from bot.model.errors import BadToken, LaptimeError, Unavailable

_CONNECT_TIMEOUT_SECONDS = 30


class DiscordListener:
    """Discord sends each event to every open gateway, so only the leader opens one."""

    leader_only = True

    def __init__(self, chat: DiscordChat, dispatcher: Dispatcher, in_flight: InFlight) -> None:
        self.routes: dict[str, Handler] = {}
        self._chat = chat
        self._dispatcher = dispatcher
        self._in_flight = in_flight
        self._connected = asyncio.Event()
        self._client: discord.Client | None = None
        self._gateway: asyncio.Task[None] | None = None
        self._login_refused = False
        self._bot_id = 0

    async def start(self) -> None:
        # After 1,000 logins in a day Discord resets the token, so a refusal is final.
        if self._login_refused or (self._gateway and not self._gateway.done()):
            return
        await self.close()
        self._client = await signed_in_client(self._dispatcher.app.settings)
        await self.attach(self._client)
        self._gateway = asyncio.create_task(self._stay_connected(self._client))
        connected = asyncio.create_task(self._connected.wait())
        try:
            either = [self._gateway, connected]
            await asyncio.wait(
                either, timeout=_CONNECT_TIMEOUT_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            connected.cancel()
        if not await self.is_alive():
            raise (BadToken if self._login_refused else Unavailable)(
                "Cannot connect to Discord's gateway. Check DISCORD_TOKEN and DISCORD_GATEWAY_URL."
            )

    async def attach(self, client: discord.Client) -> None:
        """Register the slash commands and the context menu, and listen to the client's events."""
        assert client.user
        self._bot_id = client.user.id
        tree = app_commands.CommandTree(client)
        name = self._dispatcher.app.settings.command
        for group in command_groups(name, self._on_command, self._on_autocomplete):
            tree.add_command(group)
        tree.add_command(
            app_commands.ContextMenu(name=EXPLAIN_LABEL, callback=self._on_context_menu)
        )
        for handler in self.on_interaction, self.on_connect, self.on_resumed, self.on_disconnect:
            client.event(handler)
        client.event(self.on_message)
        async with translate_errors():
            await tree.sync()

    async def is_alive(self) -> bool:
        return self._connected.is_set() and bool(self._gateway and not self._gateway.done())

    async def close(self) -> None:
        client, gateway = self._client, self._gateway
        self._client = None
        self._gateway = None
        self._connected.clear()
        if client:
            await client.close()
        if gateway:
            gateway.cancel()
            await asyncio.wait([gateway])

    async def on_connect(self) -> None:
        self._connected.set()

    async def on_resumed(self) -> None:
        self._connected.set()

    async def on_disconnect(self) -> None:
        self._connected.clear()

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        if interaction.type is discord.InteractionType.component:
            code = str(dict(interaction.data or {}).get("custom_id"))
            await self._answer(interaction, lambda: decode(code))

    async def on_message(self, message: discord.Message) -> None:
        if mention := read_mention(message, self._bot_id):
            post = partial(self._chat.post, mention.caller.channel, parent=mention.message_id)
            with self._in_flight:
                await answer_mention(self._dispatcher, mention, post)

    async def _stay_connected(self, client: discord.Client) -> None:
        try:
            await client.connect()
        except Exception as error:
            self._login_refused = isinstance(error, discord.DiscordException)
            logging.getLogger(__name__).error("Discord ended the connection: %r", error)

    async def _on_command(
        self, interaction: discord.Interaction, command: Command, given: Mapping[str, str]
    ) -> None:
        await self._answer(interaction, lambda: parse_arguments(command, [], given, terminal=False))

    async def _on_context_menu(
        self, interaction: discord.Interaction, message: discord.Message
    ) -> None:
        """Explain the run that a message links to. Discord sends its text without any intent."""
        text = json.dumps([message.content, *(embed.to_dict() for embed in message.embeds)])
        hosts = self._dispatcher.app.settings.link_hosts
        await self._answer(interaction, partial(request_from_message, text, hosts))

    async def _on_autocomplete(
        self, interaction: discord.Interaction, option: Option, given: Mapping[str, str]
    ) -> list[str]:
        return await suggest(self._dispatcher.app, _caller(interaction), option, given)

    async def _answer(
        self, interaction: discord.Interaction, read_request: Callable[[], Request]
    ) -> None:
        # A reply's visibility is fixed when it is deferred, so the request is parsed first.
        # The dispatcher parses it again below, and reports any error.
        public = in_place = False
        with contextlib.suppress(LaptimeError):
            request = read_request()
            clicked = interaction.message
            public = request.is_public
            in_place = request.turns_page and bool(clicked and clicked.flags.ephemeral)
        with self._in_flight:
            async with translate_errors():
                await interaction.response.defer(ephemeral=not public, thinking=not in_place)
            reply = await self._dispatcher.answer(read_request, _caller(interaction))
            if reply.failed and public:
                with log_and_ignore("delete a public placeholder reply", LaptimeError):
                    async with translate_errors():
                        await interaction.delete_original_response()
            png = await render_chart(reply.report, self._chat.charts)
            variants = await message_variants(reply.report, png)
            send = partial(_send, interaction, as_followup=reply.failed and (public or in_place))
            try:
                await send_with_fallback(variants, send, (*REFUSAL_ERRORS, Unavailable))
            except LaptimeError as error:
                logging.getLogger(__name__).warning("Could not send a reply: %s", error)


async def _send(interaction: discord.Interaction, message: Message, *, as_followup: bool) -> None:
    async with translate_errors():
        if as_followup:
            await interaction.followup.send(ephemeral=True, **message)
        else:
            await interaction.edit_original_response(**as_edit(message))


def _caller(interaction: discord.Interaction) -> Caller:
    user, channel, guild_id = interaction.user, interaction.channel, interaction.guild_id
    permissions = interaction.permissions
    missing = ""
    if guild_id:
        in_thread = isinstance(channel, discord.Thread)
        missing = missing_permissions(interaction.app_permissions.value, in_thread=in_thread)
    # `roles` lists only those that the gateway has described, and the interaction has them all.
    roles = user._roles if isinstance(user, discord.Member) else ()
    return Caller(
        f"discord:{interaction.channel_id}",
        f"discord:{user.id}",
        user.display_name,
        parent_scopes(guild_id, channel),
        tuple(f"discord-role:{role}" for role in roles),
        manages_channel=not guild_id or permissions.manage_channels or permissions.administrator,
        missing_bot_permissions=missing,
    )
