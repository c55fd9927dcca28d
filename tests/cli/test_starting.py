"""How the program is started, and what it loads to do so."""

import asyncio
import subprocess
import sys
from concurrent.futures import BrokenExecutor

import pytest

from bot.chat.chart_process import ChartProcess
from bot.commands.table import COMMANDS, GROUPS
from bot.report.charts.shapes import Bar, Timeline
from tests.harness import ROOT


def test_every_commands_handler_can_be_loaded():
    assert all(callable(command.load_handler()) for command in COMMANDS)


def test_help_is_grouped_by_question_and_loads_no_handler():
    command = [sys.executable, "-X", "importtime", "-m", "bot", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)

    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert loaded.isdisjoint(
        {"asyncio", "bot.settings", "httpx", "bot.commands.handlers", "bot.report"}
    )
    for group in GROUPS:
        listed = ran.stdout.partition(f"{group.HEADING}\n")[2].partition("\n\n")[0].split()
        assert {command.name for command in group.COMMANDS if command.surfaces != "button"} <= set(
            listed
        )
    assert "  doctor " in ran.stdout


def test_the_image_declares_no_volume_which_railway_would_refuse():
    assert "\nVOLUME" not in (ROOT / "Dockerfile").read_text()


async def test_the_process_that_draws_charts_is_replaced_if_it_dies():
    charts = ChartProcess(None)
    chart = Timeline(
        "CI", "One job", (Bar("build", 0, 5, 60, on_critical_path=True, failed=False),)
    )
    try:
        first = asyncio.create_task(charts.render_png(chart))
        await asyncio.sleep(0)
        for process in charts._pool._processes.values():
            process.kill()
        with pytest.raises(BrokenExecutor):
            await first

        assert (await charts.render_png(chart)).startswith(b"\x89PNG")
    finally:
        charts.close()
