"""The commands that manage a channel's subscriptions, digests and default repository."""

import asyncio
import re
from collections.abc import Sequence
from typing import TypeVar

from msgspec.structs import replace

from bot.commands.context import Context
from bot.commands.resolve.filters import resolve_filters
from bot.commands.resolve.owners import owner_notes
from bot.commands.resolve.repos import (
    default_repo,
    parse_repo_patterns,
    resolve_link,
    resolve_repos,
)
from bot.commands.resolve.runs import resolve_query
from bot.features.runs.load_period import RepoScope
from bot.features.subscriptions import view_subscriptions as reports
from bot.features.subscriptions.load_forecast import estimate_weekly_messages
from bot.features.subscriptions.view_mutes import workflow_name
from bot.model.caller import platform_of
from bot.model.errors import (
    ChannelClosed,
    LaptimeError,
    NotFound,
    Refused,
    Unavailable,
    UsageError,
    did_you_mean,
)
from bot.model.mutes import Mute
from bot.model.names import matches_glob, passes_globs
from bot.model.run import Repo
from bot.model.schedule import Schedule, parse_every, parse_time, parse_zone
from bot.model.subscription import (
    Filters,
    Subscription,
    check_triggers,
    parse_list,
    parse_mentions,
    parse_triggers,
)
from bot.report.report import Report

Entry = TypeVar("Entry", Subscription, Schedule)


async def subscribe(ctx: Context) -> Report:
    request = ctx.request
    channel = target_channel(ctx)
    on = parse_triggers(request.text("on"))
    mentions = parse_mentions(request.text("mention"))
    scope = await _require_full_scope(ctx)
    filters = await resolve_filters(ctx, scope.repos)
    check_triggers(on, filters)
    subscription = Subscription(channel, "", on, filters, mentions)
    await _check_ready(ctx, channel)
    repos = scope.repos
    since = int(ctx.app.clock())
    expected = await estimate_weekly_messages(ctx.history, repos, subscription, since)
    subscriptions = []
    for name, matched in scope.repos_by_pattern.items():
        repo_id = None if "*" in name else matched[0].id
        subscriptions.append(replace(subscription, repo=name, repo_id=repo_id, since=since))
    if ctx.ingest:
        # Ingest now, or a run that ended earlier in this second could be announced as new.
        named = (matched[0] for name, matched in scope.repos_by_pattern.items() if "*" not in name)
        await asyncio.gather(*map(ctx.ingest, named))
    ids = await ctx.app.state.subscriptions.subscribe(subscriptions)
    added = [
        replace(subscription, id=subscription_id)
        for subscription, subscription_id in zip(subscriptions, ids, strict=True)
    ]
    if "actor" in subscription.mentions:
        ctx.notes.append(
            "To be mentioned, each person gives their GitHub login once, with "
            f"/{ctx.settings.command} me LOGIN, unless [people] in the settings lists them."
        )
    if chat := ctx.app.chats.get(platform_of(channel)):
        ctx.notes.append(await chat.mention_warning(channel, mentions))
    ctx.notes += await owner_notes(ctx, repos, subscription)
    ctx.notes += [await _overlap_note(ctx, added), await _typo_note(ctx, repos, filters)]
    return reports.subscribed_report(added, expected, ctx.caller.name, ctx.channel_prefix)


async def schedule(ctx: Context) -> Report:
    request = ctx.request
    channel = target_channel(ctx)
    now = int(ctx.app.clock())
    at = parse_time(request.text("at") or "09:00")
    every = parse_every(request.text("every") or "day")
    chat = ctx.app.chats.get(ctx.caller.platform)
    zone = request.text("tz") or (chat and await chat.time_zone(ctx.caller.user)) or "UTC"
    digest = Schedule(channel, (), at, parse_zone(zone), every, now)
    digest = replace(digest, repos=tuple((await _require_full_scope(ctx)).repos_by_pattern))
    await _check_ready(ctx, channel)
    added = replace(digest, id=await ctx.app.state.subscriptions.add_schedule(digest))
    return reports.scheduled_report(added, now, ctx.caller.name, ctx.channel_prefix)


async def subscriptions(ctx: Context) -> Report:
    store = ctx.app.state.subscriptions
    channel = _caller_channel(ctx)
    subscribed = await store.subscriptions(channel)
    scheduled = await store.schedules(channel)
    pauses = await ctx.app.state.messages.paused_channels()
    poll_errors = await _poll_errors_by_subscription(ctx, subscribed)
    report = reports.subscriptions_report(
        subscribed,
        scheduled,
        pauses,
        poll_errors,
        all_channels=not channel,
        prefix=ctx.channel_prefix,
    )
    mutes = [
        (mute, await _mute_label(ctx, mute)) for mute in await ctx.app.state.mutes.mutes(channel)
    ]
    return reports.with_mutes(report, mutes, int(ctx.app.clock()), all_channels=not channel)


async def unsubscribe(ctx: Context) -> Report:
    store = ctx.app.state.subscriptions
    chosen = _select_entries(ctx, await store.subscriptions(_caller_channel(ctx)), "subscription")
    await store.remove(chosen)
    return reports.removed_report(chosen, ctx.caller.name)


async def unschedule(ctx: Context) -> Report:
    store = ctx.app.state.subscriptions
    chosen = _select_entries(ctx, await store.schedules(_caller_channel(ctx)), "digest")
    await store.remove(chosen)
    return reports.removed_report(chosen, ctx.caller.name)


async def repo(ctx: Context) -> Report:
    """Show the channel's default repository, or set it if the request has an option."""
    store = ctx.app.state.channels
    channel = ctx.caller.channel
    if not ctx.request.changes_channel:
        repository = await ctx.history.repo(await default_repo(ctx))
        repo_id, workflow_id = await store.default_repo(channel) or (None, None)
        workflow_id = workflow_id if repo_id == repository.id else None
    else:
        link = await resolve_link(ctx, "repo")
        repository = await ctx.history.repo(link.repo)
        workflow_id = (await resolve_query(ctx, repository, link)).workflow_id
        await store.set_default_repo(channel, repository.id, workflow_id)
    workflows = await ctx.history.cached_workflows(repository)
    workflow = next((workflow.name for workflow in workflows if workflow.id == workflow_id), None)
    by = ctx.caller.name if ctx.request.changes_channel else ""
    return reports.default_repo_report(repository.name, workflow, by)


async def _require_full_scope(ctx: Context) -> RepoScope:
    """Resolve the requested repositories, and raise Unavailable if any could not be read."""
    scope = await resolve_repos(ctx)
    if scope.unreadable:
        raise Unavailable(f"GitHub is not answering about {scope.unreadable[0]}. Try again soon.")
    return scope


async def _poll_errors_by_subscription(
    ctx: Context, subscribed: Sequence[Subscription]
) -> dict[int, str]:
    """Map each subscription id to the reason why polling its repositories fails, if it does."""
    reasons = {}
    for name, error in (await ctx.app.state.polls.errors()).items():
        visible = await ctx.history.cached_repo(name)
        for subscription in subscribed:
            if subscription.repo.lower() == name or (
                visible and subscription.repo_id == visible.id
            ):
                reasons[subscription.id] = error.reason
            elif "*" in subscription.repo and matches_glob(name, subscription.repo):
                reasons[subscription.id] = (
                    f"{visible.name if visible else 'One repository'}: {error.reason}"
                )
    return reasons


async def _mute_label(ctx: Context, mute: Mute) -> str:
    if not mute.workflow_id:
        return "Everything"
    repo = await ctx.history.cached_repo(mute.repo_id)
    known = await ctx.history.cached_workflows(repo) if repo else []
    name = next((workflow.name for workflow in known if workflow.id == mute.workflow_id), None)
    return workflow_name(repo.name, name) if repo and name else "A workflow"


async def _overlap_note(ctx: Context, added: Sequence[Subscription]) -> str:
    """Return a note if the channel already subscribes to one of the same repositories."""
    ids = {subscription.id for subscription in added}
    names = {subscription.repo.lower() for subscription in added}
    existing = await ctx.app.state.subscriptions.subscriptions(added[0].channel)
    older = ",".join(
        str(entry.id) for entry in existing if entry.id not in ids and entry.repo.lower() in names
    )
    command = f"{ctx.channel_prefix} unsubscribe {older}"
    return f"This adds to an older subscription. To end that: {command}" if older else ""


async def _typo_note(ctx: Context, repos: Sequence[Repo], filters: Filters) -> str:
    """Return a note if the `workflow:` filter matches no known workflow."""
    if not filters.workflow:
        return ""
    known = [workflow for repo in repos for workflow in await ctx.history.cached_workflows(repo)]
    if not known or any(passes_globs(workflow.names, filters.workflow) for workflow in known):
        return ""
    hint = did_you_mean(filters.workflow[0], (workflow.name for workflow in known))
    return f"No workflow there matches workflow: yet.{hint}"


def _caller_channel(ctx: Context) -> str | None:
    """Return the caller's channel, or None for the operator, who sees every channel."""
    return None if ctx.caller.is_admin else ctx.caller.channel


def target_channel(ctx: Context) -> str:
    """Return the channel to change: the caller's own, or the operator's `channel:` option."""
    channel = _caller_channel(ctx) or ctx.request.text("channel")
    if not re.fullmatch(r"(?i)slack:\w+|discord:\d+", channel) and ctx.caller.is_admin:
        raise UsageError("Say where to post, as in channel:slack:C0123 or channel:discord:456.")
    platform, _, name = channel.partition(":")
    return f"{platform.lower()}:{name.upper()}"


async def _check_ready(ctx: Context, channel: str) -> None:
    """Check that Laptime can poll GitHub and post in the channel, then resume delivery there."""
    if ctx.history.anonymous:
        raise LaptimeError("Watching a repository takes a token. Set GITHUB_TOKEN and restart.")
    if ctx.caller.missing_bot_permissions:
        raise ChannelClosed(
            f"Laptime cannot post here. Give it: {ctx.caller.missing_bot_permissions}."
        )
    if chat := ctx.app.chats.get(platform_of(channel)):
        await chat.check_can_post(channel)
    else:
        ctx.notes.append("Run laptime doctor to check that the bot can post there.")
    await ctx.app.state.messages.resume(channel)


def _select_entries(ctx: Context, entries: Sequence[Entry], noun: str) -> list[Entry]:
    """Pick entries by id, by repository, or `all`."""
    chosen: dict[int, Entry] = {}
    for word in parse_list(ctx.request.text("which").lower()):
        if word == "all":
            matches = [entry for entry in entries if not entry.from_settings] or list(entries)
        elif word.removeprefix("#").isdecimal():
            matches = [entry for entry in entries if entry.id == int(word.removeprefix("#"))]
        else:
            name = parse_repo_patterns(ctx, word)[0]
            matches = [
                entry for entry in entries if name in map(str.lower, reports.repos_of(entry))
            ]
        if not matches:
            raise NotFound(
                f"No {noun} here matches {word}. {ctx.channel_prefix} subscriptions lists them."
            )
        if all(entry.from_settings for entry in matches):
            raise Refused(
                f"That {noun} comes from the settings file, and can only be removed there."
            )
        chosen |= {entry.id: entry for entry in matches if not entry.from_settings}
    if not chosen:
        raise UsageError(f"Which {noun}? Give its id, its repository or all.")
    return list(chosen.values())


async def show(ctx: Context) -> Report:
    """Show the whole of a notification that was shortened to fit in a message."""
    report = (
        await ctx.render_notice(ctx.caller.channel, ctx.request.text("key"))
        if ctx.render_notice
        else None
    )
    if report is None:
        raise NotFound("Laptime no longer has the rest of that message.")
    return replace(report, pings=(), repeat_action=await ctx.repeat_action())
