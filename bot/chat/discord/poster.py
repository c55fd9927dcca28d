"""Posts and edits notifications in Discord, and looks up channels and members."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Sequence
from typing import Any

import discord
from msgspec.structs import replace

from bot.chat.discord.api import signed_in_client, translate_errors
from bot.chat.discord.embeds import Message, as_edit, message_variants
from bot.chat.discord.invite import may_reply
from bot.chat.discord.members import (
    ROLE_MENTION_HINT,
    can_read,
    missing_bot_permissions,
    role_mention_warning,
    thread_parent_id,
)
from bot.chat.posting import (
    ignore_refusal,
    key_marker,
    log_and_ignore,
    render_chart,
    send_with_fallback,
)
from bot.model.caller import Caller
from bot.model.errors import ChannelClosed, LaptimeError, Rejected, SetupWarning, Unavailable
from bot.report.charts.renderer import ChartRenderer
from bot.report.fitting import preview_text
from bot.report.report import Report
from bot.settings import Settings

logger = logging.getLogger(__name__)

_UNPOSTABLE_CHANNEL_TYPES = {
    4: "a category",
    14: "a directory",
    15: "a forum",
    16: "a media channel",
}
REFUSAL_ERRORS = (Rejected, ChannelClosed)
"""Errors after which a plainer message may work: files and embeds need their own permissions."""


class DiscordChat:
    def __init__(self, settings: Settings, charts: ChartRenderer) -> None:
        self.charts = charts
        self._settings = settings
        self._client: discord.Client | None = None
        self._sign_in_lock = asyncio.Lock()

    async def sign_in(self) -> None:
        await self._ensure_client()

    async def check_setup(self) -> str:
        client = await self._ensure_client()
        if client.application and client.application.interactions_endpoint_url:
            raise LaptimeError(
                "The application has an Interactions Endpoint URL, which keeps commands from "
                "reaching Laptime. Clear it on the General Information page."
            )
        if warnings := [warning async for warning in self._setup_warnings(client)]:
            raise SetupWarning(" ".join(warnings))
        return f"signed in as {client.user}"

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    def warm_up_charts(self) -> None:
        self.charts.preload()

    async def access_scopes(self, caller: Caller) -> frozenset[str]:
        if caller.user:
            return frozenset(caller.parent_scopes)
        info = await self._fetch_channel(caller.channel)
        parent = [f"discord:{thread_parent_id(info)}"] if thread_parent_id(info) else []
        return frozenset([f"discord-guild:{info.get('guild_id')}", *parent])

    async def check_can_post(self, channel: str) -> None:
        try:
            info = await self._fetch_channel(channel)
        except Rejected as error:
            logger.info("Could not check the channel: %s", error)
            return
        if kind := _UNPOSTABLE_CHANNEL_TYPES.get(info.get("type", 0)):
            raise ChannelClosed(
                f"The channel is {kind}, which takes no messages. Use a text channel, or a thread "
                "or post in it."
            )
        missing = ""
        # If the permissions cannot be read, the first post will reveal any problem.
        with log_and_ignore("check the bot's permissions", *REFUSAL_ERRORS, Unavailable):
            async with translate_errors():
                missing = await missing_bot_permissions(await self._ensure_client(), info)
        if missing:
            raise ChannelClosed(f"Laptime cannot post there. Give it: {missing}.")

    async def mention_warning(self, channel: str, mentions: Sequence[str]) -> str:
        matches = (re.fullmatch(r"group:(?P<id>\d+)", mention) for mention in mentions)
        roles = [int(match["id"]) for match in matches if match]
        if not roles:
            return ""
        with log_and_ignore("check role mentions", *REFUSAL_ERRORS, Unavailable):
            client = await self._ensure_client()
            info = await self._fetch_channel(channel)
            async with translate_errors():
                return await role_mention_warning(client, info, roles)
        return f"A role may ping nobody. {ROLE_MENTION_HINT}"

    async def is_member(self, channel: str, user: str) -> bool:
        with ignore_refusal():
            client = await self._ensure_client()
            info = await self._fetch_channel(channel)
            async with translate_errors():
                return await can_read(client, info, _id(user))
        return False

    async def time_zone(self, user: str) -> str | None:
        """Return None, because Discord does not expose a user's time zone."""
        return None

    async def post(self, channel: str, report: Report, key: str, parent: str | None = None) -> str:
        target = (await self._ensure_client()).get_partial_messageable(_id(channel))
        options: Message = {"nonce": key_marker(key)}
        if parent:
            replied = target.get_partial_message(int(parent))
            options["reference"] = replied.to_reference(fail_if_not_exists=False)

        async def send(message: Message) -> str:
            async with translate_errors():
                return str((await target.send(**message, **options)).id)

        try:
            return await send_with_fallback(
                await self._message_variants(report, key), send, REFUSAL_ERRORS
            )
        except REFUSAL_ERRORS as refusal:
            if parent:
                # Replying needs Read Message History, so try again as an ordinary message.
                return await self.post(channel, report, key)
            raise ChannelClosed(str(refusal)) from None

    async def edit(self, channel: str, message: str, report: Report, key: str) -> None:
        place = (await self._ensure_client()).get_partial_messageable(_id(channel))

        async def send(variant: Message) -> None:
            async with translate_errors():
                await place.get_partial_message(int(message)).edit(**as_edit(variant))

        await send_with_fallback(await self._message_variants(report, key), send, REFUSAL_ERRORS)

    async def find_message(self, channel: str, key: str, parent: str | None = None) -> str | None:
        """Search the last 100 messages for the key's marker. This needs Read Message History."""
        client = await self._ensure_client()
        latest = []
        with log_and_ignore("find a sent message", *REFUSAL_ERRORS):
            async with translate_errors():
                latest = await client.http.logs_from(_id(channel), 100)
        # A reply includes the message that it replies to, so only its own fields are searched.
        texts = (
            (message["id"], str([message["content"], message["embeds"]])) for message in latest
        )
        return next(
            (str(message_id) for message_id, text in texts if _footer_marker(key) in text), None
        )

    async def direct_channel(self, user: str) -> str:
        client = await self._ensure_client()
        try:
            async with translate_errors():
                return f"discord:{(await client.http.start_private_message(_id(user)))['id']}"
        except Rejected as refusal:
            raise ChannelClosed(str(refusal)) from None

    async def _setup_warnings(self, client: discord.Client) -> AsyncIterator[str]:
        if client.application and client.application.bot_public:
            yield (
                "Anyone can add the bot to a server of their own. Turn off Public Bot on its Bot "
                "page, after setting Install Link to None under Installation."
            )
        names = []
        with log_and_ignore("list the bot's servers", *REFUSAL_ERRORS, Unavailable):
            async with translate_errors():
                servers = await client.http.get_guilds(200, with_counts=False)
                names = [
                    server["name"]
                    for server in servers
                    if not may_reply(int(server["permissions"]))
                ]
        if names:
            yield (
                f"With Read Message History in {', '.join(names)}, a failed job would be a reply "
                "under its commit's message. Open the invite link from laptime manifest again."
            )

    async def _ensure_client(self) -> discord.Client:
        async with translate_errors(), self._sign_in_lock:
            self._client = self._client or await signed_in_client(self._settings)
            return self._client

    async def _fetch_channel(self, channel: str) -> dict[str, Any]:
        client = await self._ensure_client()
        async with translate_errors():
            return dict(await client.http.get_channel(_id(channel)))

    async def _message_variants(self, report: Report, key: str) -> list[Message]:
        notes = (*report.notes, _footer_marker(key))
        marked = replace(report, title=preview_text(report), notes=notes)
        return await message_variants(marked, await render_chart(report, self.charts))


def _footer_marker(key: str) -> str:
    """Return the footer text that identifies a message when a delivery is retried.

    Discord's nonce is not enough: it expires after a few minutes and cannot be read back.
    """
    return f"ref {key_marker(key)[:8]}"


def _id(name: str) -> int:
    return int(name.partition(":")[2])
