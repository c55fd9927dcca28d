"""Renders charts in a child process, because rendering in a thread would slow every reply."""

import asyncio
import gc
import multiprocessing
import os
import signal
import threading
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

from bot.report.charts.renderer import ChartRenderer, import_drawing, render_png
from bot.report.charts.shapes import Chart


class ChartProcess(ChartRenderer):
    """A renderer whose process starts on first use, and restarts on the next use if it dies."""

    def __init__(self, font: str | None) -> None:
        self._font = font
        self._pool: ProcessPoolExecutor | None = None

    async def render_png(self, chart: Chart) -> bytes:
        pool = self._ensure_pool()
        try:
            return await asyncio.wrap_future(pool.submit(_png_and_free, chart, self._font))
        except BrokenExecutor:
            if self._pool is pool:
                self._pool = None
            raise

    def preload(self) -> None:
        if not self._pool:
            self._ensure_pool().submit(import_drawing)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)

    def _ensure_pool(self) -> ProcessPoolExecutor:
        spawn = multiprocessing.get_context("spawn")
        self._pool = self._pool or ProcessPoolExecutor(1, spawn, _exit_with_parent)
        return self._pool


def _png_and_free(chart: Chart, font: str | None) -> bytes:
    try:
        return render_png(chart, font)
    finally:
        # Figures contain reference cycles, so a dozen would pile up before automatic collection.
        gc.collect()


def _exit_with_parent() -> None:
    def wait() -> None:
        if node := multiprocessing.parent_process():
            node.join()
            os._exit(0)

    # Ctrl-C reaches both processes, and the node may still have a chart to finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
