"""discord.py's client, and its failures in Laptime's words."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import discord
import yarl

from bot.commands.chat import NotPosted
from bot.model.errors import ChannelClosed, LaptimeError, Unavailable
from bot.settings import Settings


class Rejected(LaptimeError):
    """Discord would not take a request as it was written."""


def new_client(settings: Settings) -> discord.Client:
    # discord.py has no other way to be pointed at a host.
    discord.http.Route.BASE = settings.discord_api_url
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(settings.discord_gateway_url)
    return discord.Client(
        intents=discord.Intents(guilds=True),
        allowed_mentions=discord.AllowedMentions.none(),
        max_messages=None,
        max_ratelimit_timeout=30,
        guild_ready_timeout=0.1,
    )


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except discord.LoginFailure:
        raise _bad_token() from None
    except discord.RateLimited as error:
        raise NotPosted(
            "Discord asks to slow down.", retry_at=time.time() + error.retry_after
        ) from None
    except discord.HTTPException as error:
        raise _failure(error) from None
    except aiohttp.ClientConnectorError:
        raise NotPosted("Cannot reach Discord. Check the network and DISCORD_API_URL.") from None
    except (aiohttp.ClientError, OSError) as error:
        raise Unavailable(f"Discord did not answer ({type(error).__name__}).") from None


def _failure(error: discord.HTTPException) -> LaptimeError:
    if error.status == 401:
        return _bad_token()
    if error.status >= 500 or error.status == 429:
        return Unavailable(f"Discord is having trouble (HTTP {error.status}).")
    if error.code in (10003, 10004):
        return ChannelClosed(f"The channel is gone (Discord's code {error.code}, unknown channel).")
    if error.code in (50083, 160005):
        return ChannelClosed(f"The thread is archived or locked (Discord's code {error.code}).")
    if error.code == 50001:
        return ChannelClosed("Laptime has no access to the channel. Give it View Channel there.")
    if error.status == 403:
        return ChannelClosed(
            "Laptime lacks a permission in the channel. Give it Send Messages and Embed Links."
        )
    return Rejected(f"Discord refused the request (HTTP {error.status}, code {error.code}).")


def _bad_token() -> ChannelClosed:
    return ChannelClosed(
        "Discord rejected DISCORD_TOKEN. Reset it on the Bot page of the developer portal."
    )
