"""Discord's commands, clicks and autocomplete: deferred first, then answered."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Mapping

import discord
from aiohttp.typedefs import Handler
from discord import app_commands

from bot.chat.discord.api import Rejected, translated
from bot.chat.discord.embeds import Message, forms_of
from bot.chat.discord.invite import lacking
from bot.chat.discord.poster import DiscordChat
from bot.chat.discord.tree import command_group
from bot.chat.posting import picture_for
from bot.commands.buttons import decode
from bot.commands.chat import Caller
from bot.commands.definition import Command, Option, Request
from bot.commands.desk import Desk
from bot.commands.parsing import parse_arguments
from bot.commands.suggestions import suggest
from bot.model.errors import ChannelClosed, LaptimeError, Unavailable
from bot.pending import Pending

_CONNECTS_WITHIN = 30


class DiscordListener:
    def __init__(self, chat: DiscordChat, desk: Desk, pending: Pending) -> None:
        self._chat = chat
        self._desk = desk
        self._pending = pending
        self._connected = asyncio.Event()
        self._gateway: asyncio.Task[None] | None = None
        self.routes: dict[str, Handler] = {}
        self.tree = app_commands.CommandTree(chat.client)
        name = desk.services.settings.command
        self.tree.add_command(command_group(name, self._on_command, self._on_typing))
        for handler in self.on_interaction, self.on_connect, self.on_resumed, self.on_disconnect:
            chat.client.event(handler)

    async def start(self) -> None:
        with translated():
            await self.tree.sync()
        self._gateway = asyncio.create_task(self._stay_connected())
        connected = asyncio.create_task(self._connected.wait())
        either = [self._gateway, connected]
        await asyncio.wait(either, timeout=_CONNECTS_WITHIN, return_when=asyncio.FIRST_COMPLETED)
        connected.cancel()
        if not await self.alive():
            raise Unavailable(
                "Cannot connect to Discord's gateway. Check DISCORD_TOKEN and DISCORD_GATEWAY_URL."
            )

    async def alive(self) -> bool:
        return self._connected.is_set() and bool(self._gateway and not self._gateway.done())

    async def close(self) -> None:
        await self._chat.client.close()
        if self._gateway:
            self._gateway.cancel()
            await asyncio.wait([self._gateway])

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

    async def _stay_connected(self) -> None:
        try:
            await self._chat.client.connect()
        except Exception:
            logging.getLogger(__name__).exception("Discord ended the connection for good")

    async def _on_command(
        self, interaction: discord.Interaction, command: Command, given: Mapping[str, str]
    ) -> None:
        await self._answer(interaction, lambda: parse_arguments(command, [], given, terminal=False))

    async def _on_typing(
        self, interaction: discord.Interaction, option: Option, given: Mapping[str, str]
    ) -> list[str]:
        return await suggest(self._desk.services, _caller(interaction), option, given)

    async def _answer(self, interaction: discord.Interaction, read: Callable[[], Request]) -> None:
        # Who sees a reply is fixed when it is deferred.
        public = in_place = False
        with contextlib.suppress(LaptimeError):
            request, clicked = read(), interaction.message
            public = request.is_public
            in_place = request.turns_page and bool(clicked and clicked.flags.ephemeral)
        with self._pending:
            await interaction.response.defer(ephemeral=not public, thinking=not in_place)
            reply = await self._desk.answer(read, _caller(interaction))
            if reply.failed and public:
                await interaction.delete_original_response()
            png = await picture_for(reply.report, self._chat.painter)
            for message in forms_of(reply.report, png):
                try:
                    with translated():
                        await _send(
                            interaction, message, apart=reply.failed and (public or in_place)
                        )
                except (Rejected, ChannelClosed, Unavailable) as error:
                    logging.getLogger(__name__).warning("A reply was not taken: %s", error)
                else:
                    return


async def _send(interaction: discord.Interaction, message: Message, *, apart: bool) -> None:
    if apart:
        await interaction.followup.send(ephemeral=True, **message)
    else:
        files = message.pop("files", [])
        whole: Message = {"embed": None, "view": None} | message
        await interaction.edit_original_response(attachments=files, **whole)


def _caller(interaction: discord.Interaction) -> Caller:
    user, channel, guild_id = interaction.user, interaction.channel, interaction.guild_id
    may, in_thread = interaction.permissions, isinstance(channel, discord.Thread)
    within = [f"discord-guild:{guild_id}"] if guild_id else []
    within += [f"discord:{channel.parent_id}"] if isinstance(channel, discord.Thread) else []
    # `roles` lists only those that the gateway has described, and the interaction has them all.
    roles = user._roles if isinstance(user, discord.Member) else ()
    return Caller(
        f"discord:{interaction.channel_id}",
        f"discord:{user.id}",
        user.display_name,
        tuple(within),
        tuple(f"discord-role:{role}" for role in roles),
        manages_channel=not guild_id or may.manage_channels or may.administrator,
        bot_lacks=lacking(interaction.app_permissions.value, in_thread=in_thread)
        if guild_id
        else "",
    )
