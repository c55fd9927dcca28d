"""The inputs of one render, and the state changes that it asks delivery to make."""

from msgspec import Struct, field

from bot.app import App
from bot.github.quota import DELIVERY, LATE_DELIVERY, Priority
from bot.history.history import History
from bot.model.caller import SYSTEM, Caller
from bot.model.diagnoses import DIAGNOSIS_WAIT_SECONDS, DiagnosisKey, StoredDiagnosis
from bot.model.messages import IncidentFailure, Message, RunNotice, Slowdown
from bot.notify.diagnose import store_diagnosis

RENDER_DEADLINE_SECONDS = 12
"""How long a message waits for GitHub before it is sent with the data that is available."""


class RenderContext(Struct):
    """Rendering changes no message. It notes here what delivery is to record."""

    app: App
    message: Message
    slowdowns: list[Slowdown] = field(default_factory=list)
    amended: Message | None = None
    """A replacement for the message, if rendering changed its parent or subject."""
    incident_failure: IncidentFailure | None = None
    """A failure that may be added to an incident."""
    recovery: RunNotice | None = None
    """Any other result that follows a failure, which ends its series' part in an incident."""
    replies: list[Message] = field(default_factory=list)
    """The messages to enqueue once this message has been posted."""
    edit_cooldown: float = 0
    """The minimum number of seconds before the next edit that only shows progress."""

    @property
    def past_deadline(self) -> bool:
        since = self.message.failing_since
        return since is not None and self.app.clock() >= since + RENDER_DEADLINE_SECONDS

    def history(self, priority: Priority = DELIVERY) -> History:
        return self.app.history(Caller(self.message.channel), priority)

    async def diagnosis(self, key: DiagnosisKey) -> StoredDiagnosis | None:
        """Read a stored diagnosis, or return None if it is late and will edit this message.

        Nothing requested the diagnosis of a message from an older release, so it is stored now.
        """
        store = self.app.state.diagnoses
        if (stored := await store.find(key)) or await store.is_reader(key, self.message.key):
            return stored
        history = self.app.history(SYSTEM, LATE_DELIVERY if self.past_deadline else DELIVERY)
        return await store_diagnosis(self.app, history, key, DIAGNOSIS_WAIT_SECONDS)
