"""`watch` for a terminal, a script or an agent: wait for a run or a commit, then answer."""

import asyncio
import logging

from msgspec.structs import replace

from bot.commands.context import Context
from bot.commands.definition import Request
from bot.commands.handlers.summary import run as summary
from bot.commands.resolve.repos import implied_head, resolve_link
from bot.commands.resolve.runs import resolve_linked_run
from bot.commands.resolve.watch_target import resolve_watch_target
from bot.features.failures.load_failures import find_failures
from bot.features.progress.load_time_left import estimate_progress
from bot.features.runs.view_run import run_name
from bot.features.watches.expected import START_WINDOW_SECONDS
from bot.features.watches.load_wait_status import load_wait_status
from bot.features.watches.view_wait import commit_result_report, waiting_report, with_wait_status
from bot.features.watches.wait_status import WaitStatus
from bot.github.links import Link
from bot.model.durations import DAY, format_rough, parse_duration_option
from bot.model.errors import LaptimeError, NotFound, Unavailable
from bot.model.run import Repo
from bot.model.watches import WatchTarget
from bot.report.report import Report

logger = logging.getLogger(__name__)

_REFRESH_SECONDS = 5
_DEFAULT_TIMEOUT_SECONDS = DAY
_REQUESTS_PER_RUN = 3


async def wait_for_result(ctx: Context) -> Report:
    text = ctx.request.text("timeout")
    timeout = parse_duration_option("timeout:", text) if text else _DEFAULT_TIMEOUT_SECONDS
    deadline = ctx.app.clock() + timeout
    repo, target, name, base_branch = await _pin_target(ctx)
    status = await _poll(ctx, repo, target, name, deadline)
    if status.state == "running" and not text:
        raise LaptimeError(f"It has not ended after {format_rough(timeout)}, so the watch stops.")
    if target.run_id:
        pinned = Request(ctx.request.command, {}, {"repo": repo.id, "run": target.run_id})
        return with_wait_status(await summary(replace(ctx, request=pinned)), status)
    failures = await asyncio.gather(
        *(find_failures(ctx.history, repo, run, base_branch=base_branch) for run in status.runs)
    )
    progress = await estimate_progress(ctx.history, repo, status.runs)
    return with_wait_status(commit_result_report(name, repo, status, progress, failures), status)


async def _pin_target(ctx: Context) -> tuple[Repo, WatchTarget, str, str]:
    """Fix the run or commit, so that a newer one cannot take its place.

    Return its repository, the target, its name and, for a pull request, the base branch.
    """
    link = await _default_head(ctx) or await resolve_link(ctx, "run")
    if not (chosen := await resolve_watch_target(ctx, link)):
        ctx.notes.append("Nothing is running.")
        repo, run = await resolve_linked_run(ctx, link)
        return repo, WatchTarget(repo.id, run.id), run_name(run), ""
    repo, target, name, _ = chosen
    if not target.pr:
        return repo, target, name, ""
    pull = await ctx.history.pull_request(repo, target.pr)
    return repo, replace(target, sha=pull.sha), name, pull.base_branch


async def _default_head(ctx: Context) -> Link | None:
    """Return the checkout's commit, if the request names nothing else to watch."""
    try:
        return await implied_head(ctx)
    except NotFound as error:
        # A script must not act on the result of someone else's run.
        if ctx.request.flag("exit-status"):
            raise
        ctx.notes.append(f"{error} This is the repository's newest run instead.")
        return None


async def _poll(
    ctx: Context, repo: Repo, target: WatchTarget, name: str, deadline: float
) -> WaitStatus:
    """Poll until there is a result or the deadline passes, and return the last known status."""
    app = ctx.app
    began = app.clock()
    status = await load_wait_status(ctx.history, repo, target)
    problems: tuple[str, ...] = ()
    while not _has_result(ctx, status) and app.clock() < deadline:
        if not (status.runs or problems) and app.clock() - began >= START_WINDOW_SECONDS:
            raise NotFound(
                f"No run started for {name} of {repo.name} in "
                f"{format_rough(START_WINDOW_SECONDS)}. Check the workflows' triggers and path "
                "filters, and whether they need a pull request."
            )
        if ctx.show_update:
            progress = await estimate_progress(ctx.history, repo, status.runs)
            report = waiting_report(name, repo, status, progress)
            ctx.show_update(replace(report, notes=(*report.notes, *ctx.notes, *problems)))
        requests = _REQUESTS_PER_RUN * max(1, len(status.runs))
        interval = app.poll_interval(min(_REFRESH_SECONDS, app.settings.poll_seconds), requests)
        await app.sleep(min(interval, deadline - app.clock()))
        try:
            status = await _reload(ctx, repo, target)
            problems = ()
        except Unavailable as error:
            logger.debug("Could not check %s: %s", name, error)
            problems = (str(error),)
    ctx.notes += problems
    return status


async def _reload(ctx: Context, repo: Repo, target: WatchTarget) -> WaitStatus:
    # A History remembers GitHub's failures and stops asking, so each poll needs a new one.
    ctx.history = ctx.app.history(ctx.caller, ctx.request.command.priority)
    status = await load_wait_status(ctx.history, repo, target)
    if ctx.history.stale:
        raise Unavailable("GitHub did not answer the last check.")
    return status


def _has_result(ctx: Context, status: WaitStatus) -> bool:
    return status.ended or (ctx.request.flag("fail-fast") and status.state == "failed")
