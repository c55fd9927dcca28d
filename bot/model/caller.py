"""Who is asking, or who is being told."""

from dataclasses import dataclass

TERMINAL = "terminal"


def platform_of(channel: str) -> str:
    return channel.partition(":")[0]


@dataclass(frozen=True)
class Caller:
    """Everything is named as in the settings: `slack:C0123`, `discord-guild:789`."""

    channel: str
    user: str = ""
    name: str = ""
    parent_scopes: tuple[str, ...] = ()
    """What the event said that the channel is part of."""
    roles: tuple[str, ...] = ()
    manages_channel: bool = True
    missing_bot_permissions: str = ""
    """Permissions that the event showed the bot to lack here."""
    paged: bool = True
    """Whether a long list comes a page at a time."""

    @property
    def platform(self) -> str:
        return platform_of(self.channel)

    @property
    def is_operator(self) -> bool:
        return self.channel == TERMINAL

    def is_listed_in(self, people: tuple[str, ...]) -> bool:
        return not {self.user, *self.roles}.isdisjoint(people)


OPERATOR = Caller(TERMINAL, paged=False)
"""Sees all that the token sees."""
