"""What `/metrics` reports."""

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, generate_latest

from bot.commands.context import Services


class Metrics:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._commands = self._counter("commands", "Commands and clicks", "command", "outcome")
        self._deliveries = self._counter("deliveries", "Tries at posting unasked", "outcome")
        self._depth = self._gauge("queue_depth", "Messages owed to channels")
        self._paused = self._gauge("paused_channels", "Channels that cannot be posted in")
        self._quota = self._gauge("github_quota_remaining", "Requests left, of the tightest quota")

    def answered(self, command: str, outcome: str) -> None:
        self._commands.labels(command, outcome).inc()

    def settled(self, outcome: str) -> None:
        self._deliveries.labels(outcome).inc()

    async def exposition(self) -> bytes:
        outbox, quotas = self._services.stores.outbox, self._services.github.client.sign_in.quotas
        self._depth.set(await outbox.depth())
        self._paused.set(len(await outbox.pauses()))
        self._quota.set(min((q.remaining for q in quotas if q.limit), default=float("nan")))
        return generate_latest(self._registry)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, namespace="laptime", registry=self._registry)

    def _gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(name, meaning, namespace="laptime", registry=self._registry)
