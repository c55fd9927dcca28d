"""Checks that pending work makes progress. A GitHub or chat outage does not fail a check."""

from bot.app import App
from bot.server import dbos_runtime
from bot.server.workflows import INGEST, TICK

_STALL_SECONDS = 45


class HealthChecks:
    def __init__(self, app: App) -> None:
        self._app = app
        self._started_at = self._app.clock()

    async def is_delivering(self) -> bool:
        stalled_channels = await self._app.state.messages.due_channels(
            self._app.clock(), _STALL_SECONDS
        )
        return not stalled_channels or self._just_started

    async def is_ticking(self) -> bool:
        since = dbos_runtime.iso_time_ago(_STALL_SECONDS)
        ticks = await dbos_runtime.list_workflows(
            name=TICK, status="SUCCESS", start_time=since, limit=1
        )
        return bool(ticks) or self._just_started

    async def is_ingesting(self) -> bool:
        """Return whether no ingest has hung and the most recent ingest did not fail."""
        long_ago = dbos_runtime.iso_time_ago(10 * _STALL_SECONDS)
        stuck = await dbos_runtime.list_workflows(
            name=INGEST, status="PENDING", dequeued_before=long_ago, limit=1
        )
        ended = await dbos_runtime.list_workflows(
            name=INGEST,
            status=["SUCCESS", "ERROR"],
            completed_after=dbos_runtime.iso_time_ago(_STALL_SECONDS),
            sort_desc=True,
            limit=1,
        )
        return not stuck and all(workflow.status == "SUCCESS" for workflow in ended)

    @property
    def _just_started(self) -> bool:
        return self._app.clock() < self._started_at + _STALL_SECONDS
