"""The inputs of one render, and the state changes that it asks delivery to make."""

from msgspec import Struct, field

from bot.app import App
from bot.github.quota import DELIVERY, Priority
from bot.history.history import History
from bot.model.caller import Caller
from bot.model.messages import IncidentFailure, Message, RunNotice, Slowdown

RENDER_DEADLINE_SECONDS = 12
"""How long a message waits for GitHub before it is sent with the data that is available."""


class RenderContext(Struct):
    """Rendering writes no state. It notes here what delivery is to record."""

    app: App
    message: Message
    delivery_started_at: float
    slowdowns: list[Slowdown] = field(default_factory=list)
    amended: Message | None = None
    """A replacement for the message, if rendering changed its parent or subject."""
    incident_failure: IncidentFailure | None = None
    """An infrastructure failure, which may be added to an incident."""
    recovery: RunNotice | None = None
    """Any other result that follows a failure, which ends its series' part in an incident."""
    edit_cooldown: float = 0
    """The minimum number of seconds before the next edit that only shows progress."""

    @property
    def past_deadline(self) -> bool:
        since = self.message.failing_since
        return since is not None and self.app.clock() >= since + RENDER_DEADLINE_SECONDS

    def history(self, priority: Priority = DELIVERY) -> History:
        return self.app.history(Caller(self.message.channel), priority)
