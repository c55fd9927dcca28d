"""Answers a mention of the bot, or a direct message, in either chat."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from msgspec import Struct, field
from msgspec.structs import replace

from bot.chat.posting import CALL_TIMEOUT_SECONDS, log_and_ignore
from bot.commands.definition import Request
from bot.commands.dispatch import Dispatcher
from bot.commands.questions import parse_mention
from bot.model.caller import Caller
from bot.model.errors import LaptimeError, NotPosted, UsageError
from bot.report.report import Report

PostAnswer = Callable[[Report, str], Awaitable[str]]
"""Posts a report with a key, and returns the id of the message that a follow-up would be under."""


class Mention(Struct, frozen=True):
    """A message that a person addressed to the bot, by naming it or in a direct message."""

    caller: Caller
    message_id: str
    text: str | None
    """The text without the mention itself, or None if the platform withholds it."""
    parent_id: str | None = None
    """The message that this one replies to, or that its thread began with."""
    parent_run: Mapping[str, int] = field(default_factory=dict)
    """The run that the parent's buttons name, if the platform shows them."""


async def answer_mention(dispatcher: Dispatcher, mention: Mention, post: PostAnswer) -> None:
    """Answer in public, at most once. Any node can receive the message, and more than once."""
    store = dispatcher.app.state.conversations
    caller = mention.caller
    with log_and_ignore("answer a mention", LaptimeError):
        if not await store.claim(caller.channel, mention.message_id):
            return
        run_ids = mention.parent_run
        if mention.parent_id:
            channels = (caller.channel, *caller.parent_scopes)
            run_ids = await store.run_of(channels, mention.parent_id) or run_ids
        if dispatcher.is_over_rate_limit(caller):
            # The caller has been told once, and more refusals would fill the channel.
            return
        read = partial(_read_request, mention, run_ids, dispatcher.app.settings.command)
        report = (await dispatcher.answer(read, caller)).report
        unshared = tuple(action for action in report.actions if "public" not in action.ids)
        key = f"mention:{caller.channel}:{mention.message_id}"
        posted_id = await _post_with_retry(post, replace(report, actions=unshared), key)
        if shown := run_in(report.repeat_action.ids if report.repeat_action else {}):
            await store.remember_run(caller.channel, posted_id, shown)


def run_in(ids: Mapping[str, int]) -> dict[str, int]:
    """Keep the ids of a button that identify a run. Return {} if it names none."""
    if not {"repo", "run"} <= ids.keys():
        return {}
    return {key: ids[key] for key in ("repo", "run", "attempt") if key in ids}


async def _post_with_retry(post: PostAnswer, report: Report, key: str) -> str:
    """Try once more if the platform asks for a short wait. A late answer would be of no use."""
    try:
        return await post(report, key)
    except NotPosted as error:
        if (seconds := error.retry_after or 1) > CALL_TIMEOUT_SECONDS:
            raise
    await asyncio.sleep(seconds)
    return await post(report, key)


def _read_request(mention: Mention, run_ids: Mapping[str, int], slash: str) -> Request:
    if mention.text is None:
        raise UsageError(
            "That mentions Laptime's role, so Laptime cannot read the text. Choose the member "
            f"with the same name from the list, or type /{slash} help."
        )
    return parse_mention(mention.text.lstrip(":, \n").strip(), run_ids, mention.caller, slash)
