"""What one message is made with, and what it turns out to call for."""

from msgspec import Struct, field

from bot.app import App
from bot.github.quota import DELIVERY, Priority
from bot.history.history import History
from bot.model.caller import Caller
from bot.model.messages import IncidentFailure, Message, RunNotice, Slowdown

RENDER_DEADLINE_SECONDS = 12
"""Seconds for which a message waits for GitHub, before it goes with what there is."""


class RenderContext(Struct):
    """Rendering writes no state. It notes here what delivery is to record."""

    app: App
    message: Message
    delivery_started_at: float
    slowdowns: list[Slowdown] = field(default_factory=list)
    amended: Message | None = None
    """The message, if it is to have another parent or subject."""
    incident_failure: IncidentFailure | None = None
    """A failure of the infrastructure's, which an incident may take in."""
    recovery: RunNotice | None = None
    """Any other result that follows a failure, which ends its series' part in an incident."""
    edit_cooldown: float = 0
    """Seconds for which mere progress is not worth an edit."""

    @property
    def past_deadline(self) -> bool:
        since = self.message.failing_since
        return since is not None and self.app.clock() >= since + RENDER_DEADLINE_SECONDS

    def history(self, priority: Priority = DELIVERY) -> History:
        return self.app.history(Caller(self.message.channel), priority)
