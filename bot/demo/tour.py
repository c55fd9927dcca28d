"""`laptime demo`: the real client, cache, commands and deliveries, on sample repositories."""

import signal
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pydantic import SecretStr

from bot.chat.terminal.answers import answer, complain
from bot.chat.terminal.screen import show, show_heading
from bot.commands.chat import Caller
from bot.commands.desk import Desk
from bot.commands.parsing import parse_words, split_words
from bot.demo import server
from bot.demo.samples import SERVER, Sample, samples
from bot.github.client import local_transport
from bot.model.durations import DAY, duration
from bot.model.errors import LaptimeError
from bot.model.schedule import Schedule
from bot.notify.clock import queue_due_digests
from bot.notify.courier import Courier
from bot.notify.errands import Errands
from bot.notify.watcher import Watcher
from bot.pending import Pending
from bot.reports.report import Report, aside, count, row, section
from bot.settings import Settings
from bot.wiring import open_services

_VISITOR = Caller("demo:SAMPLE", "demo:visitor", "you", paged=False)


class _Screen:
    """A chat whose one channel is the terminal."""

    async def surroundings(self, caller: Caller) -> frozenset[str]:
        return frozenset()

    async def check(self, channel: str) -> None:
        """It is always open."""

    async def time_zone(self, user: str) -> str | None:
        return None

    async def post(self, channel: str, report: Report, key: str, *, look_first: bool) -> None:
        show(report)
        sys.stdout.write("\n")


async def demo(words: Sequence[str], *, as_json: bool) -> None:
    world = samples(int(time.time()))
    transport = local_transport(partial(server.answer, world))
    with tempfile.TemporaryDirectory(prefix="laptime-demo-") as directory:
        # Built, not loaded, so that none of the user's own settings or data comes into it.
        settings = Settings.model_construct(
            data_dir=Path(directory), github_server_url=SERVER, github_token=SecretStr("sample")
        )
        async with open_services(settings, transport=transport) as services:
            services.chats["demo"] = _Screen()
            desk = Desk(services)
            await _report(desk, "repo sample/wheels")
            if words or as_json:
                request = parse_words(words or ["run"], terminal=True)
                await answer(desk, request, _VISITOR, as_json=as_json)
                return
            await _tour(desk, world)
            if sys.stdin.isatty():
                await _converse(desk)


async def _tour(desk: Desk, world: dict[str, Sample]) -> None:
    show_heading("Laptime, on sample data")
    # The last two runs of this one are still to come, as far as Laptime knows.
    to_come = [world["sample/python"].runs.pop() for _ in range(2)]
    await _report(desk, "subscribe sample/python")
    watcher = Watcher(desk.services)
    await watcher.start_watching(await desk.services.history(_VISITOR).repos.find("sample/python"))
    world["sample/python"].runs.extend(reversed(to_come))
    await watcher.step()

    show(await _overview(desk, list(world)))
    # `serve` fetches this history by itself, after its first reply about a workflow.
    await _report(desk, "compare sample/wheels")
    for text in "run sample/wheels", "run sample/examples":
        show_heading(f"/ci {text}")
        show(await _report(desk, text))
    await _deliveries(desk)
    show_heading("More")
    ideas = "timeline", "matrix sample/julia", "trend", "flaky sample/*", "cost sample/python"
    prefix = "/ci" if sys.stdin.isatty() else "laptime demo"
    show(Report("", subtitle=f"Try {prefix} and: {', '.join(ideas)}, help."))


async def _overview(desk: Desk, names: Sequence[str]) -> Report:
    rows = []
    for name in names:
        table = (await _report(desk, f"jobs {name}")).data
        size = aside(count(len(table["jobs"]), "row"))
        rows.append(row(name, size, lead=duration(table["total_seconds"])))
    return Report(
        "",
        subtitle="These repositories are samples. Their latest runs have the job names and times "
        "of five real Usage pages; the rest is made up.",
        sections=(section("", rows),),
    )


async def _deliveries(desk: Desk) -> None:
    # DBOS takes half a second to import, which a single command need not wait for.
    from bot.notify.queue import open_queue

    services, now = desk.services, int(time.time())
    errands = Errands(services.chats, services.github)
    async with open_queue(services.settings, errands, Pending()) as queue:
        courier = Courier(services, queue)
        show_heading("Notifications, after /ci subscribe sample/python")
        await courier.deliver_to(_VISITOR.channel)
        show_heading("The daily digest, after /ci schedule sample/*")
        at = time.strftime("%H:%M", time.gmtime(now))
        await services.stores.subscriptions.schedule(
            Schedule(_VISITOR.channel, ("sample/*",), at, since=now - DAY // 2)
        )
        await queue_due_digests(services.stores, now)
        await courier.deliver_to(_VISITOR.channel)


async def _converse(desk: Desk) -> None:
    show(Report("", subtitle="Type quit to leave."))
    while (text := _typed()).lower() not in ("quit", "exit"):
        try:
            words = split_words(text)
            words = words[1:] if text.lower().split()[:1] in (["/ci"], ["ci"]) else words
            await answer(desk, parse_words(words, terminal=True), _VISITOR, as_json=False)
        except LaptimeError as error:
            complain(error)


def _typed() -> str:
    # Nothing else is going on, so the loop can wait too. Its own handler would swallow Ctrl-C.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return input("\n/ci ").strip()
    except (EOFError, KeyboardInterrupt):
        return "quit"
    finally:
        signal.signal(signal.SIGINT, previous)


async def _report(desk: Desk, text: str) -> Report:
    return await desk.report(parse_words(text.split(), terminal=False), _VISITOR)
