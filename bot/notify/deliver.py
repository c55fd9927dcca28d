"""Bringing one channel's messages to what they should show: a post if new, an edit if not."""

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

_MAX_CONCURRENT_RENDERS = 8
_ORDER_WAIT_SECONDS = 1.5
"""Seconds after which a message that is slow to render lets those on other topics past."""
_RENDER_TIMEOUT_SECONDS, _DIGEST_TIMEOUT_SECONDS = 25, 1800
_MAX_BACKOFF_SECONDS = 300
_PAUSE_POLL_INTERVALS = 15
"""Polling intervals until a closed channel is tried again, or a missing repository given up."""
_MAX_BLOCKING_TRIES = 8
"""After this many failed tries, a message no longer has the first turn in its channel."""
_HEARTBEAT_SECONDS = 10
_POLL_DURING_EDIT_SECONDS, _POLL_DURING_RENDER_SECONDS = 0.2, 1
"""Seconds between looks for new posts. A busy GitHub has every channel's render waiting at once."""


class DeliveryHooks(Struct, frozen=True):
    send_guard: Callable[[], AbstractAsyncContextManager[object]] = contextlib.nullcontext
    """Entered around each post. It raises if this node may no longer act."""
    on_outcome: Callable[[str], None] = lambda outcome: None


class _Rendering(Struct, frozen=True):
    context: RenderContext
    task: asyncio.Task[Report | None]
    started_at: float


async def deliver(app: App, channel: str, hooks: DeliveryHooks) -> float | None:
    """Take a channel's messages until none is due, and say when the next one is.

    Edits go one at a time beside the posts, so that no post waits for one.
    """
    store = app.state.messages
    began = touched_at = app.clock()
    renderings: dict[str, _Rendering] = {}
    editing: asyncio.Task[None] | None = None
    try:
        while (due := (line := await store.channel_queue(channel)).due(app.clock())) or editing:
            edits = (asyncio.create_task(_edit(app, m, hooks)) for m in due if m.posted_id)
            editing = editing or next(edits, None)
            posts = {message.key: message for message in due if not message.posted_id}
            await _cancel_tasks(
                [renderings.pop(key).task for key in renderings.keys() - posts.keys()]
            )
            first = list(posts)[:_MAX_CONCURRENT_RENDERS]
            renderings |= {
                k: _start_render(RenderContext(app, posts[k], began))
                for k in first
                if k not in renderings
            }
            if not first and editing:
                await asyncio.wait([editing], timeout=_POLL_DURING_EDIT_SECONDS)
            elif ready := await _first_ready([renderings[key] for key in first]):
                del renderings[ready.context.message.key]
                hooks.on_outcome(await _handle_rendering(ready, hooks))
            if editing and editing.done():
                editing.result()
                editing = None
            if app.clock() > touched_at + _HEARTBEAT_SECONDS:
                touched_at = app.clock()
                await store.touch(channel)
        return line.due_at
    finally:
        await _cancel_tasks(
            [*(rendering.task for rendering in renderings.values()), *filter(None, [editing])]
        )


async def _edit(app: App, message: Message, hooks: DeliveryHooks) -> None:
    rendering = _start_render(RenderContext(app, message, app.clock()))
    try:
        await asyncio.wait([rendering.task])
        hooks.on_outcome(await _handle_rendering(rendering, hooks))
    finally:
        await _cancel_tasks([rendering.task])


def _start_render(draft: RenderContext) -> _Rendering:
    async def within_its_limit() -> Report | None:
        long = isinstance(draft.message.subject, DigestNotice)
        try:
            async with asyncio.timeout(
                _DIGEST_TIMEOUT_SECONDS if long else _RENDER_TIMEOUT_SECONDS
            ):
                return await render(draft)
        except TimeoutError:
            raise Unavailable("GitHub is not answering.") from None

    return _Rendering(draft, asyncio.create_task(within_its_limit()), draft.app.clock())


async def _cancel_tasks(tasks: Sequence[asyncio.Task[Any]]) -> None:
    for each in tasks:
        each.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def _first_ready(renderings: Sequence[_Rendering]) -> _Rendering | None:
    """Keep to the order, short of waiting long for one message. None is a call to look again."""
    for each in renderings:
        waited = each.context.app.clock() - each.started_at
        await asyncio.wait([each.task], timeout=max(0, _ORDER_WAIT_SECONDS - waited))
        if ready := next(
            (r for r in renderings[: renderings.index(each) + 1] if r.task.done()), None
        ):
            return ready
    tasks = [rendering.task for rendering in renderings]
    await asyncio.wait(
        tasks, timeout=_POLL_DURING_RENDER_SECONDS, return_when=asyncio.FIRST_COMPLETED
    )
    return None


async def _handle_rendering(rendering: _Rendering, hooks: DeliveryHooks) -> str:
    """Act on a rendering, and name the outcome."""
    draft = rendering.context
    app, message = draft.app, draft.message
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
    if await _fold_into_incident(draft):
        return "folded"
    if report is None:
        await app.state.messages.close(message)
        return "dropped"
    async with hooks.send_guard():
        return await _send(draft, replace(sanitize(report), data={}))


async def _fold_into_incident(draft: RenderContext) -> bool:
    incidents, message = draft.app.state.incidents, draft.message
    if draft.incident_failure:
        return await incidents.add_failure(message, draft.incident_failure)
    return bool(draft.recovery and await incidents.resolve_series(message, draft.recovery))


async def _send(draft: RenderContext, report: Report) -> str:
    app, message, store = draft.app, draft.message, draft.app.state.messages
    if not report.repeat_action:
        saved = await app.state.channels.save_request(json.dumps([{"key": message.key}, {}]))
        report = replace(report, repeat_action=Action("", "notice", {"saved": saved}))
    look = hashlib.sha256(repr(report).encode()).hexdigest()[:16]
    if message.posted_id and look == message.content_hash:
        await store.mark_shown(message, message.posted_id, look, draft.edit_cooldown)
        return "unchanged"
    if not await store.claim(message, draft.slowdowns, draft.amended):
        return "unchanged"
    try:
        posted_id, is_current = await _post_or_edit(app, draft.amended or message, report)
    except (MessageGone, Rejected) as error:
        return await _drop_message(app, message, error)
    except (ChannelClosed, NotPosted) as error:
        return await _retry_send(app, message, error, maybe_posted=message.maybe_posted)
    except Exception as error:
        return await _retry_send(app, message, error, maybe_posted=True)
    shown = message if is_current else replace(message, wanted_revision=1)
    await _retry_write(
        lambda: store.mark_shown(shown, posted_id, look * is_current, draft.edit_cooldown)
    )
    return "edited" if message.posted_id else "sent"


async def _post_or_edit(app: App, message: Message, report: Report) -> tuple[str, bool]:
    """Give the message's id, and whether it is known to show this report."""
    chat, channel, key = app.chat_for(message.channel), message.channel, message.key
    if message.posted_id:
        await chat.edit(channel, message.posted_id, report, key)
        return message.posted_id, True
    parent = await app.state.messages.posted_id(message.parent) if message.parent else None
    found = await chat.find_message(channel, key, parent) if message.maybe_posted else None
    # Discord answers a repeated nonce with the first message, as that was.
    return found or await chat.post(channel, report, key, parent), not message.maybe_posted


async def _retry_write(record: Callable[[], Awaitable[None]]) -> None:
    """Sit out a full disk or a restart of the database: only this process knows of the post."""
    async for attempt in stamina.retry_context(StorageError, None, timeout=600, wait_max=2):
        with attempt:
            await record()


async def _retry_render(rendering: _Rendering, error: Exception) -> str:
    """Wait for GitHub. Only the messages on the same topic wait with it."""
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
    """Wait for the chat, with all of the channel's messages, so that they keep their order."""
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
    # The fault may be this message's own, so in the end the others get the first turn.
    due_at = retry_at + 2 if message.tries >= _MAX_BLOCKING_TRIES else 0
    await app.state.messages.pause(message.channel, str(error) * closed, retry_at)
    await app.state.messages.postpone(message, due_at, maybe_posted=int(maybe_posted))
    return "paused" if closed else "delayed"


async def _drop_message(app: App, message: Message, error: Exception) -> str:
    logging.getLogger(__name__).warning("Not posting in %s: %s", message.channel, error)
    await app.state.messages.close(message)
    return "dropped"


def _retry_at(message: Message, error: Exception, now: float) -> float:
    told = error.retry_at if isinstance(error, Unavailable) else 0
    if isinstance(error, NotPosted) and error.retry_after is not None:
        told = now + error.retry_after
    # Told to try again at once, it would spin.
    return max(now + 1, told) if told else now + backoff(message.tries, _MAX_BACKOFF_SECONDS)


def _log_delay(message: Message, error: Exception) -> None:
    trace = None if isinstance(error, LaptimeError) else error
    logging.getLogger(__name__).warning(
        "Delaying a message for %s: %s", message.channel, error, exc_info=trace
    )
