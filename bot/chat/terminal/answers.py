"""Answering one command in a terminal, as text, CSV or JSON."""

import asyncio
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from bot.chat.terminal.json_text import json_pieces
from bot.commands.definition import Request
from bot.commands.dispatch import Dispatcher
from bot.model.caller import Caller
from bot.model.errors import LaptimeError
from bot.report.charts.renderer import ChartRenderer
from bot.report.fitting import json_data, one_line, with_all_rows
from bot.report.report import Report

_EXIT_CODES = {"passed": 0, "failed": 3, "running": 4}


async def answer(dispatcher: Dispatcher, request: Request, caller: Caller, *, as_json: bool) -> int:
    """Print the answer to a request, and return the exit code."""
    caller = replace(caller, reads_data=as_json)
    if request.command.name == "watch":
        from bot.chat.terminal.live import progress_display

        with progress_display() as show:
            report = await dispatcher.report(request, caller, show_update=show)
    else:
        shows_bar = request.command.name in ("sync", "tests") and sys.stderr.isatty()
        with _progress_bar(shows_bar) as progress:
            report = await dispatcher.report(request, caller, progress)
    if path := request.text("chart"):
        await _save_chart(report, Path(path), dispatcher.app.settings.chart_font)
    write_report(report, as_json=as_json)
    return _EXIT_CODES[report.data["state"]] if request.flag("exit-status") else 0


def write_report(report: Report, *, as_json: bool) -> None:
    data = json_data(report)
    if as_json:
        sys.stdout.writelines(json_pieces(data))
    elif report.attachment:
        sys.stdout.write(report.attachment.text)
        sys.stderr.writelines(f"{note}\n" for note in data["notes"])
    else:
        # Imported here so that JSON and CSV output do not pay for importing rich.
        from bot.chat.terminal.screen import show

        show(with_all_rows(report))


def print_error(error: LaptimeError) -> None:
    sys.stderr.write(f"laptime: {one_line(str(error))}\n")


async def _save_chart(report: Report, path: Path, font: str | None) -> None:
    if report.chart is None:
        raise LaptimeError("There is too little here to draw a chart of.")
    png = await ChartRenderer(font).render_png(report.chart)
    try:
        await asyncio.to_thread(path.write_bytes, png)
    except OSError as error:
        raise LaptimeError(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def _progress_bar(wanted: bool) -> Iterator[Callable[[int, int], None]]:
    if not wanted:
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Fetching runs", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
