"""The `watch` command. In chat it manages watches, and in a terminal it waits for a result."""

import asyncio
import logging
import re
import uuid

from bot.commands.context import Context
from bot.commands.handlers.summary import run as summary
from bot.commands.handlers.waiting import wait_for_result
from bot.commands.resolve.repos import resolve_link
from bot.commands.resolve.watch_target import resolve_watch_target
from bot.features.progress.load_time_left import estimate_progress
from bot.features.watches import view_watches as reports
from bot.features.watches.commit_status import attempt_of
from bot.model.errors import Forbidden, LaptimeError, NotFound, Refused, UsageError, quoted
from bot.model.names import OWNER_PATTERN
from bot.model.run import Repo
from bot.model.watches import MAX_WATCHES, Attempt, Stage, Watch, WatchTarget, is_within_watch_limit
from bot.report.report import Report


async def watch(ctx: Context) -> Report:
    request = ctx.request
    word = request.text("run").lower()
    ends = word == "off" or "item" in request.ids
    if request.number("id") and not ends:
        raise UsageError(f"id: goes with off, as in {ctx.prefix} watch off id:3.")
    if ctx.caller.in_terminal:
        if ends or word == "list" or request.text("actor"):
            raise UsageError("That is for chat. In a terminal, give watch a link or owner/repo.")
        return await wait_for_result(ctx)
    if ends:
        return await _end_watches(ctx)
    if word == "list" or not (request.values or "repo" in request.ids):
        return await _list_watches(ctx)
    if ctx.history.anonymous:
        raise LaptimeError("Watching takes a token. Set GITHUB_TOKEN and restart.")
    return await (_watch_actor(ctx) if request.text("actor") else _watch_runs(ctx))


async def _watch_runs(ctx: Context) -> Report:
    if not (chosen := await resolve_watch_target(ctx, await resolve_link(ctx, "run"))):
        return await _summary_with_note(ctx, "Nothing is running, so there is nothing to watch.")
    repo, target, name, watched = chosen
    finished = all(run.is_final for run in watched.runs)
    if finished and (watched.closed or (watched.runs and not target.pr)):
        return await _summary_with_note(ctx, "It has ended already, so there is nothing to watch.")
    stage: Stage = "ended" if finished else "running"
    added = await _start_watch(
        ctx, target, name, repo, {attempt_of(run): stage for run in watched.runs}
    )
    return reports.watch_started_report(
        added, repo.name, await estimate_progress(ctx.history, repo, watched.runs), ctx.prefix
    )


async def _watch_actor(ctx: Context) -> Report:
    login = ctx.request.text("actor").removeprefix("@")
    if len(ctx.request.values) > 1:
        raise UsageError(f"actor: goes by itself, as in {ctx.prefix} watch actor:octocat.")
    if not re.fullmatch(rf"{OWNER_PATTERN}(\[bot\])?", login):
        raise UsageError(f"actor: takes one GitHub login, not {quoted(login)}.")
    added = await _start_watch(ctx, WatchTarget(actor=login.lower()), f"{login}'s pushes", None, {})
    if not await ctx.app.state.subscriptions.subscriptions():
        ctx.notes.append(
            f"Laptime watches no repository yet. Start with {ctx.channel_prefix} subscribe."
        )
    return reports.watch_started_report(added, "", (), ctx.prefix)


async def _summary_with_note(ctx: Context, note: str) -> Report:
    ctx.notes.append(note)
    return await summary(ctx)


async def _start_watch(
    ctx: Context, target: WatchTarget, name: str, repo: Repo | None, stages: dict[Attempt, Stage]
) -> Watch:
    caller = ctx.caller
    store = ctx.app.state.watches
    chat = ctx.app.chat_for(caller.channel)
    if repo and not repo.public and not await chat.is_member(caller.channel, caller.user):
        raise Refused(
            "A private repository is watched from a channel that you are in, and Laptime cannot "
            "see that you are in this one. Join it, invite Laptime, or have its operator run "
            "laptime doctor."
        )
    direct = await chat.direct_channel(caller.user)
    wanted = Watch(caller.user, caller.channel, direct, target, name, int(ctx.app.clock()))
    if not is_within_watch_limit(await store.watches(caller.user), target):
        raise _watch_limit_error(ctx)
    # Sending a message is the only way to learn whether the user accepts direct messages.
    await chat.post(
        direct, reports.greeting_report(name, repo.name if repo else ""), uuid.uuid4().hex
    )
    await ctx.app.state.messages.resume(direct)
    if not (added := await store.add(wanted, stages)):
        raise _watch_limit_error(ctx)
    return added


def _watch_limit_error(ctx: Context) -> Refused:
    return Refused(
        f"You have {MAX_WATCHES} watches, which is the limit. {ctx.prefix} watch lists them, and "
        f"{ctx.prefix} watch off ends them."
    )


async def _list_watches(ctx: Context) -> Report:
    watches = await ctx.app.state.watches.watches(ctx.caller.user)
    names = {}

    async def load_name(repo_id: int) -> None:
        try:
            with ctx.history.tolerate_unavailable():
                names[repo_id] = (await ctx.history.repo(repo_id)).name
        except (Refused, NotFound, Forbidden) as error:
            logging.getLogger(__name__).debug("Could not name repository %d: %s", repo_id, error)

    await asyncio.gather(*map(load_name, {entry.target.repo_id for entry in watches} - {0}))
    return reports.watches_report(watches, names, int(ctx.app.clock()), ctx.prefix)


async def _end_watches(ctx: Context) -> Report:
    if ctx.request.values.keys() - {"run", "id"}:
        raise UsageError(f"off takes only id:, from the list that {ctx.prefix} watch gives.")
    watch_id = ctx.request.ids.get("item") or ctx.request.number("id")
    store = ctx.app.state.watches
    chosen = [
        entry for entry in await store.watches(ctx.caller.user) if watch_id in (None, entry.id)
    ]
    if watch_id and not chosen:
        raise NotFound(f"You have no watch {watch_id}. It may have ended already.")
    await store.remove([entry.id for entry in chosen])
    return reports.watches_stopped_report(chosen)
