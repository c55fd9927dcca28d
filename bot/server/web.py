"""The one HTTP listener: GitHub's webhook, chat events, health and metrics."""

import asyncio
import contextlib
import logging
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.github import webhooks
from bot.model.clock import Clock
from bot.model.errors import LaptimeError, StorageError
from bot.notify.work import Work
from bot.server.metrics import Metrics

logger = logging.getLogger(__name__)

Probe = Callable[[], Awaitable[bool]]


def webhook_handler(
    secret: str,
    clock: Clock,
    store_event: Callable[[webhooks.WebhookEvent], Awaitable[Work]],
    start: Callable[[webhooks.WebhookEvent, Work], Awaitable[None]],
    on_unreadable: Callable[[], None],
) -> Handler:
    """Build a handler that verifies and stores an event, responds, and then starts its work."""

    async def receive(request: web.Request) -> web.Response:
        if (request.content_length or 0) > webhooks.MAX_BYTES:
            return web.Response(status=413, text="That is over GitHub's limit of 25 MB.")
        body = await request.read()
        headers = request.headers
        if not webhooks.has_valid_signature(body, headers.get("X-Hub-Signature-256", ""), secret):
            return web.Response(
                status=401, text="The signature does not match GITHUB_WEBHOOK_SECRET."
            )
        form = request.content_type == "application/x-www-form-urlencoded"
        try:
            event = webhooks.parse_event(
                headers.get("X-GitHub-Event", ""), body, clock(), form=form
            )
            # GitHub waits for ten seconds.
            work = await asyncio.wait_for(store_event(event), 8)
        except (ValueError, OverflowError, RecursionError):
            on_unreadable()
            return web.Response(status=400, text="The body is not an event from GitHub.")
        except (StorageError, TimeoutError) as error:
            logger.warning("Could not store a webhook event: %r", error)
            return web.Response(status=503, text="Laptime cannot store the event.")
        accepted = web.Response(status=202)
        with contextlib.suppress(ConnectionError):
            await accepted.prepare(request)
            await accepted.write_eof()
        await start(event, work)
        return accepted

    return receive


def health_handler(probes: Mapping[str, Probe]) -> Handler:
    async def state(name: str) -> str:
        try:
            return "ok" if await asyncio.wait_for(probes[name](), 3) else "down"
        except Exception as error:
            logger.warning("The health check %s failed: %r", name, error)
            return "down"

    async def report(request: web.Request) -> web.Response:
        states = dict(zip(probes, await asyncio.gather(*map(state, probes)), strict=True))
        return web.json_response(states, status=503 if "down" in states.values() else 200)

    return report


def metrics_handler(metrics: Metrics) -> Handler:
    async def report(request: web.Request) -> web.Response:
        headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body=await metrics.render(), headers=headers)

    return report


def bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise LaptimeError(
            f"Cannot listen on {host}:{port}: {cause}. Set PORT or LAPTIME_HOST."
        ) from None


@contextlib.asynccontextmanager
async def serve_http(
    server_socket: socket.socket, gets: Mapping[str, Handler], posts: Mapping[str, Handler]
) -> AsyncIterator[None]:
    app = web.Application(client_max_size=webhooks.MAX_BYTES)
    app.add_routes([web.get(*route) for route in gets.items()])
    app.add_routes([web.post(*route) for route in posts.items()])
    # No sender compresses its body, and a small unsigned one could expand to the size limit.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, auto_decompress=False)
    await runner.setup()
    try:
        await web.SockSite(runner, server_socket, backlog=1024).start()
        yield
    finally:
        await runner.cleanup()
