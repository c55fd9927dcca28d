"""What the rest of Laptime needs from a chat platform."""

from collections.abc import Sequence
from typing import Protocol

from bot.model.caller import Caller
from bot.report.report import Report


class Chat(Protocol):
    """A chat platform. Ids carry a platform prefix (`slack:C01`), and every call has a timeout.

    Methods raise ChannelClosed, or Unavailable if a retry may succeed.
    """

    async def access_scopes(self, caller: Caller) -> frozenset[str]:
        """Return the scopes, such as a workspace, whose access rules apply to the caller's channel.

        Raise ChannelClosed if the channel's audience cannot be determined, and SharedChannel if it
        includes people outside the workspace.
        """

    async def check_can_post(self, channel: str) -> None:
        """Raise ChannelClosed if the bot cannot post there."""

    async def mention_warning(self, channel: str, mentions: Sequence[str]) -> str:
        """Return a warning about `mention:` values that would ping nobody, or an empty string."""

    async def is_member(self, channel: str, user: str) -> bool:
        """Return whether a user is in a channel now, or False if the bot may not check."""

    def warm_up_charts(self) -> None:
        """Preload the chart renderer, because a chart will be needed soon."""

    async def time_zone(self, user: str) -> str | None: ...

    async def post(self, channel: str, report: Report, key: str, parent: str | None = None) -> str:
        """Post a message, as a reply if `parent` is given, and return its id."""

    async def edit(self, channel: str, message: str, report: Report, key: str) -> None:
        """Edit a message without notifying anyone. Raise MessageGone if it cannot be edited."""

    async def find_message(self, channel: str, key: str, parent: str | None = None) -> str | None:
        """Return the id of the recent message posted with `key`, or None if it is not visible."""

    async def direct_channel(self, user: str) -> str:
        """Return the id of the bot's direct-message channel with a user."""
