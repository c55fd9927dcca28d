"""What commands need from a chat platform, and what they know of who is asking."""

from dataclasses import dataclass
from typing import Protocol

from bot.model.errors import Unavailable
from bot.reports.report import Report

TERMINAL = "terminal"


def platform_of(channel: str) -> str:
    return channel.partition(":")[0]


@dataclass(frozen=True)
class Caller:
    """Everything is named as in the settings: `slack:C0123`, `discord-guild:789`."""

    channel: str
    user: str = ""
    name: str = ""
    within: tuple[str, ...] = ()
    """What the event said that the channel is part of."""
    roles: tuple[str, ...] = ()
    manages_channel: bool = True
    bot_lacks: str = ""
    """Permissions that the event showed the bot to lack here."""
    paged: bool = True
    """Whether a long list comes a page at a time."""

    @property
    def platform(self) -> str:
        return platform_of(self.channel)

    @property
    def is_operator(self) -> bool:
        return self.channel == TERMINAL

    def is_among(self, people: tuple[str, ...]) -> bool:
        return not {self.user, *self.roles}.isdisjoint(people)


class NotPosted(Unavailable):
    """The platform certainly did not take the message. Any other failure leaves that open."""


class Chat(Protocol):
    """Channels are named with their platform. Failures are ChannelClosed or Unavailable."""

    async def surroundings(self, caller: Caller) -> frozenset[str]:
        """Name the wider places whose access rules reach into the caller's channel."""

    async def check(self, channel: str) -> None:
        """Raise ChannelClosed if the bot cannot post there."""

    async def time_zone(self, user: str) -> str | None: ...

    async def post(self, channel: str, report: Report, key: str, *, look_first: bool) -> None:
        """Post once. With `look_first`, search the channel for `key` before sending."""
