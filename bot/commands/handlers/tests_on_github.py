"""The forms of `tests` that read artifacts: for one run, and for a repository's history."""

from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from bot.commands.context import Context
from bot.commands.resolve.period import resolve_timespan
from bot.commands.resolve.repos import resolve_link
from bot.commands.resolve.runs import refers_to_commit, resolve_linked_run, resolve_query
from bot.features.owners.load_owners import load_ownership
from bot.features.owners.ownership import Ownership
from bot.features.test_reports.listing import ResultSet, Selection, filter_results
from bot.features.test_reports.load_period_tests import load_period_tests
from bot.features.test_reports.load_run_tests import load_run_tests
from bot.features.test_reports.load_runner_hint import find_runner_hint
from bot.features.test_reports.load_uploads import read_missing
from bot.features.test_reports.located import period_results, with_locations
from bot.features.test_reports.period_stats import PeriodTests
from bot.features.test_reports.view_artifacts import (
    coverage_notes,
    skipped_notes,
    unread_note,
    without_reports,
)
from bot.features.trends.test_shifts import find_slower_tests
from bot.features.trends.view_test_history import history_chart, with_shifts
from bot.github.links import Link
from bot.model.durations import MINUTE
from bot.model.errors import Refused, Unavailable, UsageError
from bot.model.query import RunQuery
from bot.model.run import PASS_OR_FAIL, Repo, Run
from bot.model.timespan import Timespan
from bot.report.report import Report

Answer = Callable[[ResultSet], Awaitable[Report]]
"""Builds the reply from some results, with the request's options applied."""

_DEFAULT_DAYS = 14
_CHAT_TIMEOUT_SECONDS = 20
_TERMINAL_TIMEOUT_SECONDS = 10 * MINUTE
_RUNS_SEARCHED_FOR_A_RUNNER = 5


async def answer_from_github(ctx: Context, selection: Selection, answer: Answer) -> Report:
    link = await resolve_link(ctx, "run")
    if link.run_id or refers_to_commit(ctx, link):
        return await _answer_for_run(ctx, link, answer)
    return await _answer_for_repo(ctx, link, selection, answer)


async def _answer_for_run(ctx: Context, link: Link, answer: Answer) -> Report:
    if ctx.request.number("days"):
        raise UsageError("days: goes with a repository, not with one run.")
    repo, run = await resolve_linked_run(ctx, link)
    _require_artifacts(ctx)
    run_tests = await load_run_tests(ctx.history, repo, run, _timeout(ctx))
    subject = f"{repo.name} · {run.workflow} #{run.number}"
    notes = (
        "" if run.finished else "The run has not finished, so more reports may follow.",
        unread_note(run_tests.unread, run_tests.reason),
        *skipped_notes(run_tests.uploads),
    )
    groups = [report.cases for report in run_tests.reports]
    hides_retries = not all(report.shows_retries for report in run_tests.reports)
    results = ResultSet(subject, groups, len(groups), run.url, notes, hides_retries)
    if groups:
        return await answer(await _with_files_and_owners(ctx, repo, results))
    if run_tests.unread:
        raise Unavailable(f"The run's artifacts could not be read. {run_tests.reason}")
    if any(upload.problem for upload in run_tests.uploads):
        return replace(await answer(results), title="No test report could be read")
    hint = await find_runner_hint(ctx.history, repo, [run])
    return without_reports(await answer(results), subject, hint, run_tests.other_names)


async def _answer_for_repo(
    ctx: Context, link: Link, selection: Selection, answer: Answer
) -> Report:
    history = ctx.history
    timespan = resolve_timespan(ctx, _DEFAULT_DAYS)
    repo = await history.repo(link.repo)
    _require_artifacts(ctx)
    query = await resolve_query(ctx, repo, link)
    coverage = await read_missing(
        history, repo, timespan.since, _timeout(ctx), query=query, progress=ctx.progress
    )
    period = await load_period_tests(
        history, repo, query, timespan.since, timespan.until, ctx.settings.prices
    )
    subject = " · ".join(filter(None, (repo.name, query.branch, timespan.label)))
    notes = (
        *coverage_notes(period.uploads),
        unread_note(coverage.unread, coverage.reason),
        *skipped_notes(period.uploads),
    )
    results = await history.compute(period_results, subject, period, notes)
    if results.reports:
        results = await _with_files_and_owners(ctx, repo, results)
        matches = await history.compute(filter_results, results, selection)
        return await _with_changes(ctx, repo, timespan, period, matches, await answer(results))
    if coverage.reason:
        raise Unavailable(f"No test report of {repo.name} could be read. {coverage.reason}")
    report = with_shifts(await answer(results), (), {}, shown=False)
    hint = await find_runner_hint(history, repo, await _latest_runs(ctx, repo, query))
    return without_reports(report, subject, hint, coverage.other_names)


async def _with_changes(
    ctx: Context,
    repo: Repo,
    timespan: Timespan,
    period: PeriodTests,
    matches: ResultSet,
    report: Report,
) -> Report:
    """Add the slowdowns of the tests that match and, if there is only one such test, its chart."""
    name = ctx.request.text("name")
    tests = period.tests
    if len(matches.groups[0]) < len(tests):
        ids = {case.id for case in matches.groups[0]}
        tests = [test for test in tests if test.case.id in ids]
    shifts = await ctx.history.compute(find_slower_tests, tests, period.samples)
    # A full name also matches every longer name that begins with it.
    charted = [test for test in tests if name and name in (test.case.id, test.case.name)] or tests
    has_chart = bool(name) and len(charted) == 1
    runs: dict[int, Run] = {}
    if shifts or has_chart:
        cached = await ctx.history.cached_between(repo, timespan.since, timespan.until)
        runs = {run.id: run for run in cached}
    if has_chart:
        ctx.warm_up_charts()
        own_shifts = [shift for shift in shifts if shift.id == charted[0].case.id]
        report = replace(report, chart=history_chart(charted[0], period.samples, own_shifts, runs))
    shown = ctx.request.text("sort") in ("", "time") and not ctx.request.number("shards")
    return with_shifts(report, shifts, runs, shown=shown)


async def _with_files_and_owners(ctx: Context, repo: Repo, results: ResultSet) -> ResultSet:
    needs_paths = bool(ctx.request.number("shards") or ctx.request.text("durations"))
    ownership = await load_ownership(ctx.history, repo, always_list_files=needs_paths)
    if ownership is None and ctx.request.text("owner"):
        raise Unavailable(
            f"owner: needs the CODEOWNERS file of {repo.name}, which GitHub did not give. "
            "The token needs the permission Contents: read."
        )
    return await ctx.history.compute(with_locations, results, ownership or Ownership())


async def _latest_runs(ctx: Context, repo: Repo, query: RunQuery) -> Sequence[Run]:
    """Load the latest run of each of the workflows that ran most recently."""
    recent = await ctx.history.search(repo, replace(query, conclusions=PASS_OR_FAIL), 30)
    latest: dict[int, Run] = {}
    for run in recent:
        latest.setdefault(run.workflow_id, run)
    runs = list(latest.values())[:_RUNS_SEARCHED_FOR_A_RUNNER]
    return await ctx.history.with_jobs(repo, runs, steps=True)


def _require_artifacts(ctx: Context) -> None:
    if reason := ctx.history.artifacts.disabled_reason:
        raise Refused(reason)


def _timeout(ctx: Context) -> float:
    return _TERMINAL_TIMEOUT_SECONDS if ctx.caller.can_wait_long else _CHAT_TIMEOUT_SECONDS
