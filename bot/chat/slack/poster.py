"""Posting in Slack unasked, and finding out about its channels and people."""

import asyncio
import contextlib
import time
from collections.abc import Iterator, Sequence
from itertools import chain

from bot.chat.posting import LONGEST_CALL, mark_for, picture_for, send_with_fallback, unless_refused
from bot.chat.slack.api import closed, translated, web_client
from bot.chat.slack.blocks import Json, bare_message, plain_message, rich_message
from bot.chat.slack.files import upload_picture
from bot.chat.slack.manifest import SCOPES
from bot.history.access import SharedChannel
from bot.model.caller import Caller
from bot.model.errors import BadToken, ChannelClosed, LaptimeError, Rejected, SetupWarning
from bot.reports.charts.renderer import ChartRenderer
from bot.reports.report import Report
from bot.settings import INSTALLED_WORKSPACE, Settings

_FRESH_FOR = 5
"""Seconds for which a channel's description is reused, so that a burst of commands asks once."""


class SlackChat:
    def __init__(self, settings: Settings, charts: ChartRenderer) -> None:
        self.client = web_client(settings)
        self.identity: Json = {}
        self.scopes: frozenset[str] | None = None
        """None if Slack did not list them."""
        self._settings = settings
        self._charts = charts
        self._channels: dict[str, tuple[float, Json]] = {}

    async def sign_in(self) -> None:
        if self.identity:
            return
        with translated():
            answer = await self.client.auth_test()
        self.identity = {key: answer.get(key) for key in ("team", "team_id", "user_id", "bot_id")}
        for name, value in answer.headers.items():
            if name.lower() == "x-oauth-scopes":
                self.scopes = frozenset(scope.strip() for scope in value.split(","))

    async def check_receiving(self) -> None:
        """Try the app token now: with a bad one, Socket Mode retries in silence for ever."""
        if not (token := self._settings.slack_app_token):
            if self._settings.slack_signing_secret:
                return
            raise LaptimeError(
                "Slack also needs SLACK_APP_TOKEN, or SLACK_SIGNING_SECRET for HTTP."
            )
        try:
            with translated():
                await self.client.apps_connections_open(app_token=token.get_secret_value())
        except (BadToken, Rejected):
            raise LaptimeError(
                "Slack rejected SLACK_APP_TOKEN. Under the app's Basic Information, make an "
                "app-level token (xapp-) with the scope connections:write."
            ) from None

    async def examine(self) -> str:
        await self.check_receiving()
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
        """Each request closes its own connection."""

    def expect_chart(self) -> None:
        self._charts.expect()

    async def surroundings(self, caller: Caller) -> frozenset[str]:
        try:
            channel = await self._describe(caller.channel)
        except Rejected as refusal:
            if not await self._is_with_the_bot(caller):
                raise _closed_by(refusal) from None
            channel = {}
        if channel.get("is_ext_shared") or channel.get("is_pending_ext_shared"):
            raise SharedChannel("This channel is shared with another organisation.")
        if channel.get("is_org_shared"):
            raise SharedChannel("This channel is shared with other workspaces.")
        await self.sign_in()
        installed = f"slack-team:{self.identity['team_id']}"
        teams = frozenset(caller.within or [installed])
        return teams | {INSTALLED_WORKSPACE} if installed in teams else teams

    async def check(self, channel: str) -> None:
        self._channels.pop(channel, None)
        # Without the scope to look, the first post will tell.
        with contextlib.suppress(Rejected):
            found = await self._describe(channel)
            open_to_all = "chat:write.public" in (self.scopes or ()) and not found.get("is_private")
            outside = found.get("is_member") is False and not open_to_all
            if fault := closed(
                "is_archived" if found.get("is_archived") else "not_in_channel" * outside
            ):
                raise fault

    async def unheard(self, channel: str, mentions: Sequence[str]) -> str:
        """Slack lets a bot mention anyone."""
        return ""

    async def is_member(self, channel: str, user: str) -> bool:
        with unless_refused(), translated():
            if _is_direct(channel):
                return await self.direct_channel(user) == channel
            async with asyncio.timeout(LONGEST_CALL):
                pages = await self.client.conversations_members(channel=_id(channel), limit=1000)
                async for page in pages:
                    if _id(user) in page["members"]:
                        return True
        return False

    async def time_zone(self, user: str) -> str | None:
        with contextlib.suppress(Rejected), translated():
            zone: str | None = (await self.client.users_info(user=_id(user)))["user"].get("tz")
            return zone
        return None

    async def post(self, channel: str, report: Report, key: str, parent: str | None = None) -> str:
        metadata = {"event_type": "laptime_delivery", "event_payload": {"key": mark_for(key)}}

        async def send(message: Json) -> str:
            with translated():
                posted = await self.client.chat_postMessage(
                    channel=_id(channel), metadata=metadata, thread_ts=parent, **message
                )
            return str(posted["ts"])

        try:
            return await send_with_fallback(await self.forms_of(report), send)
        except (Rejected, ChannelClosed) as refusal:
            if parent:
                # Some channels have no threads, and the parent may be gone.
                return await self.post(channel, report, key)
            raise _closed_by(refusal) from None

    async def edit(self, channel: str, message: str, report: Report, key: str) -> None:
        async def send(form: Json) -> None:
            # Slack forgets `parse` at each edit, and would then make mentions of bare names.
            words = {"text": form["text"], "blocks": form.get("blocks", []), "parse": "none"}
            with translated():
                await self.client.chat_update(channel=_id(channel), ts=message, **words)

        await send_with_fallback(chain(await self.forms_of(report), [bare_message(report)]), send)

    async def find(self, channel: str, key: str, parent: str | None = None) -> str | None:
        """It takes a history scope."""
        where: Json = {"channel": _id(channel), "include_all_metadata": True, "limit": 200}
        with contextlib.suppress(Rejected, ChannelClosed), translated():
            found = await (
                self.client.conversations_replies(ts=parent, **where)
                if parent
                else self.client.conversations_history(**where)
            )
            for each in found["messages"]:
                if each.get("metadata", {}).get("event_payload") == {"key": mark_for(key)}:
                    return str(each["ts"])
        return await self.find(channel, key) if parent else None

    async def direct_channel(self, user: str) -> str:
        try:
            with translated():
                opened = await self.client.conversations_open(users=_id(user))
        except Rejected as refusal:
            needs = "Direct messages take the scope im:write."
            raise ChannelClosed(f"{refusal} {needs} Run laptime doctor.") from None
        return f"slack:{opened['channel']['id']}"

    async def forms_of(self, report: Report) -> Iterator[Json]:
        """List the ways to send a report, from the best to the one that Slack always takes."""
        png = await picture_for(report, self._charts)
        image_id = await upload_picture(self.client, png) if png else None

        def forms() -> Iterator[Json]:
            if image_id:
                yield rich_message(report, image_id)
            yield rich_message(report)
            yield plain_message(report)

        # Fitting a long report takes many tries, so it is done off the event loop.
        return iter(await asyncio.to_thread(lambda: list(forms())))

    async def _is_with_the_bot(self, caller: Caller) -> bool:
        """Tell the bot's own direct messages, which take one more scope to describe."""
        if not _is_direct(caller.channel):
            return False
        # It can post in no others.
        return not caller.user or await self.is_member(caller.channel, caller.user)

    async def _describe(self, channel: str) -> Json:
        asked_at, found = self._channels.get(channel, (0, {}))
        if time.time() - asked_at > _FRESH_FOR:
            with translated():
                found = (await self.client.conversations_info(channel=_id(channel)))["channel"]
            self._channels[channel] = time.time(), found
        return found


def _closed_by(refusal: LaptimeError) -> LaptimeError:
    return (
        ChannelClosed(f"{refusal} Run laptime doctor.")
        if isinstance(refusal, Rejected)
        else refusal
    )


def _is_direct(channel: str) -> bool:
    return _id(channel).startswith("D")


def _id(name: str) -> str:
    return name.partition(":")[2]
