"""Who may do what in a Discord channel. One member is asked after by id, which takes no intent."""

from collections.abc import Sequence
from typing import Any

import discord

from bot.chat.discord.invite import missing_permissions

_THREAD_TYPES = (10, 11, 12)
_PRIVATE_THREAD_TYPE = 12
ROLE_MENTION_HINT = (
    "In the role's settings, allow anyone to @mention it, or give Laptime the permission Mention "
    "@everyone, @here and All Roles."
)


def thread_parent_id(channel: dict[str, Any]) -> str | None:
    """Give the id of the channel that a thread is in."""
    return channel.get("parent_id") if channel.get("type") in _THREAD_TYPES else None


async def can_read(client: discord.Client, channel: dict[str, Any], user_id: int) -> bool:
    """Raise discord.NotFound for someone who is not in the server, or in the private thread."""
    if not channel.get("guild_id"):
        return any(each["id"] == str(user_id) for each in channel.get("recipients", ()))
    if channel["type"] == _PRIVATE_THREAD_TYPE:
        await client.http.get_thread_member(channel["id"], user_id)
    _, may = await _permissions(client, channel, user_id)
    return may.view_channel


async def missing_bot_permissions(client: discord.Client, channel: dict[str, Any]) -> str:
    if not (client.user and channel.get("guild_id")):
        return ""
    _, may = await _permissions(client, channel, client.user.id)
    # discord.py takes Embed Links away with Send Messages, which does not count in a thread.
    may.embed_links = may.embed_links or not may.send_messages
    return missing_permissions(may.value, in_thread=bool(thread_parent_id(channel)))


async def role_mention_warning(
    client: discord.Client, channel: dict[str, Any], ids: Sequence[int]
) -> str:
    assert client.user
    guild, may = await _permissions(client, channel, client.user.id)
    roles = {number: guild.get_role(number) for number in ids}
    if unknown := [str(number) for number, role in roles.items() if not role]:
        return f"This server has no role {' or '.join(unknown)}, so that will ping nobody."
    silent = [f"@{role.name}" for role in roles.values() if role and not role.mentionable]
    if not silent or may.mention_everyone:
        return ""
    return f"{' and '.join(silent)} will ping nobody. {ROLE_MENTION_HINT}"


async def _permissions(
    client: discord.Client, channel: dict[str, Any], user_id: int
) -> tuple[discord.Guild, discord.Permissions]:
    """A thread has those of its channel."""
    guild = await client.fetch_guild(int(channel["guild_id"]), with_counts=False)
    place = await guild.fetch_channel(int(thread_parent_id(channel) or channel["id"]))
    return guild, place.permissions_for(await guild.fetch_member(user_id))
