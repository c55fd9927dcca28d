"""Shows the progress of `watch` on stderr."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from rich.console import Console, Group
from rich.live import Live

from bot.chat.terminal.screen import report_lines
from bot.report.fitting import plain_text, sanitize
from bot.report.report import Report


@contextlib.contextmanager
def progress_display() -> Iterator[Callable[[Report], None]]:
    """Yield a function that shows a report: in place on a screen, or appended to a file or pipe."""
    if not sys.stderr.isatty():
        yield _AppendingDisplay()
        return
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
