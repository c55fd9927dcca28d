"""Posting in Discord unasked, and finding out about its channels."""

import contextlib
from dataclasses import replace

import discord

from bot.chat.discord.api import Rejected, translated
from bot.chat.discord.embeds import forms_of
from bot.chat.posting import mark_for, picture_for
from bot.commands.chat import Caller
from bot.model.errors import ChannelClosed, LaptimeError
from bot.reports.painter import Painter
from bot.reports.report import Report

_THREADS = (10, 11, 12)


class DiscordChat:
    def __init__(self, client: discord.Client, token: str, painter: Painter) -> None:
        self.client = client
        self.painter = painter
        self._token = token

    async def sign_in(self) -> None:
        with translated():
            await self.client.login(self._token)

    async def examine(self) -> str:
        application = self.client.application
        if application and application.interactions_endpoint_url:
            raise LaptimeError(
                "The application has an Interactions Endpoint URL, which keeps commands from "
                "reaching Laptime. Clear it on the General Information page."
            )
        return f"signed in as {self.client.user}"

    async def close(self) -> None:
        await self.client.close()

    async def surroundings(self, caller: Caller) -> frozenset[str]:
        if caller.user:
            return frozenset(caller.within)
        with translated():
            found = dict(await self.client.http.get_channel(_id(caller.channel)))
        parent = [f"discord:{found.get('parent_id')}"] if found.get("type") in _THREADS else []
        return frozenset([f"discord-guild:{found.get('guild_id')}", *parent])

    async def check(self, channel: str) -> None:
        """Find out whether the bot can see a channel. An interaction says what it may do there."""
        with contextlib.suppress(Rejected), translated():
            await self.client.http.get_channel(_id(channel))

    async def time_zone(self, user: str) -> str | None:
        """Discord tells no one's."""
        return None

    async def post(self, channel: str, report: Report, key: str, *, look_first: bool) -> None:
        nonce = mark_for(key)
        # A nonce holds for a few minutes and cannot be read back, so the message has a mark too.
        mark = f"ref {nonce[:8]}"
        if look_first and await self._has(channel, mark):
            return
        target = self.client.get_partial_messageable(_id(channel))
        marked = replace(report, notes=(*report.notes, mark))
        for message in forms_of(marked, await picture_for(report, self.painter)):
            try:
                with translated():
                    await target.send(nonce=nonce, **message)
            except (Rejected, ChannelClosed) as error:
                # Leave to attach files or embed links is apart from leave to post.
                refusal: LaptimeError = error
            else:
                return
        raise ChannelClosed(str(refusal))

    async def _has(self, channel: str, mark: str) -> bool:
        """Look among the channel's latest messages, if the bot may read its history."""
        with contextlib.suppress(Rejected, ChannelClosed), translated():
            return any(mark in str(m) for m in await self.client.http.logs_from(_id(channel), 100))
        return False


def _id(name: str) -> int:
    return int(name.partition(":")[2])
