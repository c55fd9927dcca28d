"""Answers ordinary text: with `why` if a run is known, or else with `status` and three examples."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from bot.commands.context import Context
from bot.commands.definition import Request
from bot.commands.pasted_links import find_run_link
from bot.commands.table import find_command
from bot.model.errors import LaptimeError, UsageError
from bot.model.names import REPO_PATTERN
from bot.report.report import Report, Span, row, section

_EXAMPLES = (
    ("why", "Why the latest failed run failed"),
    ("run", "How the latest run went, or its time left"),
    ("advise", "What would make it faster or cheaper"),
)


async def answer(ctx: Context) -> Report:
    text = ctx.request.text("text")
    ids = ctx.request.ids
    if link := find_run_link(text, ctx.settings.link_hosts):
        return await _answer_with(ctx, "why", {"run": link}, {})
    repo_id = await _named_repo_id(ctx, text)
    if "run" in ids and repo_id in (None, ids.get("repo")):
        return await _answer_with(ctx, "why", {}, ids)
    try:
        report = await _status(ctx, text, repo_id)
    except LaptimeError as error:
        # The examples are most useful in a channel that is not set up yet.
        report = Report("Laptime answers questions about GitHub Actions", notes=(str(error),))
        ctx.request = Request(find_command("help"))
    examples = (
        row(Span(f"{ctx.prefix} {name} owner/repo", "code"), f" {purpose}")
        for name, purpose in _EXAMPLES
    )
    return replace(report, sections=(*report.sections, section("You can also ask", examples)))


async def _status(ctx: Context, text: str, repo_id: int | None) -> Report:
    try:
        return await _answer_with(ctx, "status", {}, {"repo": repo_id} if repo_id else {})
    except UsageError:
        # The channel has no repository, so a name that Laptime has not seen is the best guess.
        if not (names := _repo_names(text)):
            raise
    return await _answer_with(ctx, "status", {"repos": names[0]}, {})


def _repo_names(text: str) -> list[str]:
    return [name.rstrip(".") for name in re.findall(rf"(?<![^\s(`]){REPO_PATTERN}", text)[:3]]


async def _named_repo_id(ctx: Context, text: str) -> int | None:
    """Find a repository in the text. Only known ones count, because "and/or" looks like a name."""
    for name in _repo_names(text):
        if repo := await ctx.history.cached_repo(name):
            return repo.id
    return None


async def _answer_with(
    ctx: Context, name: str, values: Mapping[str, str], ids: Mapping[str, int]
) -> Report:
    """Turn the request into another command's, so that the reply's buttons repeat that command."""
    command = find_command(name)
    ctx.request = Request(command, values, ids)
    ctx.history = ctx.app.history(ctx.caller, command.priority)
    return await command.load_handler()(ctx)
