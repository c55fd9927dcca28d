"""The demo's one chat channel, which is the terminal."""

from collections.abc import Sequence

from bot.model.caller import Caller
from bot.report.report import Report

DEMO_USER = Caller("demo:SAMPLE", "demo:visitor", "you", paged=False)


class TerminalChat:
    """A chat whose one channel is the terminal."""

    def __init__(self) -> None:
        self._messages: list[Report] = []

    def take_messages(self) -> list[Report]:
        """Return the posts and edits since the last call, for the tour to print."""
        messages, self._messages = self._messages, []
        return messages

    async def access_scopes(self, caller: Caller) -> frozenset[str]:
        return frozenset()

    def warm_up_charts(self) -> None:
        """Do nothing, because the demo renders no images."""

    async def check_can_post(self, channel: str) -> None:
        """Do nothing, because the terminal accepts every message."""

    async def time_zone(self, user: str) -> str | None:
        return None

    async def post(self, channel: str, report: Report, key: str, parent: str | None = None) -> str:
        self._messages.append(report)
        return key

    async def edit(self, channel: str, message: str, report: Report, key: str) -> None:
        await self.post(channel, report, key)

    async def find_message(self, channel: str, key: str, parent: str | None = None) -> str | None:
        return None

    async def is_member(self, channel: str, user: str) -> bool:
        return True

    async def mention_warning(self, channel: str, mentions: Sequence[str]) -> str:
        return ""

    async def direct_channel(self, user: str) -> str:
        return DEMO_USER.channel
