"""Receives Slack's commands, clicks and events over Socket Mode or HTTP, and answers them."""

import asyncio
import json
import logging
import re
from collections.abc import Awaitable, Callable
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncBoltContext
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.signature import SignatureVerifier

from bot.chat.in_flight import InFlight
from bot.chat.posting import CALL_TIMEOUT_SECONDS
from bot.chat.slack.api import translate_errors
from bot.chat.slack.blocks import Json
from bot.chat.slack.mentions import answer_event
from bot.chat.slack.poster import SlackChat
from bot.chat.slack.replies import ReplyTarget, send_reply
from bot.chat.slack.unfurls import unfurl
from bot.commands.buttons import decode
from bot.commands.definition import Request
from bot.commands.dispatch import Dispatcher
from bot.commands.pasted_links import request_from_message
from bot.commands.questions import parse_chat_text
from bot.model.caller import Caller

_MAX_BODY_BYTES = 1_000_000
"""The largest requests are clicks and shortcuts, which carry one URL-encoded message."""


class SlackListener:
    leader_only = False

    def __init__(self, chat: SlackChat, dispatcher: Dispatcher, in_flight: InFlight) -> None:
        self._chat = chat
        self._dispatcher = dispatcher
        self._in_flight = in_flight
        self._settings = dispatcher.app.settings
        self._started = False
        self._socket: AsyncSocketModeHandler | None = None
        secret = self._settings.slack_signing_secret
        self._app = AsyncApp(
            client=chat.client,
            authorize=_authorizer(chat),
            signing_secret=secret.get_secret_value() if secret else "",
            request_verification_enabled=bool(secret),
            logger=logging.getLogger("slack_bolt"),
        )
        self.routes: dict[str, Handler] = {"/slack/events": self._on_http} if secret else {}
        # Slack sends an app only its own commands, whatever they have been named.
        self._app.command(re.compile(""))(self._on_command)
        self._app.action(re.compile(""))(self._on_click)
        self._app.message_shortcut(re.compile(""))(self._on_shortcut)
        self._app.event("link_shared")(self._on_links)
        self._app.event("app_mention")(self._on_message)
        self._app.event("message")(self._on_message)

    async def start(self) -> None:
        if self._started:
            return
        await self._chat.sign_in()
        await self._chat.check_event_credentials()
        if token := self._settings.slack_app_token:
            await self.close()
            self._socket = AsyncSocketModeHandler(self._app, token.get_secret_value())
            with translate_errors():
                async with asyncio.timeout(CALL_TIMEOUT_SECONDS):
                    await self._socket.connect_async()  # type: ignore[no-untyped-call]
        self._started = True

    async def is_alive(self) -> bool:
        return self._started and (not self._socket or await self._socket.client.is_connected())

    async def close(self) -> None:
        if self._socket:
            await self._socket.close_async()  # type: ignore[no-untyped-call]
        self._socket = None
        self._started = False

    async def _on_http(self, request: web.Request) -> web.Response:
        """Verify the raw bytes first, because Bolt parses a body before it checks the signature."""
        if (request.content_length or 0) > _MAX_BODY_BYTES:
            raise web.HTTPRequestEntityTooLarge(_MAX_BODY_BYTES, request.content_length or 0)
        request = request.clone(client_max_size=_MAX_BODY_BYTES)
        assert self._settings.slack_signing_secret
        verifier = SignatureVerifier(self._settings.slack_signing_secret.get_secret_value())
        body = await request.read()
        if b"ssl_check=1" in body.split(b"&", 2):
            # Slack checks the certificate with a request that need not be signed.
            return web.Response()
        try:
            if not verifier.is_valid_request(body, dict(request.headers)):
                raise web.HTTPUnauthorized(
                    text="The signature is too old, or does not fit SLACK_SIGNING_SECRET."
                )
            event = await to_bolt_request(request)
            return await to_aiohttp_response(await self._app.async_dispatch(event))
        except (ValueError, LookupError, AttributeError, TypeError, OverflowError) as error:
            logging.getLogger(__name__).debug("Could not read a request: %s", type(error).__name__)
            raise web.HTTPBadRequest(text="That is not a request from Slack.") from None

    async def _on_command(self, ack: AsyncAck, body: Json, context: AsyncBoltContext) -> None:
        await ack()
        caller = _caller(context, body.get("user_name"))
        await self._answer(lambda: parse_chat_text(body.get("text") or ""), caller, context, False)

    async def _on_click(self, ack: AsyncAck, body: Json, context: AsyncBoltContext) -> None:
        await ack()
        caller = _caller(context, _user_name(body))
        private = bool(body.get("container", {}).get("is_ephemeral"))
        await self._answer(
            lambda: decode(body["actions"][0]["action_id"]), caller, context, private
        )

    async def _on_shortcut(self, ack: AsyncAck, body: Json, context: AsyncBoltContext) -> None:
        await ack()
        # An app's message has its links in blocks or attachments, and not in its text.
        message = body.get("message", {})
        text = json.dumps([message.get(part) for part in ("text", "blocks", "attachments")])
        read = partial(request_from_message, text, self._settings.link_hosts)
        await self._answer(read, _caller(context, _user_name(body)), context, False)

    async def _on_links(self, event: Json, context: AsyncBoltContext) -> None:
        with self._in_flight:
            await unfurl(self._chat, self._dispatcher, event, _caller(context, None))

    async def _on_message(self, event: Json, context: AsyncBoltContext) -> None:
        with self._in_flight:
            await answer_event(self._chat, self._dispatcher, event, _caller(context, None))

    async def _answer(
        self,
        read_request: Callable[[], Request],
        caller: Caller,
        context: AsyncBoltContext,
        from_ephemeral: bool,
    ) -> None:
        with self._in_flight:
            reply = await self._dispatcher.answer(read_request, caller)
            target = ReplyTarget(
                channel=str(context.channel_id),
                user=str(context.user_id),
                response_url=str(context.response_url),
                from_ephemeral=from_ephemeral,
            )
            await send_reply(self._chat, reply, target)


def _authorizer(chat: SlackChat) -> Callable[[], Awaitable[AuthorizeResult]]:
    """Give Bolt the bot's cached identity, so that it does not ask Slack before acknowledging."""

    async def authorize() -> AuthorizeResult:
        await chat.sign_in()
        identity = chat.identity
        return AuthorizeResult(
            enterprise_id=None,
            team_id=identity["team_id"],
            bot_id=identity["bot_id"],
            bot_user_id=identity["user_id"],
            bot_token=chat.client.token,
        )

    return authorize


def _user_name(body: Json) -> str | None:
    name: str | None = body["user"].get("username") or body["user"].get("name")
    return name


def _caller(context: AsyncBoltContext, name: str | None) -> Caller:
    return Caller(
        f"slack:{context.channel_id}",
        f"slack:{context.user_id}",
        name or str(context.user_id),
        parent_scopes=(f"slack-team:{context.team_id}",) if context.team_id else (),
    )
