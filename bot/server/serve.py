"""`serve` and `worker`: a node's parts, started and stopped in order."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
import socket
import sys
import threading
import time
from contextlib import AsyncExitStack
from functools import partial

from bot.app import App, open_app
from bot.chat.chart_process import ChartProcess
from bot.chat.in_flight import InFlight
from bot.chat.platforms import Listener, Platform, chats_of, open_platforms, require_a_chat
from bot.commands.dispatch import Dispatcher
from bot.github.webhooks import Heard
from bot.model.caller import OPERATOR
from bot.model.durations import DAY, HOUR
from bot.model.errors import LaptimeError, Unavailable
from bot.notify.backfill import Backfill
from bot.notify.hear import checks_for, hear
from bot.notify.poll import Poller
from bot.notify.render.message import render_again
from bot.notify.work import Work
from bot.server import dbos_runtime, web
from bot.server.cluster import Node, NotAMember
from bot.server.connections import Connection
from bot.server.health import Progress
from bot.server.logs import start_logging
from bot.server.metrics import Metrics
from bot.server.periodic import PeriodicTask, log_fault
from bot.server.workflows import QUEUES, Workflows
from bot.settings import Settings
from bot.store.directory import sole_server
from bot.store.state.locks import Locks, check_locks

_GRACE = 4
"""Seconds that replies and posts in hand get to finish. Hosts kill a process after ten."""
_DEADLINE = 9
_FIRST_CONTACT = 5
"""Seconds that the start waits for the chats. One that takes longer connects later."""
_LONGEST_START = 10
_SWITCH_INTERVAL_SECONDS = 0.0005
"""While a report is computed, every other thread waits this long after each system call or SQL
statement. A webhook makes dozens of those, so Python's default of 5 ms is too long."""


async def serve(settings: Settings, *, listens: bool) -> None:
    """Run a node until it is told to stop. One that does not listen is a worker."""
    if not (listens or settings.database):
        raise LaptimeError("A worker needs LAPTIME_QUEUE_URL, the same PostgreSQL as serve has.")
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    start_logging(settings.log_level, settings.secrets)
    async with AsyncExitStack() as stack:
        running = asyncio.create_task(_run(settings, stack, listens))
        loop = asyncio.get_running_loop()

        def stop(*_: object) -> None:
            # DBOS retries an unreachable PostgreSQL for ever, on threads that Python waits for.
            deadline = threading.Timer(_DEADLINE, os._exit, [0])
            deadline.daemon = True
            deadline.start()
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(running.cancel)

        for number in signal.SIGTERM, signal.SIGINT:
            signal.signal(number, stop)
        with contextlib.suppress(asyncio.CancelledError):
            await running
    logging.getLogger(__name__).info("Stopped")


async def _run(settings: Settings, stack: AsyncExitStack, listens: bool) -> None:
    """Bind and lock, then migrate, then connect: a start that fails has cost and changed little."""
    platforms = await stack.enter_async_context(open_platforms(settings, ChartProcess))
    require_a_chat(platforms)
    bound = stack.enter_context(web.bind(settings.host, settings.port)) if listens else None
    if not settings.database:
        stack.enter_context(sole_server(settings.data_dir))
    app = await stack.enter_async_context(open_app(settings, chats_of(platforms)))
    await app.cache.database.open()
    if settings.database:
        await check_locks(settings.database)
    await app.state.database.open()
    await _check_github(app)
    server = _Server(app, stack, listens)
    await server.start(platforms, bound)
    # What start-up made is kept for good, so no answer should wait for a search of it.
    gc.freeze()
    await server.refusal


class _Server:
    def __init__(self, app: App, stack: AsyncExitStack, listens: bool) -> None:
        self.refusal: asyncio.Future[None] = asyncio.Future()
        self._app = app
        self._stack = stack
        self._is_worker = not listens
        self._metrics = Metrics(app)
        self._in_flight = InFlight()
        self._probes: dict[str, web.Probe] = {}
        locks = Locks(app.settings.database) if app.settings.database else None
        if locks:
            stack.callback(locks.close)
        self._node = Node(app.settings.worker_id or "node", locks, may_lead=listens)

    async def start(self, platforms: list[Platform], bound: socket.socket | None) -> None:
        app, node, stack = self._app, self._node, self._stack
        make = partial(Workflows, app, node, self._in_flight, self._metrics, is_worker=not bound)
        runtime = dbos_runtime.launched(app.settings, node.id, list(QUEUES), make)
        self._workflows = workflows = await stack.enter_async_context(runtime)
        stack.push_async_callback(workflows.close)
        await workflows.register()
        await node.step()
        self._repeat("lock", PeriodicTask(node.step, 0.5))
        self._repeat("recovery", PeriodicTask(workflows.recover, 2, first_after=1))
        self._repeat("pruning", PeriodicTask(self._prune, HOUR))
        listeners = self._listeners(platforms) if bound else {}
        await self._connect(platforms, listeners)
        stack.push_async_callback(self._in_flight.drain, _GRACE)
        stack.callback(node.retire)
        if not bound:
            logging.getLogger(__name__).info("Working as %s", node.id)
            return
        # Only now, so that a start that fails removes nothing.
        await _adopt_settings(app)
        await workflows.tick()
        self._watch()
        await self._listen(bound, listeners)

    def _repeat(self, name: str, task: PeriodicTask) -> None:
        self._stack.push_async_callback(task.close)
        self._probes[name] = task.alive

    def _listeners(self, platforms: list[Platform]) -> dict[str, Listener]:
        backfill = Backfill(self._app)
        self._repeat("backfill", PeriodicTask(backfill.step, 0.5))
        dispatcher = Dispatcher(
            self._app,
            ingest=self._workflows.ingest_now,
            answered=self._metrics.answered,
            looked_at=backfill.want,
            notice=partial(render_again, self._app),
        )
        return {each.name: each.listener(dispatcher, self._in_flight) for each in platforms}

    async def _connect(self, platforms: list[Platform], listeners: dict[str, Listener]) -> None:
        def refused(error: LaptimeError) -> None:
            if not self.refusal.done():
                self.refusal.set_exception(error)

        tried = []
        for each in platforms:
            connection = Connection(each, listeners.get(each.name), self._node, refused)
            self._stack.push_async_callback(connection.close)
            self._probes[each.name] = connection.alive
            tried.append(connection.tried)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_FIRST_CONTACT):
                for event in tried:
                    await event.wait()
        if self.refusal.done():
            self.refusal.result()

    def _watch(self) -> None:
        node, poller = self._node, Poller(self._app, self._workflows.ingest)

        async def poll() -> None:
            with contextlib.suppress(NotAMember):
                if node.leads:
                    await node.confirm(node.term)
                    await poller.step()

        self._stack.push_async_callback(poller.tasks.close)
        if not self._app.github.anonymous:
            self._repeat("watcher", PeriodicTask(poll, 0.3))
        self._repeat("queue_pruning", PeriodicTask(dbos_runtime.prune, 300, first_after=300))

    async def _listen(self, bound: socket.socket, listeners: dict[str, Listener]) -> None:
        settings, progress = self._app.settings, Progress(self._app)

        async def has_its_lock() -> bool:
            return bool(self._node.term)

        self._probes |= {
            "lock": has_its_lock,
            "ingest": progress.of_ingests,
            "courier": progress.of_deliveries,
            "digests": progress.of_the_tick,
            "github_credentials": self._app.github.client.is_accepted,
        }
        posts = {path: on for each in listeners.values() for path, on in each.routes.items()}
        if secret := settings.github_webhook_secret:
            key = secret.get_secret_value()
            store, set_aside = partial(hear, self._app), self._metrics.set_aside
            posts["/github/webhook"] = web.webhook(key, store, self._start, set_aside)
        gets = {"/healthz": web.health(self._probes), "/metrics": web.exposition(self._metrics)}
        await self._stack.enter_async_context(web.listening(bound, gets, posts))
        names, port = " and ".join(listeners), bound.getsockname()[1]
        logging.getLogger(__name__).info("Serving %s on %s:%s", names, settings.host, port)

    async def _start(self, heard: Heard, work: Work) -> None:
        try:
            async with asyncio.timeout(_LONGEST_START):
                await self._workflows.start(work)
                await self._workflows.start(await checks_for(self._app, heard))
        except Exception as error:
            # The event is stored, and the tick or a poll will find it.
            log_fault(error)

    async def _prune(self) -> None:
        settings, now = self._app.settings, int(time.time())
        if self._is_worker and (shared := await self._app.state.subscriptions.shared_settings()):
            settings = settings.sharing(shared)
        kept_days = settings.retention_days, settings.step_retention_days
        await self._app.history(OPERATOR).forget(*(now - days * DAY for days in kept_days))
        if self._node.leads:
            await self._app.state.prune(now, settings.retention_days)


async def _adopt_settings(app: App) -> None:
    settings, store = app.settings, app.state.subscriptions
    subscriptions = [each for table in settings.subscription for each in table.subscriptions()]
    schedules = [table.schedule() for table in settings.digest]
    await store.adopt_settings(subscriptions, schedules, int(time.time()), settings.shared)
    if app.github.anonymous and await store.subscriptions():
        logging.getLogger(__name__).warning("Nothing is watched until GITHUB_TOKEN is set")


async def _check_github(app: App) -> None:
    settings = app.settings
    if app.github.anonymous and settings.subscription:
        raise LaptimeError("Watching a repository takes a token. Set GITHUB_TOKEN.")
    if settings.github_token and not settings.github_app_id:
        # GitHub being down is no reason not to start.
        with contextlib.suppress(Unavailable, TimeoutError):
            await asyncio.wait_for(app.github.allowance(), 3)
