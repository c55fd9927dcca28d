"""Laptime's real parts, wired to the fakes: in the test's process, or in one of its own."""

import asyncio
import os
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import AsyncExitStack, closing
from functools import partial
from pathlib import Path

import httpx

from bot.app import open_app
from bot.chat.in_flight import InFlight
from bot.chat.platforms import chats_by_name, open_platforms
from bot.cli.settings_file import load_settings
from bot.commands.dispatch import Dispatcher
from bot.commands.parsing import parse_words, split_words
from bot.github.webhooks import parse_event
from bot.model.caller import TERMINAL_USER, Caller
from bot.notify.deliver import DeliveryHooks, deliver
from bot.notify.diagnose import diagnose, due_diagnoses
from bot.notify.ingest import ingest
from bot.notify.poll import Poller
from bot.notify.render.message import render_again
from bot.notify.reruns import RerunHooks, rerun_if_due
from bot.notify.tick import tick
from bot.notify.webhook_events import handle_webhook
from bot.report.fitting import plain_text, sanitize
from tests.fakes import discord, github, slack
from tests.fakes.clock import FakeClock
from tests.fakes.loopback import Background, eventually

ROOT = Path(__file__).parent.parent
IN_SLACK = Caller("slack:C1", "slack:U1", "asker")


def base_environment(directory):
    """Point every address at loopback, whether or not a fake is listening there."""
    nowhere = "127.0.0.1:9"
    return {
        "HOME": str(directory),
        "MPLCONFIGDIR": str(ROOT / ".pytest_cache" / "matplotlib"),
        "PYTHONPATH": os.pathsep.join([str(ROOT / "tests" / "guard"), str(ROOT)]),
        "LAPTIME_DATA_DIR": str(directory / "data"),
        # The real gh could find the developer's own login in the system's keyring.
        "GH_PATH": str(directory / "gh"),
        "PORT": "0",
        "GITHUB_API_URL": f"http://{nowhere}",
        "SLACK_API_URL": f"http://{nowhere}/api/",
        "DISCORD_API_URL": f"http://{nowhere}/api/v10",
        "DISCORD_GATEWAY_URL": f"ws://{nowhere}",
    }


def variables_for(fake):
    if isinstance(fake, github.FakeGitHub):
        return {"GITHUB_API_URL": fake.api, "GITHUB_TOKEN": github.TOKEN}
    if isinstance(fake, slack.FakeSlack):
        tokens = {"SLACK_BOT_TOKEN": slack.BOT_TOKEN, "SLACK_APP_TOKEN": slack.APP_TOKEN}
        return {"SLACK_API_URL": fake.api, **tokens}
    addresses = {"DISCORD_API_URL": fake.api, "DISCORD_GATEWAY_URL": fake.gateway}
    return {"DISCORD_TOKEN": discord.TOKEN, **addresses}


class InProcess(Background):
    """The App that `serve` builds, without DBOS. A test triggers each poll and delivery."""

    def __init__(self, clock=None):
        super().__init__()
        self.clock = clock or FakeClock()
        self._stack = AsyncExitStack()
        try:
            self.call(self._start(load_settings()))
        except BaseException:
            self.close()
            raise

    async def _start(self, settings):
        platforms = await self._stack.enter_async_context(
            open_platforms(settings, clock=self.clock)
        )
        self.app = await self._stack.enter_async_context(
            open_app(settings, chats_by_name(platforms), clock=self.clock)
        )
        self.dispatcher = Dispatcher(
            self.app,
            ingest=lambda repo: ingest(self.app, repo.id),
            render_notice=partial(render_again, self.app),
        )
        self._poller, in_flight = Poller(self.app, partial(ingest, self.app)), InFlight()
        for platform in platforms:
            listener = platform.make_listener(self.dispatcher, in_flight)
            self._stack.push_async_callback(listener.close)
            await listener.start()
        self._stack.push_async_callback(in_flight.drain, 5)

    @property
    def state(self):
        return self.app.state

    def ask(self, text, caller=TERMINAL_USER):
        request = parse_words(split_words(text), terminal=caller.in_terminal)
        return self.call(self.dispatcher.report(request, caller))

    def data(self, text):
        return self.ask(text).data

    def text(self, text, caller=TERMINAL_USER):
        return plain_text(sanitize(self.ask(text, caller)))

    def poll(self, *, look_up=False):
        """Poll every watched repository, as if the interval had passed."""
        if look_up:
            self._poller._subscribed._looked_up_at.clear()
        self.call(self.state.polls.errors())
        self.sql("UPDATE poll_errors SET retry_at = 0")
        for progress in self._poller._states.values():
            progress.polled_at = 0
        self.call(self._poll_until_none_is_due())

    async def _poll_until_none_is_due(self):
        while True:
            self._poller._stepped_at = 0
            await self._poller.step()
            if not self._poller.tasks._tasks:
                return
            await self._poller.tasks.wait()

    def receive_webhook(self, body, headers):
        """Handle a webhook as `serve` does, but do not deliver messages."""
        parsed = parse_event(headers["X-GitHub-Event"], body, self.clock(), form=False)
        if self.call(handle_webhook(self.app, parsed)).ingest:
            self.call(ingest(self.app, parsed.repo_id))

    def tick(self, now=None):
        self.call(tick(self.app, int(now or self.clock())))

    async def diagnose(self):
        """Run the diagnoses and then the re-runs that are due, as their workflows would."""
        await asyncio.gather(*(diagnose(self.app, key) for key in await due_diagnoses(self.app)))
        reruns = await self.state.reruns.due()
        await asyncio.gather(*(rerun_if_due(self.app, key, RerunHooks()) for key in reruns))

    def deliver(self, *, ignore_delays=False, diagnose=True):
        """Diagnose and deliver what is due, or all that is pending with `ignore_delays`."""
        if ignore_delays:
            self.sql(
                "UPDATE messages SET due_at = 0",
                "UPDATE pauses SET retry_at = 0",
                "DELETE FROM edit_limits",
                "UPDATE diagnoses SET retry_at = 0",
            )
        if diagnose:
            self.call(self.diagnose())
        for channel in self.call(self.state.messages.due_channels(self.clock())):
            self.call(deliver(self.app, channel, DeliveryHooks()))

    def pending_count(self):
        return self.call(self.state.messages.pending_count())

    def sql(self, *statements):
        """Run SQL directly on the state database. To let time pass, use `clock.advance`."""
        with closing(sqlite3.connect(self.app.settings.data_dir / "state.db")) as db, db:
            return [db.execute(statement).fetchall() for statement in statements][-1]

    def notify(self):
        self.poll()
        self.deliver()

    def catch_up(self):
        """Poll, then deliver twice without delays, since a change during an edit needs another."""
        self.poll()
        self.deliver(ignore_delays=True)
        self.deliver(ignore_delays=True)

    def close(self):
        if self._thread.is_alive():
            self.call(self._stack.aclose())
            self.stop()


def cold_popen(command, log_path, environment, cwd):
    with log_path.open("w") as log:
        program = [sys.executable, "-m", "bot", command]
        return subprocess.Popen(program, stdout=log, stderr=log, env=environment, cwd=cwd)


class Process:
    """`laptime serve` or `laptime worker`, with its log in a file."""

    def __init__(self, log_path, command="serve", environment=None, cwd=None, popen=cold_popen):
        self.log_path = log_path
        self.popen = popen(command, log_path, environment, cwd)

    @property
    def log(self):
        return self.log_path.read_text()

    def ready(self):
        def started():
            assert self.popen.poll() is None, self.log
            return re.search(r"Serving .* on ([\d.:]+)|Working as", self.log)

        self.url = f"http://{eventually(started, 60)[1]}"
        return self

    def get(self, path):
        return httpx.get(self.url + path, verify=False, timeout=20)

    def metric(self, name):
        found = re.search(rf"(?m)^laptime_{re.escape(name)} (.*)", self.get("/metrics").text)
        return float(found[1]) if found else 0

    def down(self):
        return {name for name, word in self.get("/healthz").json().items() if word == "down"}

    def post(self, path, body, headers):
        return httpx.post(self.url + path, content=body, headers=headers, verify=False, timeout=20)

    def terminate(self):
        self.popen.send_signal(signal.SIGTERM)
        return self.popen.wait(10)

    def kill(self):
        self.popen.kill()
        self.popen.wait()
