"""Delivers one channel's pending messages: posts the new ones and edits the changed ones."""

import asyncio
import contextlib
import hashlib
import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any

import stamina
from msgspec import Struct
from msgspec.structs import replace

from bot.app import App
from bot.model.backoff import backoff
from bot.model.errors import (
    ChannelClosed,
    LaptimeError,
    MessageGone,
    NotFound,
    NotPosted,
    RateLimited,
    Refused,
    Rejected,
    StorageError,
    Unavailable,
)
from bot.model.messages import DigestNotice, Message
from bot.notify.render.context import RENDER_DEADLINE_SECONDS, RenderContext
from bot.notify.render.message import render
from bot.report.fitting import sanitize
from bot.report.report import Action, Report

logger = logging.getLogger(__name__)

_MAX_CONCURRENT_RENDERS = 8
_ORDER_WAIT_SECONDS = 1.5
"""After this wait, messages on other topics may overtake a message that is slow to render."""
_RENDER_TIMEOUT_SECONDS = 25
_DIGEST_TIMEOUT_SECONDS = 1800
_MAX_BACKOFF_SECONDS = 300
_PAUSE_POLL_INTERVALS = 15
"""Polling intervals until a closed channel is tried again, or a missing repository given up."""
_MAX_BLOCKING_TRIES = 8
"""After this many failed tries, a message no longer blocks the others in its channel."""
_HEARTBEAT_SECONDS = 10
_POLL_DURING_EDIT_SECONDS = 0.2
_POLL_DURING_RENDER_SECONDS = 1
"""How often to check for new posts. When GitHub is slow, every channel polls at this rate."""


class DeliveryHooks(Struct, frozen=True):
    send_guard: Callable[[], AbstractAsyncContextManager[object]] = contextlib.nullcontext
    """Entered around each post. It raises if this node may no longer act."""
    on_outcome: Callable[[str], None] = lambda outcome: None
    """This is called with the metric label of each message's outcome, such as "sent"."""


class _Rendering(Struct, frozen=True):
    context: RenderContext
    task: asyncio.Task[Report | None]
    started_at: float


async def deliver(app: App, channel: str, hooks: DeliveryHooks) -> float | None:
    """Deliver a channel's messages until none is due, and return when the next is due.

    Edits run one at a time, concurrently with the posts, so that no post waits for an edit.
    """
    store = app.state.messages
    touched_at = app.clock()
    renderings: dict[str, _Rendering] = {}
    editing: asyncio.Task[None] | None = None
    try:
        while (due := (queue := await store.channel_queue(channel)).due(app.clock())) or editing:
            edits = (
                asyncio.create_task(_edit(app, message, hooks))
                for message in due
                if message.posted_id
            )
            editing = editing or next(edits, None)
            posts = {message.key: message for message in due if not message.posted_id}
            await _cancel_tasks(
                [renderings.pop(key).task for key in renderings.keys() - posts.keys()]
            )
            next_keys = list(posts)[:_MAX_CONCURRENT_RENDERS]
            renderings |= {
                key: _start_render(RenderContext(app, posts[key]))
                for key in next_keys
                if key not in renderings
            }
            if not next_keys and editing:
                await asyncio.wait([editing], timeout=_POLL_DURING_EDIT_SECONDS)
            elif ready := await _first_ready([renderings[key] for key in next_keys]):
                del renderings[ready.context.message.key]
                hooks.on_outcome(await _handle_rendering(ready, hooks))
            if editing and editing.done():
                editing.result()
                editing = None
            if app.clock() > touched_at + _HEARTBEAT_SECONDS:
                touched_at = app.clock()
                await store.touch(channel)
        return queue.due_at
    finally:
        await _cancel_tasks(
            [*(rendering.task for rendering in renderings.values()), *filter(None, [editing])]
        )


async def _edit(app: App, message: Message, hooks: DeliveryHooks) -> None:
    rendering = _start_render(RenderContext(app, message))
    try:
        await asyncio.wait([rendering.task])
        hooks.on_outcome(await _handle_rendering(rendering, hooks))
    finally:
        await _cancel_tasks([rendering.task])


def _start_render(context: RenderContext) -> _Rendering:
    async def render_with_timeout() -> Report | None:
        is_digest = isinstance(context.message.subject, DigestNotice)
        try:
            async with asyncio.timeout(
                _DIGEST_TIMEOUT_SECONDS if is_digest else _RENDER_TIMEOUT_SECONDS
            ):
                return await render(context)
        except TimeoutError:
            raise Unavailable("GitHub is not answering.") from None

    return _Rendering(context, asyncio.create_task(render_with_timeout()), context.app.clock())


async def _cancel_tasks(tasks: Sequence[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def _first_ready(renderings: Sequence[_Rendering]) -> _Rendering | None:
    """Return the first finished rendering, waiting briefly for each to keep the order.

    None means that none was ready, and that the caller should read the queue again.
    """
    for index, rendering in enumerate(renderings):
        waited = rendering.context.app.clock() - rendering.started_at
        await asyncio.wait([rendering.task], timeout=max(0, _ORDER_WAIT_SECONDS - waited))
        for candidate in renderings[: index + 1]:
            if candidate.task.done():
                return candidate
    tasks = [rendering.task for rendering in renderings]
    await asyncio.wait(
        tasks, timeout=_POLL_DURING_RENDER_SECONDS, return_when=asyncio.FIRST_COMPLETED
    )
    return None


async def _handle_rendering(rendering: _Rendering, hooks: DeliveryHooks) -> str:
    """Send, retry or drop a rendered message, and return the outcome's metric label."""
    context = rendering.context
    app, message = context.app, context.message
    try:
        report = rendering.task.result()
    except Refused as error:
        return await _drop_message(app, message, error)
    except ChannelClosed as error:
        return await _retry_send(app, message, error, maybe_posted=message.maybe_posted)
    except StorageError:
        raise
    except Exception as error:
        return await _retry_render(rendering, error)
    if await _fold_into_incident(context):
        return "folded"
    if report is None:
        await app.state.messages.close(message)
        return "dropped"
    async with hooks.send_guard():
        return await _send(context, replace(sanitize(report), data={}))


async def _fold_into_incident(context: RenderContext) -> bool:
    """Add the result to an incident, and return whether that replaces the message."""
    incidents, message = context.app.state.incidents, context.message
    if context.incident_failure:
        return await incidents.add_failure(message, context.incident_failure)
    return bool(context.recovery and await incidents.resolve_series(message, context.recovery))


async def _send(context: RenderContext, report: Report) -> str:
    app, message = context.app, context.message
    store = app.state.messages
    if not report.repeat_action:
        saved = await app.state.channels.save_request(json.dumps([{"key": message.key}, {}]))
        report = replace(report, repeat_action=Action("", "notice", {"saved": saved}))
    content_hash = hashlib.sha256(repr(report).encode()).hexdigest()[:16]
    if message.posted_id and content_hash == message.content_hash:
        await store.mark_shown(message, message.posted_id, content_hash, context.edit_cooldown)
        return "unchanged"
    if not await store.claim(message, context.slowdowns, context.amended):
        return "unchanged"
    try:
        posted_id, is_current = await _post_or_edit(app, context.amended or message, report)
    except (MessageGone, Rejected) as error:
        return await _drop_message(app, message, error)
    except (ChannelClosed, NotPosted) as error:
        return await _retry_send(app, message, error, maybe_posted=message.maybe_posted)
    except Exception as error:
        return await _retry_send(app, message, error, maybe_posted=True)
    shown = message if is_current else replace(message, wanted_revision=1)
    shown_hash = content_hash if is_current else ""
    await _retry_write(
        lambda: store.mark_shown(
            shown, posted_id, shown_hash, context.edit_cooldown, context.replies
        )
    )
    return "edited" if message.posted_id else "sent"


async def _post_or_edit(app: App, message: Message, report: Report) -> tuple[str, bool]:
    """Post or edit a message. Return its id, and whether it certainly shows this report."""
    channel, key = message.channel, message.key
    chat = app.chat_for(channel)
    if message.posted_id:
        await chat.edit(channel, message.posted_id, report, key)
        return message.posted_id, True
    parent = await app.state.messages.posted_id(message.parent) if message.parent else None
    existing_id = await chat.find_message(channel, key, parent) if message.maybe_posted else None
    # Discord answers a repeated nonce with the first message, whose content may be outdated.
    return existing_id or await chat.post(channel, report, key, parent), not message.maybe_posted


async def _retry_write(record: Callable[[], Awaitable[None]]) -> None:
    """Retry a state write through a full disk or a database restart.

    Only this process knows that the message was posted, so the write must not be lost.
    """
    async for attempt in stamina.retry_context(StorageError, None, timeout=600, wait_max=2):
        with attempt:
            await record()


async def _retry_render(rendering: _Rendering, error: Exception) -> str:
    """Schedule a retry after a failed render, or drop the message if retries cannot help.

    Only the messages on the same topic are delayed with it.
    """
    app, message = rendering.context.app, rendering.context.message
    now = app.clock()
    since = message.failing_since or int(rendering.started_at)
    missing_for_good = now > since + max(
        2 * RENDER_DEADLINE_SECONDS, _PAUSE_POLL_INTERVALS * app.settings.poll_seconds
    )
    if isinstance(error, NotFound) and missing_for_good:
        return await _drop_message(app, message, error)
    if not isinstance(error, LaptimeError) and message.tries >= _MAX_BLOCKING_TRIES:
        await _drop_message(app, message, error)
        return "set_aside"
    _log_delay(message, error)
    due_at = _retry_at(message, error, now)
    if not (rendering.context.past_deadline or isinstance(error, RateLimited)):
        due_at = min(due_at, since + RENDER_DEADLINE_SECONDS)
    await app.state.messages.postpone(message, due_at, failing_since=since)
    return "delayed"


async def _retry_send(app: App, message: Message, error: Exception, *, maybe_posted: bool) -> str:
    """Schedule a retry after a chat error.

    A failed post pauses the whole channel, so that its messages keep their order.
    """
    _log_delay(message, error)
    closed = isinstance(error, ChannelClosed)
    wait = _PAUSE_POLL_INTERVALS * app.settings.poll_seconds
    now = app.clock()
    retry_at = now + wait if closed else _retry_at(message, error, now)
    if message.posted_id:
        # No post waits for an edit. A request to slow down holds for the other edits too.
        if isinstance(error, NotPosted) and error.retry_after is not None:
            await app.state.messages.delay_edits(message.channel, retry_at)
        await app.state.messages.postpone(message, retry_at)
        return "delayed"
    # The message itself may cause the error, so after many tries the others go first.
    due_at = retry_at + 2 if message.tries >= _MAX_BLOCKING_TRIES else 0
    await app.state.messages.pause(message.channel, str(error) if closed else "", retry_at)
    await app.state.messages.postpone(message, due_at, maybe_posted=int(maybe_posted))
    return "paused" if closed else "delayed"


async def _drop_message(app: App, message: Message, error: Exception) -> str:
    logger.warning("Not posting in %s: %s", message.channel, error)
    await app.state.messages.close(message)
    return "dropped"


def _retry_at(message: Message, error: Exception, now: float) -> float:
    requested_at = error.retry_at if isinstance(error, Unavailable) else 0
    if isinstance(error, NotPosted) and error.retry_after is not None:
        requested_at = now + error.retry_after
    # Wait at least a second, so that a request to retry at once does not cause a busy loop.
    if requested_at:
        return max(now + 1, requested_at)
    return now + backoff(message.tries, _MAX_BACKOFF_SECONDS)


def _log_delay(message: Message, error: Exception) -> None:
    trace = None if isinstance(error, LaptimeError) else error
    logger.warning("Delaying a message for %s: %s", message.channel, error, exc_info=trace)
