"""Picks out the Discord messages that are meant for the bot.

Without the privileged intent, Discord sends the text of only direct messages and mentions.
"""

import re
from contextlib import suppress

import discord

from bot.chat.mentions import Mention, run_in
from bot.commands.buttons import decode
from bot.commands.questions import is_ordinary_text
from bot.model.caller import Caller
from bot.model.errors import UsageError


def read_mention(message: discord.Message, bot_id: int) -> Mention | None:
    """Return what a person asks the bot in a message, or None if it is not meant for the bot."""
    if message.author.bot or message.webhook_id or message.is_system():
        return None
    role = message.guild.self_role if message.guild else None
    is_direct = isinstance(message.channel, discord.DMChannel)
    # `mentioned_in` would also be true for @everyone.
    names_bot = any(user.id == bot_id for user in message.mentions)
    if not (is_direct or names_bot or (role and role in message.role_mentions)):
        return None
    own_names = f"<@!?{bot_id}>" + (f"|<@&{role.id}>" if role else "")
    text, times_named = re.subn(own_names, "", message.content)
    if names_bot and not (is_direct or times_named or _asks_something(text)):
        # A reply pings the bot by default, though it is often meant for the other readers.
        return None
    is_readable = is_direct or bool(message.content)
    parent_id = message.reference.message_id if message.reference else None
    if not parent_id and isinstance(message.channel, discord.Thread):
        # A thread has the id of the message that it began with.
        parent_id = message.channel.id
    return Mention(
        _caller(message),
        str(message.id),
        text if is_readable else None,
        str(parent_id) if parent_id else None,
        _parent_run(message, bot_id),
    )


def parent_scopes(guild_id: int | None, channel: object) -> tuple[str, ...]:
    """List the server and, for a thread, the channel whose access rules also apply."""
    scopes = [f"discord-guild:{guild_id}"] if guild_id else []
    if isinstance(channel, discord.Thread):
        scopes.append(f"discord:{channel.parent_id}")
    return tuple(scopes)


def _asks_something(text: str) -> bool:
    return bool(text) and (text.endswith("?") or not is_ordinary_text(text))


def _caller(message: discord.Message) -> Caller:
    return Caller(
        f"discord:{message.channel.id}",
        f"discord:{message.author.id}",
        message.author.display_name,
        parent_scopes(message.guild.id if message.guild else None, message.channel),
        manages_channel=False,
    )


def _parent_run(message: discord.Message, bot_id: int) -> dict[str, int]:
    """Read the run from the buttons of the parent, because a command's answer is not stored."""
    parent = message.reference.resolved if message.reference else None
    if not isinstance(parent, discord.Message) or parent.author.id != bot_id:
        return {}
    rows = (row for row in parent.components if isinstance(row, discord.ActionRow))
    for button in (button for row in rows for button in row.children):
        with suppress(UsageError):
            if ids := run_in(decode(button.custom_id or "").ids):
                return ids
    return {}
