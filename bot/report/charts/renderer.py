"""Render charts one at a time in a thread, so that they do not block the event loop."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from bot.report.charts.shapes import Chart


class ChartRenderer:
    def __init__(self, font: str | None = None) -> None:
        self._font = font
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="charts")

    async def render_png(self, chart: Chart) -> bytes:
        return await asyncio.get_running_loop().run_in_executor(
            self._thread, render_png, chart, self._font
        )

    def preload(self) -> None:
        """Start importing matplotlib in the background, while the command waits for GitHub."""
        self._thread.submit(import_drawing)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)


def import_drawing() -> None:
    import_module("bot.report.charts.drawing")


def render_png(chart: Chart, font: str | None) -> bytes:
    # matplotlib takes half a second and 40 MB to import.
    from bot.report.charts.drawing import draw

    return draw(chart, font)
