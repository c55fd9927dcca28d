"""The Prometheus metrics that `/metrics` reports."""

import logging

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, generate_latest

from bot.app import App
from bot.model.errors import StorageError

logger = logging.getLogger(__name__)


class Metrics:
    def __init__(self, app: App) -> None:
        self._app = app
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._commands = self._counter("commands", "Commands and clicks", "command", "outcome")
        self._deliveries = self._counter(
            "deliveries", "Attempts to deliver a notification", "outcome"
        )
        self._reruns = self._counter("reruns", "Decisions about automatic re-runs", "decision")
        self._unreadable = self._counter("set_aside", "Runs and messages that could not be read")
        self._unreadable_list_items = 0
        self._queue_depth = self._gauge("queue_depth", "Messages waiting to be delivered")
        self._paused = self._gauge("paused_channels", "Channels that cannot be posted in")
        self._quota = self._gauge("github_quota_remaining", "Requests left in the lowest quota")

    def count_command(self, command: str, outcome: str) -> None:
        self._commands.labels(command, outcome).inc()

    def count_delivery(self, outcome: str) -> None:
        self._deliveries.labels(outcome).inc()
        if outcome == "set_aside":
            self.count_unreadable()

    def count_rerun(self, decision: str) -> None:
        self._reruns.labels(decision).inc()

    def count_unreadable(self) -> None:
        self._unreadable.inc()

    async def render(self) -> bytes:
        messages = self._app.state.messages
        quotas = self._app.github.client.auth.quotas
        in_lists = self._app.github.client.unreadable_items
        self._unreadable.inc(in_lists - self._unreadable_list_items)
        self._unreadable_list_items = in_lists
        try:
            self._queue_depth.set(await messages.pending_count())
            self._paused.set(len(await messages.paused_channels()))
        except StorageError as error:
            logger.warning("Could not read the queue's metrics: %s", error)
        self._quota.set(
            min((quota.remaining for quota in quotas if quota.limit), default=float("nan"))
        )
        return generate_latest(self._registry)

    def _counter(self, name: str, description: str, *labels: str) -> Counter:
        return Counter(name, description, labels, namespace="laptime", registry=self._registry)

    def _gauge(self, name: str, description: str) -> Gauge:
        return Gauge(name, description, namespace="laptime", registry=self._registry)
