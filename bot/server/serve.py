"""`serve` and `worker`: a node's parts, started and stopped in order."""

import asyncio
import contextlib
import logging
import os
import signal
import socket
import sys
import threading
from contextlib import AsyncExitStack
from functools import partial

from bot.app import App, open_app
from bot.chat.chart_process import ChartProcess
from bot.chat.in_flight import InFlight
from bot.chat.platforms import Listener, Platform, chats_by_name, open_platforms, require_platform
from bot.commands.dispatch import Dispatcher
from bot.github.webhooks import WebhookEvent
from bot.model.caller import SYSTEM
from bot.model.durations import DAY, HOUR
from bot.model.errors import LaptimeError, Unavailable
from bot.notify import status_warmup
from bot.notify.backfill import Backfill
from bot.notify.poll import Poller
from bot.notify.render.message import render_again
from bot.notify.test_reports import ReportCollector
from bot.notify.webhook_events import checks_for_webhook, handle_webhook
from bot.notify.work import Work
from bot.server import dbos_runtime, web
from bot.server.cluster import Node, NodeLockLost
from bot.server.connections import ChatConnection
from bot.server.health import HealthChecks
from bot.server.logs import start_logging
from bot.server.metrics import Metrics
from bot.server.periodic import PeriodicTask, log_error
from bot.server.workflows import QUEUES, Workflows
from bot.settings import Settings
from bot.store.directory import lock_data_directory
from bot.store.state.locks import Locks, check_locks

logger = logging.getLogger(__name__)

_DRAIN_SECONDS = 4
"""Seconds that replies and posts in progress get to finish. Hosts kill a process after ten."""
_EXIT_DEADLINE_SECONDS = 9
_CONNECT_WAIT_SECONDS = 5
"""Seconds that the start waits for the chats. One that takes longer connects later."""
_ENQUEUE_TIMEOUT_SECONDS = 10
_SWITCH_INTERVAL_SECONDS = 0.0005
"""While a report is computed, every other thread waits this long after each system call or SQL
statement. A webhook makes dozens of those, so Python's default of 5 ms is too long."""


async def serve(settings: Settings, *, listens: bool) -> None:
    """Run a node until it is told to stop. One that does not listen is a worker."""
    if not (listens or settings.postgres_url):
        raise LaptimeError("A worker needs LAPTIME_DATABASE_URL, the same PostgreSQL as serve has.")
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    start_logging(settings.log_level, settings.secrets)
    async with AsyncExitStack() as stack:
        running = asyncio.create_task(_run(settings, stack, listens))
        loop = asyncio.get_running_loop()

        def stop(*_: object) -> None:
            # DBOS retries an unreachable PostgreSQL for ever, on threads that Python waits for.
            deadline = threading.Timer(_EXIT_DEADLINE_SECONDS, os._exit, [0])
            deadline.daemon = True
            deadline.start()
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(running.cancel)

        for number in signal.SIGTERM, signal.SIGINT:
            signal.signal(number, stop)
        with contextlib.suppress(asyncio.CancelledError):
            await running
    logger.info("Stopped")


async def _run(settings: Settings, stack: AsyncExitStack, listens: bool) -> None:
    """Start a node and run it until a fatal error.

    It binds and locks first, then migrates, then connects, so that a failed start changes little.
    """
    platforms = await stack.enter_async_context(open_platforms(settings, ChartProcess))
    require_platform(platforms)
    server_socket = stack.enter_context(web.bind(settings.host, settings.port)) if listens else None
    if not settings.postgres_url:
        stack.enter_context(lock_data_directory(settings.data_dir))
    app = await stack.enter_async_context(open_app(settings, chats_by_name(platforms)))
    await app.cache.database.open()
    if settings.postgres_url:
        await check_locks(settings.postgres_url)
    await app.state.database.open()
    await _check_github(app)
    server = _Server(app, stack, listens)
    await server.start(platforms, server_socket)
    await server.fatal_error


class _Server:
    def __init__(self, app: App, stack: AsyncExitStack, listens: bool) -> None:
        self.fatal_error: asyncio.Future[None] = asyncio.Future()
        self._app = app
        self._stack = stack
        self._is_worker = not listens
        self._metrics = Metrics(app)
        self._in_flight = InFlight()
        self._probes: dict[str, web.Probe] = {}
        locks = Locks(app.settings.postgres_url) if app.settings.postgres_url else None
        if locks:
            stack.callback(locks.close)
        self._node = Node(app.settings.worker_id or "node", locks, may_lead=listens)

    async def start(self, platforms: list[Platform], server_socket: socket.socket | None) -> None:
        app, node, stack = self._app, self._node, self._stack
        build_workflows = partial(
            Workflows, app, node, self._in_flight, self._metrics, is_worker=not server_socket
        )
        runtime = dbos_runtime.run_dbos(app.settings, node.id, list(QUEUES), build_workflows)
        self._workflows = workflows = await stack.enter_async_context(runtime)
        stack.push_async_callback(workflows.close)
        await workflows.register()
        await node.step()
        self._add_periodic_task("lock", PeriodicTask(node.step, 0.5))
        self._add_periodic_task("recovery", PeriodicTask(workflows.recover, 2, initial_delay=1))
        self._add_periodic_task("pruning", PeriodicTask(self._prune, HOUR))
        listeners = self._build_listeners(platforms) if server_socket else {}
        await self._connect(platforms, listeners)
        stack.push_async_callback(self._in_flight.drain, _DRAIN_SECONDS)
        stack.callback(node.retire)
        if not server_socket:
            logger.info("Working as %s", node.id)
            return
        # Syncing can delete subscriptions, so it waits until the chats have accepted the settings.
        await _sync_settings(app)
        await workflows.tick()
        self._start_polling()
        await self._start_http(server_socket, listeners)

    def _add_periodic_task(self, name: str, task: PeriodicTask) -> None:
        self._stack.push_async_callback(task.close)
        self._probes[name] = task.is_alive

    def _build_listeners(self, platforms: list[Platform]) -> dict[str, Listener]:
        backfill = Backfill(self._app)
        self._add_periodic_task("backfill", PeriodicTask(backfill.step, 0.5))
        dispatcher = Dispatcher(
            self._app,
            ingest=self._workflows.ingest_now,
            on_answered=self._metrics.count_command,
            on_run_viewed=backfill.request,
            render_notice=partial(render_again, self._app),
        )
        return {
            platform.name: platform.make_listener(dispatcher, self._in_flight)
            for platform in platforms
        }

    async def _connect(self, platforms: list[Platform], listeners: dict[str, Listener]) -> None:
        def refused(error: LaptimeError) -> None:
            if not self.fatal_error.done():
                self.fatal_error.set_exception(error)

        first_attempts = []
        for platform in platforms:
            connection = ChatConnection(platform, listeners.get(platform.name), self._node, refused)
            self._stack.push_async_callback(connection.close)
            self._probes[platform.name] = connection.is_alive
            first_attempts.append(connection.first_attempt_done)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_CONNECT_WAIT_SECONDS):
                for event in first_attempts:
                    await event.wait()
        if self.fatal_error.done():
            self.fatal_error.result()

    def _start_polling(self) -> None:
        node = self._node
        poller = Poller(self._app, self._workflows.ingest)

        async def poll() -> None:
            with contextlib.suppress(NodeLockLost):
                if node.is_leader:
                    await node.confirm_lock(node.term)
                    await poller.step()

        collector = ReportCollector(self._app, lambda: poller.repos if node.is_leader else [])
        self._stack.push_async_callback(poller.tasks.close)
        self._stack.push_async_callback(collector.tasks.close)
        if not self._app.github.anonymous:
            self._add_periodic_task("watcher", PeriodicTask(poll, 0.3))
            # Notifications do not depend on these tasks, so they are no part of the health check.
            self._stack.push_async_callback(PeriodicTask(collector.step, 2).close)
            warmup = status_warmup.StatusWarmup(
                self._app, lambda: poller.repos if node.is_leader else []
            )
            self._stack.push_async_callback(
                PeriodicTask(warmup.step, status_warmup.STEP_SECONDS).close
            )
        self._add_periodic_task(
            "queue_pruning", PeriodicTask(dbos_runtime.prune, 300, initial_delay=300)
        )

    async def _start_http(
        self, server_socket: socket.socket, listeners: dict[str, Listener]
    ) -> None:
        settings = self._app.settings
        health = HealthChecks(self._app)

        async def has_its_lock() -> bool:
            return bool(self._node.term)

        self._probes |= {
            "lock": has_its_lock,
            "ingest": health.is_ingesting,
            "courier": health.is_delivering,
            "digests": health.is_ticking,
            "github_credentials": self._app.github.client.credentials_accepted,
        }
        posts = {
            path: handler
            for listener in listeners.values()
            for path, handler in listener.routes.items()
        }
        if secret := settings.github_webhook_secret:
            key = secret.get_secret_value()
            store = partial(handle_webhook, self._app)
            on_unreadable = self._metrics.count_unreadable
            posts["/github/webhook"] = web.webhook_handler(
                key, self._app.clock, store, self._start_webhook_work, on_unreadable
            )
        gets = {
            "/healthz": web.health_handler(self._probes),
            "/metrics": web.metrics_handler(self._metrics),
        }
        await self._stack.enter_async_context(web.serve_http(server_socket, gets, posts))
        names = " and ".join(listeners)
        _, port, *_ = server_socket.getsockname()
        logger.info("Serving %s on %s:%s", names, settings.host, port)

    async def _start_webhook_work(self, event: WebhookEvent, work: Work) -> None:
        try:
            async with asyncio.timeout(_ENQUEUE_TIMEOUT_SECONDS):
                await self._workflows.start(work)
                await self._workflows.start(await checks_for_webhook(self._app, event))
        except Exception as error:
            # The event is stored, and the tick or a poll will find it.
            log_error(error)

    async def _prune(self) -> None:
        settings = self._app.settings
        now = int(self._app.clock())
        if self._is_worker and (shared := await self._app.state.subscriptions.shared_settings()):
            settings = settings.with_shared(shared)
        kept_days = settings.retention_days, settings.step_retention_days
        await self._app.history(SYSTEM).prune(*(now - days * DAY for days in kept_days))
        if self._node.is_leader:
            await self._app.state.prune(now, settings.retention_days)


async def _sync_settings(app: App) -> None:
    settings = app.settings
    store = app.state.subscriptions
    subscriptions = [
        subscription for table in settings.subscription for subscription in table.subscriptions()
    ]
    schedules = [table.schedule() for table in settings.digest]
    await store.sync_from_settings(subscriptions, schedules, int(app.clock()), settings.shared_json)
    if app.github.anonymous and await store.subscriptions():
        logger.warning("Nothing is watched until GITHUB_TOKEN is set")


async def _check_github(app: App) -> None:
    settings = app.settings
    if app.github.anonymous and settings.subscription:
        raise LaptimeError("Watching a repository takes a token. Set GITHUB_TOKEN.")
    if settings.github_token and not settings.github_app_id:
        # GitHub being down is no reason not to start.
        try:
            await asyncio.wait_for(app.github.rate_limit(), 3)
        except (Unavailable, TimeoutError) as error:
            logger.warning("Could not verify the GitHub token at start-up: %r", error)
