"""Runs `watch` in a terminal: polls the runs and shows their progress until they finish."""

import asyncio
import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from msgspec.structs import replace
from rich.console import Console, Group
from rich.live import Live

from bot.chat.terminal.screen import report_lines
from bot.commands.definition import Request
from bot.commands.dispatch import Dispatcher
from bot.github.quota import poll_interval
from bot.model.caller import Caller
from bot.model.durations import DAY, format_rough
from bot.model.errors import LaptimeError, Unavailable
from bot.report.fitting import plain_text, sanitize
from bot.report.report import Report

_REFRESH_SECONDS = 10
_MAX_WATCH_SECONDS = DAY
_REQUESTS_PER_RUN = 3


async def follow(dispatcher: Dispatcher, request: Request, caller: Caller) -> Report:
    """Show progress on stderr until the runs finish, then return the final summary."""
    app, deadline = dispatcher.app, time.monotonic() + _MAX_WATCH_SECONDS
    interval, quotas = (
        min(_REFRESH_SECONDS, app.settings.poll_seconds),
        app.github.client.auth.quotas,
    )
    report = await dispatcher.report(request, caller)
    with (
        _live_display()
        if sys.stderr.isatty()
        else contextlib.nullcontext(_AppendingDisplay()) as show
    ):
        while runs := report.data.get("watching"):
            if time.monotonic() > deadline:
                raise LaptimeError(
                    f"It has not ended after {format_rough(_MAX_WATCH_SECONDS)}, so the "
                    "watch stops."
                )
            show(report)
            if report.repeat_action:
                request = Request(request.command, {}, report.repeat_action.ids)
            await asyncio.sleep(
                poll_interval(interval, _REQUESTS_PER_RUN * runs, quotas, app.clock())
            )
            try:
                report = await dispatcher.report(request, caller)
            except Unavailable as error:
                report = replace(report, notes=(str(error),))
    return report


@contextlib.contextmanager
def _live_display() -> Iterator[Callable[[Report], None]]:
    console = Console(stderr=True)
    with Live(console=console, transient=True, auto_refresh=False) as live:
        yield lambda report: live.update(Group(*report_lines(report, console)), refresh=True)


class _AppendingDisplay:
    """Writes progress to a file or pipe, skipping updates in which only the times changed."""

    def __init__(self) -> None:
        self._last: object = None

    def __call__(self, report: Report) -> None:
        content = report.notes, [row.spans for section in report.sections for row in section.rows]
        if content != self._last:
            self._last = content
            sys.stderr.write(plain_text(sanitize(report)) + "\n\n")
