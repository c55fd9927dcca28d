"""The chat platforms that have tokens. Each library is imported only if its platform is in use."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Protocol

from aiohttp.typedefs import Handler

from bot.commands.chat import Chat
from bot.commands.desk import Desk
from bot.model.errors import LaptimeError
from bot.pending import Pending
from bot.reports.painter import Painter
from bot.settings import Settings


class Account(Chat, Protocol):
    async def sign_in(self) -> None: ...

    async def examine(self) -> str:
        """Check the set-up beyond the token: say who the bot is, or raise what is wrong."""

    async def close(self) -> None: ...


class Listener(Protocol):
    @property
    def routes(self) -> dict[str, Handler]:
        """The paths at which the platform posts its events."""

    async def start(self) -> None: ...

    async def alive(self) -> bool: ...

    async def close(self) -> None: ...


@dataclass(frozen=True)
class Platform:
    name: str
    chat: Account
    listener: Callable[[Desk, Pending], Listener]


def configured(settings: Settings, painter: Painter) -> list[Platform]:
    if (settings.slack_app_token or settings.slack_signing_secret) and not settings.slack_bot_token:
        raise LaptimeError(
            "Slack also needs SLACK_BOT_TOKEN: the xoxb- token under OAuth & Permissions."
        )
    found = [_slack(settings, painter)] if settings.slack_bot_token else []
    found += [_discord(settings, painter)] if settings.discord_token else []
    if not found:
        raise LaptimeError(
            "No chat is set up. Set SLACK_BOT_TOKEN and SLACK_APP_TOKEN, or DISCORD_TOKEN. "
            "laptime manifest shows how to get them."
        )
    return found


@asynccontextmanager
async def signed_in(settings: Settings) -> AsyncIterator[list[Platform]]:
    async with AsyncExitStack() as stack:
        painter = Painter(settings.chart_font)
        stack.callback(painter.close)
        platforms = configured(settings, painter)
        for platform in platforms:
            stack.push_async_callback(platform.chat.close)
            await platform.chat.sign_in()
        yield platforms


def _slack(settings: Settings, painter: Painter) -> Platform:
    from bot.chat.slack.listener import SlackListener
    from bot.chat.slack.poster import SlackChat

    chat = SlackChat(settings, painter)
    return Platform("slack", chat, lambda desk, pending: SlackListener(chat, desk, pending))


def _discord(settings: Settings, painter: Painter) -> Platform:
    from bot.chat.discord.api import new_client
    from bot.chat.discord.listener import DiscordListener
    from bot.chat.discord.poster import DiscordChat

    assert settings.discord_token
    chat = DiscordChat(new_client(settings), settings.discord_token.get_secret_value(), painter)
    return Platform("discord", chat, lambda desk, pending: DiscordListener(chat, desk, pending))
