"""Posting in Slack unasked, and finding out about its channels and people."""

import contextlib
import time
from collections.abc import Iterator

from bot.chat.posting import mark_for, picture_for
from bot.chat.slack.api import BadToken, Rejected, closed, translated, web_client
from bot.chat.slack.blocks import Json, plain_message, rich_message
from bot.chat.slack.files import upload_picture
from bot.chat.slack.manifest import SCOPES
from bot.commands.chat import Caller
from bot.model.errors import Advice, ChannelClosed, LaptimeError
from bot.reports.painter import Painter
from bot.reports.report import Report
from bot.settings import INSTALLED_WORKSPACE, Settings

_FRESH_FOR = 5
"""Seconds for which a channel's description is reused, so that a burst of commands asks once."""


class SlackChat:
    def __init__(self, settings: Settings, painter: Painter) -> None:
        self.client = web_client(settings)
        self.identity: Json = {}
        self.scopes: frozenset[str] | None = None
        """None if Slack did not list them."""
        self._settings = settings
        self._painter = painter
        self._channels: dict[str, tuple[float, Json]] = {}

    async def sign_in(self) -> None:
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
            kind = LaptimeError if {"commands", "chat:write"} & {*missing} else Advice
            raise kind(f"Add scopes under OAuth & Permissions, then reinstall the app: {needs}.")
        return f"signed in to {self.identity['team'] or self.identity['team_id']}"

    async def close(self) -> None:
        """Each request closes its own connection."""

    async def surroundings(self, caller: Caller) -> frozenset[str]:
        try:
            channel = await self._describe(caller.channel)
        except (ChannelClosed, Rejected) as error:
            if not caller.user:
                # A delivery waits for the channel, where a refusal would drop it.
                raise ChannelClosed(str(error)) from None
            # There is no telling who can read it.
            return frozenset()
        if channel.get("is_ext_shared") or channel.get("is_pending_ext_shared"):
            return frozenset()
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

    async def time_zone(self, user: str) -> str | None:
        with contextlib.suppress(Rejected), translated():
            zone: str | None = (await self.client.users_info(user=_id(user)))["user"].get("tz")
            return zone
        return None

    async def post(self, channel: str, report: Report, key: str, *, look_first: bool) -> None:
        if look_first and await self._has(channel, mark_for(key)):
            return
        metadata = {"event_type": "laptime_delivery", "event_payload": {"key": mark_for(key)}}
        for message in await self.forms_of(report):
            try:
                with translated():
                    await self.client.chat_postMessage(
                        channel=_id(channel), metadata=metadata, **message
                    )
            except Rejected as error:
                refusal: LaptimeError = error
            else:
                return
        raise ChannelClosed(f"{refusal} Run laptime doctor.")

    async def forms_of(self, report: Report) -> Iterator[Json]:
        """List the ways to send a report, from the best to the one that Slack always takes."""
        png = await picture_for(report, self._painter)
        image_id = await upload_picture(self.client, png) if png else None

        def forms() -> Iterator[Json]:
            if image_id:
                yield rich_message(report, image_id)
            yield rich_message(report)
            yield plain_message(report)

        return forms()

    async def _describe(self, channel: str) -> Json:
        asked_at, found = self._channels.get(channel, (0, {}))
        if time.time() - asked_at > _FRESH_FOR:
            with translated():
                found = (await self.client.conversations_info(channel=_id(channel)))["channel"]
            self._channels[channel] = time.time(), found
        return found

    async def _has(self, channel: str, mark: str) -> bool:
        """Look among the channel's latest messages, if the app has a history scope."""
        with contextlib.suppress(Rejected, ChannelClosed), translated():
            history = await self.client.conversations_history(
                channel=_id(channel), include_all_metadata=True, limit=200
            )
            payloads = (
                each.get("metadata", {}).get("event_payload") for each in history["messages"]
            )
            return {"key": mark} in payloads
        return False


def _id(name: str) -> str:
    return name.partition(":")[2]
