"""Opens the configured chat platforms. A platform's library is imported only if it is used."""

import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Protocol

from aiohttp.typedefs import Handler
from msgspec import Struct

from bot.chat.in_flight import InFlight
from bot.chat.protocol import Chat
from bot.commands.dispatch import Dispatcher
from bot.model.clock import Clock
from bot.model.errors import LaptimeError
from bot.report.charts.renderer import ChartRenderer
from bot.settings import Settings


class Account(Chat, Protocol):
    async def sign_in(self) -> None: ...

    async def check_setup(self) -> str:
        """Check the app's configuration. Return the bot's identity, or raise the problem found."""

    async def close(self) -> None: ...


class Listener(Protocol):
    leader_only: bool

    @property
    def routes(self) -> dict[str, Handler]:
        """Return the HTTP handlers for the platform's events, by path."""

    async def start(self) -> None:
        """Connect, unless it is connected or is reconnecting by itself."""

    async def is_alive(self) -> bool: ...

    async def close(self) -> None: ...


class Platform(Struct, frozen=True):
    name: str
    chat: Account
    make_listener: Callable[[Dispatcher, InFlight], Listener]


@asynccontextmanager
async def open_platforms(
    settings: Settings,
    renderer: Callable[[str | None], ChartRenderer] = ChartRenderer,
    *,
    clock: Clock = time.time,  # noqa: TID251
) -> AsyncIterator[list[Platform]]:
    """Create a client for each platform that has a token. No request is sent until first use."""
    if (settings.slack_app_token or settings.slack_signing_secret) and not settings.slack_bot_token:
        raise LaptimeError(
            "Slack also needs SLACK_BOT_TOKEN: the xoxb- token under OAuth & Permissions."
        )
    async with AsyncExitStack() as stack:
        charts = renderer(settings.chart_font)
        stack.callback(charts.close)
        platforms = [_slack(settings, charts, clock)] if settings.slack_bot_token else []
        platforms += [_discord(settings, charts)] if settings.discord_token else []
        for platform in platforms:
            stack.push_async_callback(platform.chat.close)
        yield platforms


def require_platform(platforms: Sequence[Platform]) -> None:
    if not platforms:
        raise LaptimeError(
            "No chat is set up. Set SLACK_BOT_TOKEN and SLACK_APP_TOKEN, or DISCORD_TOKEN. "
            "laptime manifest shows how to get them."
        )


def chats_by_name(platforms: Sequence[Platform]) -> dict[str, Chat]:
    return {platform.name: platform.chat for platform in platforms}


def _slack(settings: Settings, charts: ChartRenderer, clock: Clock) -> Platform:
    from bot.chat.slack.listener import SlackListener
    from bot.chat.slack.poster import SlackChat

    chat = SlackChat(settings, charts, clock)
    return Platform("slack", chat, partial(SlackListener, chat))


def _discord(settings: Settings, charts: ChartRenderer) -> Platform:
    from bot.chat.discord.listener import DiscordListener
    from bot.chat.discord.poster import DiscordChat

    chat = DiscordChat(settings, charts)
    return Platform("discord", chat, partial(DiscordListener, chat))
