"""Posts and edits notifications in Slack, and looks up channels and users."""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import chain

from bot.chat.posting import (
    CALL_TIMEOUT_SECONDS,
    ignore_refusal,
    key_marker,
    log_and_ignore,
    render_chart,
    send_with_fallback,
)
from bot.chat.slack.api import channel_closed_error, translate_errors, web_client
from bot.chat.slack.blocks import Json, minimal_rich_message, plain_message, rich_message
from bot.chat.slack.files import upload_chart
from bot.chat.slack.manifest import SCOPES
from bot.history.access import SharedChannel
from bot.model.caller import Caller
from bot.model.clock import Clock
from bot.model.errors import BadToken, ChannelClosed, LaptimeError, Rejected, SetupWarning
from bot.report.charts.renderer import ChartRenderer
from bot.report.report import Report
from bot.settings import INSTALLED_WORKSPACE, Settings

_CHANNEL_INFO_TTL_SECONDS = 5
"""Seconds for which a channel's description is reused, so that a burst of commands asks once."""


class SlackChat:
    def __init__(self, settings: Settings, charts: ChartRenderer, clock: Clock) -> None:
        self.client = web_client(settings)
        self.identity: Json = {}
        self.scopes: frozenset[str] | None = None
        """The token's OAuth scopes, or None if Slack did not list them."""
        self._settings = settings
        self._charts = charts
        self._clock = clock
        self._channels: dict[str, tuple[float, Json]] = {}

    async def sign_in(self) -> None:
        if self.identity:
            return
        with translate_errors():
            answer = await self.client.auth_test()
        self.identity = {key: answer.get(key) for key in ("team", "team_id", "user_id", "bot_id")}
        for name, value in answer.headers.items():
            if name.lower() == "x-oauth-scopes":
                self.scopes = frozenset(scope.strip() for scope in value.split(","))

    async def check_event_credentials(self) -> None:
        """Check that Slack can send events. With a bad app token, Socket Mode retries silently."""
        if not (token := self._settings.slack_app_token):
            if self._settings.slack_signing_secret:
                return
            raise LaptimeError(
                "Slack also needs SLACK_APP_TOKEN, or SLACK_SIGNING_SECRET for HTTP."
            )
        try:
            with translate_errors():
                await self.client.apps_connections_open(app_token=token.get_secret_value())
        except (BadToken, Rejected):
            raise LaptimeError(
                "Slack rejected SLACK_APP_TOKEN. Under the app's Basic Information, make an "
                "app-level token (xapp-) with the scope connections:write."
            ) from None

    async def check_setup(self) -> str:
        await self.check_event_credentials()
        missing = [
            scope for scope in SCOPES if self.scopes is not None and scope not in self.scopes
        ]
        if missing:
            needs = "; ".join(f"{scope}, to {SCOPES[scope]}" for scope in missing)
            kind = LaptimeError if {"commands", "chat:write"} & {*missing} else SetupWarning
            raise kind(
                f"The app lacks scopes: {needs}. Paste what laptime manifest prints under its App "
                "Manifest, which also adds the message shortcut, then reinstall it."
            )
        return f"signed in to {self.identity['team'] or self.identity['team_id']}"

    async def close(self) -> None:
        """Do nothing, because each request closes its own connection."""

    def warm_up_charts(self) -> None:
        self._charts.preload()

    async def access_scopes(self, caller: Caller) -> frozenset[str]:
        try:
            channel = await self._channel_info(caller.channel)
        except Rejected as refusal:
            if not await self._is_bot_direct_channel(caller):
                raise _as_channel_closed(refusal) from None
            channel = {}
        if channel.get("is_ext_shared") or channel.get("is_pending_ext_shared"):
            raise SharedChannel("This channel is shared with another organisation.")
        if channel.get("is_org_shared"):
            raise SharedChannel("This channel is shared with other workspaces.")
        await self.sign_in()
        installed = f"slack-team:{self.identity['team_id']}"
        teams = frozenset(caller.parent_scopes or [installed])
        return teams | {INSTALLED_WORKSPACE} if installed in teams else teams

    async def check_can_post(self, channel: str) -> None:
        self._channels.pop(channel, None)
        # Without the scope to read the channel, the first post will reveal any problem.
        with log_and_ignore("check the channel", Rejected):
            info = await self._channel_info(channel)
            open_to_all = "chat:write.public" in (self.scopes or ()) and not info.get("is_private")
            outside = info.get("is_member") is False and not open_to_all
            if info.get("is_archived"):
                error = channel_closed_error("is_archived")
            else:
                error = channel_closed_error("not_in_channel") if outside else None
            if error:
                raise error

    async def mention_warning(self, channel: str, mentions: Sequence[str]) -> str:
        """Return no warning, because Slack lets a bot ping anyone."""
        return ""

    async def is_member(self, channel: str, user: str) -> bool:
        with ignore_refusal(), translate_errors():
            if _is_direct(channel):
                return await self.direct_channel(user) == channel
            async with asyncio.timeout(CALL_TIMEOUT_SECONDS):
                pages = await self.client.conversations_members(channel=_id(channel), limit=1000)
                async for page in pages:
                    if _id(user) in page["members"]:
                        return True
        return False

    async def time_zone(self, user: str) -> str | None:
        with log_and_ignore("read a user's time zone", Rejected), translate_errors():
            zone: str | None = (await self.client.users_info(user=_id(user)))["user"].get("tz")
            return zone
        return None

    async def post(self, channel: str, report: Report, key: str, parent: str | None = None) -> str:
        metadata = {"event_type": "laptime_delivery", "event_payload": {"key": key_marker(key)}}

        async def send(message: Json) -> str:
            with translate_errors():
                posted = await self.client.chat_postMessage(
                    channel=_id(channel), metadata=metadata, thread_ts=parent, **message
                )
            return str(posted["ts"])

        try:
            return await send_with_fallback(await self.message_variants(report), send)
        except (Rejected, ChannelClosed) as refusal:
            if parent:
                # Some channels have no threads, and the parent may be gone.
                return await self.post(channel, report, key)
            raise _as_channel_closed(refusal) from None

    async def edit(self, channel: str, message: str, report: Report, key: str) -> None:
        async def send(variant: Json) -> None:
            # Slack forgets `parse` at each edit, and would then make mentions of bare names.
            fields = {"text": variant["text"], "blocks": variant.get("blocks", []), "parse": "none"}
            with translate_errors():
                await self.client.chat_update(channel=_id(channel), ts=message, **fields)

        await send_with_fallback(
            chain(await self.message_variants(report), [minimal_rich_message(report)]), send
        )

    async def find_message(self, channel: str, key: str, parent: str | None = None) -> str | None:
        """Search the thread, then the channel, for the key's marker. This needs a history scope."""
        arguments: Json = {"channel": _id(channel), "include_all_metadata": True, "limit": 200}
        with (
            log_and_ignore("find a sent message", Rejected, ChannelClosed),
            translate_errors(),
        ):
            response = await (
                self.client.conversations_replies(ts=parent, **arguments)
                if parent
                else self.client.conversations_history(**arguments)
            )
            for message in response["messages"]:
                if message.get("metadata", {}).get("event_payload") == {"key": key_marker(key)}:
                    return str(message["ts"])
        return await self.find_message(channel, key) if parent else None

    async def direct_channel(self, user: str) -> str:
        try:
            with translate_errors():
                opened = await self.client.conversations_open(users=_id(user))
        except Rejected as refusal:
            needs = "Direct messages take the scope im:write."
            raise ChannelClosed(f"{refusal} {needs} Run laptime doctor.") from None
        return f"slack:{opened['channel']['id']}"

    async def message_variants(self, report: Report) -> Iterator[Json]:
        """List the variants of a message, from the richest to plain text, which always works."""
        png = await render_chart(report, self._charts)
        image_id = await upload_chart(self.client, png) if png else None

        def variants() -> Iterator[Json]:
            if image_id:
                yield rich_message(report, image_id)
            yield rich_message(report)
            yield plain_message(report)

        # Fitting a long report takes many tries, so it is done off the event loop.
        return iter(await asyncio.to_thread(lambda: list(variants())))

    async def _is_bot_direct_channel(self, caller: Caller) -> bool:
        """Return whether the caller's channel is a direct message with the bot.

        `conversations.info` cannot answer this without an additional scope.
        """
        if not _is_direct(caller.channel):
            return False
        # With no user this is a notification, and the bot can post only in its own direct messages.
        return not caller.user or await self.is_member(caller.channel, caller.user)

    async def _channel_info(self, channel: str) -> Json:
        fetched_at, info = self._channels.get(channel, (0, {}))
        if self._clock() - fetched_at > _CHANNEL_INFO_TTL_SECONDS:
            with translate_errors():
                info = (await self.client.conversations_info(channel=_id(channel)))["channel"]
            self._channels[channel] = self._clock(), info
        return info


def _as_channel_closed(refusal: LaptimeError) -> LaptimeError:
    return (
        ChannelClosed(f"{refusal} Run laptime doctor.")
        if isinstance(refusal, Rejected)
        else refusal
    )


def _is_direct(channel: str) -> bool:
    return _id(channel).startswith("D")


def _id(name: str) -> str:
    return name.partition(":")[2]
