"""Posting in Discord unasked, and finding out about its channels."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from typing import Any

import discord

from bot.chat.discord.api import signed_in_client, translated
from bot.chat.discord.embeds import Message, as_edit, forms_of
from bot.chat.discord.invite import may_reply
from bot.chat.discord.members import ROLE_FIX, bot_lacks, can_read, parent_of, silent_roles
from bot.chat.posting import mark_for, picture_for, send_with_fallback, unless_refused
from bot.model.caller import Caller
from bot.model.errors import ChannelClosed, LaptimeError, Rejected, SetupWarning, Unavailable
from bot.reports.charts.renderer import ChartRenderer
from bot.reports.fitting import preview
from bot.reports.report import Report
from bot.settings import Settings

_TAKES_NO_POSTS = {4: "a category", 14: "a directory", 15: "a forum", 16: "a media channel"}
REFUSALS = (Rejected, ChannelClosed)
"""Leave to attach files or embed links is apart from leave to post."""


class DiscordChat:
    def __init__(self, settings: Settings, charts: ChartRenderer) -> None:
        self.charts = charts
        self._settings = settings
        self._client: discord.Client | None = None
        self._signing_in = asyncio.Lock()

    async def sign_in(self) -> None:
        await self._signed_in()

    async def examine(self) -> str:
        client = await self._signed_in()
        if client.application and client.application.interactions_endpoint_url:
            raise LaptimeError(
                "The application has an Interactions Endpoint URL, which keeps commands from "
                "reaching Laptime. Clear it on the General Information page."
            )
        if advice := [each async for each in self._advice(client)]:
            raise SetupWarning(" ".join(advice))
        return f"signed in as {client.user}"

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    def expect_chart(self) -> None:
        self.charts.expect()

    async def surroundings(self, caller: Caller) -> frozenset[str]:
        if caller.user:
            return frozenset(caller.within)
        found = await self._describe(caller.channel)
        parent = [f"discord:{parent_of(found)}"] if parent_of(found) else []
        return frozenset([f"discord-guild:{found.get('guild_id')}", *parent])

    async def check(self, channel: str) -> None:
        try:
            found = await self._describe(channel)
        except Rejected:
            return
        if kind := _TAKES_NO_POSTS.get(found.get("type", 0)):
            raise ChannelClosed(
                f"The channel is {kind}, which takes no messages. Use a text channel, or a thread "
                "or post in it."
            )
        lacks = ""
        # If Discord will not say, the first post will tell.
        with contextlib.suppress(*REFUSALS, Unavailable):
            async with translated():
                lacks = await bot_lacks(await self._signed_in(), found)
        if lacks:
            raise ChannelClosed(f"Laptime cannot post there. Give it: {lacks}.")

    async def unheard(self, channel: str, mentions: Sequence[str]) -> str:
        if not (roles := [int(each[6:]) for each in mentions if re.fullmatch(r"group:\d+", each)]):
            return ""
        with contextlib.suppress(*REFUSALS, Unavailable):
            client, found = await self._signed_in(), await self._describe(channel)
            async with translated():
                return await silent_roles(client, found, roles)
        return f"A role may ping nobody. {ROLE_FIX}"

    async def is_member(self, channel: str, user: str) -> bool:
        with unless_refused():
            client, found = await self._signed_in(), await self._describe(channel)
            async with translated():
                return await can_read(client, found, _id(user))
        return False

    async def time_zone(self, user: str) -> str | None:
        """Discord tells no one's."""
        return None

    async def post(self, channel: str, report: Report, key: str, parent: str | None = None) -> str:
        target = (await self._signed_in()).get_partial_messageable(_id(channel))
        more: Message = {"nonce": mark_for(key)}
        if parent:
            replied = target.get_partial_message(int(parent))
            more["reference"] = replied.to_reference(fail_if_not_exists=False)

        async def send(message: Message) -> str:
            async with translated():
                return str((await target.send(**message, **more)).id)

        try:
            return await send_with_fallback(await self._forms(report, key), send, REFUSALS)
        except REFUSALS as refusal:
            if parent:
                # A reply takes Read Message History.
                return await self.post(channel, report, key)
            raise ChannelClosed(str(refusal)) from None

    async def edit(self, channel: str, message: str, report: Report, key: str) -> None:
        place = (await self._signed_in()).get_partial_messageable(_id(channel))

        async def send(form: Message) -> None:
            async with translated():
                await place.get_partial_message(int(message)).edit(**as_edit(form))

        await send_with_fallback(await self._forms(report, key), send, REFUSALS)

    async def find(self, channel: str, key: str, parent: str | None = None) -> str | None:
        """It takes Read Message History."""
        client, latest = await self._signed_in(), []
        with contextlib.suppress(*REFUSALS):
            async with translated():
                latest = await client.http.logs_from(_id(channel), 100)
        # A reply holds the message that it replies to.
        own = ((each["id"], str([each["content"], each["embeds"]])) for each in latest)
        return next((str(number) for number, text in own if _visible_mark(key) in text), None)

    async def direct_channel(self, user: str) -> str:
        client = await self._signed_in()
        try:
            async with translated():
                return f"discord:{(await client.http.start_private_message(_id(user)))['id']}"
        except Rejected as refusal:
            raise ChannelClosed(str(refusal)) from None

    async def _advice(self, client: discord.Client) -> AsyncIterator[str]:
        if client.application and client.application.bot_public:
            yield (
                "Anyone can add the bot to a server of their own. Turn off Public Bot on its Bot "
                "page, after setting Install Link to None under Installation."
            )
        older = []
        with contextlib.suppress(*REFUSALS, Unavailable):
            async with translated():
                servers = await client.http.get_guilds(200, with_counts=False)
                older = [s["name"] for s in servers if not may_reply(int(s["permissions"]))]
        if older:
            yield (
                f"With Read Message History in {', '.join(older)}, a failed job would be a reply "
                "under its commit's message. Open the invite link from laptime manifest again."
            )

    async def _signed_in(self) -> discord.Client:
        async with translated(), self._signing_in:
            self._client = self._client or await signed_in_client(self._settings)
            return self._client

    async def _describe(self, channel: str) -> dict[str, Any]:
        client = await self._signed_in()
        async with translated():
            return dict(await client.http.get_channel(_id(channel)))

    async def _forms(self, report: Report, key: str) -> list[Message]:
        notes = (*report.notes, _visible_mark(key))
        marked = replace(report, title=preview(report), notes=notes)
        return await forms_of(marked, await picture_for(report, self.charts))


def _visible_mark(key: str) -> str:
    """A nonce holds for a few minutes and cannot be read back, so a message has a mark too."""
    return f"ref {mark_for(key)[:8]}"


def _id(name: str) -> int:
    return int(name.partition(":")[2])
