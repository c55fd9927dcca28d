"""What the rest of Laptime needs from a chat platform."""

from collections.abc import Sequence
from typing import Protocol

from bot.model.caller import Caller
from bot.report.report import Report


class Chat(Protocol):
    """Channels and people are named with their platform, and every call has a time limit.

    Failures are ChannelClosed, or Unavailable if waiting may help.
    """

    async def access_scopes(self, caller: Caller) -> frozenset[str]:
        """Name the wider places whose access rules reach into the caller's channel.

        Raise ChannelClosed if there is no telling who reads it, and SharedChannel if people
        outside the workspace do.
        """

    async def check_can_post(self, channel: str) -> None:
        """Raise ChannelClosed if the bot cannot post there."""

    async def mention_warning(self, channel: str, mentions: Sequence[str]) -> str:
        """Say which of these mentions would notify nobody there, and the fix. Else say nothing."""

    async def is_member(self, channel: str, user: str) -> bool:
        """Ask whether a person is in a channel now. It is False if the bot may not find out."""

    def warm_up_charts(self) -> None:
        """Get ready to draw one."""

    async def time_zone(self, user: str) -> str | None: ...

    async def post(self, channel: str, report: Report, key: str, parent: str | None = None) -> str:
        """Post a message, as a reply if it has a `parent`, and give its id."""

    async def edit(self, channel: str, message: str, report: Report, key: str) -> None:
        """Change a message, which notifies nobody. Raise MessageGone if that cannot be done."""

    async def find_message(self, channel: str, key: str, parent: str | None = None) -> str | None:
        """Look for a post among the latest messages, if the bot may read them."""

    async def direct_channel(self, user: str) -> str:
        """Name the channel in which the bot writes to one person."""
