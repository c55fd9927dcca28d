"""`laptime demo`: the real client, cache, commands and deliveries, on sample repositories."""

import signal
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bot.app import open_app
from bot.chat.terminal.answers import answer, print_error
from bot.chat.terminal.screen import show, show_heading
from bot.cli.demo import rerun_story, server, story
from bot.cli.demo.channel import DEMO_USER, TerminalChat
from bot.cli.demo.samples import SERVER_URL, Sample, build_samples
from bot.commands.dispatch import Dispatcher
from bot.commands.parsing import parse_words, split_words
from bot.commands.questions import is_ordinary_text, parse_chat_text
from bot.github.transport import local_transport
from bot.model.durations import DAY, format_duration
from bot.model.errors import LaptimeError, UsageError
from bot.model.run import Repo
from bot.model.schedule import Schedule
from bot.notify.deliver import DeliveryHooks, deliver
from bot.notify.diagnose import diagnose, due_diagnoses
from bot.notify.ingest import ingest
from bot.notify.tick import tick
from bot.report.report import Report, row, section
from bot.settings import AccessRule, RetryTable, Settings
from bot.validation import Secret

_NOTIFICATIONS = "notifications"
_RERUNS = "reruns"
_QUESTIONS = (
    ("What needs attention?", "status", 1),
    ("Why is it red, and is it me?", f"why pr:{story.PULL_REQUEST}", 3),
    ("When is it done?", f"run number:{story.RUNNING}", 1),
    ("How long from push to green?", "pulls", 0),
    ("What do I change?", "advise", 5),
    ("What would that save?", 'whatif name:"test (3)" split:3', 0),
    ("Do we need more runners?", "queues label:browser", 2),
    ("Did that work?", f"compare since:#{story.SPED_UP}", 0),
)
"""The tour's questions, each with its command and the number of reply rows to show."""


async def demo(words: Sequence[str], *, as_json: bool) -> None:
    clock = time.time  # noqa: TID251
    now = int(clock())
    samples = build_samples(now)
    samples[story.REPO_NAME] = story.build_story(len(samples) + 1, now)
    transport = local_transport(partial(server.respond, samples))
    with tempfile.TemporaryDirectory(prefix="laptime-demo-") as directory:
        # The settings are built here so that the user's own settings and data are never used.
        settings = Settings(
            data_dir=Path(directory),
            github_server_url=SERVER_URL,
            github_token=Secret("sample"),
            access=(AccessRule(repos=(story.REPO_NAME,), channels=(DEMO_USER.channel,)),),
            retry=(RetryTable(repos=(rerun_story.REPO_NAME,), workflows=("CI",)),),
        )
        async with open_app(
            settings, {"demo": TerminalChat()}, transport=transport, clock=clock
        ) as app:

            async def ingest_repo(repo: Repo) -> None:
                await ingest(app, repo.id)

            dispatcher = Dispatcher(app, ingest=ingest_repo)
            await _report(dispatcher, f"repo {story.REPO_NAME}")
            if words or as_json:
                await _answer(dispatcher, samples, words or ["run"], as_json=as_json)
                return
            await _tour(dispatcher, samples)
            if sys.stdin.isatty():
                await _run_prompt(dispatcher, samples)


async def _tour(dispatcher: Dispatcher, samples: dict[str, Sample]) -> None:
    for question, text, max_rows in _QUESTIONS:
        show_heading(f"{question}  /ci {text}")
        _show_briefly(await _report(dispatcher, text), max_rows)
    totals = []
    for name in samples:
        if name != story.REPO_NAME:
            report = await _report(dispatcher, f"jobs {name}")
            totals.append(f"{name} {format_duration(report.data['total_seconds'])}")
    show_heading("Can it get to green without me?  After a network error, with a [[retry]] rule")
    await rerun_story.play_rerun(dispatcher.app, samples)
    _show_briefly(_take_messages(dispatcher)[-1], 1)
    prefix = "/ci" if sys.stdin.isatty() else "laptime demo"
    show_heading("More")
    lines = (
        f"These are samples, and {story.REPO_NAME} is made up. The latest runs of these "
        f"have the job names and times of real Usage pages: {', '.join(totals)}.",
        f"Try {prefix} and any of the above in full, or: {_NOTIFICATIONS}, {_RERUNS}, "
        "trend, timeline, run sample/wheels, matrix sample/julia, digest sample/* days:7, tests, "
        "flaky, help.",
    )
    show(Report("", sections=(section("", map(row, lines)),)))


def _show_briefly(report: Report, max_rows: int) -> None:
    rows = [reply_row for part in report.sections for reply_row in part.rows][:max_rows]
    show(Report(report.title, sections=(section("", rows),), tone=report.tone))


def _take_messages(dispatcher: Dispatcher) -> list[Report]:
    chat = dispatcher.app.chats["demo"]
    assert isinstance(chat, TerminalChat)
    return chat.take_messages()


def _show_messages(dispatcher: Dispatcher, heading: str) -> None:
    show_heading(heading)
    for report in _take_messages(dispatcher):
        show(report)
        sys.stdout.write("\n")


async def _answer(
    dispatcher: Dispatcher, samples: dict[str, Sample], words: Sequence[str], *, as_json: bool
) -> None:
    if [word.lower() for word in words] == [_NOTIFICATIONS]:
        await _show_notifications(dispatcher, samples["sample/python"])
        return
    if [word.lower() for word in words] == [_RERUNS]:
        await rerun_story.play_rerun(dispatcher.app, samples)
        _show_messages(dispatcher, "With a [[retry]] rule: the message, and then its edit")
        return
    text = " ".join(words)
    request = parse_chat_text(text) if is_ordinary_text(text) else parse_words(words, terminal=True)
    if request.command.name == "rerun":
        raise UsageError(f"The samples cannot be re-run. For an automatic re-run, try {_RERUNS}.")
    if request.command.name == "watch":
        raise UsageError("Nothing moves in the samples, so there is nothing to watch.")
    await answer(dispatcher, request, DEMO_USER, as_json=as_json)


async def _show_notifications(dispatcher: Dispatcher, sample: Sample) -> None:
    app, now, name = dispatcher.app, int(dispatcher.app.clock()), sample.repo["full_name"]
    # Hide the last two runs while subscribing, so that they are then announced as new.
    to_come = [sample.runs.pop() for _ in range(2)]
    await _report(dispatcher, f"subscribe {name}")
    sample.runs.extend(reversed(to_come))
    await ingest(app, sample.repo["id"])
    for key in await due_diagnoses(app):
        await diagnose(app, key)
    await deliver(app, DEMO_USER.channel, DeliveryHooks())
    _show_messages(dispatcher, f"After /ci subscribe {name}")
    at = time.strftime("%H:%M", time.gmtime(now))
    daily = Schedule(DEMO_USER.channel, ("sample/*",), at, since=now - DAY // 2)
    await app.state.subscriptions.add_schedule(daily)
    await tick(app, now)
    await deliver(app, DEMO_USER.channel, DeliveryHooks())
    _show_messages(dispatcher, "After /ci schedule sample/*")


async def _run_prompt(dispatcher: Dispatcher, samples: dict[str, Sample]) -> None:
    show(Report("", subtitle="Type quit to leave."))
    while (text := _read_command()).lower() not in ("quit", "exit"):
        try:
            words = split_words(text)
            if text.lower().split()[:1] in (["/ci"], ["ci"]):
                words = words[1:]
            await _answer(dispatcher, samples, words, as_json=False)
        except LaptimeError as error:
            print_error(error)


def _read_command() -> str:
    # Blocking the idle event loop is harmless, but its SIGINT handler would swallow Ctrl-C.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return input("\n/ci ").strip()
    except (EOFError, KeyboardInterrupt):
        return "quit"
    finally:
        signal.signal(signal.SIGINT, previous)


async def _report(dispatcher: Dispatcher, text: str) -> Report:
    return await dispatcher.report(parse_words(split_words(text), terminal=False), DEMO_USER)
