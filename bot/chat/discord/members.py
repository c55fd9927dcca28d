"""Checks permissions in a Discord channel. Members are fetched by id, which needs no intent."""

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
    """Return the id of a thread's parent channel, or None if the channel is not a thread."""
    return channel.get("parent_id") if channel.get("type") in _THREAD_TYPES else None


async def can_read(client: discord.Client, channel: dict[str, Any], user_id: int) -> bool:
    """Return whether a user can view a channel.

    Raise discord.NotFound if the user is not in the server, or not in the private thread.
    """
    if not channel.get("guild_id"):
        return any(recipient["id"] == str(user_id) for recipient in channel.get("recipients", ()))
    if channel["type"] == _PRIVATE_THREAD_TYPE:
        await client.http.get_thread_member(channel["id"], user_id)
    _, permissions = await _permissions(client, channel, user_id)
    return permissions.view_channel


async def missing_bot_permissions(client: discord.Client, channel: dict[str, Any]) -> str:
    if not (client.user and channel.get("guild_id")):
        return ""
    _, permissions = await _permissions(client, channel, client.user.id)
    # discord.py takes Embed Links away with Send Messages, which does not count in a thread.
    permissions.embed_links = permissions.embed_links or not permissions.send_messages
    return missing_permissions(permissions.value, in_thread=bool(thread_parent_id(channel)))


async def role_mention_warning(
    client: discord.Client, channel: dict[str, Any], ids: Sequence[int]
) -> str:
    assert client.user
    guild, permissions = await _permissions(client, channel, client.user.id)
    roles = {role_id: guild.get_role(role_id) for role_id in ids}
    if unknown := [str(role_id) for role_id, role in roles.items() if not role]:
        return f"This server has no role {' or '.join(unknown)}, so that will ping nobody."
    silent = [f"@{role.name}" for role in roles.values() if role and not role.mentionable]
    if not silent or permissions.mention_everyone:
        return ""
    return f"{' and '.join(silent)} will ping nobody. {ROLE_MENTION_HINT}"


async def _permissions(
    client: discord.Client, channel: dict[str, Any], user_id: int
) -> tuple[discord.Guild, discord.Permissions]:
    """Return the server and a user's permissions in a channel. A thread uses its parent's."""
    guild = await client.fetch_guild(int(channel["guild_id"]), with_counts=False)
    place = await guild.fetch_channel(int(thread_parent_id(channel) or channel["id"]))
    return guild, place.permissions_for(await guild.fetch_member(user_id))
