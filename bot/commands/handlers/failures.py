"""The commands about failures: `why`, `job` and `flaky`."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from bot.commands.context import Context
from bot.commands.handlers.reruns import automatic_rerun, rerun_counts, with_commit_rerun_button
from bot.commands.resolve.channel import implied_subscriptions
from bot.commands.resolve.jobs import (
    failed_among,
    failed_like,
    find_job_by_id,
    find_job_by_name,
    matching_names,
)
from bot.commands.resolve.latest_failure import resolve_latest_failure, spans_repos
from bot.commands.resolve.period import load_requested_period, resolve_timespan
from bot.commands.resolve.repos import implied_head, resolve_link, resolve_repos, saved_page_path
from bot.commands.resolve.runs import (
    refers_to_commit,
    resolve_commit,
    resolve_linked_run,
    resolve_query,
    resolve_run,
)
from bot.features.failures.diagnosis import diagnose
from bot.features.failures.evidence import Evidence
from bot.features.failures.flakes import find_flaky_jobs
from bot.features.failures.load_failures import find_failures
from bot.features.failures.load_flakes import load_flake_excerpts, tests_by_job
from bot.features.failures.load_flaky_tests import load_costliest_tests
from bot.features.failures.load_reruns import replay_rule
from bot.features.failures.load_streaks import find_later_pass, find_latest_failure
from bot.features.failures.view_flaky import flaky_report
from bot.features.failures.view_job import job_report
from bot.features.failures.view_reruns import with_decisions, with_retries
from bot.features.failures.view_why import (
    commit_failures_report,
    log_file_report,
    no_failure_report,
    why_report,
    with_more_lines,
)
from bot.features.runs.load_baseline import find_baseline
from bot.features.runs.view_coverage import join_names
from bot.features.summary.view_summary import with_rerun_button
from bot.github.links import Link
from bot.model.errors import NotFound, UsageError, quoted
from bot.model.failure import Failure, Failures
from bot.model.job import Job
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.report.report import Report


async def job(ctx: Context) -> Report:
    name = ctx.request.text("name")
    job_id = None if saved_page_path(ctx, "run") else (await resolve_link(ctx, "run")).job_id
    if not (name or job_id):
        raise UsageError("Which job? Give part of its name, as in name:lint, or a link to it.")
    repo, run = await resolve_run(ctx)
    chosen = find_job_by_id(run, job_id) if job_id and not name else find_job_by_name(run, name)
    baseline = await find_baseline(ctx.history, repo, run, base=run, thorough=True)
    failures = Failures(run)
    if await failed_among(ctx.history, repo, run, [chosen]):
        failures = await find_failures(ctx.history, repo, run, only=[chosen])
    return job_report(failures, chosen, baseline)


async def why(ctx: Context) -> Report:
    if ctx.request.flag("more"):
        return await more_lines(ctx)
    report, explained = await _explain_failures(ctx)
    decisions = [
        (failures.run, rerun)
        for failures in explained
        if (rerun := await automatic_rerun(ctx, failures.run))
        if rerun.has_started or rerun.attempt == failures.run.attempt
    ]
    return with_decisions(report, decisions) if decisions else report


async def more_lines(ctx: Context) -> Report:
    return with_more_lines(*await _explain_failures(ctx), in_chat=not ctx.caller.in_terminal)


async def _explain_failures(ctx: Context) -> tuple[Report, list[Failures]]:
    """Explain the failures of a log file, a commit, a run, or the latest failed run."""
    if path := _log_file_path(ctx, "run"):
        failures = await _diagnose_log_file(ctx, path)
        return log_file_report(path.name, failures), [failures]
    if ctx.request.text("base"):
        raise UsageError("base: goes with a log file, as in why failed.log base:passed.log.")
    try:
        if ctx.caller.prefers_head and (head := await implied_head(ctx)):
            return await _explain_commit(ctx, head)
    except NotFound as error:
        ctx.notes.append(
            f"{error} This is the latest failure instead, which may be someone else's."
        )
    subscriptions = await implied_subscriptions(ctx, "run")
    if spans_repos(ctx, subscriptions):
        names, latest = await resolve_latest_failure(ctx, subscriptions)
        if not latest:
            return no_failure_report(names, filtered=bool(subscriptions)), []
        repo, failed_run = latest
        return await _explain_run(ctx, Link(repo.id), repo, failed_run)
    link = Link(subscriptions[0].repo) if subscriptions else await resolve_link(ctx, "run")
    if refers_to_commit(ctx, link):
        return await _explain_commit(ctx, link)
    if link.run_id or link.job_id or ctx.request.number("number"):
        return await _explain_run(ctx, link, *await resolve_linked_run(ctx, link))
    repo = await ctx.history.repo(link.repo)
    query = await resolve_query(ctx, repo, link)
    if run := await find_latest_failure(ctx.history, repo, query):
        return await _explain_run(ctx, link, repo, run)
    return no_failure_report(repo.name, filtered=query != RunQuery()), []


async def _explain_run(
    ctx: Context, link: Link, repo: Repo, run: Run
) -> tuple[Report, list[Failures]]:
    jobs = await _chosen_jobs(ctx, link, repo, run)
    failed = await failed_among(ctx.history, repo, run, jobs)
    if failed and link.job_id and failed[0].attempt < run.attempt:
        repo, run = await ctx.history.run(repo.id, run.id, failed[0].attempt)
    failures = Failures(run)
    if failed or not jobs:
        failures = await find_failures(ctx.history, repo, run, only=failed)
    fixed_by = await find_later_pass(ctx.history, repo, run) if failures.jobs else None
    report = why_report(failures, jobs[0] if len(jobs) == 1 else None, fixed_by)
    offered = ctx.settings.offers_rerun(ctx.caller.platform)
    return with_rerun_button(report, run, offered), [failures]


async def _chosen_jobs(ctx: Context, link: Link, repo: Repo, run: Run) -> list[Job]:
    if name := ctx.request.text("name"):
        return await failed_like(ctx.history, repo, run, name) or [find_job_by_name(run, name)]
    return [find_job_by_id(run, link.job_id)] if link.job_id else []


async def _explain_commit(ctx: Context, link: Link) -> tuple[Report, list[Failures]]:
    commit = await resolve_commit(ctx, link)
    name = ctx.request.text("name")
    history = ctx.history
    repo = commit.repo
    chosen = [
        (run, await failed_like(history, repo, run, name) if name else None) for run in commit.runs
    ]
    if name and not any(jobs for _, jobs in chosen):
        raise NotFound(f"{commit.subject} has no failed job like {quoted(name)}.")
    failures = await asyncio.gather(
        *(
            find_failures(history, repo, run, only=jobs, base_branch=commit.base_branch)
            for run, jobs in chosen
            if jobs or not name
        )
    )
    report = commit_failures_report(commit.subject, commit.title, commit.runs, failures)
    return await with_commit_rerun_button(ctx, report, commit.runs), failures


def _log_file_path(ctx: Context, option: str) -> Path | None:
    text = ctx.request.text(option)
    if ctx.caller.may_read_files and "://" not in text and text.endswith((".log", ".log.gz")):
        return Path(text)
    return saved_page_path(ctx, option)


async def _diagnose_log_file(ctx: Context, path: Path) -> Failures:
    # Imported here because the log patterns are slow to load.
    from bot.history.log_reading import read_log_files

    if path.suffix == ".zip":
        raise UsageError(f"Unzip {path.name}, and name the failed job's file.")
    base, name = ctx.request.text("base"), ctx.request.text("name")
    logs = await read_log_files(path, Path(base) if base else None)
    wanted = matching_names(name, logs) if name and len(logs) > 1 else logs
    if not wanted:
        raise NotFound(f"{path.name} has no failed job like {quoted(name)}.")

    def diagnosed(name: str) -> Failure:
        job = Job(0, name, 1, "completed", "failure", None, None, None, 0, ran=True)
        failure = diagnose(Evidence(Run(), job, logs[name]))
        if base and failure.diagnosis == "unknown":
            return replace(failure, diagnosis="new")
        return failure

    return Failures(Run(), tuple(diagnosed(job_name) for job_name in logs if job_name in wanted))


async def flaky(ctx: Context) -> Report:
    timespan = resolve_timespan(ctx, 7)
    scope = await resolve_repos(ctx)
    period = await load_requested_period(ctx, scope, timespan)
    runs = period.all_runs
    flaky_jobs = await ctx.history.compute(find_flaky_jobs, runs, timespan.since, timespan.until)
    excerpts = await load_flake_excerpts(ctx.history, scope.repos, flaky_jobs)
    tests = tests_by_job(flaky_jobs, excerpts)
    costliest = await load_costliest_tests(ctx.history, period.runs, flaky_jobs, excerpts, timespan)
    replay = await replay_rule(ctx.history, period.runs, flaky_jobs, timespan)
    report = await ctx.history.compute(
        flaky_report,
        f"{join_names(scope.repos_by_pattern)} · {timespan.label}",
        list(tests),
        tests,
        costliest,
        several_repos=len(scope.repos) > 1,
        as_csv=ctx.request.flag("csv"),
    )
    counts = await rerun_counts(ctx, scope.repos, timespan)
    return with_retries(report, counts, replay.eligible, replay.unchecked)
