"""The `tests` command."""

import asyncio
from functools import partial
from pathlib import Path

from bot.commands.context import Context
from bot.commands.handlers.tests_on_github import answer_from_github
from bot.features.test_reports.listing import ResultSet, Selection
from bot.features.test_reports.view_tests import Output, listing_report
from bot.model.errors import UsageError
from bot.report.report import Report, pluralize

_REPORT_SUFFIXES = (".xml", ".trx", ".json", ".jsonl", ".zip")
_GITHUB_OPTIONS = ("days", "workflow", "branch", "owner")


async def tests(ctx: Context) -> Report:
    request = ctx.request
    selection = Selection(
        request.text("name"),
        request.text("owner"),
        request.text("sort") or "time",
        request.number("top"),
    )
    if paths := _local_paths(ctx):
        return await _answer(ctx, selection, await _from_files(ctx, paths))
    return await answer_from_github(ctx, selection, partial(_answer, ctx, selection))


async def _answer(ctx: Context, selection: Selection, results: ResultSet) -> Report:
    request, caller = ctx.request, ctx.caller
    if path := request.text("durations"):
        from bot.features.test_reports.load_files import write_durations

        cases = [case for group in results.groups for case in group]
        count = await asyncio.to_thread(write_durations, cases, Path(path))
        ctx.notes.append(f"Wrote the times of {pluralize(count, 'test')} to {path}.")
    with_data = caller.reads_data and not caller.paged
    output = Output(
        request.number("shards"),
        request.flag("csv"),
        with_data,
        caller.in_terminal,
        streams_data=caller.may_read_files,
    )
    return await ctx.history.compute(listing_report, results, selection, output)


def _local_paths(ctx: Context) -> list[Path]:
    """Return the files and folders that the request names. Chat users can never name one."""
    text = ctx.request.text("run")
    if not (ctx.caller.may_read_files and text) or "://" in text:
        return []
    paths = [Path(word) for word in text.split("\n")]
    looks_like_a_file = text.startswith(("/", ".")) or text.lower().endswith(_REPORT_SUFFIXES)
    is_local = len(paths) > 1 or looks_like_a_file or (len(text) < 250 and paths[0].exists())
    return paths if is_local else []


async def _from_files(ctx: Context, paths: list[Path]) -> ResultSet:
    # Imported here because the parsers are slow to load.
    from bot.features.test_reports.load_files import read_local_reports

    for option in _GITHUB_OPTIONS:
        if option in ctx.request.values:
            raise UsageError(f"{option}: goes with a run or a repository, not with local files.")
    reports = await ctx.history.compute(read_local_reports, paths)
    return ResultSet.from_reports(paths[0].name if len(paths) == 1 else "", reports)
