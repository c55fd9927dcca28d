"""The `rerun` command and the "Re-run failed jobs" button."""

import asyncio
from collections.abc import Iterable, Sequence

from bot.commands.context import Context
from bot.commands.resolve.repos import resolve_link
from bot.commands.resolve.runs import refers_to_commit, resolve_commit, resolve_linked_run
from bot.features.failures import view_reruns
from bot.features.failures.load_reruns import request_rerun
from bot.features.failures.rerun_policy import jobs_to_rerun
from bot.features.runs import view_run
from bot.github.quota import FRESH
from bot.model.caller import Caller
from bot.model.diagnoses import DiagnosisKey
from bot.model.errors import Forbidden, LaptimeError, Refused, Unavailable
from bot.model.reruns import Rerun, RerunCounts, parse_attempts, saved_attempts
from bot.model.run import Repo, Run
from bot.model.timespan import Timespan
from bot.report.report import Report

_Target = tuple[Repo, Run]


async def rerun(ctx: Context) -> Report:
    """Re-run the failed jobs at once for the token's owner, and ask first for anybody else."""
    targets = await _rerunnable_runs(ctx)
    if ctx.caller.is_admin:
        return await _start(ctx, targets)
    runs = [run for _, run in targets]
    return view_reruns.question_report(runs, await _save(ctx, runs))


async def confirm(ctx: Context) -> Report:
    return await _start(ctx, await _rerunnable_runs(ctx))


async def with_commit_rerun_button(ctx: Context, report: Report, runs: Sequence[Run]) -> Report:
    """Offer to re-run the failed runs of a commit or a pull request."""
    failed = [run for run in _failed_runs(runs) if run.finished and jobs_to_rerun(run)]
    if not (failed and ctx.settings.offers_rerun(ctx.caller.platform)):
        return report
    return view_reruns.with_saved_rerun_button(report, await _save(ctx, failed))


async def automatic_rerun(ctx: Context, run: Run) -> Rerun | None:
    """Find the decision about a run's automatic re-run. Without a rule, no state is opened."""
    return await ctx.app.state.reruns.find(run.repo_id, run.id) if ctx.settings.retry else None


async def rerun_counts(ctx: Context, repos: Iterable[Repo], timespan: Timespan) -> RerunCounts:
    if not ctx.app.has_state:
        return RerunCounts()
    return await ctx.app.state.reruns.counts(repos, timespan)


async def _save(ctx: Context, runs: Iterable[Run]) -> int:
    request = saved_attempts(map(_key_of, runs), ctx.request.text("channel"))
    return await ctx.app.state.channels.save_request(request)


def _key_of(run: Run) -> DiagnosisKey:
    return DiagnosisKey(run.repo_id, run.id, run.attempt)


def _failed_runs(runs: Iterable[Run]) -> list[Run]:
    """Pick a commit's failed runs. A re-run cannot put an entry back in the merge queue."""
    return [run for run in runs if (run.failed or run.failed_jobs) and not run.queued_pr]


async def _rerunnable_runs(ctx: Context) -> list[_Target]:
    """Load the requested runs. Those that cannot be re-run now are left out, with a note."""
    attempts = await _requested_attempts(ctx)
    if not (ctx.caller.is_admin or ctx.caller.is_listed_in(ctx.settings.rerun_users)):
        raise Refused(
            "Only the people listed in Laptime's settings may re-run jobs. To join them, have "
            f'"{ctx.caller.user}" added to rerun_users.'
        )
    if channel := ctx.request.text("channel"):
        await _use_access_of(ctx, channel)
    results = await asyncio.gather(*(_load(ctx, key) for key in attempts), return_exceptions=True)
    return _without_errors(ctx, results)


async def _requested_attempts(ctx: Context) -> list[DiagnosisKey]:
    if saved := ctx.request.text("attempts"):
        return parse_attempts(saved)
    link = await resolve_link(ctx, "run")
    if not refers_to_commit(ctx, link):
        return [_key_of((await resolve_linked_run(ctx, link))[1])]
    commit = await resolve_commit(ctx, link)
    if not (failed := _failed_runs(commit.runs)):
        raise LaptimeError(f"{commit.subject} has no failed run that can be re-run.")
    return list(map(_key_of, failed))


async def _use_access_of(ctx: Context, channel: str) -> None:
    """Apply the access rules of a watch's channel, since none covers its direct messages."""
    if not await ctx.app.chat_for(channel).is_member(channel, ctx.caller.user):
        raise Refused("You are no longer in the channel where you started that watch.")
    ctx.history = ctx.app.history(Caller(channel), FRESH)


async def _load(ctx: Context, key: DiagnosisKey) -> _Target:
    repo, run = await ctx.history.run(key.repo_id, key.run_id, None)
    name = view_run.run_name(run)
    if run.attempt != key.attempt:
        raise LaptimeError(f"{name} has been run again since then.")
    if not run.finished:
        raise LaptimeError(f"{name} is still running, and GitHub re-runs only a finished run.")
    if run.succeeded or not jobs_to_rerun(run):
        raise LaptimeError(f"{name} has no failed job to re-run.")
    return repo, run


async def _start(ctx: Context, targets: Sequence[_Target]) -> Report:
    requests = (_request(ctx, *target) for target in targets)
    started = _without_errors(ctx, await asyncio.gather(*requests, return_exceptions=True))
    return view_reruns.started_report([run for _, run in started], ctx.caller.name)


async def _request(ctx: Context, repo: Repo, run: Run) -> _Target:
    name = view_run.run_name(run)
    try:
        await request_rerun(ctx.history, repo, run)
    except Forbidden:
        raise LaptimeError(
            f"GitHub refused the re-run of {name}. It may have started already or be over 30 days "
            "old, or the token may lack the permission Actions: write."
        ) from None
    except Unavailable as error:
        raise LaptimeError(f"GitHub did not confirm the re-run of {name}. {error}") from None
    return repo, run


def _without_errors(ctx: Context, results: Sequence[_Target | BaseException]) -> list[_Target]:
    """Turn each run's error into a note, or raise the first error if no run is left."""
    targets = [result for result in results if not isinstance(result, BaseException)]
    for error in (result for result in results if isinstance(result, BaseException)):
        if not (targets and isinstance(error, LaptimeError)):
            raise error
        ctx.notes.append(str(error))
    return targets
