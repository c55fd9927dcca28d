"""A mute, which pauses a channel's notifications for a while."""

from msgspec import Struct

from bot.model.durations import DAY, HOUR, parse_duration_option
from bot.model.errors import UsageError

DEFAULT_MUTE_SECONDS = 2 * HOUR
_MAX_MUTE_SECONDS = 30 * DAY


class Mute(Struct, frozen=True):
    channel: str
    since: int
    until: int
    repo_id: int = 0
    workflow_id: int = 0
    """The muted workflow, or 0 if the whole channel is muted."""

    def covers(self, repo_id: int, workflow_id: int) -> bool:
        return not self.workflow_id or (repo_id, workflow_id) == (self.repo_id, self.workflow_id)


def parse_mute_duration(text: str) -> int:
    if not 0 < (seconds := parse_duration_option("mute", text)) <= _MAX_MUTE_SECONDS:
        raise UsageError("A mute lasts from a second to 30 days. For longer, unsubscribe.")
    return seconds
