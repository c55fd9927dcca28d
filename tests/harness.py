"""Laptime's real parts, wired to the fakes: in the test's process, or in one of its own."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import AsyncExitStack
from pathlib import Path

import httpx

from bot.chat.platforms import signed_in
from bot.commands.chat import TERMINAL, Caller
from bot.commands.desk import Desk
from bot.commands.parsing import parse_words, split_words
from bot.notify.courier import Courier
from bot.notify.errands import Errands
from bot.notify.watcher import Watcher
from bot.pending import Pending
from bot.reports.fitting import plain_text, tidy
from bot.settings_file import load_settings
from bot.wiring import open_services
from tests.fakes import discord, github, slack
from tests.fakes.loopback import Background, eventually

ROOT = Path(__file__).parent.parent
OPERATOR = Caller(TERMINAL, paged=False)
IN_SLACK = Caller("slack:C1", "slack:U1", "asker")


def base_environment(directory):
    """Point every address at loopback, whether or not a fake is listening there."""
    nowhere = "127.0.0.1:9"
    return {
        "HOME": str(directory),
        "MPLCONFIGDIR": str(ROOT / ".pytest_cache" / "matplotlib"),
        "PYTHONPATH": os.pathsep.join([str(ROOT / "tests" / "guard"), str(ROOT)]),
        "LAPTIME_DATA_DIR": str(directory / "data"),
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


class _NoQueue:
    """Runs errands at once. The tests of the whole process go through DBOS."""

    def __init__(self, errands):
        self._errands = errands

    async def post(self, ticket, post):
        outcome = await self._errands.run(self._errands.requests.dump_json(post).decode(), False)
        self._errands.outcomes.validate_json(outcome).check()

    async def resume(self, ticket):
        return False


class InProcess(Background):
    """Nothing here happens by itself: a test asks, polls and delivers."""

    def __init__(self):
        super().__init__()
        self._stack = AsyncExitStack()
        try:
            self.call(self._start(load_settings()))
        except BaseException:
            self.close()
            raise

    async def _start(self, settings):
        self.services = await self._stack.enter_async_context(open_services(settings))
        self.stores, self.desk, pending = self.services.stores, Desk(self.services), Pending()
        self.watcher = Watcher(self.services)
        self.services.start_watching = self.watcher.start_watching
        self.courier = Courier(
            self.services, _NoQueue(Errands(self.services.chats, self.services.github))
        )
        if settings.slack_bot_token or settings.discord_token:
            for platform in await self._stack.enter_async_context(signed_in(settings)):
                self.services.chats[platform.name] = platform.chat
                listener = platform.listener(self.desk, pending)
                self._stack.push_async_callback(listener.close)
                await listener.start()
            self._stack.push_async_callback(pending.drain, 5)

    def ask(self, text, caller=OPERATOR):
        request = parse_words(split_words(text), terminal=caller.is_operator)
        return self.call(self.desk.report(request, caller))

    def data(self, text):
        return self.ask(text).data

    def text(self, text, caller=OPERATOR):
        return plain_text(tidy(self.ask(text, caller)))

    def poll(self):
        """Poll every watched repository, as if the interval had passed."""
        for watch in self.watcher._watches.values():
            watch.polled_at = 0
        self.call(self.watcher.step())

    def deliver(self):
        for channel in self.call(self.stores.outbox.waiting_channels(time.time())):
            self.call(self.courier.deliver_to(channel))

    def notify(self):
        self.poll()
        self.deliver()

    def close(self):
        if self._thread.is_alive():
            self.call(self._stack.aclose())
            self.stop()


class Process:
    """`laptime serve` or `laptime worker`, with its log in a file."""

    def __init__(self, log_path, command="serve", environment=None, cwd=None):
        self.log_path = log_path
        with log_path.open("w") as log:
            self.popen = subprocess.Popen(
                [sys.executable, "-m", "bot", command],
                stdout=log,
                stderr=log,
                env=environment,
                cwd=cwd,
            )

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
        return httpx.get(self.url + path, verify=False)

    def post(self, path, body, headers):
        return httpx.post(self.url + path, content=body, headers=headers, verify=False)

    def terminate(self):
        self.popen.send_signal(signal.SIGTERM)
        return self.popen.wait(10)

    def kill(self):
        self.popen.kill()
        self.popen.wait()
