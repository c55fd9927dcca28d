"""Creates the discord.py client, and translates its exceptions into Laptime's errors."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
import discord
import yarl

from bot.chat.posting import CALL_TIMEOUT_SECONDS
from bot.model.errors import (
    BadToken,
    ChannelClosed,
    LaptimeError,
    MessageGone,
    NotPosted,
    Rejected,
    Unavailable,
    certificate_error_text,
)
from bot.settings import Settings

_RATE_LIMIT_CODES = (20016, 20022, 20028, 20029, 30046, 40003, 40062)
_TEMPORARY_CODES = (40004, 40006, 130000)
"""Sending or another feature is temporarily disabled, or the resource is overloaded."""
_CHANNEL_CLOSED_MESSAGES = (
    (
        (50007, 50278),
        "Discord does not let Laptime write to you. Allow direct messages under this server's "
        "Privacy Settings.",
    ),
    ((10003, 10004), "The channel is gone (Discord's code {code}, unknown channel)."),
    ((50083, 160005), "The thread is archived or locked (Discord's code {code})."),
    ((50008,), "The channel takes no messages. Use a text channel or a thread."),
    ((50001,), "Laptime has no access to the channel. Give it View Channel there."),
)


def new_client(settings: Settings) -> discord.Client:
    # discord.py has no other way to be pointed at a host.
    discord.http.Route.BASE = settings.discord_api_url
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(settings.discord_gateway_url)
    return discord.Client(
        intents=discord.Intents(guilds=True, guild_messages=True, dm_messages=True),
        allowed_mentions=discord.AllowedMentions.none(),
        max_messages=None,
        max_ratelimit_timeout=30,
        guild_ready_timeout=0.1,
    )


async def signed_in_client(settings: Settings) -> discord.Client:
    assert settings.discord_token
    client = new_client(settings)
    try:
        async with translate_errors():
            await client.login(settings.discord_token.get_secret_value())
    except BaseException:
        await client.close()
        raise
    return client


@asynccontextmanager
async def translate_errors() -> AsyncIterator[None]:
    """Translate discord.py's exceptions, and add the timeout that discord.py lacks."""
    try:
        async with asyncio.timeout(CALL_TIMEOUT_SECONDS):
            yield
    except discord.LoginFailure:
        raise _bad_token_error() from None
    except discord.RateLimited as error:
        raise NotPosted("Discord asks to slow down.", retry_after=error.retry_after) from None
    except discord.HTTPException as error:
        raise _to_laptime_error(error) from None
    except aiohttp.ClientConnectorCertificateError:
        raise NotPosted(certificate_error_text("Discord")) from None
    except aiohttp.ClientConnectorError:
        raise NotPosted("Cannot reach Discord. Check the network and DISCORD_API_URL.") from None
    except (aiohttp.ClientError, OSError, TypeError, KeyError, discord.InvalidData) as error:
        # discord.py raises TypeError for a non-JSON response, and KeyError for unexpected JSON.
        raise Unavailable(f"Discord did not answer ({type(error).__name__}).") from None


def _to_laptime_error(error: discord.HTTPException) -> LaptimeError:
    if error.status == 401:
        return _bad_token_error()
    # A page that is not JSON comes from a proxy. Only its 413 says something about the request.
    from_proxy = "json" not in error.response.headers.get("Content-Type", "")
    if error.status >= 500 or error.status in (408, 429) or (from_proxy and error.status != 413):
        return Unavailable(f"Discord is having trouble (HTTP {error.status}).")
    if error.code in (10008, 50005):
        return MessageGone(f"Discord has no such message of Laptime's (code {error.code}).")
    if error.code in _RATE_LIMIT_CODES:
        return NotPosted(f"Discord asks to slow down (code {error.code}).")
    if error.code in _TEMPORARY_CODES:
        return NotPosted(f"Discord cannot take the request for now (code {error.code}).")
    if closed := next(
        (message for codes, message in _CHANNEL_CLOSED_MESSAGES if error.code in codes), None
    ):
        return ChannelClosed(closed.format(code=error.code))
    if error.status == 403:
        return ChannelClosed(
            "Laptime lacks a permission in the channel. Give it Send Messages and Embed Links."
        )
    return Rejected(f"Discord refused the request (HTTP {error.status}, code {error.code}).")


def _bad_token_error() -> BadToken:
    return BadToken(
        "Discord rejected DISCORD_TOKEN. Reset it on the Bot page of the developer portal."
    )
