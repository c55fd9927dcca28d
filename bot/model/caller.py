"""The user and channel that a command comes from, or that a notification goes to."""

from msgspec import Struct


def platform_of(channel: str) -> str:
    return channel.partition(":")[0]


class Caller(Struct, frozen=True):
    """A caller, with ids written as in the settings: `slack:C0123`, `discord-guild:789`."""

    channel: str
    user: str = ""
    name: str = ""
    parent_scopes: tuple[str, ...] = ()
    """The workspace, server or parent channel that contains the channel, according to the event."""
    roles: tuple[str, ...] = ()
    manages_channel: bool = True
    missing_bot_permissions: str = ""
    """The permissions that the bot lacks in this channel, according to the event."""
    paged: bool = True
    """Whether a long list comes a page at a time."""
    in_terminal: bool = False
    """Whether replies are worded for a terminal, which has no buttons and no other readers."""
    sees_all_repos: bool = False
    """Whether the caller sees every repository that the token does, without an access rule."""
    may_read_files: bool = False
    """Whether a command may read or write the local files that the caller names."""
    may_read_checkout: bool = False
    """Whether a command may take its repository and HEAD from the git checkout."""
    prefers_head: bool = False
    """Whether `why` with no run means the checkout's commit, and not the latest failure."""
    can_wait_long: bool = False
    """Whether an answer may take minutes. If not, a partial answer is better than a late one."""
    reads_data: bool = True
    """Whether the reply's data may be used. If not, a command can leave its long lists out."""
    is_admin: bool = False
    """Whether the caller manages the subscriptions of every channel."""

    @property
    def platform(self) -> str:
        return platform_of(self.channel)

    def is_listed_in(self, people: tuple[str, ...]) -> bool:
        return not {self.user, *self.roles}.isdisjoint(people)


TERMINAL_USER = Caller(
    "terminal",
    paged=False,
    in_terminal=True,
    sees_all_repos=True,
    may_read_files=True,
    may_read_checkout=True,
    can_wait_long=True,
    is_admin=True,
)
"""The person who runs `laptime` in a terminal."""
AGENT = Caller(
    "terminal",
    paged=False,
    in_terminal=True,
    sees_all_repos=True,
    may_read_checkout=True,
    prefers_head=True,
)
"""A coding agent that calls `laptime mcp`. It shares the terminal's default repository."""
SYSTEM = Caller("system", paged=False, sees_all_repos=True)
"""Background work, which reads every repository and leaves the access check to each channel."""
