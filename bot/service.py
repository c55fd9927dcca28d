"""The long-running programs, `serve` and `worker`: their parts, started and stopped in order."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack
from typing import Any

from bot import web
from bot.chat.platforms import signed_in
from bot.chores import Chore
from bot.commands.context import Services
from bot.commands.desk import Desk
from bot.github.api import GitHub
from bot.github.client import Client
from bot.logs import start_logging
from bot.metrics import Metrics
from bot.model.errors import LaptimeError, Unavailable
from bot.notify.backfill import Backfill
from bot.notify.clock import queue_due_digests
from bot.notify.courier import Courier
from bot.notify.errands import Errands
from bot.notify.queue import open_queue
from bot.notify.reserves import DELIVERING
from bot.notify.watcher import Watcher
from bot.pending import Pending
from bot.settings import Settings
from bot.store.stores import sole_server
from bot.wiring import open_services, sign_in

_GRACE = 4
"""Seconds that replies and posts in hand get to finish. Hosts kill a process after ten."""
_DEADLINE = 9

_Probes = dict[str, Callable[[], Awaitable[bool]]]


async def serve(settings: Settings) -> None:
    await _run(settings, _start_serving)


async def work(settings: Settings) -> None:
    if not (settings.queue_url and settings.worker_id):
        raise LaptimeError(
            "A worker needs LAPTIME_QUEUE_URL, the same PostgreSQL as serve has, and "
            "LAPTIME_WORKER_ID, a name of its own that stays the same when it restarts."
        )
    await _run(settings, _start_working)


async def _run(
    settings: Settings, start: Callable[[Settings, AsyncExitStack], Coroutine[Any, Any, None]]
) -> None:
    start_logging(settings.log_level, settings.secrets)
    async with AsyncExitStack() as stack:

        async def for_ever() -> None:
            await start(settings, stack)
            # What start-up made is kept for good, so no answer should wait for a search of it.
            gc.freeze()
            await asyncio.Future()

        running, loop = asyncio.create_task(for_ever()), asyncio.get_running_loop()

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


async def _start_serving(settings: Settings, stack: AsyncExitStack) -> None:
    services = await stack.enter_async_context(open_services(settings))
    await services.stores.open()
    stack.enter_context(sole_server(settings.data_dir))
    await _check_github(services)
    platforms = await stack.enter_async_context(signed_in(settings))
    services.chats.update({each.name: each.chat for each in platforms})
    metrics, pending, backfill = Metrics(services), Pending(), Backfill(services)
    errands = Errands(services.chats, services.github)
    queue = await stack.enter_async_context(open_queue(settings, errands, pending))
    desk = Desk(services, answered=metrics.answered, looked_at=backfill.want)
    listeners = {each.name: each.listener(desk, pending) for each in platforms}
    for listener in listeners.values():
        stack.push_async_callback(listener.close)
    stack.push_async_callback(pending.drain, _GRACE)

    watcher, probes = Watcher(services), _Probes()
    posts = {path: handle for each in listeners.values() for path, handle in each.routes.items()}
    if secret := settings.github_webhook_secret:
        posts["/github/webhook"] = web.webhook(secret.get_secret_value(), watcher.hear)
    services.start_watching = watcher.start_watching
    for name, listener in listeners.items():
        await listener.start()
        probes[name] = listener.alive
    gets = {"/healthz": web.health(probes), "/metrics": web.exposition(metrics)}
    port = await stack.enter_async_context(web.listening(settings.host, settings.port, gets, posts))
    # Only now, so that a start that fails removes nothing.
    await _adopt_settings(services)

    fetch_jobs = queue.fetch_jobs if settings.queue_url else None
    courier = Courier(services, queue, fetch_jobs=fetch_jobs, settled=metrics.settled)
    stack.push_async_callback(courier.close)
    chores = {
        "courier": Chore(courier.step, 0.25),
        "digests": Chore(
            lambda: queue_due_digests(services.stores, int(time.time())),
            min(15, settings.poll_seconds),
        ),
        "backfill": Chore(backfill.step, 0.5),
        "pruning": Chore(lambda: _prune(services), 3600),
        "queue_pruning": Chore(queue.prune, 600, first_after=600),
    }
    if not services.github.anonymous:
        chores["watcher"] = Chore(watcher.step, 0.25)
    for name, chore in chores.items():
        stack.push_async_callback(chore.close)
        probes[name] = chore.alive
    probes["github_credentials"] = services.github.client.is_accepted
    log = logging.getLogger(__name__)
    log.info("Serving %s on %s:%s", " and ".join(listeners), settings.host, port)


async def _adopt_settings(services: Services) -> None:
    settings, store = services.settings, services.stores.subscriptions
    wishes = [wish for table in settings.subscription for wish in table.subscriptions()]
    schedules = [table.schedule() for table in settings.digest]
    await store.adopt_settings(wishes, schedules, int(time.time()))
    if services.github.anonymous and await store.subscriptions():
        logging.getLogger(__name__).warning("Nothing is watched until GITHUB_TOKEN is set")


async def _check_github(services: Services) -> None:
    settings = services.settings
    if services.github.anonymous and settings.subscription:
        raise LaptimeError("Watching a repository takes a token. Set GITHUB_TOKEN.")
    if settings.github_token and not settings.github_app_id:
        # GitHub being down is no reason not to start.
        with contextlib.suppress(Unavailable, TimeoutError):
            await asyncio.wait_for(services.github.allowance(), 3)


async def _prune(services: Services) -> None:
    settings = services.settings
    await services.stores.prune(
        int(time.time()), settings.retention_days, settings.step_retention_days
    )


async def _start_working(settings: Settings, stack: AsyncExitStack) -> None:
    client = Client(settings.api_url, sign_in(settings))
    stack.push_async_callback(client.close)
    platforms = await stack.enter_async_context(signed_in(settings))
    errands = Errands({each.name: each.chat for each in platforms}, GitHub(client, DELIVERING))
    pending = Pending()
    await stack.enter_async_context(
        open_queue(settings, errands, pending, worker_id=settings.worker_id)
    )
    stack.push_async_callback(pending.drain, _GRACE)
    logging.getLogger(__name__).info("Working as %s", settings.worker_id)
