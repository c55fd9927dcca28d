"""The one HTTP listener: GitHub's webhook, chat events, health and metrics."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.github import webhooks
from bot.metrics import Metrics
from bot.model.errors import LaptimeError
from bot.model.run import Run
from bot.store.database import StorageError


def webhook(secret: str, hear: Callable[[Run], Awaitable[None]]) -> Handler:
    async def receive(request: web.Request) -> web.Response:
        if (request.content_length or 0) > webhooks.MAX_BYTES:
            return web.Response(status=413, text="That is over GitHub's limit of 25 MB.")
        body, headers = await request.read(), request.headers
        if not webhooks.is_signed(body, headers.get("X-Hub-Signature-256", ""), secret):
            return web.Response(
                status=401, text="The signature does not fit GITHUB_WEBHOOK_SECRET."
            )
        form = request.content_type == "application/x-www-form-urlencoded"
        try:
            if run := webhooks.finished_run(headers.get("X-GitHub-Event", ""), body, form=form):
                await hear(run)
        except (ValueError, OverflowError, RecursionError):
            return web.Response(status=400, text="The body is not an event from GitHub.")
        except StorageError:
            return web.Response(status=503, text="Laptime cannot write to its disk.")
        return web.Response(status=202)

    return receive


def health(parts: Mapping[str, Callable[[], Awaitable[bool]]]) -> Handler:
    async def report(request: web.Request) -> web.Response:
        states = {name: "ok" if await alive() else "down" for name, alive in parts.items()}
        return web.json_response(states, status=503 if "down" in states.values() else 200)

    return report


def exposition(metrics: Metrics) -> Handler:
    async def report(request: web.Request) -> web.Response:
        kind = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body=await metrics.exposition(), headers=kind)

    return report


@asynccontextmanager
async def listening(
    host: str, port: int, gets: Mapping[str, Handler], posts: Mapping[str, Handler]
) -> AsyncIterator[int]:
    """Serve the routes, and give the port in use."""
    app = web.Application(client_max_size=webhooks.MAX_BYTES)
    app.add_routes([web.get(*route) for route in gets.items()])
    app.add_routes([web.post(*route) for route in posts.items()])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
        except OSError as error:
            cause = (
                os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
            )
            raise LaptimeError(
                f"Cannot listen on {host}:{port}: {cause}. Set PORT or LAPTIME_HOST."
            ) from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
